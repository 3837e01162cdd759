"""Rows that come in quick runs with waits between them.

Either the sensor ran on during the waits, and the logger stamped each row as it drained the sensor's buffer, or the
logger sampled fast and then paused. The stamps are the same, and the two rates may differ tenfold. The samples tell
them apart: only those from a buffer go on smoothly from one run to the next.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.recordings.timing.rows import TimedRows
from judder.recordings.timing.steps import find_tick_ns
from judder.units import NS_PER_S

_LEAST_WAIT_STEPS = 2.5  # mean steps; a shorter wait is a lost sample or jitter
_LEAST_WAIT_TICKS = 1.5  # a step of one tick is no wait, however coarse the ticks are
_LONGEST_CYCLE_NS = 5 * NS_PER_S  # of a run and its wait: a buffer of 512 samples fills in this at 100 Hz
_LONGEST_DOUBTFUL_CYCLE_NS = NS_PER_S  # slower runs are taken for snapshots, unless the samples show otherwise
_MOST_BUFFER_ROWS = 1024  # that an accelerometer holds
_FEWEST_WAITS = 8  # fewer are dropouts
_MOST_RUN_SPREAD = 0.5  # between the quartiles of the runs' lengths, over their median; random losses give 1.6
_MOSTLY_WAITING_SHARE = 0.5  # of the time; a log that waits more is examined however irregular its runs are
_LEAST_WAITING_SHARE = 0.02  # of the time; below it, the two rates are alike
_LEAST_BUSY_SHARE = 0.02  # of the time; a run that is quicker than this was not sampled at the pace of its stamps
_MOST_RATE_ERROR = 0.05  # between a stated rate and the one that it picks

# Predicting a sample from those before it, as in linear predictive coding.
_MOST_ORDER = 8  # samples, which can describe four tones
_FITTED_ROWS = 1 << 14  # more would cost time, and sharpen the verdict little
_CHANCE_SIGMAS = 3.5  # by which a ratio of errors must differ from 1
_MEDIAN_POWER_SIGMA = 2.3  # the standard error of the median of n squared normal values, as a share of it, times √n
_LEAST_ERROR_RATIO = 1.3  # in power; with thousands of runs, a smaller one is significant and still means nothing


class Drains(NamedTuple):
    """A log whose rows were stamped as a buffer was drained."""

    longest_inner_step_ns: float  # between two rows of one run

    def as_batches(self, blocks: Iterable[TimedRows]) -> Iterator[TimedRows]:
        """Give each row the stamp of the first row of its run."""
        last_ns = None
        run_start_ns = None
        for times_ns, rows in blocks:
            steps_ns = np.diff(times_ns, prepend=times_ns[0] if last_ns is None else last_ns)
            starts_run = np.abs(steps_ns) > self.longest_inner_step_ns
            run_starts_ns = np.append(times_ns[0] if run_start_ns is None else run_start_ns, times_ns[starts_run])
            batch_times_ns = run_starts_ns[np.cumsum(starts_run)]
            last_ns = times_ns[-1]
            run_start_ns = batch_times_ns[-1]
            yield TimedRows(batch_times_ns, rows)


class Pauses(NamedTuple):
    """A log whose logger sampled in runs, and paused between them."""

    period_ns: float  # within a run
    mean_step_ns: float  # pauses included


class _Runs(NamedTuple):
    starts: Array  # the numbers of the rows that follow a wait
    longest_inner_step_ns: float
    usual_rows: int
    cycle_ns: float  # from the start of one run to that of the next
    busy_share: float  # of a cycle, were its rows to follow each other at their pace within a run

    @property
    def buffered_hz(self) -> float:
        return NS_PER_S * self.usual_rows / self.cycle_ns

    @property
    def pausing_hz(self) -> float:
        return self.buffered_hz / self.busy_share


def examine_waits(times_ns: Array, axes: Floats, *, stated_hz: float | None) -> Drains | Pauses | None:
    """Examine `(n,)` integer stamps and their `(axes, n)` samples. Return None if there are no waits.

    Raises an `InputError` if neither the samples nor a stated rate can tell.
    """
    runs = _find_runs(times_ns)
    if runs is None:
        return None
    drains = Drains(runs.longest_inner_step_ns)
    pauses = Pauses(NS_PER_S / runs.pausing_hz, NS_PER_S / runs.buffered_hz)
    if runs.busy_share < _LEAST_BUSY_SHARE and runs.cycle_ns <= _LONGEST_DOUBTFUL_CYCLE_NS and not stated_hz:
        return drains
    if stated_hz:
        is_nearer_buffered = stated_hz < math.sqrt(runs.buffered_hz * runs.pausing_hz)
        return drains if is_nearer_buffered else pauses

    goes_on = _samples_go_on(axes[:, :_FITTED_ROWS], runs)
    if goes_on is None and runs.cycle_ns <= _LONGEST_DOUBTFUL_CYCLE_NS and runs.busy_share < 1 - _MOST_RATE_ERROR:
        raise InputError(
            f"the rows come in runs of {runs.usual_rows}, so the rate is {runs.buffered_hz:.4g} Hz if they were "
            f"stamped as a buffer drained, or {runs.pausing_hz:.4g} Hz if the logger paused; "
            "say which with --rate"
        )
    return drains if goes_on else pauses


def _find_runs(times_ns: Array) -> _Runs | None:
    steps_ns = np.diff(times_ns)
    is_within_cycle = np.abs(steps_ns) < _LONGEST_CYCLE_NS
    if np.count_nonzero(is_within_cycle) < _FEWEST_WAITS:
        return None
    mean_step_ns = _mean_step_ns(steps_ns[is_within_cycle])
    longest_inner_ns = max(_LEAST_WAIT_STEPS * mean_step_ns, _LEAST_WAIT_TICKS * find_tick_ns(steps_ns))
    is_wait = steps_ns > longest_inner_ns
    starts = np.flatnonzero(is_wait) + 1
    inner_steps_ns = steps_ns[~is_wait & (steps_ns >= -longest_inner_ns)]
    if mean_step_ns <= 0 or len(starts) < _FEWEST_WAITS or not len(inner_steps_ns) or inner_steps_ns.mean() <= 0:
        return None
    if np.mean(steps_ns < 0) > _LEAST_WAITING_SHARE:  # jitter, and no drain, makes stamps run backwards
        return None

    run_rows = np.diff(starts)
    few_rows, usual_rows, many_rows = np.quantile(run_rows, [0.25, 0.5, 0.75], method="higher").tolist()
    cycle_ns = usual_rows * float(np.median(np.diff(times_ns[starts]) / run_rows))
    if not 1 < usual_rows <= _MOST_BUFFER_ROWS or not 0 < cycle_ns <= _LONGEST_CYCLE_NS:
        return None
    busy_share = usual_rows * float(inner_steps_ns.mean()) / cycle_ns
    is_regular = many_rows - few_rows <= _MOST_RUN_SPREAD * usual_rows
    if 1 - busy_share < (_LEAST_WAITING_SHARE if is_regular else _MOSTLY_WAITING_SHARE):
        return None
    return _Runs(starts, longest_inner_ns, usual_rows, cycle_ns, busy_share)


def _mean_step_ns(steps_ns: Array) -> float:
    """Return the mean of `(n,)` steps, less the few longest, which may be dropouts."""
    kept = len(steps_ns) - _FEWEST_WAITS // 2
    return float(np.partition(steps_ns, kept - 1)[:kept].mean())


def _samples_go_on(axes: Floats, runs: _Runs) -> bool | None:
    """Say whether the first sample of each run is what the run before leads one to expect, or None if nothing is.

    For comparison, the same prediction is held against the sample that would come after a true pause.
    """
    order = min(_MOST_ORDER, runs.usual_rows // 2)
    paused_rows = max(1, round(runs.usual_rows * (1 / runs.busy_share - 1)))
    starts = runs.starts[(runs.starts >= order) & (runs.starts + paused_rows < axes.shape[1])]
    inner_rows = np.setdiff1d(np.arange(order, axes.shape[1]), runs.starts[:, None] + np.arange(order))
    if len(starts) < _FEWEST_WAITS // 2 or len(inner_rows) < 4 * order:
        return None

    errors_at_starts = []
    errors_after_pauses = []
    for raw in axes[np.isfinite(axes).all(axis=1)]:
        samples = raw - np.mean(raw, dtype=float)
        lags = np.arange(1, order + 1)
        pasts = samples[inner_rows[:, None] - lags]  # (rows, order)
        weights, *_ = np.linalg.lstsq(pasts, samples[inner_rows])
        usual_error = np.median(np.square(samples[inner_rows] - pasts @ weights))
        if usual_error > 0:
            expected = samples[starts[:, None] - lags] @ weights
            errors_at_starts.append(np.square(samples[starts] - expected) / usual_error)
            errors_after_pauses.append(np.square(samples[starts + paused_rows] - expected) / usual_error)
    if not errors_at_starts:
        return None

    # The axis with the clearest signal is the one to go by.
    at_starts = float(np.median(errors_at_starts, axis=1).max())
    after_pauses = float(np.median(errors_after_pauses, axis=1).max())
    chance_ratio = max(_LEAST_ERROR_RATIO, math.exp(_CHANCE_SIGMAS * _MEDIAN_POWER_SIGMA / math.sqrt(len(starts))))
    if at_starts > chance_ratio:
        return False if at_starts > math.sqrt(after_pauses) else None  # or else losses may be the cause
    return True if after_pauses > chance_ratio * max(at_starts, 1) else None
