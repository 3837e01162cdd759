"""The features service: frames in, features out."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import msgspec
import numpy as np

from judder.errors import InputError
from judder.messages.features import Features
from judder.messages.frames import LARGEST_VALUE, Frame, decode_frame, retired_sensor
from judder.messages.packing import pack
from judder.windowing.features import BATCH_WINDOWS, extract
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Cut, Segmenter
from judder_services.bundles import Bundles
from judder_services.bus.service import Output, Record, Service
from judder_services.bus.state import Key, StateStore, key_of
from judder_services.bus.topics import Topic
from judder_services.settings import Settings

Keyed = list[tuple[Key, Features]]


class NextStage(Protocol):
    stores: Sequence[StateStore[Any]]

    def release(self) -> None: ...

    def take(self, batch: Keyed) -> list[Output]: ...

    def send_paused_readings(self) -> list[Output]: ...


class SensorState(msgspec.Struct):
    segmenter: Segmenter = msgspec.field(default_factory=Segmenter)
    offset: int = -1  # of the last frame applied
    model: str | None = None
    profile: Profile | None = None
    epoch: int = 0  # when the model was chosen


class FeaturesService(Service):
    """With a `next_stage`, features are handed over in memory and skip their topic."""

    name, inputs = "features", (Topic.FRAMES,)

    def __init__(self, settings: Settings, bundles: Bundles, next_stage: NextStage | None = None) -> None:
        self._states = StateStore(Topic.FEATURES_STATE, SensorState, settings)
        self._bundles, self._next_stage = bundles, next_stage
        self.stores = [*(next_stage.stores if next_stage else ()), self._states]
        self._ends: dict[int, int] = {}
        self._decoded: list[Frame | InputError] = []

    def release(self) -> None:
        if self._next_stage:
            self._next_stage.release()

    def assign(self, ends: dict[int, int]) -> None:
        self._ends = ends

    def prepare(self, records: Sequence[Record]) -> bool:
        """Settle each sensor's model. A choice is checkpointed before any window depends on it."""
        self._decoded = [_decode(record) for record in records]
        firsts: dict[Key, tuple[Record, Frame]] = {}
        for record, frame in zip(records, self._decoded, strict=True):
            if isinstance(frame, Frame):
                firsts.setdefault(key_of(record.partition, frame.sensor, frame.replay), (record, frame))
        for store in self.stores:
            store.wake(firsts)
        return sum(self._choose_model(key, *first) for key, first in firsts.items()) > 0

    def _choose_model(self, key: Key, record: Record, frame: Frame) -> bool:
        model, profile = self._bundles.assigned(frame.sensor) or (None, None)
        if state := self._states.peek(key):
            # An earlier worker may already have sent these windows, and they must come out the same again.
            repeating = record.offset < self._ends[record.partition] and self._bundles.keeps_old_bundles
            if repeating or state.model == model:
                return False
        state = self._states.change(key)
        state.model, state.profile, state.epoch = model, profile, max(state.epoch + 1, time.time_ns())
        return True

    def process(self, records: Sequence[Record]) -> list[Output]:
        outputs: list[Output] = []
        pending: list[tuple[Key, Cut]] = []
        decoded, self._decoded = self._decoded, []
        for record, frame in zip(records, decoded, strict=True):
            try:
                if isinstance(frame, InputError):
                    raise frame
                pending += self._apply(record, frame)
                # Its windows still get their verdict: a sensor that sends NaN must not look silent, or healthy.
                if not np.abs(frame.samples).max(initial=0) < LARGEST_VALUE:
                    count = np.count_nonzero(~(np.abs(frame.samples) < LARGEST_VALUE))
                    raise InputError(f"{count} samples are not finite (NaN, infinite or absurd)")
            except InputError as error:
                outputs.append(self.reject(record, error))
            while len(pending) >= BATCH_WINDOWS:
                outputs += self._hand_on(pending[:BATCH_WINDOWS])
                del pending[:BATCH_WINDOWS]
        outputs += self._hand_on(pending)
        return outputs + (self._next_stage.send_paused_readings() if self._next_stage else [])

    def _apply(self, record: Record, frame: Frame) -> Iterator[tuple[Key, Cut]]:
        key = key_of(record.partition, frame.sensor, frame.replay)
        known = self._states.peek(key)
        # An offset past the end belongs to a topic that has since been made anew.
        if known and record.offset <= known.offset < self._ends[record.partition]:
            return
        state = self._states.change(key)
        state.offset = record.offset
        for cut in state.segmenter.push(frame, state.profile) if frame.axes else [state.segmenter.retire(frame.sensor)]:
            cut.window.model, cut.window.epoch = state.model, state.epoch
            yield key, cut

    def _hand_on(self, pending: list[tuple[Key, Cut]]) -> list[Output]:
        batch = list(zip((key for key, _ in pending), extract([cut for _, cut in pending]), strict=True))
        if self._next_stage:
            return self._next_stage.take(batch)
        return [Output(Topic.FEATURES, key[0], item.window.sensor.encode(), pack(item)) for key, item in batch]


def _decode(record: Record) -> Frame | InputError:
    """A retirement comes out as a frame with no axes."""
    try:
        if sensor := retired_sensor(record.value or b""):
            return Frame(sensor, 0, 0, 0.0, "", np.empty((0, 0), np.float32))
        return decode_frame(record.value or b"")
    except InputError as error:
        return error.with_traceback(None)
