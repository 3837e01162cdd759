"""Learns the default detector's baseline."""

import numpy as np

from judder.arrays import Array
from judder.messages.features import Level
from judder_models.detection.activity import level_db
from judder_models.detection.default import limits, novelty
from judder_models.detection.default.conditions import Conditions
from judder_models.detection.default.indicators import LEAST_RISE_DB, Indicator, indicators
from judder_models.detection.observations import Calibration, Division, Observations, bands_db

DRIFTING = "the baseline is already drifting"
_DRIFT_SHARE = 0.6  # of the least rise that counts as a fault
_WATCHED_FOR_DRIFT = Indicator.FIRST_ORDER, Indicator.OVERALL, Indicator.FLOOR


def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
    features, profile = list(healthy.features), healthy.profile
    conditions = Conditions.learn(features, profile)
    rows, places = [], []
    for item in features:
        spectrum = item.arrays["spectrum"].astype(np.float32)
        point = conditions.locate(item.window, spectrum)
        rows.append(indicators(spectrum, item.arrays["band_levels"], item.arrays["envelope"], point.shaft_bin))
        places.append(conditions.knots[0] if point.value is None and conditions.kind == "none" else point.value)
    values, at = np.array(rows), np.array(places, float)
    knot = np.abs(np.nan_to_num(at)[:, None] - conditions.knots).argmin(axis=1)
    # With no condition to go by, a louder recording may just be another speed.
    loud = limits.disturbed(values, knot, division.sources if conditions.kind == "none" else division.groups)
    kept = np.flatnonzero(~loud & ~np.isnan(at))
    used, knot = np.unique(knot[kept], return_inverse=True)
    conditions.knots, conditions.shaft_bins = conditions.knots[used], conditions.shaft_bins[used]

    values, folds = values[kept], division.folds[kept]
    members = [[features[i] for i in kept[knot == k].tolist()] for k in range(len(used))]
    fresh = np.diff(kept, prepend=-2) > 1
    baseline = conditions.as_arrays() | limits.learn(values, knot, folds, sensitivity)
    baseline |= novelty.learn(healthy.residual[kept], knot, folds, fresh, sensitivity)
    baseline["bands_db"] = np.array(
        [np.median([bands_db(item, profile) for item in m[:: len(m) // 200 + 1]], axis=0) for m in members]
    )
    baseline["quiet_db"] = np.array(
        [np.quantile([level_db(item, Level.QUIETEST_RMS) for item in m], 0.05) for m in members]
    )

    warnings = _drift(values, knot, np.array([features[i].window.start_ns for i in kept]), division.groups[kept])
    if loud.sum() > 4:
        warnings.append(f"{loud.sum()} windows were far louder than the rest and are left out of the baseline")
    covered = {} if conditions.kind == "none" else {conditions.kind: conditions.covered}
    if conditions.shaft_bins[0]:
        speeds_hz = conditions.shaft_bins * conditions.bin_hz
        covered.setdefault("shaft_hz", (float(speeds_hz.min()), float(speeds_hz.max())))
    return Calibration(baseline, covered, warnings)


def _drift(values: Array, knot: Array, times_ns: Array, groups: Array) -> list[str]:
    """Compare the last third of the time with the first, at equal conditions and within each group."""
    rises, weights = [], []
    for key in np.unique(np.stack([knot, groups], axis=1), axis=0):
        members = np.flatnonzero((knot == key[0]) & (groups == key[1]))
        if third := len(members) // 3:
            ordered = values[members[np.argsort(times_ns[members], kind="stable")], :, -1]
            rises.append(np.median(ordered[-third:], axis=0) - np.median(ordered[:third], axis=0))
            weights.append(third)
    rise = np.average(rises, axis=0, weights=weights) if rises else np.zeros(len(Indicator))
    worst = max(_WATCHED_FOR_DRIFT, key=lambda i: rise[i] / LEAST_RISE_DB[i])
    if rise[worst] < _DRIFT_SHARE * LEAST_RISE_DB[worst]:
        return []
    what = worst.name.lower().replace("_", " ")
    return [f"{DRIFTING}: its {what} level rose by {rise[worst]:.1f} dB from start to end"]
