"""Finds a sensor's grid from timestamps of which many may be missing.

Loss makes the mean step too long, but leaves every remaining stamp on the grid. `find_grid` tries three ways in turn:

1. Precise stamps show the period in their steps, which are whole multiples of it.
2. Jittered or coarse stamps show it as a line in their spectrum; see `grid_spectrum`.
3. Where the stamps come about one to a tick and skip ticks unevenly, the period is the tick itself.
"""

import numpy as np

from judder.arrays import Array
from judder.recordings.timing.grid import Grid
from judder.recordings.timing.grid_spectrum import (
    FEWEST_STEPS,
    MOST_CLASH_SHARE,
    MOST_PERIODS_PER_STEP,
    MOST_PHASE_ROWS,
    grid_from_spectrum,
    phase_rows_for,
)
from judder.recordings.timing.steps import find_tick_ns, fitted_period_ns, middle_stamp, rows_after_pauses, spans_over

# Of the rows, those whose stamp may be no later than the one before. Jitter between two ticks gives up to a quarter.
_MOST_STALLED_SHARE = 0.3
_LONGEST_SINGLE_STEP_PERIODS = 1.5  # half way from a step with no loss to a step with one

# Whether the steps can be counted in periods, one by one.
_PAUSE_COUNTS_AS_PERIODS = 4  # so that one pause does not pass for heavy loss
_PRECISE_PERIODS = 0.15  # steps this close to whole periods are counted without the spectrum's help
_LEAST_PRECISE_SHARE = 0.995  # of the steps, which allows for a few pauses and corrupt stamps
_ROUGH_PERIODS = 0.25  # steps with no pattern at all come this close to whole periods half of the time
_LEAST_ROUGH_SHARE = 0.9  # of the steps: far more than that half
_LEAST_LOOP_CORRELATION = -0.25  # half way between a grid's -1/2 and the 0 of a loop that sleeps

# Whether ticks are skipped unevenly.
_SKIP_SPAN_ROWS = 256  # longer spans gather more losses, and shorter ones fit between two episodes of loss
_FEWEST_SKIP_SPANS = 4  # end to end, in a log that is too short for spans of the full length
_SKIP_SPAN_QUANTILES = (0.02, 0.98)  # stand in for the shortest and the longest span, which one stray stamp could set
_LEAST_LOSS_VARIANCE_RATIO = 4  # of spans over steps; jitter alone gives about 1


def find_grid(times_ns: Array) -> Grid | None:
    """Return the grid on which `(n,)` integer stamps lie.

    None means that the stamps show no grid, as stamps in batches do, or need none because every tick has its row.
    """
    steps_ns = np.diff(times_ns)
    stalled_share = np.count_nonzero(steps_ns <= 0) / len(times_ns)
    if len(steps_ns) < FEWEST_STEPS or stalled_share > _MOST_STALLED_SHARE:
        return None
    rarely_stalls = stalled_share < MOST_CLASH_SHARE
    tick_ns = find_tick_ns(steps_ns)
    single_step_ns = _single_step_ns(steps_ns)
    # Coarse stamps step by whole multiples of their single step whatever the true period is, so that proves nothing.
    is_coarse = round(single_step_ns / tick_ns) == 1

    if rarely_stalls and not is_coarse and _can_count_periods(steps_ns, single_step_ns, tick_ns):
        return Grid(fitted_period_ns(steps_ns, single_step_ns))

    every_tick_has_a_row = np.ptp(steps_ns) < tick_ns
    if every_tick_has_a_row:
        return None

    spectral_grid = None
    if rarely_stalls:
        centred_ns = (times_ns - middle_stamp(times_ns)).astype(float)
        spectral_grid = grid_from_spectrum(centred_ns, single_step_ns=single_step_ns, tick_ns=tick_ns)
    return _grid_of_coarse_stamps(steps_ns, tick_ns, spectral_grid) if is_coarse else spectral_grid


def _single_step_ns(steps_ns: Array) -> float:
    """Return the typical step between rows with no loss between them. Up to two steps in three may hold a loss."""
    ordered_ns = np.sort(steps_ns[steps_ns > 0])
    lower_quartile_ns = ordered_ns[len(ordered_ns) // 4]
    single_steps = np.searchsorted(ordered_ns, _LONGEST_SINGLE_STEP_PERIODS * lower_quartile_ns)
    return float(ordered_ns[single_steps // 2])


def _can_count_periods(steps_ns: Array, single_step_ns: float, tick_ns: int) -> bool:
    """Say whether each step, taken alone, shows how many periods it spans as well as the stamps around it could."""
    periods = steps_ns / single_step_ns
    # Rows that are read out in twos or threes would pass for a fast sensor that loses most of its samples.
    if periods.clip(0, _PAUSE_COUNTS_AS_PERIODS).mean() > MOST_PERIODS_PER_STEP:
        return False

    error_periods = periods - np.maximum(1, np.rint(periods))
    if np.mean(np.abs(error_periods) < _PRECISE_PERIODS) > _LEAST_PRECISE_SHARE:
        return True

    # The steps are not precise. If the tick or jitter is the cause, the spectrum places each stamp better.
    is_roughly_whole = np.abs(error_periods) < _ROUGH_PERIODS
    tick_blurs_steps = single_step_ns * _PRECISE_PERIODS < tick_ns
    if tick_blurs_steps or is_roughly_whole.mean() < _LEAST_ROUGH_SHARE:
        return False
    return _delays_are_kept(error_periods, is_roughly_whole)


def _delays_are_kept(error_periods: Array, is_used: Array) -> bool:
    """Say whether the steps' errors come from a loop that sleeps between samples, and not from jitter around a grid.

    On a grid, the step after a late stamp is short, so the errors of neighbouring steps have a correlation of -1/2.
    A loop keeps each delay for good, which gives no correlation, and no phase for the spectrum to follow.
    """
    centred = np.where(is_used, error_periods - error_periods[is_used].mean(), 0)
    neighbour_products = centred[1:] @ centred[:-1]
    squares = centred @ centred
    return bool(neighbour_products >= _LEAST_LOOP_CORRELATION * squares)


def _grid_of_coarse_stamps(steps_ns: Array, tick_ns: int, spectral_grid: Grid | None) -> Grid | None:
    """Choose the grid for stamps that come about one to a tick."""
    has_strong_line = spectral_grid is not None and spectral_grid.phase_rows < MOST_PHASE_ROWS
    if has_strong_line:
        return spectral_grid
    if not _skips_ticks_unevenly(steps_ns, tick_ns):
        return None  # nothing is lost, so a faint line could only mislead
    if spectral_grid is not None:
        return spectral_grid
    if np.any(steps_ns <= 0):
        return Grid(tick_ns, phase_rows=phase_rows_for(coherence=1.0), flickers=True)
    return Grid(tick_ns)


def _skips_ticks_unevenly(steps_ns: Array, tick_ns: int) -> bool:
    """Say whether a log with about one row to a tick has lost samples.

    A sensor that is a little slower than the ticks skips some too, but evenly: any two spans of the same number of rows
    differ by a tick at most, or by two with jitter. A strictly regular loss looks the same, and is read as that.
    """
    step_ticks = np.rint(steps_ns / tick_ns)
    step_ticks[rows_after_pauses(step_ticks, 1) - 1] = 1  # a pause is no loss
    span_rows = min(_SKIP_SPAN_ROWS, len(step_ticks) // _FEWEST_SKIP_SPANS)
    span_ticks = spans_over(np.cumsum(step_ticks), span_rows)
    shortest_ticks, longest_ticks = np.quantile(span_ticks, _SKIP_SPAN_QUANTILES, method="nearest")

    is_faster_than_ticks = shortest_ticks < span_rows - 1
    if is_faster_than_ticks:
        return False

    has_jitter = np.any(step_ticks == 0)
    even_spread_ticks = 2 if has_jitter else 1
    spans_differ = longest_ticks - shortest_ticks > even_spread_ticks
    # Losses add up over a span. Jitter, however large, moves a span no more than it moves a single step.
    differences_add_up = span_ticks.var() > _LEAST_LOSS_VARIANCE_RATIO * step_ticks.var()
    return bool(spans_differ and differences_add_up)
