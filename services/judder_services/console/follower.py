"""Follows the scorer's topics into a `FleetView`. It commits nothing, so any number of consoles can run."""

import logging
import threading
import time
from contextlib import closing, suppress
from typing import Any

import msgspec

from judder.errors import InputError, UnavailableError
from judder.messages.results import decode_incident
from judder_services.bus import clients
from judder_services.bus.interface import Record
from judder_services.bus.reading import Ranges, whole_ranges
from judder_services.bus.topics import Topic
from judder_services.console.fleet_view import FleetView, TrendPoint
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings
from judder_services.scorer.shown_state import SHOWN

_FOLLOWED = (Topic.SCORER_STATE, Topic.SCORES, Topic.INCIDENTS)
_RECENT_MESSAGES = 200  # of results, from each partition, to start the trends with
_STALE_S = 60  # without a message, after which the page says that the scorer is quiet
_POLL_MS = 300  # between two looks at whether to stop
_RETRY_S = 2  # between an outage and the next try
log = logging.getLogger(__name__)


class Follower:
    """Start its `thread`. It waits out Kafka's outages, and reads the topics anew after each."""

    def __init__(self, view: FleetView, settings: Settings) -> None:
        self.has_caught_up = False  # with what the topics held at the start
        self.thread = threading.Thread(target=self._run, daemon=True)
        self._view = view
        self._settings = settings
        self._topics_by_name = {topic.named(settings): topic for topic in _FOLLOWED}
        self._points = msgspec.json.Decoder(TrendPoint)
        self._heard_at = time.monotonic()
        self._stopping = threading.Event()

    @property
    def is_stale(self) -> bool:
        """Nothing has come from the scorer for a minute."""
        return time.monotonic() - self._heard_at > _STALE_S

    def stop(self) -> None:
        """Let the thread end."""
        self._stopping.set()

    def take(self, record: Record) -> None:
        """Put a record from one of the topics into the view. A bad one is skipped, since other services report it."""
        data = record.value or b""
        with suppress(InputError, msgspec.MsgspecError):
            match self._topics_by_name[record.topic]:
                case Topic.SCORER_STATE:
                    sensor = (record.key or b"").decode(errors="replace")
                    status = SHOWN.decode(data).state.status if data else None
                    self._view.set_status(sensor, status)
                case Topic.SCORES:
                    self._view.add_points(self._points.decode_lines(data))
                case Topic.INCIDENTS:
                    self._view.add_incident(decode_incident(data))

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                with clients.reaching(self._settings), closing(clients.reader(self._settings)) as consumer:
                    self._follow(consumer)
            except UnavailableError as error:
                log.warning("the console waits: %s", error)
                metrics.RETRIES.labels("console").inc()
                self._stopping.wait(_RETRY_S)

    def _follow(self, consumer: Any) -> None:
        backlog = self._seek_to_backlog(consumer)
        while not self._stopping.is_set():
            for records in consumer.poll(timeout_ms=_POLL_MS).values():
                self._heard_at = time.monotonic()
                metrics.MESSAGES.labels("console").inc(len(records))
                for record in records:
                    self.take(record)
            if not self.has_caught_up:
                self.has_caught_up = all(consumer.position(each) >= held.stop for each, held in backlog.items())

    def _seek_to_backlog(self, consumer: Any) -> Ranges:
        """Start with all the states and incidents, and only the latest results. Return those offsets."""
        backlog: Ranges = {}
        for name, topic in self._topics_by_name.items():
            for partition, offsets in whole_ranges(consumer, name).items():
                backlog[partition] = offsets[-_RECENT_MESSAGES:] if topic is Topic.SCORES else offsets
        consumer.assign(list(backlog))
        consumer.resume(*backlog)
        for partition, offsets in backlog.items():
            consumer.seek(partition, offsets.start)
        return backlog
