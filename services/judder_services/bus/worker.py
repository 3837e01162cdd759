"""Runs one service on a bus. The order of a checkpoint is stated here and nowhere else.

1. The service flushes what it holds back.
2. Kafka confirms every output so far.
3. The changed states are written, and confirmed, store by store.
4. The offsets are committed.

A crash at any point repeats work and loses none: a state is never ahead of its outputs, nor an offset of its state.
"""

import logging
import time
from collections.abc import Collection

from judder.errors import UnavailableError
from judder_services.bus.interface import Bus, Fetch, InputPartition, Output
from judder_services.bus.rejects import report_reject
from judder_services.bus.service import Assignment, CheckpointNow, Service
from judder_services.bus.topics import Topic
from judder_services.runtime import metrics
from judder_services.runtime.settings import Settings

STALL_S = 120  # without progress, after which a worker is given up on; twice what a rebalance may take
_STARVED_S = 15  # without a fetch, after which it is worth asking whether Kafka is there
log = logging.getLogger(__name__)


class Worker:
    """`handle` and `leave` come from one thread. Any error of theirs but an outage must end the process."""

    def __init__(self, service: Service, bus: Bus, settings: Settings) -> None:
        self.service = service
        self.name = service.name
        self.ready = False
        self.trouble = "none"  # the latest, in words
        self._bus = bus
        self._settings = settings
        self._term: int | None = None  # that the service's memory belongs to; None if it is not to be trusted
        self._positions: dict[InputPartition, int] = {}  # past the records that are processed
        self._committed: dict[InputPartition, int] = {}
        self._is_busy = False
        self._checkpoint_at = time.monotonic()
        service.note_progress()
        metrics.PARTITIONS.labels(self.name).set(bus.layout.partitions * len(service.inputs))
        metrics.WORKED.labels(self.name).set(0)

    @property
    def alive(self) -> bool:
        """False once the worker is stuck."""
        return time.monotonic() - self.service.progress_at < STALL_S

    @property
    def is_starved(self) -> bool:
        """It has had nothing to do for a while, not even an empty fetch."""
        return not self._is_busy and time.monotonic() - self.service.progress_at > _STARVED_S

    def handle(self, fetch: Fetch) -> None:
        """Work on one fetch. After an outage, rewind to the last checkpoint."""
        self._is_busy = True
        try:
            if fetch.opens_term:
                self._begin_term(fetch)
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
        self.service.assign(Assignment({}, self._bus.layout.partitions))
        metrics.LAG.labels(self.name).set(0)
        metrics.WORKED.labels(self.name).set(0)

    def stand_by(self) -> None:
        """Note that this is a spare replica, which is well although it does nothing."""
        self.ready = True
        self.service.note_progress()

    def note_trouble(self, error: Exception) -> None:
        """Log and count an error after which the work goes on from the checkpoint."""
        self.ready = False
        self.trouble = str(error) or repr(error)
        log.warning("%s waits, and will go on from its checkpoint: %s", self.name, self.trouble)
        metrics.RETRIES.labels(self.name).inc()

    def note_outage(self, error: UnavailableError) -> None:
        """Note that a server is away. A worker that knows what it is waiting for is not stuck."""
        self.note_trouble(error)
        self.service.note_progress()
        metrics.WORKED.labels(self.name).set(0)

    def _begin_term(self, fetch: Fetch) -> None:
        self._term = None
        if not self._bus.is_current(fetch.term):
            return
        partitions = {source.partition for source in fetch.positions}
        held = self._bus.offsets(self.service.inputs[0], partitions)
        ends = {partition: offsets.stop for partition, offsets in held.items()}
        self.service.assign(Assignment(ends, self._bus.layout.partitions))
        if not self._load_states(partitions, fetch.term):
            return
        self._report_losses(fetch)
        self._positions = fetch.positions
        self._committed = {}
        self._term = fetch.term
        self.service.note_progress()
        log.info("%s is working on partitions %s", self.name, sorted(partitions))

    def _load_states(self, partitions: Collection[int], term: int) -> bool:
        """Return false if the term ended meanwhile. The group must not wait for a load that is of no use."""
        for store in self.service.stores:
            for damaged in store.load(self._bus, partitions):
                self.service.note_progress()
                if not self._bus.is_current(term):
                    return False
                if damaged:
                    self._bus.send(self.service.reject(damaged.record, damaged.error))
        return True

    def _work(self, fetch: Fetch) -> None:
        began_at = time.monotonic()
        metrics.LAG.labels(self.name).set(fetch.lag + len(fetch.records))
        metrics.WORKED.labels(self.name).set(len(fetch.ends))
        self._report_losses(fetch)
        for step in self.service.process(fetch.records):
            if isinstance(step, CheckpointNow):
                self._checkpoint()
            else:
                self._bus.send(step)
                self.service.note_progress()
        self._positions = fetch.positions
        self._measure(fetch, began_at)
        if fetch.records or fetch.is_up_to_date:
            self.ready = True
            self.service.note_progress()
        if time.monotonic() - self._checkpoint_at >= self._settings.checkpoint_s:
            if fetch.is_up_to_date:  # or a sensor's latest frames may still be waiting
                for store in self.service.stores:
                    store.delete_expired()
            self._checkpoint()

    def _measure(self, fetch: Fetch, began_at: float) -> None:
        metrics.LAG.labels(self.name).set(fetch.lag)
        if fetch.records:
            oldest_sent_s = min(record.timestamp for record in fetch.records) / 1000
            metrics.MESSAGES.labels(self.name).inc(len(fetch.records))
            metrics.LATENCY.labels(self.name).observe(time.time() - oldest_sent_s)
            metrics.PROCESSING.labels(self.name).observe(time.monotonic() - began_at)

    def _report_losses(self, fetch: Fetch) -> None:
        for (topic, partition), offsets in fetch.lost.items():
            metrics.LOST.labels(self.name).inc(len(offsets))
            reason = f"{len(offsets)} messages were deleted from {topic}, and no commit shows that they were read"
            report = report_reject(self.name, reason, b"", topic=topic, partition=partition, offset=offsets.start)
            self._bus.send(Output(Topic.REJECTED, partition, None, report))

    def _checkpoint(self, *, leaving: bool = False) -> None:
        held_back = self.service.flush(leaving=leaving)
        self._bus.confirm()
        for store in self.service.stores:
            store.save()
        safe = {
            source: position
            for source, position in self._positions.items()
            if source.partition not in held_back and position != self._committed.get(source)
        }
        if safe:
            self._bus.commit(safe)
            self._committed |= safe
        self._checkpoint_at = time.monotonic()
        metrics.STATES.labels(self.name).set(sum(store.in_memory for store in self.service.stores))
