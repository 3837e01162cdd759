"""The scoring state of one sensor: of its present, and of a log that arrives late.

The scorer service stores these structs, and all that they hold, on a Kafka topic. So the names of their fields are a
stored format.
"""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from judder.arrays import Array, Floats
from judder.messages.features import Window
from judder.messages.readings import Reading
from judder.messages.results import Incident, Notice
from judder_models.detectors.interface import Memory
from judder_models.measures.health import SensorMemory
from judder_models.scoring.incidents import Persistence
from judder_models.scoring.notices import NoticeState
from judder_models.scoring.readings import OpenReading

Message = Incident | Notice | Reading
_LATE_LOG_KEPT_WINDOWS = 1000  # of the present, about ten minutes, after which an upload is taken to be over


class ModelContext(msgspec.Struct):
    """What one model remembers of one sensor."""

    model: str | None = None  # the bundle's id
    latents: list[Floats] = []  # of the latest windows, for a network that reads a sequence
    memory: Memory = msgspec.field(default_factory=Memory)
    sensor: SensorMemory = msgspec.field(default_factory=SensorMemory)
    samples: Array | None = None  # (axes, samples): the latest, in the profile's unit, for a classifier


class Routing(NamedTuple):
    """Where a window goes."""

    track: "Track"  # the one that scores it
    ended_track: "Track | None"  # that of a late log which is over as of this window, and must still be paused


class Track(msgspec.Struct):
    """All that scoring keeps of one sensor. A change of model resets only the context.

    A late log is scored on a second track inside this one, so that it changes nothing about the present.
    """

    context: ModelContext = msgspec.field(default_factory=ModelContext)
    persistence: Persistence = msgspec.field(default_factory=Persistence)
    changes: NoticeState = msgspec.field(default_factory=NoticeState)
    reading: OpenReading | None = None
    past: "LateLog | None" = None

    @property
    def has_unsent(self) -> bool:
        """Whether the present or a late log has a reading that has grown since it was last sent."""
        if self.reading is not None and not self.reading.is_sent:
            return True
        return self.past is not None and self.past.track.has_unsent

    def route(self, window: Window) -> Routing:
        """Choose the track for the sensor's next window, and start or end a late log as that requires."""
        return self._route_late(window) if window.timing == "late" else self._route_present()

    def pause(self) -> list[Message]:
        """Return all that is unsent, as it stands, since no more windows are coming for now."""
        messages = self.flush_reading()
        if self.past:
            messages += self.without_late_duplicates(self.past.track.flush_reading())
        return messages

    def close(self) -> list[Message]:
        """Close the incident and the notice of a sensor that is gone. Return them, and all that is unsent."""
        episodes: list[Message | None] = [self.persistence.close(), self.changes.close()]
        return [*filter(None, episodes), *self.pause()]

    def essentials(self) -> "Track":
        """Return a small track that keeps only the state of the incident and the notice, which must not be lost."""
        return Track(persistence=self.persistence, changes=self.changes)

    def flush_reading(self) -> list[Message]:
        """Return the open reading if it is unsent. A late one comes with its incident and its notice so far."""
        reading = self.reading.take_unsent() if self.reading else None
        if not reading:
            return []
        if not reading.late:
            return [reading]
        episodes = (self.persistence.incident, self.changes.notice)
        return [reading, *(self.as_history(episode) for episode in episodes if episode)]

    def as_history(self, episode: Incident | Notice) -> Incident | Notice:
        """Return an incident or a notice of this track as closed, at its last window so far.

        What a late log shows is never sent as open, since nothing would close it. It is sent again as it gets longer.
        """
        if episode.state == "closed":
            return episode
        end_ns = self.persistence.last_fault_ns if isinstance(episode, Incident) else self.changes.last_changed_ns
        return replace(episode, state="closed", end_ns=end_ns)

    def without_late_duplicates(self, messages: Iterable[Message]) -> list[Message]:
        """Leave out what a late log shows of this track's open incident or notice, which it would seem to close."""
        return [message for message in messages if not self._is_late_duplicate(message)]

    def _is_late_duplicate(self, message: Message) -> bool:
        if isinstance(message, Reading) or not message.late:
            return False
        open_episode = self.persistence.incident if isinstance(message, Incident) else self.changes.notice
        return open_episode is not None and (message.end_ns or 0) > open_episode.start_ns

    def _route_present(self) -> Routing:
        log = self.past
        if log is None:
            return Routing(self, ended_track=None)
        log.idle_windows += 1
        if log.idle_windows <= _LATE_LOG_KEPT_WINDOWS:
            return Routing(self, ended_track=None)
        self.past = None
        return Routing(self, ended_track=log.track)

    def _route_late(self, window: Window) -> Routing:
        """A late window continues the log unless its time goes back, in which case it starts another."""
        log = self.past
        if log is None:
            routing = Routing(Track(), ended_track=None)
        elif window.start_ns > log.latest_ns:
            routing = Routing(log.track, ended_track=None)
        else:
            routing = Routing(Track(), ended_track=log.track)
        self.past = LateLog(routing.track, latest_ns=window.start_ns)
        return routing


class LateLog(msgspec.Struct):
    """A run of windows from before the sensor's present."""

    track: Track
    latest_ns: int  # the start of its latest window
    idle_windows: int = 0  # how many windows of the present have come since
