"""Plain measures of timestamps, on which the search for a sample period builds.

A *step* is the time from one row's stamp to the next row's.
A *tick* is the unit in which the logger counts time, such as a millisecond.
"""

import numpy as np

from judder.arrays import Array

_TICK_STEPS = 4096  # a logger keeps its tick, so this many steps from the start are enough to find it
_COARSEST_TICK_POWER = 9  # of ten, in ns: whole seconds
_LEAST_ON_TICK_SHARE = 0.99  # of the steps, which allows for a few corrupt stamps
_FLOAT_ERROR_NS = 500  # a step between Unix seconds, held as floats, is off by up to this
_LEAST_SLACKS_PER_TICK = 2000  # so that only one step in a thousand passes for a multiple of a fine tick by chance
_PAUSE_PERIODS = 16  # chance loses no such run of samples, so the sensor may have stopped and started at a new phase
_WHOLE_PERIODS = 0.4  # a step further than this from whole periods says nothing about the period
_MOST_FITTED_PERIODS = 3  # in a step; over more, the error of a rough period adds up and may spoil the count
_MEDIAN_OF_ABSOLUTE_NORMAL = 0.6745  # in standard deviations


def middle_stamp(times_ns: Array) -> int:
    """Return the median of `(n,)` integer stamps, as one of the stamps.

    Unix nanoseconds have more digits than a float holds. Counted from this stamp they fit, even if a few are corrupt.
    """
    return int(np.sort(times_ns)[len(times_ns) // 2])


def find_tick_ns(steps_ns: Array) -> int:
    """Return the largest power of ten of which nearly all of the first of `(n,)` integer steps are multiples."""
    first_steps_ns = steps_ns[:_TICK_STEPS]
    for power in range(_COARSEST_TICK_POWER, 0, -1):
        tick_ns: int = 10**power
        slack_ns = min(tick_ns // _LEAST_SLACKS_PER_TICK, _FLOAT_ERROR_NS)
        is_on_tick = (first_steps_ns + slack_ns) % tick_ns <= 2 * slack_ns
        if is_on_tick.mean() > _LEAST_ON_TICK_SHARE:
            return tick_ns
    return 1


def batch_starts(times_ns: Array) -> Array:
    """Return the numbers of the rows, of `(n,)` stamps, that do not have the stamp of the row before."""
    return np.append(0, np.flatnonzero(np.diff(times_ns)) + 1)


def scatter(values: Array) -> float:
    """Return the standard deviation that `(n,)` values about zero would have with no outliers among them."""
    return float(np.median(np.abs(values))) / _MEDIAN_OF_ABSOLUTE_NORMAL if len(values) else 0.0


def rows_after_pauses(steps: Array, period: float) -> Array:
    """Return the numbers of the rows that follow a pause, a corrupt stamp or a clock that was set back.

    The `(n,)` steps and the period may be in any one unit.
    """
    return np.flatnonzero(np.abs(steps) > _PAUSE_PERIODS * period) + 1


def spans_over(times: Array, rows: int) -> Array:
    """Map `(n,)` times to `(n - rows,)`: the time from each row to the one that comes `rows` later."""
    return np.asarray(times[rows:] - times[:-rows])


def fitted_period_ns(steps_ns: Array, rough_period_ns: float) -> float:
    """Refine a period: return the time that the short steps of whole periods take, over the periods in them."""
    periods = steps_ns / rough_period_ns
    whole_periods = np.rint(periods)
    is_short = (whole_periods >= 1) & (whole_periods <= _MOST_FITTED_PERIODS)
    is_used = is_short & (np.abs(periods - whole_periods) < _WHOLE_PERIODS)
    if not is_used.any():
        return rough_period_ns
    return float(steps_ns[is_used].sum() / whole_periods[is_used].sum())
