"""Learns the default detector's baseline."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.velocity import USUAL_LOWEST_HZ
from judder.messages.features import Features
from judder.window_figures import Level, Vibration
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.conditions import Conditions, Point
from judder_models.detectors.default.least_rises import least_rises_db
from judder_models.detectors.default.limits import Limits
from judder_models.detectors.default.novelty import Novelty
from judder_models.detectors.default.screening import disturbed, drift_warnings
from judder_models.detectors.interface import Calibration, Division, Observations, bands_db
from judder_models.measures.activity import is_knocked, is_vehicle, level_db
from judder_models.measures.indicators import VELOCITY, Table, table_at
from judder_models.measures.subject import Subject

_MOST_PICTURED = 200  # windows at each knot, from which the usual scalogram rows are taken
_QUIET_SHARE = 0.05
_WORTH_A_WARNING = 4  # windows left out; fewer are a knock
_USUALLY_KNOCKED = 0.5  # of the windows: the knocks are then the machine's own, and are learnt


def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
    profile = healthy.profile
    table = table_at(profile.rate_hz)
    conditions = Conditions.learn(healthy.features)
    points = [conditions.locate(item) for item in healthy.features]
    exact_db, generous_db = _measure(healthy.features, points, conditions, profile)
    values = _condition_values(healthy.features, points, conditions)
    knot = np.abs(np.nan_to_num(values)[:, None] - conditions.knots).argmin(axis=1)

    # With no condition to go by, a louder recording may just be another speed.
    loud = disturbed(generous_db, table, knot, division.sources if conditions.kind == "none" else division.groups)
    kept = np.flatnonzero(~loud & ~np.isnan(values))
    used, knot = np.unique(knot[kept], return_inverse=True)
    conditions = replace(conditions, knots=conditions.knots[used], speeds_hz=conditions.speeds_hz[used])
    by_knot = [[healthy.features[i] for i in kept[knot == k].tolist()] for k in range(len(used))]
    folds = division.folds[kept]

    moves = is_vehicle(healthy.features)
    least_db = least_rises_db(table, len(profile.axes), conditions.speeds_hz, is_vehicle=moves)
    by_group = bool(np.ptp(division.groups))
    limits = Limits.learn(table, exact_db[kept], generous_db[kept], knot, folds, least_db, by_group=by_group)
    limits.margin_db /= np.float32(sensitivity)
    if moves:
        limits.allow_for_beats(table)
    usual_bands_db = np.array([_usual_bands_db(features, profile) for features in by_knot])
    fresh = np.diff(kept, prepend=-2) > 1
    resolved = np.all([_resolved_axes(features, profile) for features in by_knot], axis=0)
    novelty = Novelty.learn(healthy.residual[kept], usual_bands_db, knot, folds, fresh=fresh, resolved=resolved)
    novelty.limits /= sensitivity
    quiet_db = [np.quantile([level_db(item, Vibration.QUIETEST_RMS) for item in own], _QUIET_SHARE) for own in by_knot]
    baseline = Baseline(conditions, limits, novelty, np.array(quiet_db))

    starts_ns = np.array([healthy.features[i].window.start_ns for i in kept.tolist()])
    warnings = drift_warnings(generous_db[kept], table, knot, division.groups[kept], starts_ns, is_vehicle=moves)
    if loud.sum() > _WORTH_A_WARNING:
        left_out = f"{loud.sum()} windows were far louder than the rest and are left out of the baseline"
        warnings.append(f"{left_out}; if they are another healthy unit's, give each unit a group")
    if rounded := ", ".join(np.array(list(profile.axes))[~resolved]):
        warnings.append(f"the sensor is too coarse for notices on axis {rounded}: it moves by less than one step")
    return Calibration(baseline.as_arrays(profile), _covered(conditions), warnings)


def _measure(
    features: Sequence[Features], points: Sequence[Point], conditions: Conditions, profile: Profile
) -> tuple[Floats, Floats]:
    """Return `(windows, indicators, axes + 1)` in dB, exactly and generously. What a knock spoils is NaN."""
    table = table_at(profile.rate_hz)
    values_db = np.empty((2, len(features), len(table.indicators), len(profile.axes) + 1), np.float32)
    rounding = _rounding_powers(features, table, profile.rate_hz)
    for number, (item, point) in enumerate(zip(features, points, strict=True)):
        shaft_hz = point.shaft_hz if conditions.resolves_orders(item) else None
        for generous in False, True:
            subject = Subject(item, profile.axes, profile.rate_hz, shaft_hz, generous=generous)
            values_db[int(generous), number] = table.decibels(table.powers(subject) + generous * rounding)
    knocked = np.array([is_knocked(item) for item in features])
    if knocked.mean() < _USUALLY_KNOCKED:
        values_db[:, knocked[:, None] & ~table.robust & ~table.shapes] = np.nan
    return values_db[0], values_db[1]


def _rounding_powers(features: Sequence[Features], table: Table, rate_hz: float) -> Array:
    """Return `(indicators, 1)`: what the sensor's steps can add to each.

    An axis that moves by less than a step shows nothing, until its offset drifts onto the edge between two.
    """
    step_ms2 = _step_ms2(features)
    powers = np.where(table.accelerations, step_ms2**2 / 12, 0.0)
    powers[table.row(VELOCITY)] = step_ms2**2 / 12 / (rate_hz / 2) * (1000 / (2 * np.pi)) ** 2 / USUAL_LOWEST_HZ
    return powers[:, None]


def _resolved_axes(features: Sequence[Features], profile: Profile) -> Array:
    """An axis that moves by less than a step has the spectrum of its rounding, which changes as its offset drifts."""
    rms_ms2 = [select_axes(item.levels[:, Level.RMS], item.window.axes, profile.axes, dimension=0) for item in features]
    return np.asarray(np.median(rms_ms2, axis=0) >= _step_ms2(features))


def _step_ms2(features: Sequence[Features]) -> float:
    return float(np.median([item.levels[:, Level.STEP].max() for item in features]))


def _condition_values(features: Sequence[Features], points: Sequence[Point], conditions: Conditions) -> Floats:
    """Return each window's condition, or NaN. One too early in its stretch to show the shaft has the next one's."""
    values = np.array([0.0 if conditions.kind == "none" else point.value for point in points], np.float32)
    for number in reversed(range(len(values) - 1)):
        if np.isnan(values[number]) and features[number + 1].window.follows:
            values[number] = values[number + 1]
    return values


def _usual_bands_db(features: Sequence[Features], profile: Profile) -> Floats:
    sample = features[:: len(features) // _MOST_PICTURED + 1]
    return np.asarray(np.median([bands_db(item, profile) for item in sample], axis=0))


def _covered(conditions: Conditions) -> dict[str, tuple[float, float]]:
    covered = {} if conditions.kind == "none" else {conditions.kind: conditions.covered}
    if conditions.knows_shaft:
        covered.setdefault("shaft_hz", (float(conditions.speeds_hz.min()), float(conditions.speeds_hz.max())))
    return covered
