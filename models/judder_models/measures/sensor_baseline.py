"""What is usual for one sensor, against which its health is checked."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.units import GRAVITY_MS2
from judder.window_figures import Level
from judder_models.bundle import NamedArrays

_ARRAY_NAME = "sensor"
_LEAST_STUCK_SHARE = 1 / 8  # of a window, or 0.16 s; a vibrating sensor never repeats one value for that long
_HELD_QUANTILE = 0.95  # of the healthy windows' longest runs of one value; a few may have been stuck already
_STUCK_OVER_HELD = 2  # times that run, so that a coarse sensor which often holds a value is not called stuck
_USUAL_QUANTILE = 0.9  # leaves the odd knock out, but not the strokes of a press, which come more often
_GRAVITY_SPREAD_RATIO = 1.2  # between the quartiles of the mean's length; a mean that varies more is not gravity
_LEAST_GRAVITY_SHARE = 0.8  # allows a fifth for a cheap sensor's errors of offset and gain
_MOST_GRAVITY_SHARE = 1.2  # likewise


class SensorBaseline(NamedTuple):
    """The defaults serve where there is no bundle. A bundle stores the fields as one array, in this order."""

    gravity_ms2: float = 0.0  # the length of the mean acceleration; 0 if the sensor does not feel gravity
    stuck_share: float = _LEAST_STUCK_SHARE  # of a window: an axis that holds one value for this long is stuck
    peak_ms2: float = 0.0  # the peak that nine healthy windows in ten stay under
    step_ms2: float = 0.0  # the sensor's resolution
    unchanged_share: float = 1.0  # of the samples that equal the one before, on the axis that has the fewest

    @classmethod
    def learn(cls, levels: Floats) -> "SensorBaseline":
        """Learn from the `(windows, axes, Level)` figures of healthy windows."""
        held_share = np.quantile(levels[..., Level.HELD].max(axis=1), _HELD_QUANTILE)
        return cls(
            gravity_ms2=_gravity_ms2(levels[..., Level.MEAN]),
            stuck_share=max(_LEAST_STUCK_SHARE, min(_STUCK_OVER_HELD * held_share, 1.0)),
            peak_ms2=float(np.quantile(levels[..., Level.PEAK].max(axis=1), _USUAL_QUANTILE)),
            step_ms2=float(np.median(levels[..., Level.STEP].max(axis=1))),
            unchanged_share=float(np.quantile(levels[..., Level.UNCHANGED].min(axis=1), _USUAL_QUANTILE)),
        )

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "SensorBaseline":
        """Read the sensor's part of a baseline file. Fields that an earlier release lacked get their defaults."""
        return cls(*arrays[_ARRAY_NAME].tolist())

    def as_arrays(self) -> NamedArrays:
        """Return the sensor's part of a baseline file."""
        return {_ARRAY_NAME: np.array(self, np.float64)}


def _gravity_ms2(means_ms2: Array) -> float:
    """Return the usual length of `(windows, axes)` means if it can be gravity, or else 0.

    Gravity may have been logged in g, in m/s² or in counts. Any other mean is the offset of a sensor that feels none.
    """
    low, median, high = np.quantile(np.linalg.norm(means_ms2, axis=1), [0.25, 0.5, 0.75])
    is_constant = high < _GRAVITY_SPREAD_RATIO * low
    is_in_g = _LEAST_GRAVITY_SHARE < median < _MOST_GRAVITY_SHARE
    is_in_ms2_or_counts = median > _LEAST_GRAVITY_SHARE * GRAVITY_MS2
    return float(median) if is_constant and (is_in_g or is_in_ms2_or_counts) else 0.0
