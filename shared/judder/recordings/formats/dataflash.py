"""ArduPilot DataFlash: the messages IMU and ACC, and the batch sampler, whose batches become bursts."""

import io
import re
from array import array
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pymavlink.DFReader import DFMessage, DFReader_binary

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.flight_log import US_PER_S, Stream, Throttle, table_of_fastest, throttle_from_pwm
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_MESSAGE_MARK = b"\xa3\x95"  # starts every message
_MARK_SEARCH_BYTES = 1024  # more than any message's length, so a log with a damaged start is still recognised
_ADVICE = "set INS_LOG_BAT_MASK to 1 for the batch sampler, or bit 19 of LOG_BITMASK (raw IMU)"

# Older logs number the message from 1, as in IMU2. Newer ones have the field I, which counts from 0.
_SAMPLE_MESSAGE = re.compile(r"(?P<name>IMU|ACC)(?P<number>\d?)")
_BATCH_HEADER = "ISBH"
_BATCH_DATA = "ISBD"
_CONTROL_TUNING = "CTUN"  # a copter's has the throttle output, ThO
_SERVO_OUTPUTS = "RCOU"
_OTHER_MESSAGES = (_BATCH_HEADER, _BATCH_DATA, _CONTROL_TUNING, _SERVO_OUTPUTS)
_ACCELEROMETER_BATCH = 0  # the type in a batch's header; 1 is a gyroscope


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole log, and return its fastest accelerometer, or that of `options.imu`, with the throttle."""
    with path.open("rb") as file:
        if _MESSAGE_MARK not in file.read(_MARK_SEARCH_BYTES):
            raise InputError("not an ArduPilot DataFlash log")

    collector = _Collector()
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):  # pymavlink prints what it skips
        log = DFReader_binary(str(path))
        wanted = [name for name in log.name_to_id if _SAMPLE_MESSAGE.fullmatch(name) or name in _OTHER_MESSAGES]
        if wanted:
            while message := log.recv_match(type=wanted, strict=True):
                collector.add(message)
        log.close()
    throttle = collector.throttle()
    return table_of_fastest(collector.streams(), imu=options.imu, throttle=throttle, advice=_ADVICE)


class _StreamKey(NamedTuple):
    name: str
    imu: int


class _Collector:
    """Gathers the messages' numbers, row after row, in flat arrays, which take far less memory than lists."""

    def __init__(self) -> None:
        self._sample_rows: dict[_StreamKey, array[float]] = defaultdict(lambda: array("d"))  # time in µs, x, y, z
        self._tuning_rows = array("d")  # time in µs, throttle
        self._output_rows = array("d")  # time in µs, four pulse widths in µs
        self._batch_header: DFMessage | None = None  # of the accelerometer's batch that is under way

    def add(self, message: DFMessage) -> None:
        kind = message.get_type()
        if match := _SAMPLE_MESSAGE.fullmatch(kind):
            imu = int(match["number"] or 1) - 1 + getattr(message, "I", 0)
            time_us = getattr(message, "SampleUS", message.TimeUS)  # when it was sampled, or else when it was logged
            self._sample_rows[_StreamKey(match["name"], imu)].extend(
                (time_us, message.AccX, message.AccY, message.AccZ)
            )
        elif kind == _BATCH_HEADER:
            self._batch_header = message if message.type == _ACCELEROMETER_BATCH else None
        elif kind == _BATCH_DATA:
            self._add_batch_data(message)
        elif kind == _CONTROL_TUNING and hasattr(message, "ThO"):
            self._tuning_rows.extend((message.TimeUS, message.ThO))
        elif kind == _SERVO_OUTPUTS:
            self._output_rows.extend((message.TimeUS, message.C1, message.C2, message.C3, message.C4))

    def _add_batch_data(self, message: DFMessage) -> None:
        """Add one of the numbered parts of a batch. Its times and its scale follow from the batch's header."""
        header = self._batch_header
        if header is None or message.N != header.N:
            return
        stream_rows = self._sample_rows[_StreamKey("the batch sampler", header.instance)]
        samples = np.array([message.x, message.y, message.z]) / header.mul
        length = samples.shape[1]
        places_in_batch = message.seqno * length + np.arange(length)
        times_us = header.SampleUS + places_in_batch * US_PER_S / header.smp_rate
        stream_rows.extend(np.vstack([times_us, samples]).T.ravel().tolist())

    def streams(self) -> list[Stream]:
        streams = []
        for key, rows in self._sample_rows.items():
            columns = _as_columns(rows, count=4)
            streams.append(Stream(key.name, key.imu, times_us=columns[0], samples=columns[1:]))
        return streams

    def throttle(self) -> Throttle | None:
        """Return the controller's own throttle, or else the mean of the first four outputs, or else None."""
        if self._tuning_rows:
            times_us, throttle = _as_columns(self._tuning_rows, count=2)
            is_fraction = throttle.max() <= 1  # else it is in percent already
            return Throttle(times_us, throttle * 100 if is_fraction else throttle)
        if self._output_rows:
            columns = _as_columns(self._output_rows, count=5)
            return throttle_from_pwm(times_us=columns[0], pulses_us=columns[1:])
        return None


def _as_columns(rows: "array[float]", *, count: int) -> Array:
    """Turn flat rows of `count` numbers into `(count, n)`."""
    return np.reshape(rows, (-1, count)).T
