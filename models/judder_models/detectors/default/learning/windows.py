"""The healthy windows that a baseline is learnt from, and their indicators."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.velocity import USUAL_LOWEST_HZ
from judder.messages.features import Features
from judder.window_figures import Level
from judder.windowing.profile import Profile
from judder_models.detectors.default.corrections import rounding_power
from judder_models.measures.activity import is_knocked
from judder_models.measures.indicator_table import IndicatorTable, table_at
from judder_models.measures.indicators import VELOCITY
from judder_models.measures.measurements import Measurements

_USUALLY_KNOCKED_SHARE = 0.5  # of the windows: the knocks are then the machine's own, and are learnt
_MM_PER_M = 1000  # velocity is in mm/s


class IndicatorLevels(NamedTuple):
    """The indicators of many windows, `(windows, indicators, channels)` in dB. NaN stands for what was not measured."""

    exact_db: Floats  # as scoring measures them
    upper_db: Floats  # as high as they could read if lines drifted a little, and the sensor rounded unluckily

    def where(self, selection: Array) -> "IndicatorLevels":
        """Return the windows that a mask marks, or that have these numbers."""
        return IndicatorLevels(self.exact_db[selection], self.upper_db[selection])


@dataclass(frozen=True, kw_only=True)
class HealthyWindows:
    """The windows that are left once disturbances are taken out, in their order. Each array has a row for each."""

    features: Sequence[Features]
    levels: IndicatorLevels
    residuals: Floats  # (windows, axes, rows): the network's
    setpoint_numbers: Array  # of the nearest setpoint; each setpoint has at least one window
    groups: Array
    folds: Array
    is_after_gap: Array  # it is the first, or the window before it was taken out

    def setpoint_masks(self) -> list[Array]:
        """Return a `(windows,)` mask for each setpoint."""
        return [self.setpoint_numbers == number for number in range(self.setpoint_numbers.max() + 1)]

    def features_by_setpoint(self) -> list[list[Features]]:
        """Return the windows at each setpoint."""
        return [list(compress(self.features, mask)) for mask in self.setpoint_masks()]


def measure_indicators(
    features: Sequence[Features], shafts_hz: Sequence[float | None], profile: Profile
) -> IndicatorLevels:
    """Measure each window at its own shaft speed. What an occasional knock has spoilt is NaN."""
    table = table_at(profile.rate_hz)
    shape = (len(features), len(table.indicators), len(profile.axes) + 1)
    exact_db = np.empty(shape, np.float32)
    upper_db = np.empty(shape, np.float32)
    rounding = _rounding_powers(usual_step_ms2(features), table, profile.rate_hz)
    for number, (item, shaft_hz) in enumerate(zip(features, shafts_hz, strict=True)):
        exact = Measurements(item, axes=profile.axes, rate_hz=profile.rate_hz, shaft_hz=shaft_hz)
        drifted = Measurements(item, axes=profile.axes, rate_hz=profile.rate_hz, shaft_hz=shaft_hz, allow_drift=True)
        exact_db[number] = table.decibels(table.powers(exact))
        upper_db[number] = table.decibels(table.powers(drifted) + rounding)

    has_knock = np.array([is_knocked(item) for item in features])
    if has_knock.mean() < _USUALLY_KNOCKED_SHARE:
        is_spoilt = has_knock[:, None] & ~table.is_robust & ~table.is_shape
        exact_db[is_spoilt] = np.nan
        upper_db[is_spoilt] = np.nan
    return IndicatorLevels(exact_db, upper_db)


def usual_step_ms2(features: Sequence[Features]) -> float:
    """Return the sensor's resolution in these windows, on its coarsest axis."""
    return float(np.median([item.levels[:, Level.STEP].max() for item in features]))


def measured_quantile(values: Array, share: float) -> Array:
    """Return a quantile over the first dimension, of the values that are not NaN. It is NaN where there is none."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanquantile(values, share, axis=0))


def measured_median(values: Array) -> Array:
    """Return the median over the first dimension, as `measured_quantile` does."""
    return measured_quantile(values, 0.5)


def _rounding_powers(step_ms2: float, table: IndicatorTable, rate_hz: float) -> Array:
    """Return `(indicators, 1)`: the most that the sensor's rounding can add to each.

    An axis that moves by less than a step shows nothing, until its offset drifts onto the edge between two.
    """
    power = rounding_power(step_ms2)
    powers = np.where(table.is_acceleration, power, 0.0)
    # White noise of this density, divided by (2πf)² and integrated from the lowest frequency of the velocity's band.
    density = power / (rate_hz / 2)
    powers[table.row(VELOCITY)] = density * (_MM_PER_M / (2 * np.pi)) ** 2 / USUAL_LOWEST_HZ
    return powers[:, None]
