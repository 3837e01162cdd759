"""Incidents, notices and feedback, one immutable JSON file for each event."""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal

import msgspec

from judder.errors import InputError
from judder.messages.checks import check_name
from judder.messages.packing import unpack
from judder.messages.results import AnyEpisode, Episode, Incident, Notice, decode_episode
from judder.moments import ALL_TIME, Span
from judder.storage import Store

MAX_NOTE_CHARACTERS = 2000
_FOLDERS: dict[type[Episode], str] = {Incident: "incidents", Notice: "notices"}
_EPISODE_FILE = re.compile(r"(?P<id>.+-\d+)\.(?P<state>open|closed)(-(?P<revision>\d+))?\.json")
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

    def incident_spans(self, sensor: str, on_damage: Callable[[InputError], None]) -> list[Span]:
        """Return when each incident lasted. One whose file is damaged is taken to have lasted until the next."""
        spans: list[Span] = []
        for incident_id, path in sorted(self._latest_files(sensor, Incident).items(), reverse=True):
            try:
                spans.append(self._read_episode(path, Incident).span)
            except InputError as error:
                on_damage(error)
                start_ns = int(incident_id.rpartition("-")[2]) * 10**6
                spans.append(Span(start_ns, spans[-1].start_ns if spans else ALL_TIME.end_ns))
        return spans

    def still_open(self, sensor: str) -> list[Incident | Notice]:
        """Return the open incidents and notices that can be read."""
        return [*self._open_episodes(sensor, Incident), *self._open_episodes(sensor, Notice)]

    def _open_episodes(self, sensor: str, kind: type[AnyEpisode]) -> Iterator[AnyEpisode]:
        for path in self._latest_files(sensor, kind).values():
            if not path.endswith(".closed.json"):
                with suppress(InputError):
                    yield self._read_episode(path, kind)

    def _episodes(self, sensor: str, kind: type[AnyEpisode]) -> list[AnyEpisode]:
        found = (self._read_episode(path, kind) for path in self._latest_files(sensor, kind).values())
        return sorted(found, key=lambda episode: episode.start_ns)

    def _latest_files(self, sensor: str, kind: type[Episode]) -> dict[str, str]:
        """Return the path of the last message with each id."""
        folder = f"{_FOLDERS[kind]}/{sensor}"
        matches = filter(None, map(_EPISODE_FILE.fullmatch, self._store.names(folder)))
        in_order = sorted(matches, key=lambda match: (match["state"] == "closed", int(match["revision"] or 0)))
        return {match["id"]: f"{folder}/{match.string}" for match in in_order}

    def _read_episode(self, path: str, kind: type[AnyEpisode]) -> AnyEpisode:
        try:
            return decode_episode(self._store.read(path), kind)
        except InputError as error:
            raise InputError(f"{self._store.url}/{path} is damaged: {error}") from error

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
        paths = [f"feedback/{sensor}/{name}" for name in self._store.names(f"feedback/{sensor}")]
        return [
            unpack(self._store.read(path), Feedback, what=f"feedback in {path}", codec=msgspec.json)
            for path in paths
            if path.endswith(".json")
        ]
