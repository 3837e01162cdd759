"""Looks up any value of the operating condition in a table that has a row for each setpoint.

A setpoint is a value of the condition at which the baseline was learnt. `setpoints` is always `(setpoints,)`, rising.
"""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel

_FAR_SHARE = 0.1  # of the highest setpoint: this far from any, a resonance could hide
_LEAST_SETPOINT = 1e-9  # a baseline with no condition has its only setpoint at zero


@kernel
def neighbours(setpoints: Array, value: float) -> tuple[int, int, float]:
    """Return the numbers of the setpoints below and above a value, and its share of the way between them.

    On a setpoint, or beyond the first or the last, both numbers are the same.
    """
    upper = min(int(np.searchsorted(setpoints, value)), len(setpoints) - 1)
    if upper == 0 or value >= setpoints[upper]:
        return upper, upper, 0.0
    lower = upper - 1
    return lower, upper, (value - setpoints[lower]) / (setpoints[upper] - setpoints[lower])


@kernel
def interpolate(table: Floats, setpoints: Array, value: float) -> Floats:
    """Map `(setpoints, ...)` to `(...)`, linearly. Where one neighbour has NaN, the other's figure serves."""
    lower, upper, share = neighbours(setpoints, value)
    between = table[lower] + np.float32(share) * (table[upper] - table[lower])
    filled: Floats = np.where(np.isnan(between), np.fmax(table[lower], table[upper]), between)
    return filled


@kernel
def remoteness(setpoints: Array, value: float, near_share: float) -> float:
    """Return how far a value lies from any setpoint: from 0 within `near_share` of the highest, to 1 if it is far."""
    distance_share = np.abs(setpoints - value).min() / max(setpoints[-1], _LEAST_SETPOINT)
    beyond_near = max(0.0, float(distance_share) - near_share)
    return min(1.0, beyond_near / (_FAR_SHARE - near_share))
