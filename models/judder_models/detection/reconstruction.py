"""The plain detector: the autoencoder's mean error against a percentile of healthy error."""

from collections.abc import Sequence

import numpy as np

from judder.arrays import Array
from judder.windowing.profile import Profile
from judder_models.detection.observations import Finding, Memory, Observations


class ReconstructionDetector:
    """It cannot tell worse from different, so its score is its novelty."""

    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None:
        self._limit = float(baseline["error_limit"][0])

    @staticmethod
    def calibrate(healthy: Observations, held_out: Array) -> dict[str, Array]:
        return {"error_limit": np.quantile(healthy.error[held_out], [0.99])}

    def assess(self, observed: Observations, memories: Sequence[Memory]) -> list[Finding]:
        return [
            Finding(ratio, ratio, reason=f"reconstruction error {ratio:.2f} times its limit" if ratio > 1 else None)
            if live
            else Finding(None, None)
            for ratio, live in zip((observed.error / self._limit).tolist(), map(all, observed.live), strict=True)
        ]
