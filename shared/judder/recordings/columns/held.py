"""Columns that hold their last value, or stay empty, on rows that were written for another and faster sensor."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from judder.arrays import Array, Floats

_LEAST_HELD_SHARE = 0.2  # of the rows; a fine sensor that is read for every row repeats all of its axes far more rarely
_LEAST_TOGETHER_SHARE = 0.8  # of the changes, on all axes at once; a coarse sensor's axes flicker one by one
_LEAST_EXPLAINED_SHARE = 0.9  # of the held rows, on which another sensor has news
_HOLD_HEADROOM = 2  # times the longest hold among the first rows, beyond which a sensor counts as stuck


def as_numbers(column: pa.Array) -> Array:
    """Return `(n,)` floats, with NaN for an empty cell and for every cell of a column that is not numeric."""
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return np.asarray(column.cast(pa.float64(), safe=False))
    return np.full(len(column), np.nan)


def changing_share(columns: Sequence[pa.Array]) -> float:
    """Return the share of rows in which any of these columns has a new value."""
    changes = _changes(columns)
    return float(changes.any(axis=0).mean()) if changes.size else 0.0


def longest_hold_rows(axes: Sequence[pa.Array], others: Sequence[pa.Array]) -> int:
    """Return for how many rows the axes may repeat because those rows are the others', or 0 if they never do.

    Both are the first rows of their columns. `others` are measurements, so they leave out the time.
    """
    if len(axes) < 2 or not others or len(axes[0]) < 2 or any(column.null_count for column in axes):
        return 0
    changes = _changes(axes)
    is_new = np.asarray(changes.any(axis=0))
    if not is_new.any() or 1 - is_new.mean() < _LEAST_HELD_SHARE:
        return 0
    change_together = changes[:, is_new].all(axis=0).mean() >= _LEAST_TOGETHER_SHARE
    are_explained = _changes(others)[:, ~is_new].any(axis=0).mean() >= _LEAST_EXPLAINED_SHARE
    if not change_together or not are_explained:
        return 0
    return _HOLD_HEADROOM * int(np.diff(np.flatnonzero(is_new)).max(initial=1))


class HeldRows:
    """Finds, block after block, the rows that only repeat the sensor's last sample."""

    def __init__(self, longest_hold_rows: int) -> None:
        self._longest_hold_rows = longest_hold_rows
        self._last_sample: Floats | None = None  # (axes, 1)
        self._held_rows = 0  # at the end of the last block

    def are_samples(self, axes: Floats) -> Array:
        """Map the next `(axes, n)` to a `(n,)` mask. The rows of a sensor that is stuck are kept, so that it shows."""
        before = np.full((len(axes), 1), np.nan, np.float32) if self._last_sample is None else self._last_sample
        is_new = (np.diff(axes, prepend=before) != 0).any(axis=0)
        rows = np.arange(len(is_new))
        rows_since_new = rows - np.maximum.accumulate(np.where(is_new, rows, -1 - self._held_rows))
        self._last_sample = axes[:, -1:]
        self._held_rows = int(rows_since_new[-1])
        return np.asarray(is_new | (rows_since_new > self._longest_hold_rows))


def _changes(columns: Sequence[pa.Array]) -> Array:
    """Return a `(columns, n - 1)` mask of the cells that have a value, and not that of the row before."""
    values = np.array([as_numbers(column) for column in columns])
    return np.asarray(np.isfinite(values[:, 1:]) & (values[:, 1:] != values[:, :-1]))
