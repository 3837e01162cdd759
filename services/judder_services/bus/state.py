"""Per-sensor state: in memory while the sensor is heard from, and always in a compacted topic."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple

from msgspec.structs import replace

from judder.errors import InputError, UnavailableError
from judder.messages.frames import Replay
from judder.messages.packing import pack
from judder_services.bus.interface import Bus, Output, Record
from judder_services.bus.state_format import AnyState, LaterStateError, StateFormat, Stored
from judder_services.runtime.settings import Settings

Key = tuple[int, str]  # partition and sensor; a sensor's replayed data has a state of its own
_ANY_BYTES = "surrogateescape"  # a damaged record is deleted under its own key, even one that is not text
log = logging.getLogger(__name__)


def key_of(partition: int, sensor: str, replay: Replay | None) -> Key:
    return partition, f"{sensor}~replay" if replay else sensor


class DamagedState(NamedTuple):
    record: Record
    error: InputError


@dataclass(slots=True)
class _Slot(Generic[AnyState]):
    stored: Stored[AnyState] | None  # None while parked
    changed_s: float
    revision: int = 0  # as it was loaded
    offset: int = -1


class StateStore(Generic[AnyState]):
    """`on_load` sees each state as the partitions are assigned, the parked ones too, and None for one that is deleted.

    `keeps` names the states that no silence deletes.
    """

    _bus: Bus

    def __init__(
        self,
        form: StateFormat[AnyState],
        settings: Settings,
        on_load: Callable[[Key, AnyState | None], None] = lambda key, state: None,
        keeps: Callable[[Key], bool] = lambda key: False,
    ) -> None:
        self._form = form
        self._settings = settings
        self._on_load = on_load
        self._keeps = keeps
        self._slots: dict[Key, _Slot[AnyState]] = {}
        self._changed: set[Key] = set()  # a key with no slot is to be deleted
        self._wanted: set[Key] = set()

    @property
    def in_memory(self) -> int:
        return sum(slot.stored is not None for slot in self._slots.values())

    def load(self, bus: Bus, partitions: Collection[int]) -> Iterator[DamagedState | None]:
        """Read the partitions' states, with a step for each record. A damaged one leaves the last good state."""
        self._bus = bus
        self._slots = {}
        self._changed = set()
        topic = self._form.topic
        for record in bus.read(topic, bus.offsets(topic, partitions)):
            yield self._take(record)
        self.wake(self._changed)

    def wake(self, keys: Iterable[Key]) -> None:
        """Read back those of these states that are parked. Call it before `peek` and `change`."""
        self._wanted = set(keys)  # a checkpoint before they are changed must not park them again
        parked = {key: slot for key in self._wanted if (slot := self._slots.get(key)) and slot.stored is None}
        if not parked:
            return
        by_partition: dict[int, dict[int, _Slot[AnyState]]] = defaultdict(dict)
        for (partition, _), slot in parked.items():
            by_partition[partition][slot.offset] = slot
        spans = {partition: range(min(slots), max(slots) + 1) for partition, slots in by_partition.items()}
        for record in self._bus.read(self._form.topic, spans):
            if (slot := by_partition[record.partition].get(record.offset)) and record.value:
                slot.stored = self._form.decode(record.value)
        if lost := [sensor for (_, sensor), slot in parked.items() if slot.stored is None]:
            raise UnavailableError(f"the state of {lost[0]} is no longer where it was written")

    def peek(self, key: Key) -> AnyState | None:
        return _awake(slot).state if (slot := self._slots.get(key)) else None

    def change(self, key: Key) -> AnyState:
        """Return the state, a new one if there is none, for the caller to change in place."""
        if (slot := self._slots.get(key)) is None:
            slot = self._slots[key] = _Slot(Stored(self._form.version, 0, 0.0, self._form.kind()), 0.0)
        stored = _awake(slot)
        stored.revision += 1
        slot.changed_s = stored.changed_s = time.time()
        self._changed.add(key)
        return stored.state

    def forget_the_long_silent(self) -> None:
        oldest_s = time.time() - self._settings.forget_after_days * 86_400
        for key in [key for key, slot in self._slots.items() if slot.changed_s < oldest_s and not self._keeps(key)]:
            del self._slots[key]
            self._changed.add(key)
            self._on_load(key, None)

    def save(self, bus: Bus) -> None:
        """Write the states that have changed, and park those of silent sensors."""
        changed = list(self._changed)
        offsets = bus.write(self._output(key, bus.layout.largest_state_bytes) for key in changed)
        self._changed = set()
        for key, offset in zip(changed, offsets, strict=True):
            if slot := self._slots.get(key):
                slot.offset = offset
        for key, slot in self._slots.items():
            if slot.stored and key not in self._wanted and self._is_silent(slot.changed_s):
                slot.stored = None

    def _take(self, record: Record) -> DamagedState | None:
        """Compaction keeps only the last record. After a damaged or a stale one, the right one is written again."""
        key = record.partition, (record.key or b"").decode(errors=_ANY_BYTES)
        if record.value is None:
            self._slots.pop(key, None)
            self._changed.discard(key)
            self._on_load(key, None)
            return None
        try:
            stored = self._form.decode(record.value)
        except LaterStateError:
            raise
        except InputError as error:
            self._changed.add(key)
            return DamagedState(record, error)
        if (known := self._slots.get(key)) and stored.revision < known.revision:
            self._changed.add(key)
            return None
        in_memory = None if self._is_silent(stored.changed_s) else stored
        self._slots[key] = _Slot(in_memory, stored.changed_s, stored.revision, record.offset)
        self._changed.discard(key)
        self._on_load(key, stored.state)
        return None

    def _output(self, key: Key, largest_bytes: int) -> Output:
        partition, sensor = key
        data = None
        if slot := self._slots.get(key):
            stored = _awake(slot)
            data = pack(stored)
            if len(data) > largest_bytes:
                log.warning("the state of %s has %d bytes, so it is stored without its samples", sensor, len(data))
                data = pack(replace(stored, state=stored.state.shed()))
        return Output(self._form.topic, partition, sensor.encode(errors=_ANY_BYTES), data)

    def _is_silent(self, changed_s: float) -> bool:
        return time.time() - changed_s > self._settings.park_after_s


def _awake(slot: _Slot[AnyState]) -> Stored[AnyState]:
    assert slot.stored is not None, "`wake` comes first"
    return slot.stored
