"""The messages on the topic of frames: the frame, a run of samples from one sensor, and the request to retire one."""

import math
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from judder.arrays import Floats
from judder.errors import InputError, TooLargeError
from judder.messages.checks import check_name, check_rate, check_start
from judder.messages.packing import pack, unpack
from judder.moments import Span
from judder.units import LARGEST_VALUE

MAX_FRAME_BYTES = 1_000_000  # fits a Kafka broker's default limit of 1 MiB
MAX_CONDITIONS = 32  # room for the command and the speed of twelve motors; each is a row in a sensor's state
_COUNTER_LIMIT = 2**62  # leaves room in an int64 for the samples that follow
_ROUNDING_SAMPLES = 1e-3  # a sample's time is rounded to nanoseconds, which must not move it out of a span
_RETIREMENT_BYTES = 100  # a request to retire is shorter than this, so a longer message is not decoded twice


class Replay(msgspec.Struct, frozen=True):
    """Marks data that pages nobody. Each `run` is scored from a fresh start."""

    run: int = 0
    overwrite: bool = False  # its results take the place of the live ones


class Frame(msgspec.Struct):
    """A decoded frame: `n` evenly spaced samples."""

    sensor: str
    start_ns: int  # Unix time of the first sample
    first_sample: int  # the sensor's sample counter at that sample
    rate_hz: float
    axes: str  # a letter of xyz for each row of `samples`
    samples: Floats  # (axes, n), in m/s²
    conditions: dict[str, float | Floats] = {}  # such as `rpm`: one number, or (n,)
    replay: Replay | None = None

    @property
    def length(self) -> int:
        """The number of samples on each axis."""
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        """The time that the samples cover."""
        return self.length / self.rate_hz

    @property
    def end_ns(self) -> int:
        """When the sample after the last one is due."""
        return self.start_ns + span_ns(self.length, self.rate_hz)

    @property
    def next_sample(self) -> int:
        """The counter of the sample after the last one."""
        return self.first_sample + self.length

    def digest(self) -> int:
        """Return a checksum of 32 bits over the frame's time, its counter and its samples."""
        header = f"{self.start_ns} {self.first_sample} {self.axes}".encode()
        return zlib.crc32(self.samples.tobytes(), zlib.crc32(header))

    def cut(self, start: int, stop: int) -> "Frame":
        """Return the frame that holds only samples `start` to `stop` of this one. It shares their memory."""
        conditions = {
            name: value[start:stop] if isinstance(value, np.ndarray) else value
            for name, value in self.conditions.items()
        }
        return replace(
            self,
            start_ns=self.start_ns + span_ns(start, self.rate_hz),
            first_sample=self.first_sample + start,
            samples=self.samples[:, start:stop],
            conditions=conditions,
        )

    def split(self, samples: int) -> Iterator["Frame"]:
        """Yield consecutive frames of this many samples. The last may be shorter."""
        return (self.cut(start, start + samples) for start in range(0, self.length, samples))

    def during(self, span: Span) -> "Frame | None":
        """Return the samples that lie in the span, if there are any."""
        if span.start_ns <= self.start_ns and self.end_ns <= span.end_ns:
            return self
        start = self._samples_before(span.start_ns)
        stop = self._samples_before(span.end_ns)
        return self.cut(start, stop) if start < stop else None

    def runs_into(self, other: "Frame") -> bool:
        """Say whether the other frame goes on where this one ends, by its counter and by its time."""
        return (
            self.sensor == other.sensor
            and self.axes == other.axes
            and self.conditions.keys() == other.conditions.keys()
            and self.next_sample == other.first_sample
            and abs(self.end_ns - other.start_ns) < span_ns(1, self.rate_hz)
        )

    @classmethod
    def joined(cls, frames: Sequence["Frame"]) -> "Frame":
        """Return consecutive frames as one, in which each condition has a value for each sample."""
        conditions = {
            name: np.concatenate([np.full(frame.length, frame.conditions[name], np.float32) for frame in frames])
            for name in frames[0].conditions
        }
        samples = np.concatenate([frame.samples for frame in frames], axis=1)
        return replace(frames[0], samples=samples, conditions=conditions)

    def _samples_before(self, unix_ns: int) -> int:
        position = (unix_ns - self.start_ns) * self.rate_hz / 1e9
        return min(max(math.ceil(position - _ROUNDING_SAMPLES), 0), self.length)


def span_ns(samples: int, rate_hz: float) -> int:
    """Return the time that this many samples cover."""
    return round(samples * 1e9 / rate_hz)


_WireConditions = dict[str, float | list[float] | None]


class _WireFrame(msgspec.Struct, omit_defaults=True):
    """A frame as it is sent. docs/formats.md describes the fields."""

    v: int
    sensor: str
    start_ns: int
    first_sample: int
    rate_hz: float
    axes: str
    dtype: Literal["f4", "i2"]
    scale: float  # m/s² in one unit of `samples`
    samples: bytes  # (n, axes), little-endian
    conditions: _WireConditions | None = None
    replay: bool = False
    replay_run: int = 0
    overwrite: bool = False


def encode_frame(frame: Frame) -> bytes:
    """Return the frame as MessagePack, with float32 samples. A condition that does not change is sent once."""
    conditions: _WireConditions = {}
    for name, value in frame.conditions.items():
        values = np.atleast_1d(value)
        is_constant = (values == values[0]).all()
        conditions[name] = float(values[0]) if is_constant else values.tolist()
    wire = _WireFrame(
        v=1,
        sensor=frame.sensor,
        start_ns=frame.start_ns,
        first_sample=frame.first_sample,
        rate_hz=frame.rate_hz,
        axes=frame.axes,
        dtype="f4",
        scale=1.0,
        samples=frame.samples.T.astype("<f4", copy=False).tobytes(),
        conditions=conditions or None,
    )
    if frame.replay:
        wire.replay = True
        wire.replay_run = frame.replay.run
        wire.overwrite = frame.replay.overwrite
    return pack(wire)


def decode_frame(data: bytes) -> Frame:
    """Decode and check a frame, or raise an `InputError` that says what is wrong with it."""
    if len(data) > MAX_FRAME_BYTES:
        raise TooLargeError(f"the frame is too large: {len(data)} bytes, where the size limit is {MAX_FRAME_BYTES}")
    wire = unpack(data, _WireFrame, what="frame")
    if not wire.axes or len(set(wire.axes) & set("xyz")) != len(wire.axes):
        raise InputError(f"axes must be one to three different letters of xyz, not {wire.axes[:20]!r}")
    if not 0 <= wire.first_sample < _COUNTER_LIMIT:
        raise InputError(f"first_sample {wire.first_sample} is not a count of samples")
    with np.errstate(over="ignore", invalid="ignore"):  # values that are not finite get a verdict later
        samples = _decode_samples(wire)
        conditions = _decode_conditions(wire.conditions or {}, length=samples.shape[1])
    return Frame(
        start_ns=check_start(wire.start_ns),
        rate_hz=check_rate(wire.rate_hz),
        sensor=check_name(wire.sensor),
        first_sample=wire.first_sample,
        axes=wire.axes,
        samples=samples,
        conditions=conditions,
        replay=Replay(wire.replay_run, wire.overwrite) if wire.replay else None,
    )


def _decode_samples(wire: _WireFrame) -> Floats:
    """Return `(axes, n)` in m/s²."""
    if not 0 < abs(wire.scale) < LARGEST_VALUE:
        raise InputError(f"scale {wire.scale} is not a usable number of m/s² per unit")
    dtype = np.dtype(f"<{wire.dtype}")
    row_bytes = len(wire.axes) * dtype.itemsize
    length, spare_bytes = divmod(len(wire.samples), row_bytes)
    if spare_bytes or not length:
        raise InputError(f"wrong length: {len(wire.samples)} bytes of samples are not whole rows of {row_bytes} bytes")
    rows = np.frombuffer(wire.samples, dtype).reshape(length, -1)
    samples: Floats = np.multiply(rows.T, np.float32(wire.scale), order="C")
    return samples


def _decode_conditions(given: _WireConditions, *, length: int) -> dict[str, float | Floats]:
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


class RetirementRequest(msgspec.Struct):
    """Says that a sensor is gone for good. It travels among its frames, so that it comes after the last of them."""

    v: Literal[1]
    sensor: str = msgspec.field(name="retire")


def encode_retirement(sensor: str) -> bytes:
    """Return the request to retire this sensor, as MessagePack."""
    return pack(RetirementRequest(v=1, sensor=check_name(sensor)))


def retired_sensor(data: bytes) -> str | None:
    """Return the sensor that a message retires, or None if it is no such request."""
    if len(data) < _RETIREMENT_BYTES:
        with suppress(ValueError):
            return check_name(msgspec.msgpack.decode(data, type=RetirementRequest).sensor)
    return None


def decode_frame_or_retirement(data: bytes) -> Frame | RetirementRequest:
    """Decode any message from the topic of frames, or raise an `InputError`."""
    if sensor := retired_sensor(data):
        return RetirementRequest(v=1, sensor=sensor)
    return decode_frame(data)
