"""Fits a profile to training data."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from judder.errors import InputError, TooLittleDataError
from judder.messages.frames import Frame
from judder.units import LARGEST_VALUE, MINUTE_S
from judder.windowing.profile import MIN_WINDOW_SAMPLES, Profile
from judder.windowing.stretch import RATE_TOLERANCE

_LEAST_ADAPTED_SHARE = 0.75  # of a rate; a slower sensor sees too different a band to share a network
_UNUSED_SHARE = 0.1  # of the recorded time, which may lie in stretches too short for a window
_WINDOW_STEP_SAMPLES = 8  # a window is a multiple of this, since its level is also measured in eighths
_CONTRAST = 64  # the scalogram's unit lies 36 dB under the usual RMS, so that the floor between the lines shows


@dataclass
class _Survey:
    """What the training frames hold. Values are rounded, so that memory does not grow with the frames."""

    slowest_rate_hz: float = math.inf
    common_axes: set[str] = field(default_factory=lambda: set("xyz"))
    stretches_by_length_s: Counter[float] = field(default_factory=Counter)
    samples_by_rms_octave: Counter[float] = field(default_factory=Counter)
    samples_by_shaft_hz: Counter[float] = field(default_factory=Counter)


def derive_profile(frames: Iterable[Frame], *, window_samples: int | None = None) -> Profile:
    """Fit a profile to training data: its slowest rate, common axes and level, and its bursts if they are short.

    `window_samples` takes the place of the size that suits the network.
    """
    survey = _survey(frames)
    if not survey.samples_by_rms_octave:
        raise TooLittleDataError("the training data has no samples that vary")
    if not survey.common_axes:
        raise InputError("the training recordings have no axis in common")

    rate_hz = _rounded_rate(survey.slowest_rate_hz)
    usual = Profile.for_rate(rate_hz, "".join(sorted(survey.common_axes)))
    samples = min(window_samples or usual.window_samples, _longest_window_samples(survey))
    usual_rms_ms2 = 2.0 ** _weighted_quantile(survey.samples_by_rms_octave, 0.5)
    return replace(
        usual,
        window_samples=samples,
        hop_samples=samples // 2,
        reference_ms2=usual_rms_ms2 / _CONTRAST,
        shaft_hz=_weighted_quantile(survey.samples_by_shaft_hz, 0.5) if survey.samples_by_shaft_hz else None,
    )


def adapt_profile(profile: Profile, frames: Iterable[Frame]) -> Profile:
    """Lower a profile's rate to that of the slowest frame, if it is a little slower, as PX4's 200 Hz is to its 222 Hz.

    A scalogram's rows lie at shares of the rate, so a network that was trained at the one serves at the other.
    """
    least_hz = _LEAST_ADAPTED_SHARE * profile.rate_hz
    rate_hz = min((frame.rate_hz for frame in frames if frame.rate_hz >= least_hz), default=profile.rate_hz)
    if profile.cycle or rate_hz >= (1 - RATE_TOLERANCE) * profile.rate_hz:
        return profile
    return replace(profile, rate_hz=_rounded_rate(rate_hz))


def _rounded_rate(rate_hz: float) -> float:
    """Measured rates differ in their last digits."""
    return float(f"{rate_hz:.4g}")


def _survey(frames: Iterable[Frame]) -> _Survey:
    survey = _Survey()
    stretch_s = 0.0
    for frame in frames:
        survey.slowest_rate_hz = min(survey.slowest_rate_hz, frame.rate_hz)
        survey.common_axes &= set(frame.axes)
        if frame.first_sample == 0:
            survey.stretches_by_length_s[stretch_s] += 1
        stretch_s = frame.next_sample / frame.rate_hz
        rpm = float(np.median(frame.conditions.get("rpm", 0.0)))
        if 0 < rpm < LARGEST_VALUE:
            survey.samples_by_shaft_hz[float(f"{rpm / MINUTE_S:.2g}")] += frame.length
        finite = np.where(np.abs(frame.samples) < LARGEST_VALUE, frame.samples, 0)
        rms_ms2 = float(finite.std(axis=1).max())
        if rms_ms2 > 0:
            survey.samples_by_rms_octave[float(round(math.log2(rms_ms2)))] += frame.length
    survey.stretches_by_length_s[stretch_s] += 1
    return survey


def _longest_window_samples(survey: _Survey) -> int:
    """Return the longest window that fits into nearly all of the data."""
    seconds_by_length_s = {length_s: length_s * count for length_s, count in survey.stretches_by_length_s.items()}
    stretch_samples = round(_weighted_quantile(seconds_by_length_s, _UNUSED_SHARE) * survey.slowest_rate_hz)
    if stretch_samples < MIN_WINDOW_SAMPLES:
        raise TooLittleDataError(
            f"the training data comes in stretches of {stretch_samples} samples; a window needs {MIN_WINDOW_SAMPLES}"
        )
    return stretch_samples - stretch_samples % _WINDOW_STEP_SAMPLES


def _weighted_quantile(weights: Mapping[float, float], share: float) -> float:
    """Return the least key such that the keys up to it have this share of the weight."""
    return float(np.quantile(list(weights), share, weights=list(weights.values()), method="inverted_cdf"))
