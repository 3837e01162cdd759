"""The sample period of timestamps that show no grid, such as those of rows that are stamped in batches."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.recordings.timing.steps import find_tick_ns, spans_over

# How long a moved offset must last to count as a break. More rows see through more jitter, but merge nearby losses.
STEADY_REACH_ROWS = 8
_UNSTEADY_REACH_ROWS = 32  # the same for stamps that are not steady
_REACH_BATCHES = 2  # the offset swings once in each batch, so the reach must hold a whole batch wherever it starts

_STEADY_PERIODS = 0.25  # a step this close to the median step is steady
_LEAST_STEADY_SHARE = 0.7  # of the steps, for their median to be the period; the others may hold losses
_MOST_SHORT_SHARE = 0.02  # of the steps, below half the median; more are a sign of batches or of strong jitter
_FEWEST_TICKS_PER_STEP = 2.5  # a median of one or two ticks is mostly rounding
_LEAST_COARSE_STEADY_SHARE = 0.9  # of coarse steps, for the few long ones to be taken for gaps
_LEAST_SPAN_ROWS = 64  # over which jitter averages out; a longer span would hold a gap more often
_SPAN_BATCHES = 8  # so that a span's ends, which may cut a batch, weigh little
_FEWEST_DRIFT_ROWS = 64  # in a shorter run, jitter outweighs the drift


class RoughPeriod(NamedTuple):
    """A first estimate of the period, which `drift_ns_per_row` can refine."""

    period_ns: float  # 0 or less if the stamps do not advance
    reach_rows: int  # over how many rows the offset must stay moved to count as a break

    @property
    def is_steady(self) -> bool:
        """Whether most steps are about one period long, so that a single step can be believed."""
        return self.reach_rows == STEADY_REACH_ROWS


def rough_period(times_ns: Array) -> RoughPeriod:
    """Estimate the period of `(n,)` integer stamps: from single steps if they are steady, or else from long spans."""
    steps_ns = np.diff(times_ns)
    median_step_ns = float(np.median(steps_ns))
    tick_ns = find_tick_ns(steps_ns)
    steady_share = np.mean(np.abs(steps_ns - median_step_ns) < median_step_ns * _STEADY_PERIODS)
    short_share = np.mean(steps_ns < median_step_ns / 2)

    is_fine = median_step_ns > _FEWEST_TICKS_PER_STEP * tick_ns
    if is_fine and steady_share > _LEAST_STEADY_SHARE and short_share < _MOST_SHORT_SHARE:
        return RoughPeriod(median_step_ns, STEADY_REACH_ROWS)

    if steady_share > _LEAST_COARSE_STEADY_SHARE and steps_ns.min() > 0:
        # The stamps are as coarse as the period. A step that rounding cannot explain is a gap, and is closed up here.
        is_gap = steps_ns > median_step_ns + tick_ns
        times_ns = np.cumsum(np.append(0, np.where(is_gap, median_step_ns, steps_ns)))

    advancing_steps = int(np.count_nonzero(steps_ns > 0))
    batch_rows = round(len(steps_ns) / max(1, advancing_steps))  # that share one stamp
    wanted_span_rows = max(_LEAST_SPAN_ROWS, _SPAN_BATCHES * batch_rows)
    span_rows = max(1, min(wanted_span_rows, len(steps_ns) // 2))
    period_ns = float(np.median(spans_over(times_ns, span_rows))) / span_rows
    return RoughPeriod(period_ns, max(_UNSTEADY_REACH_ROWS, _REACH_BATCHES * batch_rows))


def drift_ns_per_row(runs: list[Array]) -> float:
    """Return how far the offset moves with each row, which is the error of the period that the offsets were made with.

    Each run holds the offsets, in ns, between two breaks. Its slope is taken from the medians of its two halves, which
    jitter and corrupt stamps do not move.
    """
    slopes = []
    weights = []
    for offsets_ns in runs:
        if len(offsets_ns) < _FEWEST_DRIFT_ROWS:
            continue
        half_rows = len(offsets_ns) // 2
        early_ns = np.median(offsets_ns[:half_rows])
        late_ns = np.median(offsets_ns[half_rows : 2 * half_rows])
        slopes.append((late_ns - early_ns) / half_rows)
        weights.append(half_rows**3)  # a slope's variance falls with the cube of the length
    return float(np.average(slopes, weights=weights)) if slopes else 0.0
