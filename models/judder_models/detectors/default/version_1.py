"""Converts the arrays of a baseline of version 1 into those that `Baseline` reads.

Version 1 had seven indicators, in other units. It stored their healthy maxima as `tops` and their margins as `margins`,
both `(setpoints, 7, channels)` in dB, and the shaft's speeds as `shaft_bins`.
"""

import math

import numpy as np

from judder.arrays import Array
from judder.dsp.spectra import HANN_BANDWIDTH
from judder.dsp.velocity import lowest_vibration_hz
from judder.units import MINUTE_S
from judder.windowing.profile import Profile
from judder_models.bundle import NamedArrays
from judder_models.detectors.default.conditions import KINDS
from judder_models.detectors.default.shaft import LOWEST_SHAFT_BIN
from judder_models.measures.indicators import (
    FIRST_ORDER,
    FLOOR,
    HARMONICS,
    KURTOSIS,
    MODULATION,
    OVERALL,
    VELOCITY,
    Indicator,
)

_UNMEASURED_DB = 200.0  # version 1 stored this or more in place of NaN
_FIRST_WINDOW_RATIO = 2.5  # its running mean took 0.4 of the first window
_SPREAD_SHARE = 0.0  # it measured each order in the width of one line
_LOWEST_VELOCITY_HZ = 10.0  # its velocity started here, whatever the shaft's speed
_LOWEST_VELOCITY_BIN = 3  # or at this bin, if that was higher


def is_version_1(arrays: NamedArrays) -> bool:
    """Tell by the arrays, since a bundle keeps no other mark of its baseline's version."""
    return "tops" in arrays


def upgrade_version_1(old: NamedArrays, profile: Profile) -> NamedArrays:
    """Return a copy of the arrays, with all that version 2 adds or stores differently."""
    bin_hz = profile.rate_hz / profile.window_samples
    kind = KINDS[int(old["condition"][0])]
    speeds_hz = old["knots"] / MINUTE_S if kind == "rpm" else old["shaft_bins"] * bin_hz
    new = dict(old)
    new["condition"] = np.append(old["condition"], [bin_hz, _SPREAD_SHARE])
    new["speeds_hz"] = speeds_hz
    new["novelty_limits"] = np.append(np.ones(len(speeds_hz)), _FIRST_WINDOW_RATIO)  # its whitening includes the limit

    unresolved = _unresolved_indicators(bin_hz, slowest_hz=float(speeds_hz[0]) or None)
    for row, (indicator, offset_db) in enumerate(_unit_offsets_db(profile).items()):
        if indicator not in unresolved:
            old_max_db = old["tops"][:, row]
            healthy_max_db = np.where(old_max_db < _UNMEASURED_DB, old_max_db + offset_db, np.nan)
            usual_db = healthy_max_db  # it stored no other
            new[f"limits.{indicator.name}"] = np.array([usual_db, healthy_max_db, old["margins"][:, row]])

    if FIRST_ORDER not in unresolved:
        # Evidence needs the level at 1x, for which the first order stands in. An infinite margin makes it no limit.
        usual_db, healthy_max_db, margin_db = new[f"limits.{FIRST_ORDER.name}"]
        new["limits.order_1x"] = np.array([usual_db, healthy_max_db, margin_db * np.inf])
    return new


def _unit_offsets_db(profile: Profile) -> dict[Indicator, float | Array]:
    """Return version 1's indicators in the order of its rows, with what brings each `(channels,)` into today's unit."""
    # It summed squared amplitudes in the profile's unit, and gave the floor for one bin.
    line_db = 10 * math.log10(profile.reference_ms2**2 / (2 * HANN_BANDWIDTH))
    bins_db = 10 * math.log10(profile.window_samples / 2)
    # It divided each axis' kurtosis by the number of axes, and summed the axes' modulations where today takes the mean.
    axes = len(profile.axes)
    axes_db = 10 * math.log10(axes)
    return {
        FIRST_ORDER: line_db,
        HARMONICS: line_db,
        OVERALL: 0.0,
        VELOCITY: 0.0,
        FLOOR: line_db + bins_db,
        KURTOSIS: np.append(np.full(axes, axes_db), 0.0),
        MODULATION: np.append(np.zeros(axes), -axes_db),
    }


def _unresolved_indicators(bin_hz: float, *, slowest_hz: float | None) -> set[Indicator]:
    """Return those that version 1's short windows could not measure. A healthy machine would pass their limits."""
    unresolved = set()
    if slowest_hz and slowest_hz < LOWEST_SHAFT_BIN * bin_hz:
        unresolved.add(FIRST_ORDER)
    if slowest_hz and slowest_hz < 2 * LOWEST_SHAFT_BIN * bin_hz:  # the sides of each harmonic held the next one
        unresolved.add(HARMONICS)
    if max(_LOWEST_VELOCITY_HZ, _LOWEST_VELOCITY_BIN * bin_hz) > lowest_vibration_hz(slowest_hz):
        unresolved.add(VELOCITY)
    return unresolved
