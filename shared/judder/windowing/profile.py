"""The profile: how a bundle wants its samples cut and transformed."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from judder.cycles.shape import SHORTEST_SAMPLES, CycleShape
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.units import LARGEST_VALUE

WINDOW_S = 1.28
MIN_WINDOW_SAMPLES, MAX_WINDOW_SAMPLES = 64, 8192
_Positive = Annotated[float, msgspec.Meta(gt=0)]


class WindowSize(NamedTuple):
    """In samples."""

    length: int
    hop: int


class Profile(msgspec.Struct, frozen=True):
    rate_hz: _Positive
    axes: Annotated[str, msgspec.Meta(pattern="^[xyz]{1,3}$")]
    window_samples: Annotated[int, msgspec.Meta(ge=MIN_WINDOW_SAMPLES)]
    hop_samples: Annotated[int, msgspec.Meta(ge=1)]
    reference_ms2: _Positive = 1.0  # the scalogram's unit, so that a quiet fan gets the contrast of a loud drone
    cycle: CycleShape | None = None  # if set, each cycle is one window, and the two sizes above are nominal
    keeps_samples: bool = False  # for a classifier
    hides_motion: bool = False  # the scalogram is made with slow motion removed; false for version 1's networks
    shaft_hz: _Positive | None = None  # the usual `rpm` of the training data, for frames that come without one

    def input_samples(self, rate_hz: float) -> WindowSize:
        """Return the size of a window in samples that arrive at this rate, before they are resampled."""
        ratio = max(rate_hz / self.rate_hz, MIN_WINDOW_SAMPLES / self.window_samples)
        return WindowSize(round(self.window_samples * ratio), round(self.hop_samples * ratio))

    @classmethod
    def for_cycles(cls, rate_hz: float, axes: str, shape: CycleShape) -> "Profile":
        return cls(rate_hz, axes, SHORTEST_SAMPLES, SHORTEST_SAMPLES, shape.threshold_ms2 / 256, shape)

    @classmethod
    def for_rate(cls, rate_hz: float, axes: str) -> "Profile":
        """About 1.28 s to a window, as a power of two, half overlapped: 1024 and 512 samples at 800 Hz."""
        samples = min(max(2 ** round(math.log2(WINDOW_S * rate_hz)), MIN_WINDOW_SAMPLES), MAX_WINDOW_SAMPLES)
        return cls(rate_hz, axes, samples, samples // 2, hides_motion=True)


def derive_profile(frames: Iterable[Frame], *, window_samples: int | None = None) -> Profile:
    """Fit a profile to training data: its slowest rate, common axes and level, and its bursts if they are short.

    `window_samples` takes the place of the size that suits the network.
    """
    rate_hz, axes = math.inf, set("xyz")
    stretches_s: Counter[float] = Counter()
    octaves: Counter[int] = Counter()
    speeds_hz: Counter[float] = Counter()
    stretch_s = 0.0
    for frame in frames:
        rate_hz, axes = min(rate_hz, frame.rate_hz), axes & set(frame.axes)
        if frame.first_sample == 0:
            stretches_s[stretch_s] += 1
        stretch_s = (frame.first_sample + frame.length) / frame.rate_hz
        if 0 < (rpm := float(np.median(frame.conditions.get("rpm", 0.0)))) < LARGEST_VALUE:
            speeds_hz[float(f"{rpm / 60:.2g}")] += frame.length
        usable = np.where(np.abs(frame.samples) < LARGEST_VALUE, frame.samples, 0)
        if (rms := float(usable.std(axis=1).max())) > 0:
            octaves[round(math.log2(rms))] += frame.length
    stretches_s[stretch_s] += 1
    if not octaves:
        raise InputError("the training data has no samples that vary")
    if not axes:
        raise InputError("the training recordings have no axis in common")

    profile = Profile.for_rate(float(f"{rate_hz:.4g}"), "".join(sorted(axes)))
    # Nine tenths of the recorded time must lie in stretches that hold a window.
    burst = round(_weighted_quantile({s: s * n for s, n in stretches_s.items()}, 0.1) * rate_hz)
    if burst < MIN_WINDOW_SAMPLES:
        raise InputError(
            f"the training data comes in stretches of {burst} samples; a window needs {MIN_WINDOW_SAMPLES}"
        )
    samples = min(window_samples or profile.window_samples, burst // 8 * 8)
    reference = 2.0 ** _weighted_quantile({float(k): n for k, n in octaves.items()}, 0.5) / 64
    shaft_hz = _weighted_quantile(dict(speeds_hz), 0.5) if speeds_hz else None
    return Profile(
        profile.rate_hz, profile.axes, samples, samples // 2, reference, hides_motion=True, shaft_hz=shaft_hz
    )


def _weighted_quantile(weights: dict[float, float], share: float) -> float:
    return float(np.quantile(list(weights), share, weights=list(weights.values()), method="inverted_cdf"))
