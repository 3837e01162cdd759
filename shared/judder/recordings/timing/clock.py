"""The even clock of a log, or of a section of it with one rate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError, TooLittleDataError
from judder.recordings.timing.breaks import Run
from judder.recordings.timing.period import Stamping, learn_pace
from judder.recordings.timing.rows import TimedRows
from judder.recordings.timing.steps import middle_stamp
from judder.recordings.timing.wander import EVEN_ADVICE, MOST_HIDDEN_SHARE, hidden_loss_share
from judder.units import NS_PER_MS, NS_PER_S

LEARNING_ROWS = 1 << 16  # from which the period is learnt; more would give a finer one, but wait in memory meanwhile
_FEWEST_ROWS = 3  # two steps, so that one can confirm the other
_RATE_DIGITS = 5  # significant ones: an even 800 Hz then reads as 800, and the rounding is 0.005% at most
_LONGEST_LOSS_NS = 40 * NS_PER_MS  # a longer gap is a pause, after which the counter starts again (docs/reading.md)
_LONGEST_SLOW_LOSS_PERIODS = 2.5  # so that one or two lost samples are no pause, however slow the sensor
_MOST_DRIFT_NS = 50 * NS_PER_MS  # from the stamps; less would follow their jitter, and more would leave the true time
_JITTERS_PER_DRIFT = 2  # since the batch that the clock was set by may have been off too, the other way


class Piece(NamedTuple):
    """Evenly sampled rows, with the time and the sample counter of the first."""

    start_ns: int
    first_sample: int
    rate_hz: float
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

    `rate_hz` and `hidden_loss_share` are known at once. The other figures count up while `pieces` is iterated.
    """

    def __init__(self, first_times_ns: Array, stamping: Stamping | None = None) -> None:
        """Learn the rate from the log's first `(n,)` integer stamps, or raise an `InputError` if they give none."""
        if len(first_times_ns) < _FEWEST_ROWS:
            raise TooLittleDataError(f"{len(first_times_ns)} rows are too few to tell a sample rate")
        times_ns = first_times_ns[:LEARNING_ROWS]
        self._base_ns = middle_stamp(times_ns)
        stamping = stamping or Stamping()
        pace = learn_pace(times_ns, stamping)
        if pace.period_ns <= 0:
            raise InputError("the time column does not advance; leave it out with --columns and give --rate")

        self.rate_hz = float(f"{NS_PER_S / pace.period_ns:.{_RATE_DIGITS}g}")
        self._period_ns = NS_PER_S / self.rate_hz
        self._longest_loss_ns = max(_LONGEST_LOSS_NS, _LONGEST_SLOW_LOSS_PERIODS * self._period_ns)
        self._pace = pace.with_period(self._period_ns)
        self._finder = self._pace.finder
        self.hidden_loss_share = 0.0 if stamping.has_sample_times else self._hidden_loss_share(times_ns)
        if self.hidden_loss_share > MOST_HIDDEN_SHARE:
            raise InputError(
                f"samples at about {self.rate_hz:.4g} Hz are lost or unevenly taken, and the timestamps are too poor "
                f"to tell where, so frequencies would be wrong; {EVEN_ADVICE}"
            )

        self.gaps = 0  # breaks of every kind
        self.single_losses = 0  # the gaps in which one sample is lost
        self.missing_s = 0.0  # the length of all gaps together

    def pieces(self, blocks: Iterable[TimedRows]) -> Iterator[Piece]:
        """Take all of the log's blocks, with integer stamps, and yield each row once and in order."""
        # Stamps may stray over as many rows as the finder's reach, and batches by their jitter. That is no drift.
        stray_ns = _JITTERS_PER_DRIFT * self._finder.jitter_ns or self._finder.reach_rows * self._period_ns
        most_drift_ns = max(_MOST_DRIFT_NS, stray_ns)
        rebased: Iterable[TimedRows] = (TimedRows(self._since_base_ns(block.times_ns), block.rows) for block in blocks)
        if self._pace.batches:
            rebased = self._pace.batches.spread(rebased)
        position = None
        for run in self._finder.runs(rebased):
            if position is None:
                position = _Position(run.stamp_ns)
            if run.jump_ns:
                self._cross_gap(position, run)

            stamp_ns = run.stamp_ns + position.setback_ns
            if abs(stamp_ns - position.time_ns) > most_drift_ns:
                position.time_ns = stamp_ns

            yield Piece(self._base_ns + round(position.time_ns), position.counter, self.rate_hz, run.rows)
            position.advance(run.rows.shape[1], self._period_ns)

    def _cross_gap(self, position: _Position, run: Run) -> None:
        """Count the gap before a run, and move the position across it."""
        self.gaps += 1
        self.missing_s += max(run.jump_ns, 0.0) / NS_PER_S

        if run.jump_ns < 0:
            # The logger's clock was set back. Time goes on from where it was, and the counter starts again.
            position.setback_ns = position.time_ns - run.stamp_ns
            position.counter = 0
        elif run.jump_ns > self._longest_loss_ns:
            # The logger paused. Time is taken from the stamps, and the counter starts again.
            position.time_ns = run.stamp_ns + position.setback_ns
            position.counter = 0
        else:
            # Samples were lost. Time and the counter skip them.
            lost_samples = max(1, round(run.jump_ns / self._period_ns))
            position.advance(lost_samples, self._period_ns)
            if lost_samples == 1:
                self.single_losses += 1

    def _hidden_loss_share(self, times_ns: Array) -> float:
        row_times_ns = self._pace.row_times_ns(times_ns)
        offsets_ns = self._finder.offsets_ns(row_times_ns, starts_log=True, ends_log=True)
        breaks = self._finder.break_rows(offsets_ns)
        jumps_ns = offsets_ns[breaks] - offsets_ns[breaks - 1]
        is_loss = (jumps_ns > 0) & (jumps_ns <= self._longest_loss_ns)

        counter_steps = np.ones(len(times_ns))
        counter_steps[breaks[is_loss]] += np.maximum(1, np.rint(jumps_ns[is_loss] / self._period_ns))
        unexplained_periods = row_times_ns / self._period_ns - np.cumsum(counter_steps)
        batch_rows = self._pace.batches.usual_rows if self._pace.batches else 1
        return hidden_loss_share(np.split(unexplained_periods, breaks[~is_loss]), batch_rows=batch_rows)

    def _since_base_ns(self, times_ns: Array) -> Array:
        return (times_ns - self._base_ns).astype(float)
