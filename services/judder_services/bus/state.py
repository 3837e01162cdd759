"""Per-sensor state: in memory while the sensor is heard from, and always in a compacted topic.

The state of a silent sensor is parked: only its offset stays in memory, and it is read back when it is next asked for.
"""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple

from msgspec.structs import replace

from judder.errors import InputError, NewerFormatError, UnavailableError
from judder.messages.frames import Replay
from judder.messages.packing import pack
from judder.units import DAY_S
from judder_services.bus.interface import Bus, Output, Record
from judder_services.bus.state_format import AnyState, StateFormat, Stored
from judder_services.runtime.settings import Settings

_ANY_BYTES = "surrogateescape"  # a damaged record is deleted under its own key, even one that is not text
log = logging.getLogger(__name__)


class StateKey(NamedTuple):
    """Where a state is on its topic."""

    partition: int
    name: str  # usually a sensor's id

    @classmethod
    def of_sensor(cls, partition: int, sensor: str, replay: Replay | None = None) -> "StateKey":
        """Return the key of a sensor's state. Its replayed data has a state of its own."""
        return cls(partition, f"{sensor}~replay" if replay else sensor)


class DamagedState(NamedTuple):
    """A record on a state topic that cannot be read, and why."""

    record: Record
    error: InputError


@dataclass(slots=True)
class _Slot(Generic[AnyState]):
    stored: Stored[AnyState] | None  # None while parked
    changed_s: float  # Unix time
    revision: int = 0  # as it was loaded
    offset: int = -1  # at which it was last written


class StateStore(Generic[AnyState]):
    """A service calls `peek` and `change`. Its worker calls `load`, `save` and `delete_expired`."""

    _bus: Bus  # that the states were loaded from

    def __init__(
        self,
        state_format: StateFormat[AnyState],
        settings: Settings,
        *,
        on_load: Callable[[StateKey, AnyState | None], None] = lambda key, state: None,
        never_expires: Callable[[StateKey], bool] = lambda key: False,
    ) -> None:
        """`on_load` sees each state as it is loaded, the parked ones too, and None for one that is deleted."""
        self._format = state_format
        self._settings = settings
        self._on_load = on_load
        self._never_expires = never_expires
        self._slots: dict[StateKey, _Slot[AnyState]] = {}
        self._changed: set[StateKey] = set()  # a key with no slot is to be deleted
        self._prefetched: set[StateKey] = set()  # about to be used, so not to be parked

    @property
    def in_memory(self) -> int:
        """The number of states that are not parked."""
        return sum(slot.stored is not None for slot in self._slots.values())

    def peek(self, key: StateKey) -> AnyState | None:
        """Return a state, if there is one, for reading only."""
        return self._stored(key).state if key in self._slots else None

    def change(self, key: StateKey) -> AnyState:
        """Return a state, a new one if there is none, for the caller to change in place."""
        if key not in self._slots:
            new = Stored(v=self._format.version, revision=0, changed_s=0.0, state=self._format.kind())
            self._slots[key] = _Slot(new, changed_s=0.0)
        stored = self._stored(key)
        stored.revision += 1
        stored.changed_s = time.time()
        self._slots[key].changed_s = stored.changed_s
        self._changed.add(key)
        return stored.state

    def prefetch(self, keys: Iterable[StateKey]) -> None:
        """Read those of these states that are parked back together, which is quicker than one by one."""
        self._prefetched = set(keys)
        self._read_back(self._prefetched)

    def load(self, bus: Bus, partitions: Collection[int]) -> Iterator[DamagedState | None]:
        """Read the partitions' states, with a step for each record. A damaged one leaves the last good state."""
        self._bus = bus
        self._slots = {}
        self._changed = set()
        topic = self._format.topic
        for record in bus.read(topic, bus.offsets(topic, partitions)):
            yield self._take(record)
        self.prefetch(self._changed)

    def save(self) -> None:
        """Write the states that have changed, and park those of silent sensors."""
        changed = list(self._changed)
        offsets = self._bus.write(map(self._output, changed))
        self._changed = set()
        for key, offset in zip(changed, offsets, strict=True):
            if key in self._slots:
                self._slots[key].offset = offset
        for key, slot in self._slots.items():
            if slot.stored and key not in self._prefetched and self._is_silent(slot.changed_s):
                slot.stored = None

    def delete_expired(self) -> None:
        """Delete the states that have not changed for `forget_after_days`."""
        oldest_s = time.time() - self._settings.forget_after_days * DAY_S
        expired = [key for key, slot in self._slots.items() if slot.changed_s < oldest_s]
        for key in expired:
            if not self._never_expires(key):
                del self._slots[key]
                self._changed.add(key)
                self._on_load(key, None)

    def _stored(self, key: StateKey) -> Stored[AnyState]:
        slot = self._slots[key]
        if slot.stored is None:
            self._read_back([key])
        assert slot.stored is not None
        return slot.stored

    def _read_back(self, keys: Iterable[StateKey]) -> None:
        parked = [key for key in keys if key in self._slots and self._slots[key].stored is None]
        if not parked:
            return
        slots_by_offset: dict[int, dict[int, _Slot[AnyState]]] = defaultdict(dict)  # for each partition
        for key in parked:
            slots_by_offset[key.partition][self._slots[key].offset] = self._slots[key]
        spans = {partition: range(min(slots), max(slots) + 1) for partition, slots in slots_by_offset.items()}
        for record in self._bus.read(self._format.topic, spans):
            slot = slots_by_offset[record.partition].get(record.offset)
            if slot and record.value:
                slot.stored = self._format.decode(record.value)
        for key in parked:
            if self._slots[key].stored is None:
                raise UnavailableError(f"the state of {key.name} is no longer where it was written")

    def _take(self, record: Record) -> DamagedState | None:
        """Compaction keeps only the last record. After a damaged or a stale one, the right one is written again."""
        key = StateKey(record.partition, (record.key or b"").decode(errors=_ANY_BYTES))
        if record.value is None:
            self._slots.pop(key, None)
            self._changed.discard(key)
            self._on_load(key, None)
            return None
        try:
            stored = self._format.decode(record.value)
        except NewerFormatError:  # to skip it as damaged would lose it
            raise
        except InputError as error:
            self._changed.add(key)
            return DamagedState(record, error)
        is_stale = key in self._slots and stored.revision < self._slots[key].revision
        if is_stale:
            self._changed.add(key)
            return None
        in_memory = None if self._is_silent(stored.changed_s) else stored
        self._slots[key] = _Slot(in_memory, stored.changed_s, stored.revision, record.offset)
        self._changed.discard(key)
        self._on_load(key, stored.state)
        return None

    def _output(self, key: StateKey) -> Output:
        value = self._encoded(key) if key in self._slots else None
        return Output(self._format.topic, key.partition, key.name.encode(errors=_ANY_BYTES), value)

    def _encoded(self, key: StateKey) -> bytes:
        stored = self._stored(key)
        data = pack(stored)
        if len(data) <= self._bus.layout.largest_state_bytes:
            return data
        log.warning("the state of %s has %d bytes, so it is stored without its samples", key.name, len(data))
        return pack(replace(stored, state=stored.state.essentials()))

    def _is_silent(self, changed_s: float) -> bool:
        return time.time() - changed_s > self._settings.park_after_s
