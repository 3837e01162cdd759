"""The plain detector: the autoencoder's mean error against a percentile of healthy error."""

from collections.abc import Sequence

import numpy as np

from judder.arrays import Array
from judder.messages.features import Features, Window
from judder.windowing.profile import Profile
from judder_models.detection.observations import Calibration, Division, Finding, Memory, Observations, too_slow


class ReconstructionDetector:
    """It cannot tell worse from different, so its score is its novelty."""

    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None:
        self._profile, self._limit = profile, float(baseline["error_limit"][0])

    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        return Calibration({"error_limit": np.quantile(healthy.error[division.held_out], [0.99]) / sensitivity}, {}, [])

    def assess(self, observed: Observations, memories: Sequence[Memory]) -> list[Finding]:
        return list(map(self._judge, observed.features, (observed.error / self._limit).tolist(), observed.live))

    def usual_bands_db(self, window: Window) -> None:
        return None

    def _judge(self, item: Features, ratio: float, live: Array) -> Finding:
        if not live.all():
            return Finding(None, None)
        if reason := too_slow(item, self._profile):
            return Finding(None, None, "unfamiliar", reason)
        return Finding(ratio, ratio, reason=f"reconstruction error {ratio:.2f} times its limit")
