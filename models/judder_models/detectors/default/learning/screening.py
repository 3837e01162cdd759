"""Finds what is wrong with data that is said to be healthy: passing disturbances, and a machine that is getting worse.

Levels are `(windows, indicators, channels)`, in dB.
"""

from collections.abc import Sequence

import numpy as np

from judder.arrays import Array, Floats
from judder_models.detectors.default.learning.least_rises import least_rise_db
from judder_models.detectors.default.learning.windows import HealthyWindows, measured_median, measured_quantile
from judder_models.measures.indicator_table import ALL_AXES, IndicatorTable
from judder_models.measures.indicators import FIRST_ORDER, FLOOR, HARMONICS, OVERALL, VELOCITY, Indicator

_WATCHED_FOR_DISTURBANCE = (FIRST_ORDER, HARMONICS, OVERALL, VELOCITY, FLOOR)
# Only the quietest windows give the level and the spread, since most of the others may be the disturbance.
_LOWEST_QUANTILE = 0.05  # the bottom of the spread
_LOW_QUANTILE = 0.25  # its top, and the level
_DISTURBED_SPREADS = 6.0  # over the level; for Gaussian levels, that is five standard deviations over their mean
_LEAST_DISTURBANCE_DB = 5.0  # however small the spread; a smaller rise is learnt as healthy variation
_KNOCK_WINDOWS = 3  # the most that one knock touches; a longer disturbance is of another kind
_APART_WINDOWS = 16  # about ten seconds: disturbances that lie closer are one
_LEAST_RECURRENCES = 2  # a disturbance that comes back this often is part of how the machine runs
_MOST_DISTURBED_PART = 3  # so is one that takes more than one window in this many
_MOST_DISTURBED_WINDOWS = 250  # or more than a few minutes

_WATCHED_FOR_DRIFT = (FIRST_ORDER, OVERALL, FLOOR)
_DRIFT_SHARE = 0.6  # of the least rise that is a fault; a steady rise is then 0.9 of that from end to end


def mark_disturbed(levels_db: Floats, table: IndicatorTable, *, setpoint_numbers: Array, groups: Array) -> Array:
    """Return a `(windows,)` mask of those far louder than the rest of their group, unless that recurs or lasts."""
    watched_db = _all_axes_db(levels_db, table, _WATCHED_FOR_DISTURBANCE)
    least_db = np.maximum(_LEAST_DISTURBANCE_DB, [indicator.least_rise_db for indicator in _WATCHED_FOR_DISTURBANCE])
    is_loud = np.zeros(len(levels_db), bool)
    for members in _comparable_windows(setpoint_numbers, groups):
        lowest_db = measured_quantile(watched_db[members], _LOWEST_QUANTILE)
        low_db = measured_quantile(watched_db[members], _LOW_QUANTILE)
        threshold_db = low_db + np.maximum(least_db, _DISTURBED_SPREADS * (low_db - lowest_db))
        is_loud[members] = (watched_db[members] > threshold_db).any(axis=1)

    is_disturbed = _without_recurring(is_loud)
    if is_disturbed.sum() > min(len(is_disturbed) / _MOST_DISTURBED_PART, _MOST_DISTURBED_WINDOWS):
        return np.zeros_like(is_disturbed)
    return is_disturbed


def describe_drift(windows: HealthyWindows, table: IndicatorTable, *, is_vehicle: bool) -> str | None:
    """Say how the machine gets worse within these windows, or return None if it does not."""
    rises_db = dict(zip(_WATCHED_FOR_DRIFT, _rises_over_time_db(windows, table).tolist(), strict=True))

    def share_of_a_fault(indicator: Indicator) -> float:
        return float(rises_db[indicator] / least_rise_db(indicator, shaft_hz=None, is_vehicle=is_vehicle))

    worst = max(_WATCHED_FOR_DRIFT, key=share_of_a_fault)
    if share_of_a_fault(worst) < _DRIFT_SHARE:
        return None
    return f"the baseline is already drifting: its {worst.words} rose by {rises_db[worst]:.1f} dB from start to end"


def _without_recurring(is_loud: Array) -> Array:
    """Return a copy of the mask without the knocks if they keep coming back, and likewise without the longer runs."""
    edges = np.flatnonzero(np.diff(is_loud, prepend=False, append=False))
    starts = edges[0::2]
    stops = edges[1::2]
    is_long = stops - starts > _KNOCK_WINDOWS
    remaining = is_loud.copy()
    for of_one_kind in is_long, ~is_long:
        gaps = starts[of_one_kind][1:] - stops[of_one_kind][:-1]
        if np.count_nonzero(gaps > _APART_WINDOWS) >= _LEAST_RECURRENCES:
            for start, stop in zip(starts[of_one_kind], stops[of_one_kind], strict=True):
                remaining[start:stop] = False
    return remaining


def _rises_over_time_db(windows: HealthyWindows, table: IndicatorTable) -> Array:
    """Return by how much each watched indicator is higher in the last third of the time than in the first.

    It is the mean over each setpoint of each group, weighted by their windows.
    """
    watched_db = _all_axes_db(windows.levels.upper_db, table, _WATCHED_FOR_DRIFT)
    starts_ns = np.array([item.window.start_ns for item in windows.features])
    weighted_db = np.zeros(len(_WATCHED_FOR_DRIFT))
    weights = np.zeros(len(_WATCHED_FOR_DRIFT))
    for members in _comparable_windows(windows.setpoint_numbers, windows.groups):
        third = len(members) // 3
        if not third:
            continue
        in_time_order = members[np.argsort(starts_ns[members], kind="stable")]
        early_db = measured_median(watched_db[in_time_order[:third]])
        late_db = measured_median(watched_db[in_time_order[-third:]])
        rises_db = late_db - early_db
        weighted_db += third * np.nan_to_num(rises_db)
        weights[~np.isnan(rises_db)] += third
    return weighted_db / np.maximum(weights, 1)


def _all_axes_db(levels_db: Floats, table: IndicatorTable, indicators: Sequence[Indicator]) -> Floats:
    """Return `(windows, indicators)` for these indicators, of all axes together."""
    return levels_db[:, [table.row(indicator) for indicator in indicators], ALL_AXES]


def _comparable_windows(setpoint_numbers: Array, groups: Array) -> list[Array]:
    """Return the numbers of the windows at each setpoint of each group."""
    pairs = np.unique(np.stack([setpoint_numbers, groups], axis=1), axis=0)
    return [np.flatnonzero((setpoint_numbers == setpoint) & (groups == group)) for setpoint, group in pairs]
