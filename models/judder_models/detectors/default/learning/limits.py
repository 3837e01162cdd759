"""Learns how far each indicator may rise: past the loudest healthy fold, by more than any held-out data went.

Arrays end in `(indicators, channels)` and are in dB. NaN stands for what was not measured, which gets no limit.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from judder.arrays import Array, Floats
from judder_models.detectors.default.history import MEDIAN_WINDOWS
from judder_models.detectors.default.learning.windows import (
    HealthyWindows,
    IndicatorLevels,
    measured_median,
    measured_quantile,
)
from judder_models.detectors.default.limits import Limits
from judder_models.measures.indicator_table import IndicatorTable
from judder_models.measures.indicators import HARMONICS

_HEADROOM_DB = 1.0  # over the furthest that healthy data went, since the next day may go a little further
_NEXT_GROUP_RATIO = 2.0  # one new unit in four strays further than the furthest of three, and in bands by much
_SWING_QUANTILE = 0.99  # of all windows at a setpoint; what is rarer does not last long enough to open an incident
_STRAY_QUANTILE = 0.9  # of one fold's windows, which are too few for a higher quantile


class _Spread(NamedTuple):
    """How the healthy windows at one setpoint lie. Each array is `(indicators, channels)`."""

    usual_db: Array  # their median
    healthy_max_db: Array  # the median of the loudest fold
    swing_db: Array  # how far the loudest of them lie over that
    stray_db: Array  # how far any one fold lies over the loudest of the other folds


def learn_limits(
    windows: HealthyWindows,
    table: IndicatorTable,
    least_rises_db: Array,
    *,
    folds_are_groups: bool,
    is_vehicle: bool,
    sensitivity: float,
) -> Limits:
    """Return limits whose margins are at least `(setpoints, indicators, channels)`, before `sensitivity` divides them.

    The windows' folds are either whole groups, or parts of one group's time.
    """
    spreads = [_spread_of(windows.levels.where(mask), windows.folds[mask]) for mask in windows.setpoint_masks()]
    swings_db = np.array([spread.swing_db for spread in spreads])
    strays_db = np.array([spread.stray_db for spread in spreads])
    strays_db[np.isinf(least_rises_db)] = np.nan  # what has no limit must not widen the margins of the rest
    strays_db = _expected_strays_db(strays_db, table, folds_are_groups=folds_are_groups)
    margin_db = np.fmax(least_rises_db, np.fmax(swings_db, strays_db) + _HEADROOM_DB)

    healthy_max_db = np.array([spread.healthy_max_db for spread in spreads], np.float32)
    if is_vehicle:
        _allow_for_beats(healthy_max_db, table)
    return Limits(
        usual_db=np.array([spread.usual_db for spread in spreads], np.float32),
        healthy_max_db=healthy_max_db,
        margin_db=margin_db.astype(np.float32) / np.float32(sensitivity),
    )


def _spread_of(levels: IndicatorLevels, folds: Array) -> _Spread:
    """Compare each fold of one setpoint's windows with the other folds, as in cross-validation."""
    fold_masks = [folds == fold for fold in np.unique(folds)]
    medians_db = np.array([measured_median(levels.upper_db[mask]) for mask in fold_masks])
    sustained_by_fold_db = [_running_median_db(levels.exact_db[mask]) for mask in fold_masks]
    strays_db = []
    for number, sustained_db in enumerate(sustained_by_fold_db):
        others_db = np.delete(medians_db, number, axis=0) if len(fold_masks) > 1 else medians_db
        strays_db.append(measured_quantile(sustained_db, _STRAY_QUANTILE) - np.fmax.reduce(others_db))
    healthy_max_db = np.fmax.reduce(medians_db)
    return _Spread(
        usual_db=measured_median(levels.exact_db),
        healthy_max_db=healthy_max_db,
        swing_db=measured_quantile(np.concatenate(sustained_by_fold_db), _SWING_QUANTILE) - healthy_max_db,
        stray_db=np.fmax.reduce(strays_db),
    )


def _running_median_db(levels_db: Floats) -> Array:
    """Smooth `(windows, ...)` as scoring does. A window that measured nothing counts as a typical one."""
    filled_db = np.where(np.isnan(levels_db), measured_median(levels_db), levels_db)
    return np.asarray(median_filter(filled_db, (MEDIAN_WINDOWS, 1, 1)))


def _expected_strays_db(seen_db: Array, table: IndicatorTable, *, folds_are_groups: bool) -> Array:
    """Map how far the folds strayed, `(setpoints, indicators, channels)`, to how far new healthy data may."""
    strays_db = seen_db.copy()
    # Which band or harmonic the next unit strays in, and at which speed, is chance. So each allows for the worst.
    ratio = _NEXT_GROUP_RATIO if folds_are_groups else 1.0
    for rows in table.is_band, [table.row(HARMONICS)]:
        worst_db = np.nan_to_num(strays_db[:, rows]).max(axis=(0, 1), initial=0)
        strays_db[:, rows] = ratio * worst_db
    # With few folds, how far one strays at one setpoint says little. So none allows less than the median setpoint.
    return np.asarray(np.fmax(strays_db, measured_median(strays_db)))


def _allow_for_beats(healthy_max_db: Floats, table: IndicatorTable) -> None:
    """Raise the rotating forces at each setpoint to those at the next slower one, in place.

    A brief stay at one speed may have caught the rotors out of step, when their forces cancel.
    """
    rotating_db = healthy_max_db[:, table.is_rotating]
    healthy_max_db[1:, table.is_rotating] = np.fmax(rotating_db[1:], rotating_db[:-1])
