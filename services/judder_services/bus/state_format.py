"""How a state is written on its topic, and how one from an earlier release is read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, Self, TypeVar

import msgspec

from judder.errors import DamagedDataError, NewerFormatError
from judder.messages.packing import pack, unpack, version_of
from judder_services.bus.topics import Topic


class State(Protocol):
    """A msgspec struct whose fields all have defaults."""

    def essentials(self) -> Self:
        """Return a small copy that keeps what must not be lost, to be stored if this one is too large."""


AnyState = TypeVar("AnyState", bound=State)
_Content = TypeVar("_Content")
PlainState = dict[str, Any]  # a state of an earlier version, as maps and lists


class Stored(msgspec.Struct, Generic[_Content]):
    """A state as it is on its topic."""

    v: int
    revision: int  # counts changes, so that a late write from a worker that has lost its partition does not win
    changed_s: float  # Unix time
    state: _Content


@dataclass(frozen=True)
class StateFormat(Generic[AnyState]):
    """`upgrades[0]` changes a state of version 1, in place, into one of version 2, and so on."""

    topic: Topic
    kind: type[AnyState]
    upgrades: Sequence[Callable[[PlainState], None]] = ()

    @property
    def version(self) -> int:
        """The version that this release writes."""
        return len(self.upgrades) + 1

    def decode(self, data: bytes) -> Stored[AnyState]:
        """Decode a state of any version so far. Raise a `NewerFormatError` or, if it is damaged, an `InputError`."""
        version = version_of(data, what="state")
        if version > self.version:
            raise NewerFormatError(f"a state has version {version}; this release reads up to version {self.version}")
        if 1 <= version < self.version:
            data = self._upgraded(data, version)
        stored_kind: Any = Stored.__class_getitem__(self.kind)  # type: ignore[attr-defined]
        stored: Stored[AnyState] = unpack(data, stored_kind, what="state", version=self.version)
        return stored

    def _upgraded(self, data: bytes, version: int) -> bytes:
        try:
            plain = msgspec.msgpack.decode(data)
            for upgrade in self.upgrades[version - 1 :]:
                upgrade(plain["state"])
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise DamagedDataError(f"not a valid state of version {version}: {error!r}") from error
        return pack(plain | {"v": self.version})
