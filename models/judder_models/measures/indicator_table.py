"""All indicators of one sample rate, as the rows of arrays.

Powers have the shape `(indicators, axes)`. Levels in dB have `(indicators, channels)`, where the channels are each
axis and then all axes together.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder_models.measures.indicators import ACCELERATION_UNIT, Indicator, indicators_at
from judder_models.measures.measurements import Measurements

ALL_AXES = -1  # the channel for all axes together; those before it are the single axes


class IndicatorTable:
    """The indicators in the order of their rows, and an `(indicators,)` mask for each of their traits."""

    def __init__(self, rate_hz: float) -> None:
        self.indicators = indicators_at(rate_hz)
        self.is_shape = self.mask(lambda indicator: indicator.is_shape)
        self.is_robust = self.mask(lambda indicator: indicator.is_robust)
        self.is_rotating = self.mask(lambda indicator: indicator.is_rotating)
        self.is_band = self.mask(lambda indicator: indicator.band_hz is not None)
        self.is_order = self.mask(lambda indicator: indicator.order is not None)
        self.is_acceleration = self.mask(lambda indicator: indicator.unit == ACCELERATION_UNIT)

    def mask(self, test: Callable[[Indicator], bool]) -> Array:
        """Return an `(indicators,)` mask of those that pass the test."""
        return np.array([test(indicator) for indicator in self.indicators])

    def row(self, indicator: Indicator) -> int:
        """Return the indicator's row. Raises `ValueError` for one that this sample rate lacks."""
        return self.indicators.index(indicator)

    def powers(self, window: Measurements) -> Array:
        """Return `(indicators, axes)`, each in the square of its unit, with NaN for what the window cannot show."""
        return np.array([indicator.measure(window) for indicator in self.indicators], float)

    def decibels(self, powers: Array) -> Floats:
        """Map `(indicators, axes)` powers to `(indicators, channels)` in dB re 1 of each unit, or NaN if not positive.

        For all axes together, the powers of a level are added, and those of a shape are averaged.
        """
        return _decibels(powers, self.is_shape)


@lru_cache(maxsize=64)
def table_at(rate_hz: float) -> IndicatorTable:
    """Return the table of this sample rate. It is shared, so its masks must not be changed."""
    return IndicatorTable(rate_hz)


@kernel
def _decibels(powers: Array, is_shape: Array) -> Floats:
    rows, axes = powers.shape
    levels_db = np.full((rows, axes + 1), np.nan, np.float32)
    for row in range(rows):
        total = 0.0
        for axis in range(axes):
            power = powers[row, axis]
            total += np.nan if np.isnan(power) else max(power, 0.0)
            if power > 0:
                levels_db[row, axis] = 10 * np.log10(power)
        if total > 0:
            combined = total / axes if is_shape[row] else total
            levels_db[row, axes] = 10 * np.log10(combined)
    return levels_db
