"""The grid: the evenly spaced instants at which a sensor sampled.

Each timestamp stands for one instant of the grid. Jitter and coarse ticks move a stamp off its instant, and a lost
sample leaves an instant with no stamp. This module puts the stamps back on a known grid; `grid_search` finds it.

A row's *offset* is its timestamp less its row number times the period. It stays level while no sample is lost, and
rises by one period with each loss.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from judder.arrays import Array
from judder.recordings.timing.steps import rows_after_pauses

_MEDIAN_REACH_ROWS = 4  # on either side, so that up to four stray stamps in a row are outvoted


class Grid(NamedTuple):
    """The period, and what the stamps need before they can be counted in it."""

    period_ns: float
    phase_rows: int = 0  # rows on either side that give the grid's phase at a row; 0 if the stamps need no snapping
    flickers: bool = False  # the period is one tick, and jitter moves a stamp to the tick before or after its own

    @property
    def context_rows(self) -> int:
        """How many rows on either side of a row have a say in its offset."""
        return self.phase_rows + _MEDIAN_REACH_ROWS if self.phase_rows else 0

    def snapped_ns(self, times_ns: Array) -> Array:
        """Move each of `(n,)` float stamps to the nearest instant of the grid, whose phase may drift."""
        if not self.phase_rows or len(times_ns) < 2:
            return times_ns
        periods = times_ns / self.period_ns
        stamp_phases_rad = (2 * np.pi * _from_nearest_whole(periods)).astype(np.float32)
        grid_phases_rad = self._local_mean_phases_rad(stamp_phases_rad, self._rows_after_pauses(times_ns))
        error_periods = _from_nearest_whole((stamp_phases_rad - grid_phases_rad) / (2 * np.pi))
        return np.asarray(times_ns - error_periods.astype(float) * self.period_ns)

    def offsets_ns(self, times_ns: Array) -> Array:
        """Map `(n,)` float stamps to their `(n,)` offsets, with the jitter taken out as far as the grid allows."""
        offsets_ns: Array = self.snapped_ns(times_ns) - np.arange(len(times_ns)) * self.period_ns
        if not self.phase_rows:
            return offsets_ns
        self._mend_strays(offsets_ns)
        if self.flickers:
            # Half of the stamps may stray, which no median outvotes. The later of the two ticks is taken to be right.
            for run_ns in np.split(offsets_ns, self._rows_after_pauses(times_ns)):
                np.maximum.accumulate(run_ns, out=run_ns)
        return offsets_ns

    def _rows_after_pauses(self, times_ns: Array) -> Array:
        return rows_after_pauses(np.diff(times_ns), self.period_ns)

    def _local_mean_phases_rad(self, phases_rad: Array, run_starts: Array) -> Array:
        """Return the circular mean of the `(n,)` phases around each row. No mean reaches across the start of a run."""
        phasors = np.stack([np.cos(phases_rad), np.sin(phases_rad)])
        reach_rows = self.phase_rows // 2
        for run in np.split(phasors, run_starts, axis=1):
            # Summing twice tapers the weights, so that the ripple of coarse stamps does not show in the phase.
            run[:] = _moving_sum(_moving_sum(run, reach_rows), reach_rows)
        cosines, sines = phasors
        return np.asarray(np.arctan2(sines, cosines))

    def _mend_strays(self, offsets_ns: Array) -> None:
        """Correct, in place, the offsets of stamps that were snapped to the wrong instant.

        Losses only raise the offset, so wherever it falls, a stamp has strayed. A running median around each fall takes
        that stamp out and leaves every rise in its place.
        """
        falls = np.flatnonzero(np.diff(offsets_ns) < -self.period_ns / 2)
        near_falls = falls[:, None] + np.arange(1 - _MEDIAN_REACH_ROWS, 1 + _MEDIAN_REACH_ROWS)
        rows = np.unique(near_falls.clip(0, len(offsets_ns) - 1))
        padded_ns = np.pad(offsets_ns, _MEDIAN_REACH_ROWS, mode="edge")
        neighbours_ns = sliding_window_view(padded_ns, 2 * _MEDIAN_REACH_ROWS + 1)[rows]
        offsets_ns[rows] = np.sort(neighbours_ns, axis=1)[:, _MEDIAN_REACH_ROWS]


def _from_nearest_whole(values: Array) -> Array:
    """Return each value's distance from the nearest whole number, from -0.5 to 0.5."""
    return np.asarray(values - np.rint(values))


def _moving_sum(values: Array, reach: int) -> Array:
    """Sum `(channels, n)` values over `reach` columns on either side of each column."""
    length = values.shape[1]
    reach = min(reach, length)
    padded = np.pad(values, ((0, 0), (reach + 1, reach)))
    totals = np.cumsum(padded, axis=1, dtype=float)
    return np.asarray(totals[:, 2 * reach + 1 :] - totals[:, :length])
