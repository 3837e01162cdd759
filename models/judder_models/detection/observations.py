"""The seam between the network, a detector and the verdict."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import SCALOGRAM_STEPS, Features, Window
from judder.messages.results import Evidence, Region
from judder.windowing.profile import Profile
from judder.windowing.stretch import RATE_TOLERANCE

Memory = dict[str, Array]  # what a detector keeps for one sensor from window to window


class Observations(NamedTuple):
    """Whole windows of one profile. The arrays have a row for each window, and then one for each of its axes."""

    profile: Profile
    features: Sequence[Features]
    live: Array  # false for an axis that is dead or missing
    error: Floats  # of the network
    residual: Floats
    latent: Floats

    def where(self, mask: Array) -> "Observations":
        features = [item for item, kept in zip(self.features, mask, strict=True) if kept]
        return Observations(self.profile, features, *(array[mask] for array in self[2:]))


class Division(NamedTuple):
    """A number for each healthy window. The network has not seen the highest fold."""

    sources: Array
    groups: Array
    folds: Array

    @property
    def held_out(self) -> Array:
        return np.asarray(self.folds == self.folds.max())


class Calibration(NamedTuple):
    baseline: dict[str, Array]
    covered: dict[str, tuple[float, float]]
    warnings: list[str]


class Finding(NamedTuple):
    """A detector's view of one window. Both numbers are scaled so that 1 is the limit."""

    score: float | None
    novelty: float | None
    state: Literal["running", "idle", "unfamiliar"] = "running"
    reason: str | None = None
    evidence: Evidence | None = None
    shaft_hz: float | None = None
    onset_ns: int | None = None  # of a fault that showed in earlier windows before it counted
    regions: Sequence[Region] = ()


class Detector(Protocol):
    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None: ...

    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        """Learn a baseline, with limits that come from held-out windows."""

    def assess(self, observed: Observations, memories: Sequence[Memory]) -> list[Finding]:
        """Judge windows in order. `memories[i]` belongs to the sensor of window i."""

    def usual_bands_db(self, window: Window) -> Floats | None:
        """Return what `bands_db` is for a healthy window at this one's condition, if the baseline says."""


def too_slow(item: Features, profile: Profile) -> str | None:
    """Say so if the window lacks the top of the profile's band."""
    if item.window.rate_hz < (1 - RATE_TOLERANCE) * profile.rate_hz:
        return f"{item.window.rate_hz:g} Hz is slower than the baseline's {profile.rate_hz:g} Hz"
    return None


def bands_db(item: Features, profile: Profile) -> Floats:
    """Return the typical amplitude of each scalogram row, `(axes, rows)`, in dB re 1 m/s²."""
    amplitudes = np.expm1(item.arrays["scalogram"].mean(axis=-1, dtype=np.float32) / SCALOGRAM_STEPS)
    return np.asarray(20 * np.log10(np.maximum(amplitudes, 0.01) * profile.reference_ms2), np.float32)
