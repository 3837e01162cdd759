"""LabVIEW measurement files."""

from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.cells import detect_encoding
from judder.recordings.options import ReadOptions
from judder.recordings.table import Table

_TIME_NAME = "X_Value"
_COMMENT_NAME = "Comment"
_STEP_DECIMALS = 6  # to which the header prints the step between samples, in seconds
_STEP_ROUNDING_S = 0.5e-6  # half of the last of those decimals
_ROUND_MULTIPLES_HZ = (1000, 128, 100, 10, 1)  # of which rates usually are; 128 is for the likes of 1024 and 25,600

_Segment = dict[str, Any]  # as lvm_read gives it: the fields of a segment's header, and its rows under "data"


def open_table(path: Path, options: ReadOptions) -> Table:
    """Read the whole file, with its segments end to end. Without a full time column, the header gives the rate."""
    segments = _read_segments(path)
    names = segments[0]["Channel names"]
    if any(segment["Channel names"] != names for segment in segments):
        raise InputError("its segments have different channels")

    columns = _channel_columns(segments, names)
    last_line_is_cut_short = np.isnan([column[-1] for column in columns.values()]).any()
    if last_line_is_cut_short:
        columns = {name: column[:-1] for name, column in columns.items()}

    if names[0] == _TIME_NAME:
        times_s = _joined_column(segments, 0)
        if np.isfinite(times_s).all():
            length = len(next(iter(columns.values())))
            return Table.from_columns({"time [s]": times_s[:length]} | columns)
    step_s = segments[0]["Delta_X"][0]
    return Table.from_columns(columns, rate_hz=_roundest_rate_hz(step_s))


def _read_segments(path: Path) -> list[_Segment]:
    data = path.read_bytes()
    text = data.decode(detect_encoding(data)).replace("\r\n", "\n")
    # Not `lvm_read.read`, which loads and leaves a pickle beside the file.
    content = lvm_read.read_str(text)
    return [content[number] for number in range(content["Segments"])]


def _channel_columns(segments: list[_Segment], names: list[str]) -> dict[str, Array]:
    """Return the measured channels, each under its name and its unit."""
    units = iter(segments[0].get("Y_Unit_Label", ()))  # one for each channel, as far as they go
    columns = {}
    for index, name in enumerate(names):
        if name not in (_TIME_NAME, _COMMENT_NAME):
            unit = next(units, "")
            columns[f"{name} [{unit}]"] = _joined_column(segments, index)
    return columns


def _joined_column(segments: list[_Segment], index: int) -> Array:
    return np.concatenate([segment["data"][:, index] for segment in segments])


def _roundest_rate_hz(step_s: float) -> float:
    """Return the roundest rate whose step is printed as this one: 0.000977 stands for 1024 Hz."""
    may_be_rounded = round(step_s, _STEP_DECIMALS) == step_s
    if may_be_rounded:
        for multiple_hz in _ROUND_MULTIPLES_HZ:
            rate_hz = round(1 / step_s / multiple_hz) * multiple_hz
            if rate_hz and abs(1 / rate_hz - step_s) <= _STEP_ROUNDING_S:
                return float(rate_hz)
    return 1 / step_s
