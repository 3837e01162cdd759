"""Limits that a new healthy cycle stays under, however few cycles there are to learn them from."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage, special

from judder.arrays import Array, Floats

_COVERED_SHARE = 0.99  # of healthy cycles that are to stay under a limit
_POOLED_PIXELS = (5, 9)  # rows and columns that share a spread, since a few cycles say little about one pixel's
_LEAST_SPREAD_NEPERS = 1e-3  # about 0.01 dB; keeps a silent region from dividing by zero
_LEAST_SCORE = 1e-9  # keeps the logarithm finite


def healthy_limit(scores: Array, held_out: Array, *, headroom: float = 1.0) -> float:
    """Return the limit for `(cycles,)` positive scores, of which `held_out` marks those that the network never saw.

    A quantile of n scores cannot reach past the highest, which one new cycle in n + 1 exceeds. So the limit is at
    least a prediction bound. With many cycles the quantile, times `headroom`, is the higher of the two, and covers a
    tail that is longer than log-normal.
    """
    quantile_limit = headroom * np.quantile(scores[held_out], _COVERED_SHARE)
    return float(max(_prediction_bound(scores, held_out), quantile_limit))


def _prediction_bound(scores: Array, held_out: Array) -> np.float64:
    """Return the upper end of Student's prediction interval for the next score, taken to be log-normal.

    Its level comes from the held-out cycles alone, since the others score too low. Its scatter comes from both kinds,
    each about its own mean.
    """
    logs = np.log(np.maximum(scores, _LEAST_SCORE), dtype=float)
    samples = [sample for sample in (logs[held_out], logs[~held_out]) if sample.size]
    degrees_of_freedom = max(1, len(logs) - len(samples))
    squared_deviations = sum(sample.var() * sample.size for sample in samples)
    scatter = np.sqrt(squared_deviations / degrees_of_freedom)
    margin = special.stdtrit(degrees_of_freedom, _COVERED_SHARE) * scatter * np.sqrt(1 + 1 / held_out.sum())
    return np.float64(np.exp(logs[held_out].mean() + margin))


def region_limits(residuals: Floats, held_out: Array, groups: Array, *, headroom: float) -> Array:
    """Return the `(channels, rows, columns)` limits for `(cycles, channels, rows, columns)` residuals, in their unit.

    Each limit is the same multiple of its region's spread. `held_out` and `groups` have a value for each cycle.
    """
    powers = ndimage.uniform_filter(np.square(residuals), _POOLED_PIXELS, axes=(-2, -1))
    if len(np.unique(groups)) == 1:
        groups = np.arange(len(residuals))  # then each cycle is left out by itself
    scores = np.ones(len(residuals))
    for members, spread in _spreads_without_each_group(powers, held_out, groups):
        # No score is under 1, or an unusually quiet cycle would widen the scatter of the scores.
        scores[members] = (residuals[members] / spread).max(axis=(1, 2, 3), initial=1)
    spread = _spread(powers.mean(axis=0), powers[held_out].mean(axis=0))
    return healthy_limit(scores, held_out, headroom=headroom) * spread


def _spreads_without_each_group(powers: Floats, held_out: Array, groups: Array) -> Iterator[tuple[Array, Array]]:
    """Yield a mask of each group's cycles, and the spread of all other cycles.

    A cycle widens the spread just where it stands out. Against a spread that it is part of, it would score far lower
    than a new cycle does.
    """
    total = powers.sum(axis=0, dtype=float)
    held_out_total = powers[held_out].sum(axis=0, dtype=float)
    for group in np.unique(groups):
        members = groups == group
        power = (total - powers[members].sum(axis=0, dtype=float)) / np.count_nonzero(~members)
        other_held_out_cycles = np.count_nonzero(held_out & ~members)
        if other_held_out_cycles:
            own_held_out_total = powers[held_out & members].sum(axis=0, dtype=float)
            held_out_power = (held_out_total - own_held_out_total) / other_held_out_cycles
        else:
            held_out_power = power
        yield members, _spread(power, held_out_power)


def _spread(power: Array, held_out_power: Array) -> Array:
    """Cycles that the network has seen understate the spread, so the held-out ones count as much as all together."""
    mean_power = np.maximum(power + held_out_power, 0) / 2
    return np.asarray(np.sqrt(mean_power) + _LEAST_SPREAD_NEPERS)
