"""LabVIEW measurement files."""

import math
from pathlib import Path
from typing import Any

import lvm_read
import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.options import ReadOptions
from judder.recordings.table import Heading, Table
from judder.recordings.text.blocks import opened
from judder.recordings.text.cells import detect_encoding
from judder.recordings.waveforms import Waveform, table_of_waveforms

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

    waveforms = []
    times_s = None
    for index, name in enumerate(names):
        values = _joined_column(segments, index)
        if name == _TIME_NAME:
            times_s = values
        elif name != _COMMENT_NAME and len(values):
            heading = _heading(segments[0], index)
            if times_s is not None and len(times_s) >= len(values) and np.isfinite(times_s).all():
                waveforms.append(Waveform(Heading("time", unit="s"), times_s))
                times_s = None  # the channels that follow share it, unless they have their own
            waveforms.append(Waveform(heading, values))
    return table_of_waveforms(waveforms)


def _read_segments(path: Path) -> list[_Segment]:
    with opened(path) as stream:
        data = stream.read()
    text = data.decode(detect_encoding(data)).replace("\r\n", "\n")
    # Not `lvm_read.read`, which loads and leaves a pickle beside the file.
    content = lvm_read.read_str(text)
    return [content[number] for number in range(content["Segments"])]


def _heading(segment: _Segment, index: int) -> Heading:
    """A header's values stand above their channels, and start in the file's second column."""
    names = segment["Channel names"]
    place = index - 1 if names[0] == _TIME_NAME else index
    unit, *_ = segment.get("Y_Unit_Label", [])[place:] or [""]
    step_s, *_ = segment.get("Delta_X", [])[place:] or [math.nan]
    return Heading(names[index], unit=unit or None, rate_hz=_roundest_rate_hz(step_s) if step_s > 0 else None)


def _joined_column(segments: list[_Segment], index: int) -> Array:
    """A slow channel, and a line that is cut short, leave the last cells of a segment's column empty."""
    parts = []
    for segment in segments:
        values = segment["data"][:, index] if index < segment["data"].shape[1] else np.empty(0)
        parts.append(values[: np.flatnonzero(~np.isnan(values)).max(initial=-1) + 1])
    return np.concatenate(parts)


def _roundest_rate_hz(step_s: float) -> float:
    """Return the roundest rate whose step is printed as this one: 0.000977 stands for 1024 Hz."""
    may_be_rounded = round(step_s, _STEP_DECIMALS) == step_s
    if may_be_rounded:
        for multiple_hz in _ROUND_MULTIPLES_HZ:
            rate_hz = round(1 / step_s / multiple_hz) * multiple_hz
            if rate_hz and abs(1 / rate_hz - step_s) <= _STEP_ROUNDING_S:
                return float(rate_hz)
    return 1 / step_s
