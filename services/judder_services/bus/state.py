"""Per-sensor state: in memory while the sensor is heard from, and always in a compacted topic."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec
from kafka import TopicPartition

from judder.errors import UnavailableError
from judder.messages.frames import Replay
from judder.messages.packing import pack, unpack, version_of
from judder_services.bus import clients
from judder_services.bus.reading import read_ranges, whole_ranges
from judder_services.bus.service import Output
from judder_services.bus.topics import Topic
from judder_services.settings import Settings

_State = TypeVar("_State")
Key = tuple[int, str]  # partition and sensor; a sensor's replayed data has a state of its own


def key_of(partition: int, sensor: str, replay: Replay | None) -> Key:
    return partition, f"{sensor}~replay" if replay else sensor


class Stored(msgspec.Struct, Generic[_State]):
    v: int
    revision: int  # counts changes, so that a late write from a deposed worker loses
    changed_s: float
    state: _State


@dataclass(slots=True)
class _Slot:
    stored: Any = None  # None while parked
    offset: int = -1


class StateStore(Generic[_State]):
    """`on_load` sees every state once as the partitions are assigned, the parked ones too.

    `upgrades[0]` changes a state of version 1, as plain maps and lists, into one of version 2, and so on.
    """

    def __init__(
        self,
        topic: Topic,
        kind: type[_State],
        settings: Settings,
        on_load: Callable[[Key, _State], None] = lambda key, state: None,
        upgrades: Sequence[Callable[[dict[str, Any]], None]] = (),
    ) -> None:
        self._topic, self._kind, self._settings, self._on_load = topic, kind, settings, on_load
        self._upgrades = upgrades
        self._version = len(upgrades) + 1
        self._slots: dict[Key, _Slot] = {}
        self._changed: set[Key] = set()
        self._wanted: set[Key] = set()
        self._consumer: Any = None

    def load(self, partitions: Iterable[int]) -> None:
        self._slots, self._changed = {}, set()
        revisions: dict[Key, int] = {}
        with self._reader() as consumer:
            ranges = whole_ranges(consumer, self._topic.named(self._settings), partitions)
            for key, offset, stored in self._read(consumer, ranges):
                if stored.revision >= revisions.get(key, 0):
                    revisions[key] = stored.revision
                    self._slots[key] = _Slot(None if self._is_silent(stored) else stored, offset)
                    self._on_load(key, stored.state)
                else:  # compaction would keep the stale one, so the right one is written again
                    self._changed.add(key)
        self.wake(self._changed)

    def wake(self, keys: Iterable[Key]) -> None:
        """Read back those of these states that are parked. Call it before `change`."""
        self._wanted = set(keys)  # a checkpoint before they are changed must not park them again
        parked = {key: slot for key in self._wanted if (slot := self._slots.get(key)) and slot.stored is None}
        if not parked:
            return
        with self._reader() as consumer:
            for key, offset, stored in self._read(consumer, self._spans(parked)):
                if key in parked and parked[key].offset == offset:
                    parked[key].stored = stored
        if lost := [sensor for (_, sensor), slot in parked.items() if slot.stored is None]:
            raise UnavailableError(f"the state of {lost[0]} is no longer where it was written")

    def change(self, key: Key) -> _State:
        """Return the state, a new one if there is none, for the caller to change in place."""
        if (slot := self._slots.get(key)) is None:
            slot = self._slots[key] = _Slot(Stored(self._version, 0, 0.0, self._kind()))
        slot.stored.revision += 1
        slot.stored.changed_s = time.time()
        self._changed.add(key)
        state: _State = slot.stored.state
        return state

    def peek(self, key: Key) -> _State | None:
        slot = self._slots.get(key)
        return slot.stored.state if slot else None

    def changes(self) -> dict[Key, Output]:
        """Return the states that have changed since the last call, as they are now."""
        changed, self._changed = self._changed, set()
        return {key: Output(self._topic, key[0], key[1].encode(), pack(self._slots[key].stored)) for key in changed}

    def written(self, offsets: dict[Key, int]) -> None:
        """Note where the changes were written, and park the states of silent sensors."""
        for key, offset in offsets.items():
            self._slots[key].offset = offset
        for key, slot in self._slots.items():
            if slot.stored and key not in self._changed and key not in self._wanted and self._is_silent(slot.stored):
                slot.stored = None

    @property
    def in_memory(self) -> int:
        return sum(slot.stored is not None for slot in self._slots.values())

    @contextmanager
    def _reader(self) -> Iterator[Any]:
        """One connection serves every sensor that returns, until it fails."""
        with clients.reaching(self._settings):
            consumer, self._consumer = self._consumer or clients.reader(self._settings), None
            try:
                yield consumer
            except Exception:
                consumer.close()
                raise
            self._consumer = consumer

    def _spans(self, slots: dict[Key, _Slot]) -> dict[Any, range]:
        offsets = defaultdict(list)
        for (partition, _), slot in slots.items():
            offsets[TopicPartition(self._topic.named(self._settings), partition)].append(slot.offset)
        return {partition: range(min(found), max(found) + 1) for partition, found in offsets.items()}

    def _is_silent(self, stored: Stored[_State]) -> bool:
        return time.time() - stored.changed_s > self._settings.park_after_s

    def _read(self, consumer: Any, ranges: dict[Any, range]) -> Iterator[tuple[Key, int, Stored[_State]]]:
        kind: Any = Stored.__class_getitem__(self._kind)  # type: ignore[attr-defined]
        for record in read_ranges(consumer, ranges):
            stored = unpack(self._upgraded(record.value), kind, what="state", version=self._version)
            yield (record.partition, record.key.decode()), record.offset, stored

    def _upgraded(self, data: bytes) -> bytes:
        version = version_of(data, what="state")
        if not 1 <= version < self._version:
            return data
        plain = msgspec.msgpack.decode(data)
        for upgrade in self._upgrades[version - 1 :]:
            upgrade(plain["state"])
        return pack(plain | {"v": self._version})
