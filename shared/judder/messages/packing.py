"""MessagePack for structs that hold numpy arrays."""

from typing import Any, TypeVar

import msgspec
import numpy as np

from judder.errors import InputError

_Message = TypeVar("_Message")


class _Versioned(msgspec.Struct):
    v: int


def _pack_array(array: Any) -> tuple[str, tuple[int, ...], bytes]:
    return array.dtype.str, array.shape, array.tobytes()


def _unpack_array(_: type, packed: Any) -> Any:
    dtype, shape, data = packed
    return np.frombuffer(data, dtype).reshape(shape)


pack = msgspec.msgpack.Encoder(enc_hook=_pack_array).encode


def unpack(data: bytes, kind: type[_Message], *, what: str, version: int = 1, codec: Any = msgspec.msgpack) -> _Message:
    """Decode a versioned message, or raise an `InputError` that calls it `what`."""
    try:
        found = codec.decode(data, type=_Versioned).v
        if found == version:
            message: _Message = codec.decode(data, type=kind, dec_hook=_unpack_array)
            return message
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a valid {what}: {error}") from error
    raise InputError(f"unknown {what} version {found}; this release reads version {version}")
