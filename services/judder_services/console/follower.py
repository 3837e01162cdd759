"""Keeps a picture of the fleet by following the scorer's topics. It commits nothing, so any number can run."""

import logging
import threading
import time
from collections import defaultdict, deque
from contextlib import closing, suppress
from typing import Any

import msgspec

from judder.errors import InputError, UnavailableError
from judder.messages.packing import unpack
from judder.messages.results import Incident, decode_incident
from judder_services.bus import clients
from judder_services.bus.reading import whole_ranges
from judder_services.bus.state_format import Stored
from judder_services.bus.topics import Topic
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings
from judder_services.scorer.status import STATE_VERSION, Status

_TREND_POINTS, _MOST_INCIDENTS = 300, 2000
_RECENT_MESSAGES = 200  # of results, from each partition, to start with
_QUIET_S = 60
log = logging.getLogger(__name__)


class Point(msgspec.Struct, gc=False):
    """The part of a result that a trend needs."""

    sensor: str
    start_ns: int
    score: float | None
    novelty: float | None
    late: bool = False
    replay: bool = False


class _ScorerState(msgspec.Struct):
    status: Status | None = None


class Follower:
    def __init__(self, settings: Settings) -> None:
        self.statuses: dict[str, Status] = {}
        self.incidents: dict[str, Incident] = {}
        self.caught_up, self._heard_at, self._stopping = False, time.monotonic(), threading.Event()
        self._trends: dict[str, deque[Point]] = defaultdict(lambda: deque(maxlen=_TREND_POINTS))
        self._lead_ups: dict[str, list[Point]] = {}
        self._settings, self._points = settings, msgspec.json.Decoder(Point)
        self.thread = threading.Thread(target=self._run, daemon=True)

    @property
    def is_stale(self) -> bool:
        return time.monotonic() - self._heard_at > _QUIET_S

    def stop(self) -> None:
        self._stopping.set()

    def trend(self, sensor: str, incident: str | None = None) -> list[Point]:
        """Return the latest points and, for an incident, those that led up to it."""
        points = [*self._lead_ups.get(incident or "", ()), *self._trends.get(sensor, deque()).copy()]
        return sorted({point.start_ns: point for point in points}.values(), key=lambda point: point.start_ns)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with clients.reaching(self._settings), closing(clients.reader(self._settings)) as consumer:
                    self._follow(consumer)
            except UnavailableError as error:
                log.warning("the console waits: %s", error)
                metrics.RETRIES.labels("console").inc()
                self._stopping.wait(2)

    def _follow(self, consumer: Any) -> None:
        takers = {
            Topic.SCORER_STATE: self._take_state,
            Topic.SCORES: self._take_results,
            Topic.INCIDENTS: self._take_incident,
        }
        named = {topic.named(self._settings): taker for topic, taker in takers.items()}
        ranges = {tp: offsets for name in named for tp, offsets in whole_ranges(consumer, name).items()}
        consumer.assign(list(ranges))
        consumer.resume(*ranges)
        for tp, offsets in ranges.items():
            recent = offsets[-_RECENT_MESSAGES:] if named[tp.topic] == self._take_results else offsets
            consumer.seek(tp, recent.start)
        while not self._stopping.is_set():
            for tp, records in consumer.poll(timeout_ms=300).items():
                self._heard_at = time.monotonic()
                metrics.MESSAGES.labels("console").inc(len(records))
                for record in records:
                    with suppress(InputError, msgspec.MsgspecError):  # the recorder reports these
                        named[tp.topic](record)
            self.caught_up = self.caught_up or all(
                consumer.position(tp) >= offsets.stop for tp, offsets in ranges.items()
            )

    def _take_state(self, record: Any) -> None:
        sensor = (record.key or b"").decode(errors="replace")
        stored = record.value and unpack(record.value, Stored[_ScorerState], what="state", version=STATE_VERSION)
        if status := stored and stored.state.status:
            self.statuses[sensor] = status
        else:
            self.statuses.pop(sensor, None)
            self._trends.pop(sensor, None)

    def _take_results(self, record: Any) -> None:
        for point in self._points.decode_lines(record.value or b""):
            if not point.replay and not point.late:
                self._trends[point.sensor].append(point)

    def _take_incident(self, record: Any) -> None:
        incident = decode_incident(record.value or b"")
        known = self.incidents.get(incident.id)
        if incident.replay or (known and known.progress > incident.progress):
            return
        self.incidents[incident.id] = incident
        self._lead_ups.setdefault(incident.id, list(self._trends[incident.sensor]))
        if len(self.incidents) > _MOST_INCIDENTS:
            oldest = min(self.incidents, key=lambda name: self.incidents[name].state == "open")
            del self.incidents[oldest], self._lead_ups[oldest]
