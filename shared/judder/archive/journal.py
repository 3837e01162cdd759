"""Incidents, notices and feedback, as one JSON file for each event. No file is ever changed.

An *episode* is an incident or a notice. Each of its messages has a file: ID.open.json, then ID.open-REVISION.json for
each revision, and at last ID.closed.json. So a message that comes twice or late cannot undo a later one.
"""

import re
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Literal, NamedTuple

import msgspec

from judder.archive.frames import sensor_folder
from judder.errors import DamagedDataError, InputError, NewerFormatError
from judder.messages.checks import check_name
from judder.messages.packing import unpack, version_of
from judder.messages.results import AnyEpisode, Episode, Incident, Notice, decode_episode
from judder.moments import ALL_TIME, Span
from judder.storage import Store
from judder.units import MINUTE_NS, NS_PER_MS

MAX_NOTE_CHARACTERS = 2000  # room for a few paragraphs, and a bound on what one request can store
_MOST_AHEAD_NS = MINUTE_NS  # by which the clock of whoever gives feedback may be ahead of this one
_VERSION = 1  # of episodes and of feedback: the latest that this release reads
_RANDOM_NAME_CHARACTERS = 8  # so that two writers at the same instant do not choose the same name

_EPISODE_FOLDERS: dict[type[Episode], str] = {Incident: "incidents", Notice: "notices"}
_EPISODE_FILE_NAME = re.compile(r"(?P<id>.+-\d+)\.(?P<state>open|closed)(-(?P<revision>\d+))?\.json")

Kind = Literal["real", "false", "maintenance"]


class Feedback(msgspec.Struct, kw_only=True):
    """What a person said: that an incident was real or false, or that a sensor's machine had maintenance."""

    sensor: str
    kind: Kind
    incident: str | None = None  # its id; None for maintenance
    at_ns: int  # Unix time; for maintenance, when it was done
    note: str = ""
    v: int = _VERSION


class _EpisodeFile(NamedTuple):
    """One message of an episode, as its file's name describes it."""

    episode_id: str
    is_closed: bool
    revision: int
    path: str


class Journal:
    """Writes and reads the episodes and the feedback in a store.

    Unless a method says otherwise, a file that cannot be read raises a `DamagedDataError` or a `NewerFormatError`.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    def record(self, episode: Incident | Notice) -> None:
        """Store one message of an incident or a notice. Storing it again does no harm."""
        is_revised = episode.state == "open" and episode.revision
        revision = f"-{episode.revision}" if is_revised else ""
        folder = _episode_folder(type(episode), episode.sensor)
        self._store.write(f"{folder}/{episode.id}.{episode.state}{revision}.json", msgspec.json.encode(episode))

    def incidents(self, sensor: str) -> list[Incident]:
        """Return each incident as it last stood, oldest first."""
        return self._episodes(sensor, Incident)

    def notices(self, sensor: str) -> list[Notice]:
        """Return each notice as it last stood, oldest first."""
        return self._episodes(sensor, Notice)

    def incident_spans(self, sensor: str, *, on_damage: Callable[[InputError], None]) -> list[Span]:
        """Return when each incident lasted, newest first.

        `on_damage` gets the error of each unreadable file. Its incident is taken to have lasted until the next.
        """
        spans = []
        next_start_ns = ALL_TIME.end_ns
        for file in sorted(self._latest_files(sensor, Incident), key=lambda file: file.episode_id, reverse=True):
            try:
                span = self._read_episode(file.path, Incident).span
            except InputError as error:
                on_damage(error)
                _, _, start_ms = file.episode_id.rpartition("-")
                span = Span(int(start_ms) * NS_PER_MS, next_start_ns)
            spans.append(span)
            next_start_ns = span.start_ns
        return spans

    def still_open(self, sensor: str) -> list[Incident | Notice]:
        """Return the open incidents and notices. Those whose files cannot be read are left out."""
        return [*self._open_episodes(sensor, Incident), *self._open_episodes(sensor, Notice)]

    def _open_episodes(self, sensor: str, kind: type[AnyEpisode]) -> Iterator[AnyEpisode]:
        for file in self._latest_files(sensor, kind):
            if not file.is_closed:
                with suppress(InputError):
                    yield self._read_episode(file.path, kind)

    def _episodes(self, sensor: str, kind: type[AnyEpisode]) -> list[AnyEpisode]:
        episodes = [self._read_episode(file.path, kind) for file in self._latest_files(sensor, kind)]
        return sorted(episodes, key=lambda episode: episode.start_ns)

    def _latest_files(self, sensor: str, kind: type[Episode]) -> list[_EpisodeFile]:
        """Return the file of each episode's last message: its closing, or else its highest revision."""
        folder = _episode_folder(kind, sensor)
        files = []
        for name in self._store.names(folder):
            if match := _EPISODE_FILE_NAME.fullmatch(name):
                is_closed = match["state"] == "closed"
                revision = int(match["revision"] or 0)
                files.append(_EpisodeFile(match["id"], is_closed, revision, f"{folder}/{name}"))
        files.sort(key=lambda file: (file.is_closed, file.revision))
        latest = {file.episode_id: file for file in files}
        return list(latest.values())

    def _read_episode(self, path: str, kind: type[AnyEpisode]) -> AnyEpisode:
        data = self._store.read(path)
        try:
            return decode_episode(data, kind)
        except InputError as error:
            raise _unreadable(data, f"{self._store.url}/{path} is damaged: {error}") from error

    def record_feedback(self, kind: Kind, subject: str, note: str, at_ns: int) -> None:
        """Record feedback. `subject` is the id of an incident or, for maintenance, of a sensor.

        Raises an `InputError` if the archive does not know the subject, the note is too long or the time lies ahead.
        """
        incident_id = subject if kind in ("real", "false") else None
        sensor = check_name(subject if incident_id is None else _sensor_of(incident_id))
        if len(note) > MAX_NOTE_CHARACTERS:
            raise InputError(f"a note may have {MAX_NOTE_CHARACTERS} characters at most")
        if at_ns > time.time_ns() + _MOST_AHEAD_NS:
            raise InputError("that time is in the future")
        if incident_id is None:
            self._check_has_sensor(sensor)
        else:
            self._check_has_incident(sensor, incident_id)

        feedback = Feedback(sensor=sensor, kind=kind, incident=incident_id, at_ns=at_ns, note=note)
        name = f"{time.time_ns()}-{uuid.uuid4().hex[:_RANDOM_NAME_CHARACTERS]}.json"
        self._store.write(f"{_feedback_folder(sensor)}/{name}", msgspec.json.encode(feedback))

    def _check_has_sensor(self, sensor: str) -> None:
        folders = (sensor_folder(sensor), _episode_folder(Incident, sensor))
        if not any(self._store.names(folder) for folder in folders):
            raise InputError(f"the archive has no sensor {sensor}")

    def _check_has_incident(self, sensor: str, incident_id: str) -> None:
        names = self._store.names(_episode_folder(Incident, sensor))
        if not any(name.startswith(f"{incident_id}.") for name in names):
            raise InputError(f"the archive has no incident {incident_id}")

    def feedback(self, sensor: str) -> list[Feedback]:
        """Return the feedback in the order in which it was given, so that a later word overrides an earlier one."""
        folder = _feedback_folder(sensor)
        names = [name for name in self._store.names(folder) if name.endswith(".json")]
        return [self._read_feedback(f"{folder}/{name}") for name in names]

    def _read_feedback(self, path: str) -> Feedback:
        data = self._store.read(path)
        try:
            return unpack(data, Feedback, what=f"feedback in {path}", codec=msgspec.json)
        except InputError as error:
            raise _unreadable(data, str(error)) from error


def _episode_folder(kind: type[Episode], sensor: str) -> str:
    return f"{_EPISODE_FOLDERS[kind]}/{sensor}"


def _feedback_folder(sensor: str) -> str:
    return f"feedback/{sensor}"


def _sensor_of(incident_id: str) -> str:
    """An incident's id is its sensor's, a hyphen, and its start in Unix milliseconds."""
    sensor, hyphen, _ = incident_id.rpartition("-")
    return sensor if hyphen else incident_id


def _unreadable(data: bytes, message: str) -> InputError:
    """Return the error for a file that could not be decoded: either a later release wrote it, or it is damaged."""
    with suppress(InputError):
        if version_of(data, what="file", codec=msgspec.json) > _VERSION:
            return NewerFormatError(message)
    return DamagedDataError(message)
