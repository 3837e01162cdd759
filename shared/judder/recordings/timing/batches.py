"""Rows that share a stamp: a message with several samples, a buffer that was read at once, or a coarse clock.

The rows of a batch are timed by their count. The stamps only say where each batch lies, and whether any is missing.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.recordings.timing.rows import TimedRows, joined, marking_the_last
from judder.recordings.timing.steps import batch_starts, find_tick_ns, scatter
from judder.recordings.timing.wander import EVEN_ADVICE
from judder.units import NS_PER_MS, NS_PER_S

_LEAST_SHARED_SHARE = 0.3  # of the steps are zero in a log of batches; jitter between two ticks gives up to a quarter
_MOST_BACKWARD_SHARE = 0.02  # of the steps; with more, it is jitter that makes the stamps meet
_POLLING_PERIODS = 1.2  # a poll finds the last sample up to a period old, and that age creeps and then leaps back
_JITTER_SIGMAS = 2.5  # of the step from batch to batch, beyond which a lasting move is a loss
_FITTING_ROUNDS = 3  # each leaves out the steps that the period so far shows to hold a loss
_LONGEST_TIMED_STEP_NS = 2.5 * NS_PER_S  # batches that are further apart may be snapshots with pauses between them
_MOST_RATE_ERROR = 0.05  # of a sensor's clock; batches that come more slowly than that do not join up
_LEAST_BURST_RATIO = 2  # the same where only the stamps show batches, since a stated rate may then be a mistake
_COARSE_TICK_SHARE = 0.1  # of a batch: a coarser tick gives a worse rate than the stated one
_MOST_BATCH_ROWS = 1 << 22  # that wait in memory for their batch to end

# Batches that only a clock of whole seconds makes.
_LEAST_SLOW_BATCH_NS = NS_PER_S / 2
_SLOW_SLACK_PERIODS = 2.2  # one row more or fewer falls into a second, and the usual count may be either
_SLOW_SLACK_NS = 2 * NS_PER_MS  # by which a prompt logger may be late
_MOST_SHORT_SHARE = 0.25  # of the seconds may have lost rows, since the usual count must be that of a whole one
_FEWEST_JITTERED_STEPS = 20  # over fewer, errors that add up look like those that do not


class Batches(NamedTuple):
    """How a log's batches are stamped."""

    period_ns: float
    usual_rows: int  # in one batch
    stamps_last_row: bool  # or else the first
    jitter_ns: float  # by which a batch may seem early or late with nothing lost
    is_period_stated: bool = False  # so the stamps have no say in it

    def spread(self, blocks: Iterable[TimedRows]) -> Iterator[TimedRows]:
        """Take a log's blocks with float stamps, and yield them with a time for each row."""
        held = None
        starts_log = True
        for block, is_last in marking_the_last(blocks):
            held = joined([held, block])
            starts = batch_starts(held.times_ns)
            # The last two batches wait: one may go on, and the end of the log is placed by the one before it.
            ready_rows = len(held.times_ns) if is_last else int(starts[max(0, len(starts) - 2)])
            if not ready_rows and len(held.times_ns) > _MOST_BATCH_ROWS:
                raise InputError("the time column stands still; leave it out with --columns and give --rate")
            if ready_rows:
                times_ns = self.row_times_ns(held.times_ns, starts_log=starts_log, ends_log=is_last)
                yield TimedRows(times_ns, held.rows).cut(0, ready_rows)
                held = held.cut(ready_rows)
                starts_log = False

    def row_times_ns(self, times_ns: Array, *, starts_log: bool, ends_log: bool) -> Array:
        """Map `(n,)` float stamps to a time for each row. The flags say whether the log's ends are among them."""
        starts = batch_starts(times_ns)
        sizes = np.diff(starts, append=len(times_ns))
        stamped_rows = starts + sizes - 1 if self.stamps_last_row else starts
        offsets_ns = times_ns[starts] - stamped_rows * self.period_ns
        for is_an_end, end, neighbour in (starts_log, 0, 1), (ends_log, -1, -2):
            # A log begins and ends in the middle of a batch, and the part that is missing is no gap.
            if is_an_end and len(starts) > 1:
                missing_ns = (self.usual_rows - sizes[end]) * self.period_ns
                if abs(offsets_ns[end] - offsets_ns[neighbour]) <= missing_ns + self.jitter_ns:
                    offsets_ns[end] = offsets_ns[neighbour]
        return np.asarray(np.repeat(offsets_ns, sizes) + np.arange(len(times_ns)) * self.period_ns)


def find_batches(times_ns: Array, *, stated_hz: float | None, is_known: bool) -> Batches | None:
    """Return how `(n,)` integer stamps are shared, or None if rows have their own.

    `is_known` says that the format has batches. Raises an `InputError` if only a stated rate could time them.
    """
    steps_ns = np.diff(times_ns)
    shared_share = np.mean(steps_ns == 0)
    looks_batched = shared_share > _LEAST_SHARED_SHARE and np.mean(steps_ns < 0) < _MOST_BACKWARD_SHARE
    if not shared_share or not (is_known or looks_batched):
        return None

    starts = batch_starts(times_ns)
    sizes = np.diff(starts, append=len(times_ns))
    stated_ns = NS_PER_S / stated_hz if stated_hz else None
    if len(starts) == 1:
        return Batches(stated_ns, len(times_ns), False, 0.0, True) if stated_ns else None
    batch_steps_ns = np.diff(times_ns[starts])
    fits = [_fit(batch_steps_ns, sizes, stamps_last_row=stamps_last_row) for stamps_last_row in (False, True)]
    fit = min(fits, key=lambda fit: fit.mean_error_ns)
    timed = fit.batches

    if stated_ns:
        are_bursts = timed.period_ns > stated_ns * (1 + _MOST_RATE_ERROR if is_known else _LEAST_BURST_RATIO)
        if are_bursts:
            return Batches(stated_ns, timed.usual_rows, False, _POLLING_PERIODS * stated_ns, True)
        tick_ns = find_tick_ns(batch_steps_ns)
        is_coarse = tick_ns > _COARSE_TICK_SHARE * timed.usual_rows * stated_ns
        if is_known and is_coarse and timed.period_ns > stated_ns * (1 - _MOST_RATE_ERROR):
            return Batches(stated_ns, timed.usual_rows, False, max(timed.jitter_ns, tick_ns - stated_ns), True)
    elif (step_ns := np.median(batch_steps_ns)) > _LONGEST_TIMED_STEP_NS:
        apart = f"batches of {timed.usual_rows} rows are stamped {step_ns / NS_PER_S:g} s apart"
        raise InputError(f"{apart}, and may or may not have pauses between them; give the sample rate with --rate")
    if not is_known and np.median(np.abs(batch_steps_ns)) >= _LEAST_SLOW_BATCH_NS:
        return _with_strict_counts(fit, sizes, stated_ns)
    return timed


class _Fit(NamedTuple):
    batches: Batches
    steps_ns: Array  # from each batch to the next
    step_rows: Array  # the samples that each step should span

    def errors_ns(self, period_ns: float) -> Array:
        """Return by how much each step is longer than its rows take."""
        return np.asarray(self.steps_ns - self.step_rows * period_ns)

    @property
    def mean_error_ns(self) -> float:
        """A loss counts as one batch at most, so that it does not decide between two fits."""
        batch_ns = self.batches.usual_rows * abs(self.batches.period_ns)
        return float(np.minimum(np.abs(self.errors_ns(self.batches.period_ns)), batch_ns).mean())


def _with_strict_counts(fit: _Fit, sizes: Array, stated_ns: float | None) -> Batches:
    """Stamps in whole seconds show a loss only by the rows that a second has, so these must be nearly constant."""
    period_ns = float(np.quantile(fit.steps_ns / fit.step_rows, 0.5, method="lower"))
    slack_ns = max(_SLOW_SLACK_PERIODS * period_ns, _SLOW_SLACK_NS)
    errors_ns = fit.errors_ns(period_ns)
    is_short = errors_ns > slack_ns
    has_lasting_shortfall = (is_short[2:] & is_short[1:-1] & is_short[:-2]).any()
    has_too_many = errors_ns.min() < -slack_ns or (sizes.max() - fit.step_rows.max()) * period_ns > slack_ns
    if is_short.mean() <= _MOST_SHORT_SHARE and not has_lasting_shortfall and not has_too_many:
        is_whole = ~is_short
        period_ns = float(fit.steps_ns[is_whole].sum() / fit.step_rows[is_whole].sum())
        return fit.batches._replace(period_ns=period_ns, jitter_ns=slack_ns)

    # Rows that arrive late are made up for in the next second, so their errors do not add up.
    errors_ns = fit.errors_ns(fit.batches.period_ns)
    errors_ns = errors_ns[np.abs(errors_ns) <= 2 * fit.batches.jitter_ns]
    is_only_late = (
        len(errors_ns) >= _FEWEST_JITTERED_STEPS and np.cumsum(errors_ns - errors_ns.mean()).std() < errors_ns.std()
    )
    if is_only_late or stated_ns:
        return fit.batches
    counts = f"from {fit.step_rows.min()} to {sizes.max()} rows share a timestamp"
    raise InputError(f"{counts}, so samples are lost or the rate changes, and it cannot be told where; {EVEN_ADVICE}")


def _fit(steps_ns: Array, sizes: Array, *, stamps_last_row: bool) -> _Fit:
    """Fit the period to the `(n - 1,)` steps between `(n,)` batches of these sizes."""
    step_rows = sizes[1:] if stamps_last_row else sizes[:-1]
    if len(steps_ns) > 1:  # the batches at the ends may be parts, so they are left out
        steps_ns = steps_ns[:-1] if stamps_last_row else steps_ns[1:]
        step_rows = sizes[1:-1]
    period_ns = float(np.quantile(steps_ns / step_rows, 0.5, method="lower"))
    for _ in range(_FITTING_ROUNDS):
        errors_ns = steps_ns - step_rows * period_ns
        jitter_ns = max(_POLLING_PERIODS * abs(period_ns), _JITTER_SIGMAS * scatter(errors_ns))
        is_whole = np.abs(errors_ns) <= jitter_ns
        period_ns = float(steps_ns[is_whole].sum() / step_rows[is_whole].sum())
    usual_rows = int(np.quantile(step_rows, 0.5, method="higher"))
    return _Fit(Batches(period_ns, usual_rows, stamps_last_row, jitter_ns), steps_ns, step_rows)
