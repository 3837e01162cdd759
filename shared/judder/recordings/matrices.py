"""Headings for the columns of a matrix, which has one name for all of them."""

import numpy as np

from judder.arrays import Array
from judder.recordings.columns.names import AXES
from judder.recordings.table import HEAD_ROWS, Heading

_LEAST_RISING_SHARE = 0.95  # of a time column's steps; no vibration rises so steadily, and a clock may jitter


def matrix_headings(name: str, channels: Array, *, group: str = "") -> list[Heading]:
    """Name each row of `(channels, n)` values as NAME[0], NAME[1] and so on, and say what it is likely to be.

    One that keeps rising is the time, or a count if it rises by one. Up to three others are the axes, in order.
    """
    steps = np.diff(channels[:, :HEAD_ROWS].astype(float))
    rises = ((steps >= 0).mean(axis=1) > _LEAST_RISING_SHARE) & ((steps > 0).mean(axis=1) > 1 / 2)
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
