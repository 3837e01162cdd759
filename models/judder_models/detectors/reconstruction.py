"""The plain detector: the autoencoder's mean error against a percentile of healthy error."""

import numpy as np

from judder.arrays import Array
from judder.messages.features import Features, Window
from judder.windowing.profile import Profile
from judder_models.detectors.interface import (
    NOT_COMPARABLE,
    Calibration,
    Division,
    Finding,
    Memory,
    Misfit,
    Observations,
    too_slow,
)
from judder_models.measures.health import Health


class ReconstructionDetector:
    """It cannot tell worse from different, so its score is its novelty."""

    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None:
        self._profile = profile
        self._limit = float(baseline["error_limit"][0])

    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        return Calibration({"error_limit": np.quantile(healthy.error[division.held_out], [0.99]) / sensitivity}, {}, [])

    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        if misfit is None or health.gravity_ratio != 1:
            return NOT_COMPARABLE
        if reason := too_slow(item, self._profile):
            return Finding(None, None, "unfamiliar", reason)
        ratio = misfit.error / self._limit
        return Finding(ratio, ratio, reason=f"reconstruction error {ratio:.2f} times its limit")

    def usual_bands_db(self, window: Window) -> None:
        return None
