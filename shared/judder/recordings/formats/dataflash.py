"""ArduPilot DataFlash: IMU, ACC, and the batch sampler, whose batches become bursts."""

import io
import re
from array import array
from collections import defaultdict
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

import numpy as np
from pymavlink.DFReader import DFReader_binary

from judder.errors import InputError
from judder.recordings.flight_log import Stream, Throttle, fastest, percent_of_pwm
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_SAMPLES = re.compile(r"(IMU|ACC)(\d?)")  # older logs number the message; newer ones have the field I
_MAGIC = b"\xa3\x95"
_ADVICE = "set INS_LOG_BAT_MASK to 1 for the batch sampler, or bit 19 of LOG_BITMASK (raw IMU)"


def open_table(path: Path, options: ReadOptions) -> Table:
    with path.open("rb") as file:
        if _MAGIC not in file.read(1024):
            raise InputError("not an ArduPilot DataFlash log")
    rows: dict[tuple[str, int], array[float]] = defaultdict(lambda: array("d"))
    batch = None
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        log = DFReader_binary(str(path))
        wanted = [
            name for name in log.name_to_id if _SAMPLES.fullmatch(name) or name in ("ISBH", "ISBD", "CTUN", "RCOU")
        ]
        while wanted and (message := log.recv_match(type=wanted, strict=True)):
            name = message.get_type()
            if match := _SAMPLES.fullmatch(name):
                imu, time_us = (
                    int(match[2] or 1) - 1 + getattr(message, "I", 0),
                    getattr(message, "SampleUS", message.TimeUS),
                )
                rows[match[1], imu].extend((time_us, message.AccX, message.AccY, message.AccZ))
            elif name == "ISBH":
                batch = message if message.type == 0 else None  # 1 is a gyroscope
            elif name == "ISBD" and batch and message.N == batch.N:
                rows["the batch sampler", batch.instance].extend(_batch_rows(batch, message))
            elif name == "CTUN" and hasattr(message, "ThO"):
                rows[name, 0].extend((message.TimeUS, message.ThO))
            elif name == "RCOU":
                rows[name, 0].extend((message.TimeUS, message.C1, message.C2, message.C3, message.C4))
        log.close()
    throttle = _throttle(rows.pop(("CTUN", 0), None), rows.pop(("RCOU", 0), None))
    tables = {key: np.reshape(values, (-1, 4)).T for key, values in rows.items()}
    return fastest([Stream(*key, table[0], table[1:]) for key, table in tables.items()], options.imu, throttle, _ADVICE)


def _batch_rows(header: Any, message: Any) -> list[float]:
    samples = np.array([message.x, message.y, message.z]) / header.mul
    numbers = message.seqno * samples.shape[1] + np.arange(samples.shape[1])
    rows: list[float] = np.vstack([header.SampleUS + numbers * 1e6 / header.smp_rate, samples]).T.ravel().tolist()
    return rows


def _throttle(tuning: "array[float] | None", outputs: "array[float] | None") -> Throttle | None:
    if tuning:
        times_us, shares = np.reshape(tuning, (-1, 2)).T
        return times_us, shares * (100 if shares.max() <= 1 else 1)
    if outputs:
        table = np.reshape(outputs, (-1, 5)).T
        return table[0], percent_of_pwm(table[1:])
    return None
