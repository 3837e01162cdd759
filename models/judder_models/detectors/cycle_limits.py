"""Limits that a new healthy cycle stays under, however few cycles there are to learn them from."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage, special

from judder.arrays import Array, Floats

_COVERAGE = 0.99  # share of healthy cycles that a limit is to stay above
_REGION = (5, 9)  # rows and columns over which a spread is pooled
_LEAST_SPREAD = 1e-3  # in nepers, about 0.01 dB: keeps a silent region from dividing by zero


def healthy_limit(scores: Array, held_out: Array, *, headroom: float = 1.0) -> float:
    """Return the limit for `(cycles,)` positive scores, of which `held_out` marks those that the network never saw.

    A quantile of n scores cannot reach past the highest, which one new cycle in n + 1 exceeds. So the limit is at
    least Student's prediction bound for the next score's logarithm. Its level comes from the held-out cycles alone,
    since the others score too low. Its scatter comes from both kinds, each about its own mean.
    With many cycles the quantile, times `headroom`, is the higher, and covers a tail that is longer than log-normal.
    """
    logs = np.log(np.maximum(scores, 1e-9), dtype=float)
    kinds = [kind for kind in (logs[held_out], logs[~held_out]) if kind.size]
    freedom = max(1, len(logs) - len(kinds))
    scatter = np.sqrt(sum(kind.var() * kind.size for kind in kinds) / freedom)
    margin = special.stdtrit(freedom, _COVERAGE) * scatter * np.sqrt(1 + 1 / held_out.sum())
    bound = np.exp(logs[held_out].mean() + margin)
    return float(max(bound, headroom * np.quantile(scores[held_out], _COVERAGE)))


def region_limits(patches: Floats, held_out: Array, groups: Array, *, headroom: float) -> Array:
    """Return the `(channels, rows, columns)` limits for `(cycles, channels, rows, columns)` residuals, in their unit.

    A limit is a multiple of its region's spread. `held_out` and `groups` have a value for each cycle.
    """
    powers = ndimage.uniform_filter(np.square(patches), _REGION, axes=(-2, -1))
    if len(np.unique(groups)) == 1:
        groups = np.arange(len(patches))
    scores = np.ones(len(patches))  # no lower, lest a quiet cycle pass for a wide scatter
    for members, spread in _spreads_without_each_group(powers, held_out, groups):
        scores[members] = (patches[members] / spread).max(axis=(1, 2, 3), initial=1)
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
        held_out_power = power
        if others := np.count_nonzero(held_out & ~members):
            held_out_power = (held_out_total - powers[held_out & members].sum(axis=0, dtype=float)) / others
        yield members, _spread(power, held_out_power)


def _spread(power: Array, held_out_power: Array) -> Array:
    """Cycles that the network has seen understate the spread, so the held-out ones count as much as all together."""
    return np.asarray(np.sqrt(np.maximum(power + held_out_power, 0) / 2) + _LEAST_SPREAD)
