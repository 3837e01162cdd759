"""Frames as an Arrow table with a row for each sample, which recordings and the archive both store.

This module imports pyarrow, which is slow to load. The other modules of `messages` must not import it.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from judder.arrays import Array, Floats
from judder.messages.frames import Frame
from judder.units import NS_PER_S

TIME_COLUMN = "time_ns"


def sample_table(frames: Sequence[Frame], *, condition_columns: Mapping[str, str]) -> pa.Table:
    """Return the table of one or more frames with the same axes: the time, each axis in m/s², and the conditions.

    `condition_columns` maps each condition to write to the name of its column. A frame without it gives NaN there.
    """
    columns = {TIME_COLUMN: _times_ns(frames)}
    samples = np.concatenate([frame.samples for frame in frames], axis=1)
    columns.update(zip(frames[0].axes, samples, strict=True))
    for condition, column in condition_columns.items():
        columns[column] = _condition_values(frames, condition)
    return pa.table(columns)


def repeat_for_samples(frames: Sequence[Frame], values: Sequence[float]) -> Array:
    """Turn one value for each frame into `(samples,)`, with each value repeated for all of its frame's samples."""
    return np.repeat(values, [frame.length for frame in frames])


def places_in_frames(frames: Sequence[Frame]) -> Array:
    """Return `(samples,)`: the place of each sample in its own frame, from 0."""
    lengths = np.array([frame.length for frame in frames])
    first_rows = lengths.cumsum() - lengths
    return np.asarray(np.arange(lengths.sum()) - np.repeat(first_rows, lengths))


def _times_ns(frames: Sequence[Frame]) -> Array:
    start_ns = repeat_for_samples(frames, [frame.start_ns for frame in frames])
    rate_hz = repeat_for_samples(frames, [frame.rate_hz for frame in frames])
    since_start_ns = np.rint(places_in_frames(frames) * float(NS_PER_S) / rate_hz)
    return np.asarray(start_ns + since_start_ns.astype(np.int64))


def _condition_values(frames: Sequence[Frame], condition: str) -> Floats:
    values = np.empty(sum(frame.length for frame in frames), np.float32)
    start = 0
    for frame in frames:
        stop = start + frame.length
        values[start:stop] = frame.conditions.get(condition, np.nan)
        start = stop
    return values
