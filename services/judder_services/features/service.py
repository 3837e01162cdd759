"""The features service: frames in, features out."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from typing_extensions import override

from judder.errors import InputError, UnavailableError
from judder.messages.features import Features, FeaturesMessage, Retirement
from judder.messages.frames import Frame, RetirementRequest
from judder.messages.packing import pack
from judder.units import NS_PER_MS
from judder.windowing.features import BATCH_WINDOWS, extract
from judder.windowing.lane import RawWindow
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Assignment, CheckpointNow, Service
from judder_services.bus.state import StateKey, StateStore
from judder_services.bus.topics import Topic
from judder_services.features.admission import Admitted, Refused, admit, count_not_finite
from judder_services.features.frame_counts import FrameCounts
from judder_services.features.state import SENSORS
from judder_services.runtime.bundles import Bundles
from judder_services.runtime.settings import Settings


class NextStage(Protocol):
    """The scorer, where it runs in the same worker. It is not imported here, so that this service needs no torch."""

    stores: Sequence[StateStore[Any]]

    def assign(self, assignment: Assignment) -> None:
        """See `Service.assign`."""

    def take(self, batch: Sequence[tuple[StateKey, FeaturesMessage]]) -> list[Output]:
        """Score a batch, and return what is to be sent."""

    def send_paused_readings(self) -> list[Output]:
        """Return the readings of the sensors that have paused."""


class _Pending(NamedTuple):
    """Waits for a batch to fill."""

    key: StateKey
    item: RawWindow | Retirement


class FeaturesService(Service):
    """With a `next_stage`, features are handed over in memory and skip their topic."""

    name = "features"
    inputs = (Topic.FRAMES,)

    def __init__(self, settings: Settings, bundles: Bundles, next_stage: NextStage | None = None) -> None:
        self.frame_counts = FrameCounts(settings)
        self._states = StateStore(SENSORS, settings)
        self._bundles = bundles
        self._next_stage = next_stage
        self._next_stores = next_stage.stores if next_stage else ()
        self._assignment = Assignment({}, 1)
        self.stores = [*self._next_stores, self.frame_counts.store, self._states]
        self.shows_fleet = next_stage is not None

    @override
    def assign(self, assignment: Assignment) -> None:
        self._assignment = assignment
        self.frame_counts.clear()
        if self._next_stage:
            self._next_stage.assign(assignment)

    @override
    def process(self, records: Sequence[Record]) -> Iterator[Output | CheckpointNow]:
        arrivals = [admit(record, self._assignment.partitions) for record in records]
        firsts = _first_of_each_sensor(arrivals)
        self.frame_counts.prefetch(records)
        for store in self._states, *self._next_stores:
            store.prefetch(firsts)
        has_new_bundle = [self._choose_bundle(first) for first in firsts.values()]
        if any(has_new_bundle):
            yield CheckpointNow()  # so that a repeat after a crash cuts the same windows for the same bundle
        yield from self._cut_and_hand_on(arrivals)
        if self._next_stage:
            yield from self._next_stage.send_paused_readings()

    def _choose_bundle(self, first: Admitted) -> bool:
        """Give a sensor the bundle that serves it now. Return whether that changed its state."""
        sensor = first.message.sensor
        bundle_id, profile = self._bundles.assigned(sensor) or (None, None)
        known = self._states.peek(first.key)
        if known:
            if known.model and self._bundles.is_awaited:
                raise UnavailableError(f"{sensor} had bundle {known.model}, and now the registry is empty")
            # An earlier worker may already have sent these windows, and they must come out the same again.
            may_be_repeating = first.record.offset < self._end_offset(first.record)
            if known.model == bundle_id or (may_be_repeating and self._bundles.keeps_old_bundles):
                return False
        state = self._states.change(first.key)
        state.model = bundle_id
        state.profile = profile
        state.epoch = max(state.epoch + 1, time.time_ns())
        return True

    def _cut_and_hand_on(self, arrivals: Sequence[Admitted | Refused]) -> Iterator[Output]:
        pending: list[_Pending] = []
        for arrival in arrivals:
            if isinstance(arrival, Refused):
                yield self._count_and_reject(arrival.record, arrival.reason)
                continue
            try:
                pending += (_Pending(arrival.key, item) for item in self._apply(arrival))
            except InputError as error:
                yield self._count_and_reject(arrival.record, error)
                continue
            if isinstance(arrival.message, Frame):
                yield from self._report_not_finite(arrival.record, arrival.message)
            while len(pending) >= BATCH_WINDOWS:
                yield from self._hand_on(pending[:BATCH_WINDOWS])
                del pending[:BATCH_WINDOWS]
        yield from self._hand_on(pending)

    def _apply(self, admitted: Admitted) -> Sequence[RawWindow | Retirement]:
        """Put a message into its sensor's state, unless it is there already, and return what it completes."""
        record, key, message = admitted
        known = self._states.peek(key)
        if known and known.applied.includes(record, self._end_offset(record)):
            return []
        state = self._states.change(key)
        state.applied.advance(record)
        sent_ns = record.timestamp * NS_PER_MS
        if isinstance(message, RetirementRequest):
            index = state.segmenter.retire()
            return [Retirement(sensor=message.sensor, at_ns=sent_ns, epoch=state.epoch, index=index)]
        # A replayed frame is sent whenever it is asked for, so that time says nothing about its sensor's clock.
        raw_windows = state.segmenter.take(message, state.profile, None if message.replay else sent_ns)
        if raw_windows is None:
            self.frame_counts.count(record, "repeat", self._end_offset(record))
            return []
        self.frame_counts.count(record, "scored", self._end_offset(record))
        for raw in raw_windows:
            raw.window.model = state.model
            raw.window.epoch = state.epoch
        return raw_windows

    def _hand_on(self, pending: Sequence[_Pending]) -> Iterable[Output]:
        features = iter(extract([item for _, item in pending if isinstance(item, RawWindow)]))
        batch: list[tuple[StateKey, FeaturesMessage]] = [
            (key, next(features) if isinstance(item, RawWindow) else item) for key, item in pending
        ]
        if self._next_stage:
            return self._next_stage.take(batch)
        return (_output(key, message) for key, message in batch)

    def _count_and_reject(self, record: Record, reason: object) -> Output:
        self.frame_counts.count(record, "rejected", self._end_offset(record))
        return self.reject(record, reason)

    def _report_not_finite(self, record: Record, frame: Frame) -> Iterator[Output]:
        """The frame's windows still get their verdict: a sensor that sends NaN must not look silent, or healthy."""
        if count := count_not_finite(frame):
            yield self.reject(record, f"{count} samples are not finite (NaN, infinite or absurd)")

    def _end_offset(self, record: Record) -> int:
        return self._assignment.ends[record.partition]


def _first_of_each_sensor(arrivals: Iterable[Admitted | Refused]) -> dict[StateKey, Admitted]:
    firsts: dict[StateKey, Admitted] = {}
    for arrival in arrivals:
        if isinstance(arrival, Admitted):
            firsts.setdefault(arrival.key, arrival)
    return firsts


def _output(key: StateKey, message: FeaturesMessage) -> Output:
    sensor = message.window.sensor if isinstance(message, Features) else message.sensor
    return Output(Topic.FEATURES, key.partition, sensor.encode(), pack(message))
