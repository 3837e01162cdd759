"""The features service: frames in, features out."""

import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Protocol

from judder.errors import InputError, UnavailableError
from judder.messages.features import Features
from judder.messages.packing import pack
from judder.windowing.features import BATCH_WINDOWS, extract
from judder.windowing.lane import Cut
from judder_services.bus.interface import Output, Record
from judder_services.bus.service import Assignment, Service
from judder_services.bus.state import Key, StateStore
from judder_services.bus.topics import Topic
from judder_services.features.admission import Admitted, admit, count_not_finite
from judder_services.features.ledger import Ledger
from judder_services.features.state import SENSORS
from judder_services.runtime.bundles import Bundles
from judder_services.runtime.settings import Settings

Keyed = list[tuple[Key, Features]]
_Pending = list[tuple[Key, Cut]]


class NextStage(Protocol):
    stores: Sequence[StateStore[Any]]

    def release(self) -> None: ...

    def take(self, batch: Keyed) -> list[Output]: ...

    def send_paused_readings(self) -> list[Output]: ...


class FeaturesService(Service):
    """With a `next_stage`, features are handed over in memory and skip their topic."""

    name = "features"
    inputs = (Topic.FRAMES,)

    def __init__(self, settings: Settings, bundles: Bundles, next_stage: NextStage | None = None) -> None:
        self.ledger = Ledger(settings)
        self._states = StateStore(SENSORS, settings)
        self._bundles = bundles
        self._next_stage = next_stage
        self.stores = [*(next_stage.stores if next_stage else ()), self.ledger.store, self._states]
        self.shows_fleet = next_stage is not None
        self._assignment = Assignment({}, 1)
        self._admitted: list[Admitted | InputError] = []

    def release(self) -> None:
        self.ledger.release()
        if self._next_stage:
            self._next_stage.release()

    def assign(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def prepare(self, records: Sequence[Record]) -> bool:
        """Settle each sensor's model. A choice is checkpointed before any window depends on it."""
        self._admitted = [admit(record, self._assignment.partitions) for record in records]
        firsts: dict[Key, tuple[Record, Admitted]] = {}
        for record, admitted in zip(records, self._admitted, strict=True):
            if isinstance(admitted, Admitted):
                firsts.setdefault(admitted.key, (record, admitted))
        self.ledger.wake(records)
        for store in self._states, *(self._next_stage.stores if self._next_stage else ()):
            store.wake(firsts)
        return sum(self._choose_model(*first) for first in firsts.values()) > 0

    def process(self, records: Sequence[Record]) -> Iterator[Output]:
        pending: _Pending = []
        admissions = self._admitted
        self._admitted = []
        for record, admitted in zip(records, admissions, strict=True):
            try:
                if isinstance(admitted, InputError):
                    raise admitted
                pending += ((admitted.key, cut) for cut in self._apply(record, admitted))
            except InputError as error:
                self.ledger.count(record, "rejected", self._end(record))
                yield self.reject(record, error)
                continue
            # Its windows still get their verdict: a sensor that sends NaN must not look silent, or healthy.
            if admitted.frame and (count := count_not_finite(admitted.frame)):
                yield self.reject(record, f"{count} samples are not finite (NaN, infinite or absurd)")
            while len(pending) >= BATCH_WINDOWS:
                yield from self._hand_on(pending[:BATCH_WINDOWS])
                del pending[:BATCH_WINDOWS]
        yield from self._hand_on(pending)
        if self._next_stage:
            yield from self._next_stage.send_paused_readings()

    def _end(self, record: Record) -> int:
        return self._assignment.ends[record.partition]

    def _choose_model(self, record: Record, admitted: Admitted) -> bool:
        model, profile = self._bundles.assigned(admitted.sensor) or (None, None)
        if state := self._states.peek(admitted.key):
            if state.model and self._bundles.is_awaited:
                raise UnavailableError(f"{admitted.sensor} had bundle {state.model}, and now the registry is empty")
            # An earlier worker may already have sent these windows, and they must come out the same again.
            repeating = record.offset < self._end(record) and self._bundles.keeps_old_bundles
            if repeating or state.model == model:
                return False
        state = self._states.change(admitted.key)
        state.model = model
        state.profile = profile
        state.epoch = max(state.epoch + 1, time.time_ns())
        return True

    def _apply(self, record: Record, admitted: Admitted) -> list[Cut]:
        known = self._states.peek(admitted.key)
        if known and known.applied.includes(record, self._end(record)):
            return []
        state = self._states.change(admitted.key)
        state.applied.advance(record)
        sent_ns = record.timestamp * 10**6
        if admitted.frame is None:
            cuts = [state.segmenter.retire(admitted.sensor, sent_ns)]
        else:
            # Replayed frames come in order of time, and whenever they are asked for.
            taken = state.segmenter.take(admitted.frame, state.profile, None if admitted.frame.replay else sent_ns)
            self.ledger.count(record, "repeat" if taken is None else "scored", self._end(record))
            cuts = taken or []
        for cut in cuts:
            cut.window.model = state.model
            cut.window.epoch = state.epoch
        return cuts

    def _hand_on(self, pending: _Pending) -> Iterable[Output]:
        batch = list(zip((key for key, _ in pending), extract([cut for _, cut in pending]), strict=True))
        if self._next_stage:
            return self._next_stage.take(batch)
        return (Output(Topic.FEATURES, key[0], item.window.sensor.encode(), pack(item)) for key, item in batch)
