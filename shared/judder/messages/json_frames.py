"""Frames in JSON, for devices that cannot write MessagePack."""

from codecs import BOM_UTF8
from typing import Any

import msgspec
import numpy as np

from judder.errors import InputError
from judder.messages.packing import pack

_Fields = dict[str, Any]
_Row = list[float | None] | float | None  # a number for each axis, or a bare number for one axis; null is NaN
_SNIFFED_BYTES = 64  # enough to get past any sensible amount of white space


def is_json(payload: bytes) -> bool:
    """Tell JSON from MessagePack, in which no map starts with a bracket."""
    start = payload[:_SNIFFED_BYTES].removeprefix(BOM_UTF8).lstrip()
    return start.startswith((b"{", b"["))


def frames_from_json(payload: bytes) -> list[bytes]:
    """Turn a frame in JSON, or an array of them, into MessagePack. `decode_frame` must still check each."""
    try:
        given = msgspec.json.decode(payload.removeprefix(BOM_UTF8), type=_Fields | list[_Fields])
        frames = given if isinstance(given, list) else [given]
        return [_as_msgpack(fields) for fields in frames]
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"not a valid frame in JSON, with samples as equal rows of numbers: {error}") from error


def _as_msgpack(fields: _Fields) -> bytes:
    rows = msgspec.convert(fields.get("samples"), list[_Row])
    with np.errstate(over="ignore"):
        samples = np.array(rows, "<f4").reshape(len(rows), -1)
    axes = fields.get("axes")
    if isinstance(axes, str) and samples.shape[1] != len(axes):
        raise ValueError(f"rows of {samples.shape[1]} numbers do not fit the axes {axes[:20]!r}")
    return pack({"scale": 1.0, **fields, "dtype": "f4", "samples": samples.tobytes()})
