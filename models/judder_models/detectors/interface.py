"""What a detector is given, what it keeps, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Generic, Literal, NamedTuple, Protocol, Self, TypeVar

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import SCALOGRAM_STEPS, Features, Window
from judder.messages.results import Evidence, Region
from judder.windowing.profile import Profile
from judder.windowing.stretch import RATE_TOLERANCE
from judder_models.bundle import NamedArrays
from judder_models.measures.health import Health

_FAINTEST_AMPLITUDE = 0.01  # in the profile's unit: a third of a stored scalogram's step, for a row that is empty


class Misfit(NamedTuple):
    """How one window differs from the network's reconstruction of it, in natural logarithms of amplitude."""

    error: float  # the mean absolute difference
    residual: Floats  # the signed difference: `(axes, rows)`, or for a cycle `(axes, rows, columns)`
    latent: Floats  # the network's code for the window


class Observations(NamedTuple):
    """Healthy, whole windows of one profile. The arrays are those of `Misfit`, with a row for each window."""

    profile: Profile
    features: Sequence[Features]
    errors: Floats
    residuals: Floats
    latents: Floats

    def where(self, mask: Array) -> "Observations":
        """Return the windows that a `(windows,)` mask marks."""
        features = [item for item, is_kept in zip(self.features, mask, strict=True) if is_kept]
        return Observations(self.profile, features, self.errors[mask], self.residuals[mask], self.latents[mask])


class Division(NamedTuple):
    """How healthy windows are divided. Each array has a number for each window."""

    sources: Array  # its recording
    groups: Array  # its group of recordings, such as one unit's or one day's
    folds: Array  # its part for cross-validation

    @property
    def held_out(self) -> Array:
        """A `(windows,)` mask of the highest fold, which the network has not seen."""
        return np.asarray(self.folds == self.folds.max())


class Memory(msgspec.Struct):
    """What a detector keeps of one sensor from window to window. It is part of the scorer's stored state."""

    # Whether the machine runs.
    condition_range: tuple[float, float] | None = None  # during the last window
    off_windows: int = 0  # in a row, in which the throttle or rpm touched zero
    silent_s: float = 0.0  # for which it has been still while told to run

    # The latest windows, oldest first, for the score.
    rises_db: Floats | None = None  # (windows, indicators, channels): how far they lay over the healthy levels
    knocked: list[bool] = []  # for each of them, whether it held a knock or the ringing of one
    starts_ns: list[int] = []  # of each of them
    evidence: Evidence | None = None  # of the last window that was itself over a limit

    # The running means, for the novelty.
    deviation: Floats | None = None  # (axes * rows,): of the whitened residual
    deviation_windows: int = 0  # that went into it
    novelty: float = 0.0  # of the last window
    change_db: Floats | None = None  # (axes, rows): of how a run of `changed` windows differs from the baseline

    steady: bool = False  # whether the last window was about as loud all through

    def forget_running(self) -> None:
        """Drop the history, since what the machine did before it stopped does not bear on what it does next."""
        self.rises_db = None
        self.deviation = None
        self.novelty = 0.0
        self.change_db = None


class Finding(NamedTuple):
    """A detector's view of one window. Score and novelty have their limits at 1, and are None if not measured."""

    score: float | None
    novelty: float | None
    state: Literal["running", "idle", "unfamiliar", "sensor_fault"] = "running"
    reason: str | None = None  # for any verdict but `normal`
    remark: str | None = None  # for a window that is normal, as far as it could be judged
    evidence: Evidence | None = None
    shaft_hz: float | None = None
    onset_ns: int | None = None  # of a fault that showed in earlier windows before it counted
    regions: Sequence[Region] = ()  # of a cycle, in which it is over its limits
    is_amplitude: bool = False  # a score over 1 is a ratio of amplitudes, so it says how much worse the machine is
    is_steady: bool = False  # what rose fills the whole window, as no knock does
    is_too_short: bool = False  # for the shaft's orders
    is_rising: bool = False  # over a limit, but not yet for long enough
    powers: Array | None = None  # (indicators, axes) at the profile's rate, if the detector measured them

    @property
    def is_fault(self) -> bool:
        """Whether the score is over its limit."""
        return self.score is not None and self.score > 1


IDLE = Finding(None, None, "idle")
NOT_COMPARABLE = Finding(None, None, "unfamiliar", "the sensor does not read as it did in the baseline")


class StoredBaseline(Protocol):
    """A detector's baseline. Only these two methods know the names under which a bundle stores its arrays."""

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, profile: Profile) -> Self:
        """Read the detector's part of a baseline file."""

    def as_arrays(self, profile: Profile) -> NamedArrays:
        """Return the detector's part of a baseline file."""


AnyBaseline = TypeVar("AnyBaseline", bound=StoredBaseline)


@dataclass(frozen=True)
class Calibration(Generic[AnyBaseline]):
    """A new baseline, and what learning it has shown."""

    baseline: AnyBaseline
    covered: dict[str, tuple[float, float]] = field(default_factory=dict)  # the range of each condition
    drift: str | None = None  # describes how the machine got worse within the data, if it did
    other_warnings: Sequence[str] = ()

    @property
    def warnings(self) -> list[str]:
        """All that the user is told, with any drift first."""
        return [self.drift, *self.other_warnings] if self.drift else list(self.other_warnings)


class Detector(ABC, Generic[AnyBaseline]):
    """Judges windows against one baseline. It serves many sensors, so it keeps what it knows of each in a `Memory`."""

    baseline_type: type[AnyBaseline]

    def __init__(self, profile: Profile, baseline: AnyBaseline) -> None:
        self.profile = profile
        self.baseline = baseline

    @staticmethod
    @abstractmethod
    def calibrate(healthy: Observations, division: Division, *, sensitivity: float) -> Calibration[AnyBaseline]:
        """Learn a baseline, with limits that come from held-out windows. A `sensitivity` over 1 tightens them."""

    @abstractmethod
    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        """Judge a sensor's next window and update its memory. There is a `misfit` only if `health.has_all_spectra`."""

    def usual_bands_db(self, window: Window) -> Floats | None:
        """Return what `bands_db` is for a healthy window at this one's condition, or None if that was not learnt."""
        return None


def rate_shortfall(item: Features, profile: Profile) -> str | None:
    """Describe a sample rate that is too low for the top of the profile's band. Return None for one that is not."""
    if item.window.rate_hz < (1 - RATE_TOLERANCE) * profile.rate_hz:
        return f"{item.window.rate_hz:g} Hz is slower than the baseline's {profile.rate_hz:g} Hz"
    return None


def bands_db(item: Features, profile: Profile) -> Floats:
    """Return the typical amplitude of each scalogram row, `(axes, rows)`, in dB re 1 m/s²."""
    mean_steps = item.stored_image().mean(axis=-1, dtype=np.float32)
    amplitudes = np.maximum(np.expm1(mean_steps / SCALOGRAM_STEPS), _FAINTEST_AMPLITUDE)
    return np.asarray(20 * np.log10(amplitudes * profile.reference_ms2), np.float32)
