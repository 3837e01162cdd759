"""The frame: a run of samples from one sensor."""

import math
import re
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, Literal

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.errors import InputError, TooLargeError
from judder.messages.packing import pack, unpack
from judder.moments import Span
from judder.units import LARGEST_VALUE

MAX_FRAME_BYTES = 1_000_000
MAX_CONDITIONS = 8
MIN_RATE_HZ, MAX_RATE_HZ = 10.0, 500_000.0
_EARLIEST_NS, _LATEST_NS = 946_684_800 * 10**9, 4_102_444_800 * 10**9
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")


class Replay(msgspec.Struct, frozen=True):
    """Marks data that pages nobody. Each `run` is scored from a fresh start."""

    run: int = 0
    overwrite: bool = False  # its results take the place of the live ones


class Frame(msgspec.Struct):
    """A decoded frame. `samples` is `(axes, n)` in m/s²; each condition is one number or `n` of them."""

    sensor: str
    start_ns: int
    first_sample: int
    rate_hz: float
    axes: str
    samples: Floats
    conditions: dict[str, float | Floats] = {}
    replay: Replay | None = None

    @property
    def length(self) -> int:
        return int(self.samples.shape[1])

    @property
    def end_ns(self) -> int:
        return self.start_ns + span_ns(self.length, self.rate_hz)

    def digest(self) -> int:
        """Return a checksum of 32 bits over the frame's time, its counter and its samples."""
        place = f"{self.start_ns} {self.first_sample} {self.axes}".encode()
        return zlib.crc32(self.samples.tobytes(), zlib.crc32(place))

    def cut(self, start: int, stop: int) -> "Frame":
        """Return the frame that holds only samples `start` to `stop` of this one."""
        return msgspec.structs.replace(
            self,
            start_ns=self.start_ns + span_ns(start, self.rate_hz),
            first_sample=self.first_sample + start,
            samples=self.samples[:, start:stop],
            conditions={k: v[start:stop] if isinstance(v, np.ndarray) else v for k, v in self.conditions.items()},
        )

    @classmethod
    def joined(cls, frames: Sequence["Frame"]) -> "Frame":
        """Return consecutive frames as one."""
        conditions = {
            name: np.concatenate([np.full(frame.length, frame.conditions[name], np.float32) for frame in frames])
            for name in frames[0].conditions
        }
        samples = np.concatenate([frame.samples for frame in frames], axis=1)
        return msgspec.structs.replace(frames[0], samples=samples, conditions=conditions)

    def runs_into(self, other: "Frame") -> bool:
        alike = (self.sensor, self.axes, self.conditions.keys()) == (other.sensor, other.axes, other.conditions.keys())
        on_time = abs(self.end_ns - other.start_ns) < span_ns(1, self.rate_hz)
        return alike and on_time and self.first_sample + self.length == other.first_sample

    def during(self, span: Span) -> "Frame | None":
        """Return the samples that lie in the span, if there are any."""
        if span.start_ns <= self.start_ns and self.end_ns <= span.end_ns:
            return self
        start, stop = (
            min(max(math.ceil((at - self.start_ns) * self.rate_hz / 1e9 - 1e-3), 0), self.length) for at in span
        )
        return self.cut(start, stop) if start < stop else None

    def split(self, samples: int) -> Iterator["Frame"]:
        return (self.cut(start, start + samples) for start in range(0, self.length, samples))


class _Wire(msgspec.Struct, omit_defaults=True):
    v: int
    sensor: str
    start_ns: int
    first_sample: int
    rate_hz: float
    axes: str
    dtype: Literal["f4", "i2"]
    scale: float
    samples: bytes
    conditions: dict[str, float | list[float] | None] | None = None
    replay: bool = False
    replay_run: int = 0
    overwrite: bool = False


class _Retirement(msgspec.Struct):
    v: Literal[1]
    retire: str


def encode_retirement(sensor: str) -> bytes:
    """It travels among the sensor's frames, so that it comes after the last of them."""
    return pack(_Retirement(1, check_name(sensor)))


def retired_sensor(data: bytes) -> str | None:
    if len(data) < 100:
        with suppress(ValueError):
            return check_name(msgspec.msgpack.decode(data, type=_Retirement).retire)
    return None


def span_ns(samples: int, rate_hz: float) -> int:
    return round(samples * 1e9 / rate_hz)


def check_name(name: str, what: str = "sensor id") -> str:
    if not _NAME.fullmatch(name):
        raise InputError(f"bad {what} {name[:80]!r}: use 1 to 64 of A-Z a-z 0-9 . _ -, starting with a letter or digit")
    return name


def check_start(start_ns: int) -> int:
    if not _EARLIEST_NS <= start_ns < _LATEST_NS:
        raise InputError(
            f"timestamp start_ns={start_ns} is not Unix time in nanoseconds between the years 2000 and 2100"
        )
    return start_ns


def check_rate(rate_hz: float) -> float:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(f"a sample rate of {rate_hz:g} Hz is outside {MIN_RATE_HZ:g} to {MAX_RATE_HZ:g} Hz")
    return rate_hz


def encode_frame(frame: Frame) -> bytes:
    conditions: dict[str, float | list[float] | None] = {}
    for name, value in frame.conditions.items():
        values = np.atleast_1d(value)
        conditions[name] = float(values[0]) if (values == values[0]).all() else values.tolist()
    samples = frame.samples.T.astype("<f4", copy=False).tobytes()
    clock = frame.start_ns, frame.first_sample, frame.rate_hz
    wire = _Wire(1, frame.sensor, *clock, frame.axes, "f4", 1.0, samples, conditions or None)
    if frame.replay:
        wire.replay, wire.replay_run, wire.overwrite = True, frame.replay.run, frame.replay.overwrite
    return pack(wire)


def decode_frame(data: bytes) -> Frame:
    """Decode and check a frame, or raise an `InputError` that says what is wrong with it."""
    if len(data) > MAX_FRAME_BYTES:
        raise TooLargeError(f"the frame is too large: {len(data)} bytes, where the size limit is {MAX_FRAME_BYTES}")
    wire = unpack(data, _Wire, what="frame")
    if not wire.axes or len(set(wire.axes) & set("xyz")) != len(wire.axes):
        raise InputError(f"axes must be one to three different letters of xyz, not {wire.axes[:20]!r}")
    if not 0 <= wire.first_sample < 2**62:
        raise InputError(f"first_sample {wire.first_sample} is not a count of samples")
    if not 0 < abs(wire.scale) < LARGEST_VALUE:
        raise InputError(f"scale {wire.scale} is not a usable number of m/s² per unit")
    row_bytes = len(wire.axes) * int(wire.dtype[1])
    length, spare = divmod(len(wire.samples), row_bytes)
    if spare or not length:
        raise InputError(f"wrong length: {len(wire.samples)} bytes of samples are not whole rows of {row_bytes} bytes")
    rows = np.frombuffer(wire.samples, f"<{wire.dtype}").reshape(length, -1)
    with np.errstate(over="ignore", invalid="ignore"):
        samples = np.multiply(rows.T, np.float32(wire.scale), order="C")
        conditions = _conditions(wire.conditions or {}, length)
    clock = check_start(wire.start_ns), wire.first_sample, check_rate(wire.rate_hz)
    replay = Replay(wire.replay_run, wire.overwrite) if wire.replay else None
    return Frame(check_name(wire.sensor), *clock, wire.axes, samples, conditions, replay)


def frames_from_json(payload: bytes) -> list[bytes]:
    """Turn a frame in JSON, or an array of them, into MessagePack. `samples` is rows of numbers; null is NaN."""
    try:
        given = msgspec.json.decode(payload.removeprefix(b"\xef\xbb\xbf"), type=dict[str, Any] | list[dict[str, Any]])
        encoded = []
        for fields in given if isinstance(given, list) else [given]:
            rows = msgspec.convert(fields.get("samples"), list[list[float | None] | float | None])
            with np.errstate(over="ignore"):
                samples = np.array(rows, "<f4").reshape(len(rows), -1)
            if isinstance(axes := fields.get("axes"), str) and samples.shape[1] != len(axes):
                raise ValueError(f"rows of {samples.shape[1]} numbers do not fit the axes {axes[:20]!r}")
            encoded.append(pack({"scale": 1.0} | fields | {"dtype": "f4", "samples": samples.tobytes()}))
    except (ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"not a valid frame in JSON, with samples as equal rows of numbers: {error}") from error
    return encoded


def _conditions(given: dict[str, float | list[float] | None], length: int) -> dict[str, float | Floats]:
    if len(given) > MAX_CONDITIONS:
        raise InputError(f"{len(given)} conditions are more than the limit of {MAX_CONDITIONS}")
    conditions: dict[str, float | Floats] = {}
    for name, value in given.items():
        check_name(name, "condition name")
        if isinstance(value, list):
            if len(value) != length:
                raise InputError(f"wrong length: condition {name} has {len(value)} values for {length} samples")
            conditions[name] = np.array(value, np.float32)
        elif value is not None:
            conditions[name] = float(np.float32(value))
    return conditions
