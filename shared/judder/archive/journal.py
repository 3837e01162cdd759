"""Incidents, notices and feedback, one immutable JSON file for each event."""

import re
import time
import uuid
from typing import Literal

import msgspec

from judder.errors import InputError
from judder.messages.frames import check_name
from judder.messages.packing import unpack
from judder.messages.results import AnyEpisode, Incident, Notice, decode_episode
from judder.storage import Store

MAX_NOTE_CHARACTERS = 2000
_FOLDERS = {Incident: "incidents", Notice: "notices"}
_EPISODE_FILE = re.compile(r"(?P<id>.+)\.(?P<state>open|closed)(-(?P<revision>\d+))?\.json")
Kind = Literal["real", "false", "maintenance"]


class Feedback(msgspec.Struct, kw_only=True):
    sensor: str
    kind: Kind
    incident: str | None = None
    at_ns: int  # for maintenance, when it was done
    note: str = ""
    v: int = 1


class Journal:
    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, episode: Incident | Notice) -> None:
        revision = f"-{episode.revision}" if episode.revision and episode.state == "open" else ""
        name = f"{episode.id}.{episode.state}{revision}.json"
        self._store.write(f"{_FOLDERS[type(episode)]}/{episode.sensor}/{name}", msgspec.json.encode(episode))

    def incidents(self, sensor: str) -> list[Incident]:
        """Return each incident as it last stood, oldest first."""
        return self._episodes(sensor, Incident)

    def notices(self, sensor: str) -> list[Notice]:
        """Return each notice as it last stood, oldest first."""
        return self._episodes(sensor, Notice)

    def _episodes(self, sensor: str, kind: type[AnyEpisode]) -> list[AnyEpisode]:
        folder = f"{_FOLDERS[kind]}/{sensor}"
        matches = filter(None, map(_EPISODE_FILE.fullmatch, self._store.names(folder)))
        in_order = sorted(matches, key=lambda match: (match["state"] == "closed", int(match["revision"] or 0)))
        latest = {match["id"]: match.string for match in in_order}
        found = (decode_episode(self._store.read(f"{folder}/{name}"), kind) for name in latest.values())
        return sorted(found, key=lambda episode: episode.start_ns)

    def tell(self, kind: Kind, subject: str, note: str, at_ns: int) -> None:
        """Record what a person says of an incident or, for maintenance, of a sensor. The archive must know it."""
        is_incident = kind in ("real", "false")
        sensor = check_name(subject.rpartition("-")[0] if is_incident and "-" in subject else subject)
        if len(note) > MAX_NOTE_CHARACTERS:
            raise InputError(f"a note may have {MAX_NOTE_CHARACTERS} characters at most")
        if at_ns > time.time_ns() + 60 * 10**9:
            raise InputError("that time is in the future")
        if is_incident and not any(name.startswith(f"{subject}.") for name in self._store.names(f"incidents/{sensor}")):
            raise InputError(f"the archive has no incident {subject}")
        if not is_incident and not any(
            self._store.names(f) for f in (f"frames/sensor={sensor}", f"incidents/{sensor}")
        ):
            raise InputError(f"the archive has no sensor {sensor}")
        feedback = Feedback(sensor=sensor, kind=kind, incident=subject if is_incident else None, at_ns=at_ns, note=note)
        self._store.write(
            f"feedback/{sensor}/{time.time_ns()}-{uuid.uuid4().hex[:8]}.json", msgspec.json.encode(feedback)
        )

    def feedback(self, sensor: str) -> list[Feedback]:
        """Oldest first, so that a later word on an incident overrides an earlier one."""
        files = (self._store.read(f"feedback/{sensor}/{name}") for name in self._store.names(f"feedback/{sensor}"))
        return [unpack(data, Feedback, what="feedback", codec=msgspec.json) for data in files]
