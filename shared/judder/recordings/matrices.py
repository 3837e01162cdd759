"""Headings for the columns of a matrix, which has one name for all of them."""

import numpy as np

from judder.arrays import Array
from judder.recordings.columns.names import AXES
from judder.recordings.table import HEAD_ROWS, Heading

_RISES_PER_FALL = 20  # in a time column; no vibration rises so steadily, and a clock may jitter
_FEWEST_RISES = 3  # a coarse axis at rest may step up once or twice


def matrix_headings(name: str, channels: Array, *, group: str = "") -> list[Heading]:
    """Name each row of `(channels, n)` values as NAME[0], NAME[1] and so on, and say what it is likely to be.

    One that keeps rising is the time, or a count if it rises by one. Up to three others are the axes, in order.
    """
    steps = np.diff(channels[:, :HEAD_ROWS].astype(float))
    strides = np.diff(channels[:, :: max(1, channels.shape[1] // HEAD_ROWS)].astype(float))  # rows may share a stamp
    rises = (strides > 0).sum(axis=1) >= np.maximum(_FEWEST_RISES, _RISES_PER_FALL * (strides < 0).sum(axis=1))
    counts = (steps == 1).all(axis=1)
    letters = iter(AXES if np.count_nonzero(~rises) <= len(AXES) else ())
    headings = []
    for index in range(len(channels)):
        if rises[index]:
            meaning = "count" if counts[index] else "time"
        else:
            meaning = f"{name} {next(letters, f'channel{index}')}"
        headings.append(Heading(f"{name}[{index}]", meaning=meaning, group=group, is_signal=not rises[index]))
    return headings
