"""Runs one service on a bus. The order of a checkpoint is stated here and nowhere else.

1. Kafka confirms every output so far.
2. The changed states are written, and confirmed, store by store.
3. The offsets are committed.

A crash at any point repeats work and loses none: a state is never ahead of its outputs, nor an offset of its state.
"""

import logging
import time

from judder.errors import UnavailableError
from judder_services.bus.interface import Bus, Fetch, Output, Place
from judder_services.bus.service import Assignment, Service, rejection
from judder_services.bus.state import DamagedState
from judder_services.bus.topics import Topic
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings

STALL_S = 120  # without progress, after which a worker is given up on
_STARVED_S = 15  # without a fetch, after which it is worth asking whether Kafka is there
log = logging.getLogger(__name__)


class Worker:
    """`handle` and `leave` come from one thread. Any error of theirs but an outage must end the process."""

    def __init__(self, service: Service, bus: Bus, settings: Settings) -> None:
        self.service = service
        self.name = service.name
        self.ready = False
        self.trouble = "none"
        self._bus = bus
        self._settings = settings
        self._term: int | None = None  # that the service's memory belongs to
        self._positions: dict[Place, int] = {}
        self._committed: dict[Place, int] = {}
        self._is_busy = False
        self._checkpoint_at = time.monotonic()
        service.note_progress()
        metrics.PARTITIONS.labels(self.name).set(bus.layout.partitions * len(service.inputs))
        metrics.WORKED.labels(self.name).set(0)

    @property
    def alive(self) -> bool:
        return time.monotonic() - self.service.progress_at < STALL_S

    @property
    def is_starved(self) -> bool:
        return not self._is_busy and time.monotonic() - self.service.progress_at > _STARVED_S

    def handle(self, fetch: Fetch) -> None:
        self._is_busy = True
        try:
            if fetch.opens_term:
                self._begin(fetch)
            elif fetch.term == self._term:
                self._work(fetch)
        except UnavailableError as error:
            self._term = None
            self.note_outage(error)
            self._bus.rewind()
        except Exception:
            self._term = None
            raise
        finally:
            self._is_busy = False

    def leave(self) -> None:
        """Take a last checkpoint and let go of the partitions."""
        try:
            if self._term is not None:
                self._checkpoint(leaving=True)
        except UnavailableError as error:
            log.warning("%s leaves without a checkpoint: %s", self.name, error)
            self._bus.rewind()
        finally:
            self._term = None
        self.service.release()
        metrics.LAG.labels(self.name).set(0)
        metrics.WORKED.labels(self.name).set(0)

    def stand_by(self) -> None:
        """A spare replica is well, although it does nothing."""
        self.ready = True
        self.service.note_progress()

    def note_trouble(self, error: Exception) -> None:
        self.ready = False
        self.trouble = str(error) or repr(error)
        log.warning("%s waits, and will go on from its checkpoint: %s", self.name, self.trouble)
        metrics.RETRIES.labels(self.name).inc()

    def note_outage(self, error: UnavailableError) -> None:
        """To know what it is waiting for counts as progress."""
        self.note_trouble(error)
        self.service.note_progress()
        metrics.WORKED.labels(self.name).set(0)

    def _begin(self, fetch: Fetch) -> None:
        self._term = None
        if not self._bus.is_current(fetch.term):
            return
        partitions = {place.partition for place in fetch.positions}
        held = self._bus.offsets(self.service.inputs[0], partitions)
        self.service.release()
        for store in self.service.stores:
            for damaged in store.load(self._bus, partitions):
                self.service.note_progress()
                if not self._bus.is_current(fetch.term):  # the group must not wait for a load that is of no use
                    return
                if damaged:
                    self._reject_state(damaged)
        ends = {partition: offsets.stop for partition, offsets in held.items()}
        self.service.assign(Assignment(ends, self._bus.layout.partitions))
        self._report_losses(fetch)
        self._positions = fetch.positions
        self._committed = {}
        self._term = fetch.term
        self.service.note_progress()
        log.info("%s is working on partitions %s", self.name, sorted(partitions))

    def _reject_state(self, damaged: DamagedState) -> None:
        self._bus.send(self.service.reject(damaged.record, damaged.error))

    def _work(self, fetch: Fetch) -> None:
        began = time.monotonic()
        records = fetch.records
        metrics.LAG.labels(self.name).set(fetch.lag + len(records))
        metrics.WORKED.labels(self.name).set(len(fetch.ends))
        self._report_losses(fetch)
        if self.service.prepare(records):
            self._checkpoint()
        for output in self.service.process(records):
            self._bus.send(output)
            self.service.note_progress()
        self._positions = fetch.positions
        metrics.LAG.labels(self.name).set(fetch.lag)
        if records:
            metrics.MESSAGES.labels(self.name).inc(len(records))
            metrics.LATENCY.labels(self.name).observe(time.time() - min(r.timestamp for r in records) / 1000)
            metrics.PROCESSING.labels(self.name).observe(time.monotonic() - began)
        is_up_to_date = len(fetch.ends) == len(fetch.positions) and not fetch.lag
        if records or is_up_to_date:
            self.ready = True
            self.service.note_progress()
        if time.monotonic() - self._checkpoint_at >= self._settings.checkpoint_s:
            if is_up_to_date:  # or a sensor's latest frames may still be waiting
                for store in self.service.stores:
                    store.forget_the_long_silent()
            self._checkpoint()

    def _report_losses(self, fetch: Fetch) -> None:
        for place, offsets in fetch.lost.items():
            metrics.LOST.labels(self.name).inc(len(offsets))
            reason = f"{len(offsets)} messages were deleted from {place.topic}, and no commit shows that they were read"
            report = rejection(self.name, reason, b"", **place._asdict(), offset=offsets.start)
            self._bus.send(Output(Topic.REJECTED, place.partition, None, report))

    def _checkpoint(self, *, leaving: bool = False) -> None:
        held = self.service.settle(leaving=leaving)
        self._bus.confirm()
        for store in self.service.stores:
            store.save(self._bus)
        safe = {
            place: position
            for place, position in self._positions.items()
            if place.partition not in held and position != self._committed.get(place)
        }
        if safe:
            self._bus.commit(safe)
            self._committed |= safe
        self._checkpoint_at = time.monotonic()
        metrics.STATES.labels(self.name).set(sum(store.in_memory for store in self.service.stores))
