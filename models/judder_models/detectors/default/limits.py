"""How far each indicator may rise: past the loudest healthy group, by more than any held-out data went.

Arrays end in `(indicators, axes + 1)` and are in dB. NaN stands for what was not measured, which has no limit.
"""

import math
import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder_models.detectors.default.conditions import Conditions
from judder_models.detectors.default.knots import interpolate, neighbours, remoteness
from judder_models.detectors.default.lasting import LASTING_WINDOWS
from judder_models.measures.indicators import HARMONICS, Table

FORCE_DB_PER_DECADE = 40.0  # of speed: imbalance and airflow both push with its square
_HEADROOM_DB = 1.0
_UNTRIED_SPEED_DB = 4.0  # for a resonance that the baseline's speeds did not meet
_NEXT_GROUP_FACTOR = 2.0  # one new unit in four strays further than the furthest of three, and in bands by much
_NEAR_A_KNOT = 0.03  # as a share of the highest
_BANDS_AN_OCTAVE = 2
_LEARNT_SHIFT_BANDS = 0.2  # by which lines may move within the bands' own slack


class Limit(NamedTuple):
    """The limits at one condition."""

    healthy_max_db: Floats
    margin_db: Floats


@dataclass
class Limits:
    """Each array has a row for each knot."""

    usual_db: Floats  # the median healthy window
    healthy_max_db: Floats  # the median of the loudest healthy group
    margin_db: Floats  # by how much that may be passed

    @classmethod
    def learn(
        cls,
        table: Table,
        exact_db: Floats,
        generous_db: Floats,
        knot: Array,
        folds: Array,
        least_db: Array,
        *,
        by_group: bool,
    ) -> "Limits":
        """From healthy windows, measured exactly and generously, and the knot and fold of each.

        `least_db` is the least margin at each knot. Folds are either `by_group`, or parts of one group's time.
        """
        by_knot = [
            _Spread.of(exact_db[knot == k], generous_db[knot == k], folds[knot == k]) for k in range(knot.max() + 1)
        ]
        usual_db, healthy_max_db, swings_db, strays_db = map(np.array, zip(*by_knot, strict=True))
        strays_db[np.isinf(least_db)] = np.nan
        # Which band or harmonic the next unit strays in, and at which speed, is chance. So each allows for the worst.
        factor = _NEXT_GROUP_FACTOR if by_group else 1.0
        for rows in table.bands, [table.row(HARMONICS)]:
            strays_db[:, rows] = factor * np.nan_to_num(strays_db[:, rows]).max(axis=(0, 1), initial=0)
        # With few groups, how far one strays at one condition says little, so the conditions share what they saw.
        reach_db = np.fmax.reduce([swings_db, strays_db, np.broadcast_to(quantile(strays_db, 0.5), strays_db.shape)])
        margin_db = np.fmax(least_db, reach_db + _HEADROOM_DB)
        return cls(*(np.asarray(array, np.float32) for array in (usual_db, healthy_max_db, margin_db)))

    def allow_for_beats(self, table: Table) -> None:
        """A brief stay at one speed may catch the rotors out of step. Their force is no less than at the one below."""
        levels_db = self.healthy_max_db[:, table.turning]
        self.healthy_max_db[1:, table.turning] = np.fmax(levels_db[1:], levels_db[:-1])

    def at(self, table: Table, conditions: Conditions, low: float, high: float) -> Limit:
        """Return the limits that hold for any condition from `low` to `high`, also beyond the baseline's range."""
        knots = conditions.knots
        healthy_max_db, margin_db = _between(self.healthy_max_db, self.margin_db, knots, low, high)
        if high > conditions.covered[1] > 0:
            healthy_max_db[~table.shapes] += FORCE_DB_PER_DECADE * math.log10(high / conditions.covered[1])
        if low > 0 and (bands := _shift_in_bands(knots, low, high)):
            healthy_max_db[table.bands] = _widened(healthy_max_db[table.bands], bands)
        return Limit(healthy_max_db, margin_db)


class _Spread(NamedTuple):
    """Of the healthy windows at one knot."""

    usual_db: Array
    healthy_max_db: Array
    swing_db: Array  # how far the loudest hundredth of them lies over that
    stray_db: Array  # how far any one fold lies over the loudest of the others

    @classmethod
    def of(cls, exact_db: Floats, generous_db: Floats, folds: Array) -> "_Spread":
        members = [folds == fold for fold in np.unique(folds)]
        centres = np.array([quantile(generous_db[member], 0.5) for member in members])
        lasting = [_lasting(exact_db[member]) for member in members]
        strays = []
        for number, part in enumerate(lasting):
            others = np.delete(centres, number, axis=0) if len(members) > 1 else centres
            strays.append(quantile(part, 0.9) - np.fmax.reduce(others))
        healthy_max_db = np.fmax.reduce(centres)
        swing_db = quantile(np.concatenate(lasting), 0.99) - healthy_max_db
        return cls(quantile(exact_db, 0.5), healthy_max_db, swing_db, np.fmax.reduce(strays))


def quantile(values: Array, share: float) -> Array:
    """Over the first dimension, of the values that are not NaN. NaN where there is none."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.asarray(np.nanquantile(values, share, axis=0))


def _lasting(values_db: Floats) -> Array:
    """Return the running median, in which a window that measured nothing counts as a typical one."""
    filled = np.where(np.isnan(values_db), quantile(values_db, 0.5), values_db)
    return np.asarray(median_filter(filled, (LASTING_WINDOWS, 1, 1)))


@kernel
def _between(
    healthy_max_db: Floats, margins_db: Floats, knots: Array, low: float, high: float
) -> tuple[Floats, Floats]:
    """Return the highest healthy level anywhere between `low` and `high`, and the margin above it."""
    level = np.fmax(interpolate(healthy_max_db, knots, low), interpolate(healthy_max_db, knots, high))
    margin = np.fmax(interpolate(margins_db, knots, low), interpolate(margins_db, knots, high))
    for k in range(len(knots)):
        if low <= knots[k] <= high:
            level = np.fmax(level, healthy_max_db[k])
            margin = np.fmax(margin, margins_db[k])
    # Far from any knot, the level may be that of the louder neighbour, or more.
    lower, upper, _ = neighbours(knots, (low + high) / 2)
    doubt = np.float32(remoteness(knots, (low + high) / 2, _NEAR_A_KNOT))
    louder = np.fmax(level, np.fmax(healthy_max_db[lower], healthy_max_db[upper]))
    return level + doubt * (louder - level), margin + doubt * np.float32(_UNTRIED_SPEED_DB)


@kernel
def _shift_in_bands(knots: Array, low: float, high: float) -> int:
    """Return by how many bands the shaft's lines may lie from where they were at the nearest knot."""
    octaves = max(np.abs(np.log2(knots / low)).min(), np.abs(np.log2(knots / high)).min())
    return int(np.ceil(min(_BANDS_AN_OCTAVE * octaves, 64.0) - _LEARNT_SHIFT_BANDS))


@kernel
def _widened(levels_db: Floats, bands: int) -> Floats:
    """Give each band the highest level within `bands` of it."""
    widened = levels_db.copy()
    for band, channel in np.ndindex(levels_db.shape):
        for other in range(max(0, band - bands), min(len(levels_db), band + bands + 1)):
            if levels_db[other, channel] > widened[band, channel]:
                widened[band, channel] = levels_db[other, channel]
    return widened
