"""Learns the default detector's baseline, step by step."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features
from judder.window_figures import Vibration
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.conditions import FOUND_SPEED, NO_CONDITION, Conditions, OperatingPoint
from judder_models.detectors.default.learning.conditions import learn_conditions
from judder_models.detectors.default.learning.least_rises import least_rises_db
from judder_models.detectors.default.learning.limits import learn_limits
from judder_models.detectors.default.learning.novelty import learn_novelty, resolved_axes
from judder_models.detectors.default.learning.screening import describe_drift, mark_disturbed
from judder_models.detectors.default.learning.windows import HealthyWindows, measure_indicators
from judder_models.detectors.interface import Calibration, Division, Observations
from judder_models.measures import activity
from judder_models.measures.indicator_table import table_at

_QUIET_QUANTILE = 0.05  # of the running windows; the very quietest may hold a start or a stop
_MOST_UNREPORTED_WINDOWS = 4  # that are left out with no warning, since so few are only a knock


class _Selection(NamedTuple):
    """The windows that are fit to learn from."""

    windows: HealthyWindows
    conditions: Conditions  # with only the setpoints that have some of them
    disturbed_windows: int  # how many were left out for being too loud


def calibrate(healthy: Observations, division: Division, *, sensitivity: float) -> Calibration[Baseline]:
    """Learn a baseline from windows in which a sound sensor saw the machine run. `sensitivity` divides each margin."""
    profile = healthy.profile
    table = table_at(profile.rate_hz)
    windows, conditions, disturbed_windows = _select_windows(healthy, division, learn_conditions(healthy.features))
    is_vehicle = activity.is_vehicle(healthy.features)
    limits = learn_limits(
        windows,
        table,
        least_rises_db(table, conditions.speeds_hz, axes=len(profile.axes), is_vehicle=is_vehicle),
        folds_are_groups=len(np.unique(division.groups)) > 1,
        is_vehicle=is_vehicle,
        sensitivity=sensitivity,
    )
    is_resolved = resolved_axes(windows, profile)
    novelty = learn_novelty(
        windows, profile, setpoints=conditions.setpoints, counted_axes=is_resolved, sensitivity=sensitivity
    )
    coarse_axes = [axis for axis, resolved in zip(profile.axes, is_resolved, strict=True) if not resolved]
    return Calibration(
        baseline=Baseline(conditions=conditions, limits=limits, novelty=novelty, quiet_db=_quiet_db(windows)),
        covered=_covered_ranges(conditions),
        drift=describe_drift(windows, table, is_vehicle=is_vehicle),
        other_warnings=_warnings(disturbed_windows, coarse_axes),
    )


def _select_windows(healthy: Observations, division: Division, conditions: Conditions) -> _Selection:
    """Measure the windows and give each its setpoint. Leave out those that are disturbed or show no condition."""
    features = healthy.features
    points = [conditions.locate(item) for item in features]
    shafts_hz = [
        point.shaft_hz if conditions.resolves_orders(item) else None
        for item, point in zip(features, points, strict=True)
    ]
    levels = measure_indicators(features, shafts_hz, healthy.profile)
    values = _condition_values(features, points, conditions)
    nearest_setpoints = np.abs(np.nan_to_num(values)[:, None] - conditions.setpoints).argmin(axis=1)

    # With no condition to go by, a louder recording may just be at another speed. So each is screened by itself.
    screened_together = division.sources if conditions.kind == NO_CONDITION else division.groups
    table = table_at(healthy.profile.rate_hz)
    is_disturbed = mark_disturbed(levels.upper_db, table, setpoint_numbers=nearest_setpoints, groups=screened_together)
    kept = np.flatnonzero(~is_disturbed & ~np.isnan(values))

    used, setpoint_numbers = np.unique(nearest_setpoints[kept], return_inverse=True)
    windows = HealthyWindows(
        features=[features[number] for number in kept.tolist()],
        levels=levels.where(kept),
        residuals=healthy.residuals[kept],
        setpoint_numbers=setpoint_numbers,
        groups=division.groups[kept],
        folds=division.folds[kept],
        is_after_gap=np.append(True, np.diff(kept) > 1),
    )
    conditions = replace(conditions, setpoints=conditions.setpoints[used], speeds_hz=conditions.speeds_hz[used])
    return _Selection(windows, conditions, disturbed_windows=int(is_disturbed.sum()))


def _condition_values(features: Sequence[Features], points: Sequence[OperatingPoint], conditions: Conditions) -> Floats:
    """Return each window's condition, or NaN. One too early in its stretch to show the shaft has the next one's."""
    if conditions.kind == NO_CONDITION:
        return np.zeros(len(points), np.float32)
    values = np.array([np.nan if point.value is None else point.value for point in points], np.float32)
    for number in reversed(range(len(values) - 1)):
        if np.isnan(values[number]) and features[number + 1].window.follows:
            values[number] = values[number + 1]
    return values


def _quiet_db(windows: HealthyWindows) -> Array:
    """Return `(setpoints,)`: the quietest that the running machine gets, in dB re 1 m/s²."""
    quiet_db = []
    for features in windows.features_by_setpoint():
        levels_db = [activity.level_db(item, Vibration.QUIETEST_RMS) for item in features]
        quiet_db.append(np.quantile(levels_db, _QUIET_QUANTILE))
    return np.array(quiet_db)


def _covered_ranges(conditions: Conditions) -> dict[str, tuple[float, float]]:
    """Return the range of the condition and of the shaft's speed, as far as each is known."""
    covered = {}
    if conditions.kind != NO_CONDITION:
        covered[conditions.kind] = (conditions.lowest, conditions.highest)
    if conditions.knows_shaft and conditions.kind != FOUND_SPEED:
        covered["shaft_hz"] = (float(conditions.speeds_hz.min()), float(conditions.speeds_hz.max()))
    return covered


def _warnings(disturbed_windows: int, coarse_axes: Sequence[str]) -> list[str]:
    warnings = []
    if disturbed_windows > _MOST_UNREPORTED_WINDOWS:
        warnings.append(
            f"{disturbed_windows} windows were far louder than the rest and are left out of the baseline; "
            "if they are another healthy unit's, give each unit a group"
        )
    if coarse_axes:
        axes = ", ".join(coarse_axes)
        warnings.append(f"the sensor is too coarse for notices on axis {axes}: it moves by less than one step")
    return warnings
