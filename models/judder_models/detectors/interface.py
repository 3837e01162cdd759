"""The seam between the network, a detector and the verdict."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import SCALOGRAM_STEPS, Features, Window
from judder.messages.results import Evidence, Region
from judder.windowing.profile import Profile
from judder.windowing.stretch import RATE_TOLERANCE
from judder_models.measures.health import Health


class Misfit(NamedTuple):
    """How one window differs from the network's reconstruction of it, in natural logarithms of amplitude."""

    error: float  # the mean absolute difference
    residual: Floats  # the signed difference: `(axes, rows)`, or for a cycle each pixel
    latent: Floats


class Observations(NamedTuple):
    """Healthy, whole windows of one profile. The arrays are those of `Misfit`, with a row for each window."""

    profile: Profile
    features: Sequence[Features]
    error: Floats
    residual: Floats
    latent: Floats

    def where(self, mask: Array) -> "Observations":
        features = [item for item, kept in zip(self.features, mask, strict=True) if kept]
        return Observations(self.profile, features, self.error[mask], self.residual[mask], self.latent[mask])


class Division(NamedTuple):
    """A number for each healthy window. The network has not seen the highest fold."""

    sources: Array
    groups: Array
    folds: Array

    @property
    def held_out(self) -> Array:
        return np.asarray(self.folds == self.folds.max())


class Calibration(NamedTuple):
    baseline: dict[str, Array]  # as the bundle stores it
    covered: dict[str, tuple[float, float]]
    warnings: list[str]


class Memory(msgspec.Struct):
    """What a detector keeps of one sensor from window to window."""

    condition_range: tuple[float, float] | None = None  # during the last window
    off_windows: int = 0  # in a row, in which the throttle or rpm touched zero
    silent_s: float = 0.0  # for which it has been still while told to run
    rises_db: Floats | None = None  # (windows, indicators, axes + 1): how far the latest lay over the healthy levels
    knocked: list[bool] = []  # for each of those windows
    starts_ns: list[int] = []
    evidence: Evidence | None = None  # of the last window that was itself over a limit
    deviation: Floats | None = None  # the running mean of the whitened residual
    deviation_windows: int = 0  # that went into it
    novelty: float = 0.0  # of the last window
    change_db: Floats | None = None  # (axes, rows): the running mean of how a run of `changed` windows differs
    steady: bool = False  # the last window was

    def forget_running(self) -> None:
        """What the machine did before it stopped does not bear on what it does next."""
        self.rises_db = None
        self.deviation = None
        self.novelty = 0.0
        self.change_db = None


class Finding(NamedTuple):
    """A detector's view of one window. Both numbers are scaled so that 1 is the limit."""

    score: float | None
    novelty: float | None
    state: Literal["running", "idle", "unfamiliar", "sensor_fault"] = "running"
    reason: str | None = None  # for any verdict but `normal`
    remark: str | None = None  # for a window that is normal, as far as it could be judged
    evidence: Evidence | None = None
    shaft_hz: float | None = None
    onset_ns: int | None = None  # of a fault that showed in earlier windows before it counted
    regions: Sequence[Region] = ()
    is_amplitude: bool = False  # a score over 1 is a ratio of amplitudes, so it says how much worse the machine is
    is_steady: bool = False  # what rose fills the whole window, as no knock does
    too_short: bool = False  # for the shaft's orders
    rising: bool = False  # over a limit, but not yet for long enough
    powers: Array | None = None  # the indicators at the profile's rate, if the detector measured them


NOT_COMPARABLE = Finding(None, None, "unfamiliar", "the sensor does not read as it did in the baseline")


class Detector(Protocol):
    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None: ...

    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        """Learn a baseline, with limits that come from held-out windows."""

    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        """Judge a sensor's next window. There is a `misfit` if the window is whole and even, and every axis live."""

    def usual_bands_db(self, window: Window) -> Floats | None:
        """Return what `bands_db` is for a healthy window at this one's condition, if the baseline says."""


def too_slow(item: Features, profile: Profile) -> str | None:
    """Say so if the window lacks the top of the profile's band."""
    if item.window.rate_hz < (1 - RATE_TOLERANCE) * profile.rate_hz:
        return f"{item.window.rate_hz:g} Hz is slower than the baseline's {profile.rate_hz:g} Hz"
    return None


def bands_db(item: Features, profile: Profile) -> Floats:
    """Return the typical amplitude of each scalogram row, `(axes, rows)`, in dB re 1 m/s²."""
    amplitudes = np.expm1(item.stored_image().mean(axis=-1, dtype=np.float32) / SCALOGRAM_STEPS)
    return np.asarray(20 * np.log10(np.maximum(amplitudes, 0.01) * profile.reference_ms2), np.float32)
