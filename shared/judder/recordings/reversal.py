"""Turns round a table that has its newest row first."""

import tempfile
from collections.abc import Iterator

import numpy as np

from judder.arrays import Array
from judder.recordings.timing.rows import TimedRows

_FEWEST_STEPS_BACK = 2  # a single one is a clock that was set back


def runs_backwards(times_ns: Array) -> bool:
    """Say whether `(n,)` stamps step back often, and end earlier than they start."""
    steps_ns = np.diff(times_ns)
    steps_back = np.count_nonzero(steps_ns < 0)
    if steps_back < _FEWEST_STEPS_BACK or steps_back < np.count_nonzero(steps_ns > 0) / 2:
        return False
    early_ns, late_ns = np.array_split(times_ns - times_ns[0], 2)
    return bool(np.median(late_ns) < np.median(early_ns))


def oldest_first(blocks: Iterator[TimedRows], *, has_batches: bool) -> Iterator[TimedRows]:
    """Yield all rows from the last to the first, by way of a temporary file, so that memory stays bounded.

    In a table that `has_batches`, the rows of each batch are in order already, and stay so.
    """
    with tempfile.TemporaryFile() as file:
        positions = []
        for block in blocks:
            positions.append(file.tell())
            np.save(file, block.times_ns)
            np.save(file, block.rows)
        for position in reversed(positions):
            file.seek(position)
            times_ns = np.load(file)
            rows = np.load(file)
            order = np.argsort(times_ns, kind="stable") if has_batches else np.arange(len(times_ns))[::-1]
            yield TimedRows(times_ns[order], rows[:, order])
