"""The plain detector: the autoencoder's mean error against a percentile of its error on healthy windows.

The rule is that of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing UAVs",
except that the percentile is taken on held-out windows and not on the training ones.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from typing_extensions import override

from judder.messages.features import Features
from judder.windowing.profile import Profile
from judder_models.bundle import NamedArrays
from judder_models.detectors.interface import (
    NOT_COMPARABLE,
    Calibration,
    Detector,
    Division,
    Finding,
    Memory,
    Misfit,
    Observations,
    StoredBaseline,
    rate_shortfall,
)
from judder_models.measures.health import Health

_LIMIT_QUANTILE = 0.99  # the paper's; one healthy window in a hundred lies over the limit


@dataclass(frozen=True)
class ReconstructionBaseline(StoredBaseline):
    """The limit on a window's mean absolute error, in natural logarithms of amplitude."""

    error_limit: float

    @classmethod
    @override
    def from_arrays(cls, arrays: NamedArrays, profile: Profile) -> Self:
        return cls(float(arrays["error_limit"][0]))

    @override
    def as_arrays(self, profile: Profile) -> NamedArrays:
        return {"error_limit": np.array([self.error_limit])}


class ReconstructionDetector(Detector[ReconstructionBaseline]):
    """It cannot tell worse from different, so its score and its novelty are the same number."""

    baseline_type = ReconstructionBaseline

    @staticmethod
    @override
    def calibrate(
        healthy: Observations, division: Division, *, sensitivity: float
    ) -> Calibration[ReconstructionBaseline]:
        # With a list of quantiles, numpy interpolates in float64 although the errors are float32.
        (limit,) = np.quantile(healthy.errors[division.held_out], [_LIMIT_QUANTILE])
        return Calibration(ReconstructionBaseline(float(limit / sensitivity)))

    @override
    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        if misfit is None or not health.has_true_scale:
            return NOT_COMPARABLE
        if shortfall := rate_shortfall(item, self.profile):
            return Finding(None, None, "unfamiliar", shortfall)
        ratio = misfit.error / self.baseline.error_limit
        return Finding(score=ratio, novelty=ratio, reason=f"reconstruction error {ratio:.2f} times its limit")
