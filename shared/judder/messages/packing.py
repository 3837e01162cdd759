"""Versioned messages, and MessagePack for structs that hold numpy arrays.

Every message has its format's version in the field `v`. `codec` is `msgspec.msgpack` or `msgspec.json`.
"""

from typing import Any, TypeVar

import msgspec
import numpy as np

from judder.errors import InputError, NewerFormatError

_Message = TypeVar("_Message")


class _Versioned(msgspec.Struct):
    v: int


def _pack_array(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(_: type, packed: Any) -> Any:
    dtype, shape, data = packed
    # A read-only array would make numba compile each kernel a second time.
    return np.frombuffer(data, dtype).reshape(shape).copy()


pack = msgspec.msgpack.Encoder(enc_hook=_pack_array).encode


def version_of(data: bytes, *, what: str, codec: Any = msgspec.msgpack) -> int:
    """Return the format version of a message, or raise an `InputError` that calls it `what`."""
    return _decode(data, _Versioned, what, codec).v


def unpack(data: bytes, kind: type[_Message], *, what: str, version: int = 1, codec: Any = msgspec.msgpack) -> _Message:
    """Decode a message of this version or an earlier one, or raise an `InputError` that calls it `what`.

    For a later version, the error is a `NewerFormatError`.
    """
    found = version_of(data, what=what, codec=codec)
    if not 1 <= found <= version:
        error = NewerFormatError if found > version else InputError
        raise error(f"unknown {what} version {found}; this release reads up to version {version}")
    return _decode(data, kind, what, codec)


def _decode(data: bytes, kind: type[_Message], what: str, codec: Any) -> _Message:
    try:
        message: _Message = codec.decode(data, type=kind, dec_hook=_unpack_array)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a valid {what}: {error}") from error
    return message
