"""The default detector's baseline, and how a bundle stores it."""

import math
from dataclasses import dataclass

import numpy as np

from judder.arrays import Array
from judder.dsp.spectra import HANN_BANDWIDTH
from judder.dsp.velocity import lowest_vibration_hz
from judder.windowing.profile import Profile
from judder_models.detectors.default.conditions import KINDS, Conditions
from judder_models.detectors.default.limits import Limits
from judder_models.detectors.default.novelty import Novelty
from judder_models.detectors.default.shaft import LOWEST_BIN
from judder_models.measures import indicators

_LIMITS = "limits."  # then the indicator's name; the array is `(3, knots, axes + 1)`, in the order of `Limits`
_V1_UNMEASURED_DB = 200.0
_V1_FIRST_WINDOW_RATIO = 2.5  # its running mean took 0.4 of the first window


@dataclass
class Baseline:
    conditions: Conditions
    limits: Limits
    novelty: Novelty
    quiet_db: Array  # at each knot: the quietest that the running machine gets, in dB re 1 m/s²

    def as_arrays(self, profile: Profile) -> dict[str, Array]:
        conditions = self.conditions
        arrays = {
            "condition": np.array(
                [KINDS.index(conditions.kind), *conditions.covered, conditions.bin_hz, conditions.spread]
            ),
            "knots": conditions.knots,
            "speeds_hz": conditions.speeds_hz,
            "residuals": self.novelty.residuals,
            "whitening": self.novelty.whitening,
            "novelty_limits": np.append(self.novelty.limits, self.novelty.first_window_ratio),
            "bands_db": self.novelty.bands_db,
            "quiet_db": self.quiet_db,
        }
        limits = np.array([self.limits.usual_db, self.limits.healthy_max_db, self.limits.margin_db])
        for row, indicator in enumerate(indicators.indicators_at(profile.rate_hz)):
            arrays[_LIMITS + indicator.name] = np.ascontiguousarray(limits[:, :, row])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, Array], profile: Profile) -> "Baseline":
        """An indicator that the arrays lack gets no limit."""
        if "tops" in arrays:
            arrays = _upgraded(arrays, profile)
        kind, low, high, bin_hz, spread = arrays["condition"].tolist()
        *limits, ratio = arrays["novelty_limits"].tolist()
        unknown = np.full((3, len(arrays["knots"]), len(profile.axes) + 1), np.nan)
        rows = [
            arrays.get(_LIMITS + indicator.name, unknown) for indicator in indicators.indicators_at(profile.rate_hz)
        ]
        return cls(
            conditions=Conditions(KINDS[int(kind)], arrays["knots"], (low, high), arrays["speeds_hz"], bin_hz, spread),
            limits=Limits(*np.stack(rows, axis=2).astype(np.float32)),
            novelty=Novelty(arrays["residuals"], arrays["whitening"], np.array(limits), ratio, arrays["bands_db"]),
            quiet_db=arrays["quiet_db"],
        )


def _upgraded(old: dict[str, Array], profile: Profile) -> dict[str, Array]:
    """Bring version 1's seven indicators into today's units.

    Limits that its short windows could not measure are dropped, since today's figures would pass them while healthy.
    """
    bin_hz = profile.rate_hz / profile.window_samples
    speeds_hz = old["shaft_bins"] * bin_hz
    if KINDS[int(old["condition"][0])] == "rpm":
        speeds_hz = old["knots"] / 60
    slowest_hz = float(speeds_hz[0]) or None
    # Version 1 summed squared amplitudes in the profile's unit, and gave the floor for one bin.
    line_db = 10 * math.log10(profile.reference_ms2**2 / (2 * HANN_BANDWIDTH))
    axes = len(profile.axes)
    each_axis = np.append(np.ones(axes), 0)
    shifts_db = {
        indicators.FIRST_ORDER: line_db,
        indicators.HARMONICS: line_db,
        indicators.OVERALL: 0.0,
        indicators.VELOCITY: 0.0,
        indicators.FLOOR: line_db + 10 * math.log10(profile.window_samples / 2),
        indicators.KURTOSIS: 10 * math.log10(axes) * each_axis,
        indicators.MODULATION: 10 * math.log10(axes) * (each_axis - 1),
    }
    dropped = set()
    if slowest_hz and slowest_hz < LOWEST_BIN * bin_hz:
        dropped.add(indicators.FIRST_ORDER)
    if slowest_hz and slowest_hz < 2 * LOWEST_BIN * bin_hz:  # the sides of each harmonic held the next one
        dropped.add(indicators.HARMONICS)
    if max(10.0, 3 * bin_hz) > lowest_vibration_hz(slowest_hz):
        dropped.add(indicators.VELOCITY)

    new = old | {"condition": np.append(old["condition"], [bin_hz, 0.0]), "speeds_hz": speeds_hz}
    new["novelty_limits"] = np.append(np.ones(len(speeds_hz)), _V1_FIRST_WINDOW_RATIO)
    for row, (indicator, shift_db) in enumerate(shifts_db.items()):
        if indicator not in dropped:
            healthy_max_db = np.where(old["tops"][:, row] < _V1_UNMEASURED_DB, old["tops"][:, row] + shift_db, np.nan)
            new[_LIMITS + indicator.name] = np.array([healthy_max_db, healthy_max_db, old["margins"][:, row]])
    if indicators.FIRST_ORDER not in dropped:  # as evidence only, it stands in for the level at the first order
        new[_LIMITS + "order_1x"] = new[_LIMITS + indicators.FIRST_ORDER.name] * np.array([1, 1, np.inf])[:, None, None]
    return new
