"""Tables with a row for each knot: each value of the operating condition at which the baseline was learnt."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel

_FAR = 0.1  # of the highest knot: this far from any, a resonance could hide


@kernel
def neighbours(knots: Array, value: float) -> tuple[int, int, float]:
    """Return the knots on either side of a value, and its share of the way between them. Past an end, both are it."""
    upper = min(int(np.searchsorted(knots, value)), len(knots) - 1)
    lower = upper if value >= knots[upper] else max(upper - 1, 0)
    return lower, upper, (value - knots[lower]) / (knots[upper] - knots[lower]) if upper > lower else 0.0


@kernel
def interpolate(table: Floats, knots: Array, value: float) -> Floats:
    """Where one neighbour has NaN, the other's figure serves."""
    lower, upper, share = neighbours(knots, value)
    between = table[lower] + np.float32(share) * (table[upper] - table[lower])
    filled: Floats = np.where(np.isnan(between), np.fmax(table[lower], table[upper]), between)
    return filled


@kernel
def remoteness(knots: Array, value: float, near: float) -> float:
    """From 0 within `near` of a knot, as a share of the highest, to 1 where nothing is known."""
    distance = np.abs(knots - value).min() / max(knots[-1], 1e-9)
    return min(1.0, max(0.0, float(distance) - near) / (_FAR - near))
