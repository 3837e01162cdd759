"""From the timestamps that a logger wrote to the even clock that its sensor kept.

A sensor samples evenly, but a logger stamps its rows late, coarsely or in batches, and loses some. So the order of the
rows is trusted, and no single stamp is. `Clock` works in three steps:

1. It learns the period from the first rows: from the grid on which their stamps lie (`grid_search`), or roughly if they
   show none (`rough_period`).
2. It cuts all rows into runs, at the breaks where the stamps have moved for good (`breaks`).
3. It gives each run the time and the sample counter that the sensor would have sent with it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError, TooLittleDataError
from judder.recordings.breaks import BreakFinder, Run, TimedRows
from judder.recordings.grid import Grid
from judder.recordings.grid_search import find_grid
from judder.recordings.rough_period import STEADY_REACH_ROWS, drift_ns_per_row, rough_period
from judder.recordings.steps import middle_stamp
from judder.units import NS_PER_MS, NS_PER_S

LEARNING_ROWS = 1 << 16  # from which the period is learnt; more would give a finer one, but wait in memory meanwhile
_FEWEST_ROWS = 3  # two steps, so that one can confirm the other
_RATE_DIGITS = 5  # significant ones: an even 800 Hz then reads as 800, and the rounding is 0.005% at most
_LONGEST_LOSS_NS = 40 * NS_PER_MS  # a longer gap is a pause, after which the counter starts again (docs/files.md)
_LONGEST_SLOW_LOSS_PERIODS = 2.5  # so that one or two lost samples are no pause, however slow the sensor
_MOST_DRIFT_NS = 50 * NS_PER_MS  # from the stamps; less would follow their jitter, and more would leave the true time


class Piece(NamedTuple):
    """Evenly sampled rows, with the time and the sample counter of the first."""

    start_ns: int
    first_sample: int
    rows: Floats  # (channels, n)


@dataclass
class _Position:
    """Where the even clock stands: what it would give the next row."""

    time_ns: float  # counted from the clock's base
    counter: int = 0
    setback_ns: float = 0.0  # by how much the logger's clock has been set back so far

    def advance(self, samples: int, period_ns: float) -> None:
        self.counter += samples
        self.time_ns += samples * period_ns


class Clock:
    """The even clock of one log.

    `rate_hz` is known at once. `gaps`, `single_losses` and `missing_s` count up while `pieces` is iterated.
    """

    def __init__(self, first_times_ns: Array) -> None:
        """Learn the rate from the log's first `(n,)` integer stamps, or raise an `InputError` if they give none."""
        if len(first_times_ns) < _FEWEST_ROWS:
            raise TooLittleDataError(f"{len(first_times_ns)} rows are too few to tell a sample rate")
        times_ns = first_times_ns[:LEARNING_ROWS]
        self._base_ns = middle_stamp(times_ns)

        grid = find_grid(times_ns)
        reach_rows = STEADY_REACH_ROWS
        if grid is None:
            rough_period_ns, reach_rows = rough_period(times_ns)
            grid = Grid(self._refined_period_ns(times_ns, rough_period_ns, reach_rows))
        if grid.period_ns <= 0:
            raise InputError("the time column does not advance; leave it out with --columns and give --rate")

        self.rate_hz = float(f"{NS_PER_S / grid.period_ns:.{_RATE_DIGITS}g}")
        self._period_ns = NS_PER_S / self.rate_hz
        self._finder = BreakFinder(grid._replace(period_ns=self._period_ns), reach_rows)

        self.gaps = 0  # breaks of every kind
        self.single_losses = 0  # the gaps in which one sample is lost
        self.missing_s = 0.0  # the length of all gaps together

    def pieces(self, blocks: Iterable[TimedRows]) -> Iterator[Piece]:
        """Take all of the log's blocks, with integer stamps, and yield each row once and in order."""
        # The stamps may stray over as many rows as the finder's reach, and that is no drift.
        most_drift_ns = max(_MOST_DRIFT_NS, self._finder.reach_rows * self._period_ns)
        rebased = (TimedRows(self._since_base_ns(block.times_ns), block.rows) for block in blocks)
        position = None
        for run in self._finder.runs(rebased):
            if position is None:
                position = _Position(run.stamp_ns)
            if run.jump_ns:
                self._cross_gap(position, run)

            stamp_ns = run.stamp_ns + position.setback_ns
            if abs(stamp_ns - position.time_ns) > most_drift_ns:
                position.time_ns = stamp_ns

            yield Piece(self._base_ns + round(position.time_ns), position.counter, run.rows)
            position.advance(run.rows.shape[1], self._period_ns)

    def _cross_gap(self, position: _Position, run: Run) -> None:
        """Count the gap before a run, and move the position across it."""
        self.gaps += 1
        self.missing_s += max(run.jump_ns, 0.0) / NS_PER_S
        longest_loss_ns = max(_LONGEST_LOSS_NS, _LONGEST_SLOW_LOSS_PERIODS * self._period_ns)

        if run.jump_ns < 0:
            # The logger's clock was set back. Time goes on from where it was, and the counter starts again.
            position.setback_ns = position.time_ns - run.stamp_ns
            position.counter = 0
        elif run.jump_ns > longest_loss_ns:
            # The logger paused. Time is taken from the stamps, and the counter starts again.
            position.time_ns = run.stamp_ns + position.setback_ns
            position.counter = 0
        else:
            # Samples were lost. Time and the counter skip them.
            lost_samples = max(1, round(run.jump_ns / self._period_ns))
            position.advance(lost_samples, self._period_ns)
            if lost_samples == 1:
                self.single_losses += 1

    def _refined_period_ns(self, times_ns: Array, rough_period_ns: float, reach_rows: int) -> float:
        """Correct a rough period by the drift that it leaves in the offsets between breaks."""
        if rough_period_ns <= 0:
            return rough_period_ns
        finder = BreakFinder(Grid(rough_period_ns), reach_rows)
        offsets_ns = finder.offsets_ns(self._since_base_ns(times_ns), starts_log=True, ends_log=True)
        runs = np.split(offsets_ns, finder.break_rows(offsets_ns))
        return rough_period_ns + drift_ns_per_row(runs)

    def _since_base_ns(self, times_ns: Array) -> Array:
        return (times_ns - self._base_ns).astype(float)
