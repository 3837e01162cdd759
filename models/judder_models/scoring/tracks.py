"""The scoring state of one sensor: of its present, and of a log that arrives late."""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace

from judder.arrays import Array, Floats
from judder.messages.features import Window
from judder.messages.readings import Reading
from judder.messages.results import Incident, Notice
from judder_models.detectors.interface import Memory
from judder_models.measures.health import SensorMemory
from judder_models.scoring.incidents import Persistence
from judder_models.scoring.notices import Changes
from judder_models.scoring.readings import OpenReading

Message = Incident | Notice | Reading
_PAST_KEPT_WINDOWS = 1000  # of the present, about ten minutes, after which an upload is taken to be over


class Context(msgspec.Struct):
    """What one model remembers of one sensor."""

    model: str | None = None
    latents: list[Floats] = []
    memory: Memory = msgspec.field(default_factory=Memory)
    sensor: SensorMemory = msgspec.field(default_factory=SensorMemory)
    samples: Array | None = None  # the latest, for a classifier


class Track(msgspec.Struct):
    """An open incident or notice outlives a change of model; the context does not."""

    context: Context = msgspec.field(default_factory=Context)
    persistence: Persistence = msgspec.field(default_factory=Persistence)
    changes: Changes = msgspec.field(default_factory=Changes)
    reading: OpenReading | None = None
    past: "Past | None" = None

    def route(self, window: Window) -> "tuple[Track, Track | None]":
        """Return the track that scores this window, and a track of the past that this window has ended, if any."""
        past = self.past
        if window.timing != "late":
            if past is None:
                return self, None
            past.idle_windows += 1
            if past.idle_windows <= _PAST_KEPT_WINDOWS:
                return self, None
            self.past = None
            return self, past.track
        goes_on = past is not None and window.start_ns > past.latest_ns
        self.past = Past(past.track if past and goes_on else Track(), window.start_ns)
        return self.past.track, past.track if past and not goes_on else None

    def pause(self) -> list[Message]:
        """Return what is unsent as it stands, since no more windows are coming for now."""
        return self.end_reading() + self.news_in(self.past.track.end_reading() if self.past else [])

    def news_in(self, messages: Iterable[Message]) -> list[Message]:
        """Leave out what a late log shows of the incident or notice that is open, which it would seem to close."""
        return [message for message in messages if not self._is_open_already(message)]

    def _is_open_already(self, message: Message) -> bool:
        if isinstance(message, Reading) or not message.late:
            return False
        current = self.persistence.incident if isinstance(message, Incident) else self.changes.notice
        return current is not None and (message.end_ns or 0) > current.start_ns

    def end_reading(self) -> list[Message]:
        """Return the open reading if it is unsent. In the past, an incident or a notice ends with it for now."""
        reading = self.reading and self.reading.send()
        if not reading:
            return []
        episodes = (self.persistence.incident, self.changes.notice) if reading.late else ()
        return [reading, *(self.as_history(episode) for episode in episodes if episode)]

    def as_history(self, episode: Incident | Notice) -> Incident | Notice:
        """What a late log shows is never open, since nothing would close it. It is sent again as it gets longer."""
        if episode.state == "closed":
            return episode
        end_ns = self.persistence.last_fault_ns if isinstance(episode, Incident) else self.changes.last_changed_ns
        return replace(episode, state="closed", end_ns=end_ns)

    def close(self) -> list[Message]:
        """Return the last words of a sensor that is gone."""
        episodes: list[Message | None] = [self.persistence.close(), self.changes.close()]
        return [*filter(None, episodes), *self.pause()]

    def shed(self) -> "Track":
        """Return a copy that keeps only the incident and the notice."""
        return Track(persistence=self.persistence, changes=self.changes)

    @property
    def has_unsent(self) -> bool:
        is_unsent = self.reading is not None and not self.reading.is_sent
        return is_unsent or (self.past is not None and self.past.track.has_unsent)


class Past(msgspec.Struct):
    track: Track
    latest_ns: int  # the start of its latest window
    idle_windows: int = 0
