"""Gathers what judder needs of an ArduPilot log's messages, whichever release of the firmware wrote them."""

import re
from array import array
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
from pymavlink.DFReader import DFMessage

from judder.arrays import Array
from judder.recordings.flight.log import US_PER_S, Series
from judder.units import DAY_S

BATCH_SAMPLER = "the batch sampler"

# Older logs number a message from 1, as in IMU2 and ESC4. Newer ones have a field for that, which counts from 0.
_NUMBERED = re.compile(r"(?P<name>IMU|ACC|ESC)(?P<number>\d*)")
_OTHERS = ("ISBH", "ISBD", "CTUN", "QTUN", "RCOU", "RCO2", "PARM", "MSG", "GPS")
_OUTPUT_FIELD = re.compile(r"C(?:h|han)?(?P<channel>\d+)")
_THROTTLE_FIELDS = ("ThO", "ThrOut")
_ACCELEROMETER_BATCH = 0  # the type in a batch's header; 1 is a gyroscope
_THREE_DIMENSIONAL_FIX = 3  # the least status of a GPS that knows the time
_GPS_EPOCH_UNIX_S = 315_964_800  # 6 January 1980
_LEAP_S = 18  # by which GPS time has been ahead of UTC since 2017; a log from 2013 to 2016 is dated 1 or 2 s early
_WEEK_S = 7 * DAY_S
_US_PER_MS = 1000


class StreamKey(NamedTuple):
    """Names a stream of samples as the log does."""

    name: str
    instance: int


class Rows:
    """Rows of numbers, kept in one flat array, which takes far less memory than lists do."""

    def __init__(self) -> None:
        self.numbers = array("d")

    def columns(self, count: int) -> Array:
        """Return `(count, n)` for rows of `count` numbers."""
        return np.reshape(self.numbers, (-1, count)).T

    def series(self) -> Series:
        """Return rows of a time and a value."""
        return Series(*self.columns(2))


class Messages:
    """Takes a log's messages one by one."""

    def __init__(self) -> None:
        self.samples: dict[StreamKey, Rows] = defaultdict(Rows)  # time in µs, x, y, z
        self.throttles: dict[tuple[str, str], Rows] = defaultdict(Rows)  # by message and field
        self.outputs_us: dict[int, Rows] = defaultdict(Rows)  # by channel, from 1
        self.speeds_rpm: dict[int, Rows] = defaultdict(Rows)  # likewise
        self.parameters: dict[str, list[float]] = defaultdict(list)  # each value that one has had
        self.texts: dict[str, None] = {}  # each once, in order
        self.boot_unix_us: int | None = None
        self._batch_header: DFMessage | None = None  # of the accelerometer's batch that is under way

    @staticmethod
    def is_wanted(kind: str) -> bool:
        """Say whether messages of this kind are of use."""
        return kind in _OTHERS or bool(_NUMBERED.fullmatch(kind))

    def add(self, message: DFMessage) -> None:
        """Take a wanted message. Raises a `ValueError` for a garbled number in a text log."""
        kind = message.get_type()
        fields = message.fmt.colhash
        if kind == "PARM":
            self.parameters[message.Name].append(message.Value)
        elif kind == "MSG":
            self.texts[message.Message] = None
        elif kind == "GPS":
            self.boot_unix_us = self.boot_unix_us or _boot_unix_us(message)
        elif kind == "ISBH":
            self._batch_header = message if message.type == _ACCELEROMETER_BATCH else None
        elif kind == "ISBD":
            self._add_batch_data(message)
        elif (time_us := _time_us(message)) is None:
            return
        elif numbered := _NUMBERED.fullmatch(kind):
            self._add_numbered(message, numbered, time_us)
        elif kind in ("CTUN", "QTUN"):
            for field in _THROTTLE_FIELDS & fields.keys():
                self.throttles[kind, field].numbers.extend((time_us, getattr(message, field)))
        else:
            for field in filter(None, map(_OUTPUT_FIELD.fullmatch, fields)):
                self.outputs_us[int(field["channel"])].numbers.extend((time_us, getattr(message, field[0])))

    def _add_numbered(self, message: DFMessage, kind: re.Match[str], time_us: float) -> None:
        instance = int(kind["number"] or 1) - 1 + _field(message, "I", "Instance", default=0)
        if kind["name"] != "ESC":
            row = (time_us, message.AccX, message.AccY, message.AccZ)
            self.samples[StreamKey(kind["name"], instance)].numbers.extend(row)
        elif (speed_rpm := _field(message, "RPM")) is not None:
            self.speeds_rpm[instance + 1].numbers.extend((time_us, abs(speed_rpm)))

    def _add_batch_data(self, message: DFMessage) -> None:
        """Add one of the numbered parts of a batch. Its times and its scale follow from the batch's header."""
        header = self._batch_header
        if header is None or message.N != header.N:
            return
        samples = np.array([_counts(message.x), _counts(message.y), _counts(message.z)]) / header.mul
        length = samples.shape[1]
        places_in_batch = message.seqno * length + np.arange(length)
        times_us = header.SampleUS + places_in_batch * US_PER_S / header.smp_rate
        rows = np.vstack([times_us, samples]).T
        self.samples[StreamKey(BATCH_SAMPLER, header.instance)].numbers.extend(rows.ravel().tolist())


def _field(message: DFMessage, *names: str, default: Any = None) -> Any:
    """Return the first of these fields that the message has."""
    for name in names:
        if name in message.fmt.colhash:
            return getattr(message, name)
    return default


def _time_us(message: DFMessage) -> float | None:
    """Return when it was sampled, or else when it was logged."""
    time_us: float | None = _field(message, "SampleUS", "TimeUS")
    if time_us is None and (time_ms := _field(message, "TimeMS")) is not None:
        return float(time_ms * _US_PER_MS)
    return time_us


def _counts(field: Any) -> Any:
    """A text log writes an array as numbers between brackets."""
    return list(map(int, re.findall(r"-?\d+", field))) if isinstance(field, str) else field


def _boot_unix_us(gps: DFMessage) -> int | None:
    """In an older log, TimeMS is the time of the GPS week, and T is that since the autopilot started."""
    week = _field(gps, "GWk", "Week")
    week_ms = _field(gps, "GMS", "TimeMS")
    since_boot_us = _field(gps, "TimeUS", default=_field(gps, "T", default=0) * _US_PER_MS)
    if not week or week_ms is None or not since_boot_us or _field(gps, "Status", default=0) < _THREE_DIMENSIONAL_FIX:
        return None
    unix_s = _GPS_EPOCH_UNIX_S + week * _WEEK_S - _LEAP_S
    return int(unix_s * US_PER_S) + int(week_ms * _US_PER_MS - since_boot_us)
