"""The limit of each indicator at any operating condition: a healthy level, and a margin above it.

Arrays end in `(indicators, channels)` and are in dB. NaN stands for what was not measured, which has no limit.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder_models.detectors.default.conditions import Conditions, OperatingPoint
from judder_models.detectors.default.setpoints import interpolate, neighbours, remoteness
from judder_models.measures.indicator_table import IndicatorTable

FORCE_DB_PER_DECADE = 40.0  # of speed: imbalance and airflow both push with its square
EXTRAPOLATION_RATIO = 1.5  # how far beyond the baseline's range that law is trusted to call a machine normal
_UNTRIED_SPEED_DB = 4.0  # more margin far from any setpoint, for a resonance that the baseline's speeds did not meet
_NEAR_SHARE = 0.03  # of the highest setpoint: about as far from a setpoint as the windows that it was learnt from
_BANDS_PER_OCTAVE = 2  # the bands are half octaves
_LEARNT_SHIFT_BANDS = 0.2  # the drift of 8% that the bands' healthy levels already allow for
_MOST_SHIFT_BANDS = 64.0  # more than there are; keeps the shift finite where a setpoint is zero


class Limit(NamedTuple):
    """The limits for one window, `(indicators, channels)`. The arrays are the caller's to change."""

    healthy_max_db: Floats
    margin_db: Floats


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The limits as they were learnt, `(setpoints, indicators, channels)`."""

    usual_db: Floats  # the median healthy window
    healthy_max_db: Floats  # the median of the loudest healthy group
    margin_db: Floats  # by how much that may be passed

    def at(self, point: OperatingPoint, conditions: Conditions, table: IndicatorTable) -> Limit:
        """Return limits that hold all the way from `point.low` to `point.high`, also beyond the baseline's range."""
        setpoints = conditions.setpoints
        low = point.low
        high = point.high
        healthy_max_db, margin_db = _highest_between(self.healthy_max_db, self.margin_db, setpoints, low, high)
        if high > conditions.highest > 0:
            healthy_max_db[~table.is_shape] += FORCE_DB_PER_DECADE * math.log10(high / conditions.highest)
        shift_bands = _shift_bands(setpoints, low, high) if low > 0 else 0
        if shift_bands:
            healthy_max_db[table.is_band] = _highest_nearby(healthy_max_db[table.is_band], shift_bands)
        return Limit(healthy_max_db, margin_db)


@kernel
def _highest_between(
    healthy_max_db: Floats, margins_db: Floats, setpoints: Array, low: float, high: float
) -> tuple[Floats, Floats]:
    """Return the highest healthy level, and the widest margin, anywhere between `low` and `high`."""
    level_db = np.fmax(interpolate(healthy_max_db, setpoints, low), interpolate(healthy_max_db, setpoints, high))
    margin_db = np.fmax(interpolate(margins_db, setpoints, low), interpolate(margins_db, setpoints, high))
    for number in range(len(setpoints)):
        if low <= setpoints[number] <= high:
            level_db = np.fmax(level_db, healthy_max_db[number])
            margin_db = np.fmax(margin_db, margins_db[number])

    # Far from any setpoint, the level may be that of the louder neighbour, or more.
    middle = (low + high) / 2
    lower, upper, _ = neighbours(setpoints, middle)
    remote_share = np.float32(remoteness(setpoints, middle, _NEAR_SHARE))
    louder_db = np.fmax(level_db, np.fmax(healthy_max_db[lower], healthy_max_db[upper]))
    return level_db + remote_share * (louder_db - level_db), margin_db + remote_share * np.float32(_UNTRIED_SPEED_DB)


@kernel
def _shift_bands(setpoints: Array, low: float, high: float) -> int:
    """Return by how many bands the shaft's lines may lie from where they were at the nearest setpoint."""
    octaves_at_low = np.abs(np.log2(setpoints / low)).min()
    octaves_at_high = np.abs(np.log2(setpoints / high)).min()
    bands = min(_BANDS_PER_OCTAVE * max(octaves_at_low, octaves_at_high), _MOST_SHIFT_BANDS)
    return int(np.ceil(bands - _LEARNT_SHIFT_BANDS))


@kernel
def _highest_nearby(levels_db: Floats, reach_bands: int) -> Floats:
    """Give each band of `(bands, channels)` the highest level within `reach_bands` of it. NaN stays NaN."""
    highest_db = levels_db.copy()
    for band, channel in np.ndindex(levels_db.shape):
        first = max(0, band - reach_bands)
        stop = min(len(levels_db), band + reach_bands + 1)
        for other in range(first, stop):
            if levels_db[other, channel] > highest_db[band, channel]:
                highest_db[band, channel] = levels_db[other, channel]
    return highest_db
