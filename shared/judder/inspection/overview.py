"""What a recording holds, with no model. It needs no compiled kernel, so it answers at once."""

import math
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain, islice
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.spectra import line_spectrum, peak_offset
from judder.dsp.velocity import span_needed_s, velocity_band, velocity_rms
from judder.errors import InputError
from judder.inspection.levels import LevelMeter
from judder.messages.checks import is_unix_time
from judder.messages.conditions import LOW_PASS
from judder.messages.frames import Frame
from judder.moments import format_moment
from judder.recordings import Recording
from judder.units import LARGEST_VALUE, NS_PER_S
from judder.windowing.lane import RawWindow
from judder.windowing.profile import MIN_WINDOW_SAMPLES, Profile
from judder.windowing.profile_fitting import derive_profile
from judder.windowing.segmenter import MAX_INPUT_SAMPLES, Segmenter

_LISTED_LINES = 5  # enough for a shaft and its first orders, and few enough for one line of text
_PROFILE_FRAMES = 64  # from which the window's length is chosen; they wait in memory meanwhile
_MOST_WINDOW_SAMPLES = MAX_INPUT_SAMPLES - 256  # with room for the rounding of a profile's rate
_MOST_LOST_SHARE = 0.15  # of a window, beyond which its frequencies cannot be trusted
_FIRST_LINE_BIN = 2  # the Hann window spreads what is left of the mean over the bins below
_FIGURE_DIGITS = 5  # significant ones, which is as fine as a 16-bit sensor resolves
_FREQUENCY_DECIMALS = 2  # in Hz: a small part of a bin, since a line is placed between bins
_TIME_DECIMALS = 6  # in seconds: finer than the shortest sample period


class Line(msgspec.Struct):
    """A peak of the spectrum, on the axis where it is highest."""

    hz: float
    amplitude: float  # of the sine, in the recording's unit
    axis: str


class Inspection(msgspec.Struct):
    """What `judder inspect` prints. Each list of figures has one for each axis, in `unit`; see `Levels` for them."""

    source: str
    rate_hz: float
    samples: int  # on each axis
    duration_s: float  # gaps included
    axes: str
    unit: str | None  # None if the recording states none
    gaps: int
    missing_s: float
    conditions: list[str]
    device: str | None  # the id of the aircraft or the logger, if the file has one
    start_time: str | None  # of the first sample, in ISO 8601, if the file has dates or a GPS fix
    low_pass_hz: float | None  # the cut-off of a filter in the firmware, above which all figures read too low
    mean: list[float]
    rms: list[float]
    peak: list[float]
    crest: list[float]
    clipped: list[float]  # the share of samples that repeat the highest or the lowest value
    not_finite: list[int]  # samples, which the other figures leave out
    velocity_mm_s: list[float] | None  # RMS; None if the unit is not known or the spectrum does not reach the band
    velocity_band_hz: tuple[float, float] | None
    lines: list[Line]  # highest first
    notes: list[str]


class _Spectrum(NamedTuple):
    amplitudes: Floats  # (axes, bins), in the recording's unit
    bin_hz: float
    shaft_hz: float | None


class _Velocity(NamedTuple):
    rms_mm_s: list[float]  # for each axis
    band_hz: tuple[float, float]


class _SpectrumMeter:
    """Averages the power spectra of a recording's sound windows, as in Welch's method."""

    def __init__(self, profile: Profile | None) -> None:
        """With no profile there are no windows, and so no spectrum."""
        self._profile = profile
        self._segmenter = Segmenter()
        self._power: Array = np.zeros(1)  # the sum over the windows; (axes, bins) once there is one
        self._windows = 0
        self._window_samples = 0

    def add(self, frame: Frame) -> None:
        if self._profile is None:
            return
        sound_samples = [raw.samples for raw in self._segmenter.push(frame, self._profile) if _is_sound(raw)]
        if not sound_samples:
            return
        batch = np.stack(sound_samples)  # (windows, axes, samples)
        centred = batch - batch.mean(axis=2, keepdims=True)
        self._power = self._power + np.square(line_spectrum(centred), dtype=float).sum(axis=0)
        self._windows += len(batch)
        self._window_samples = batch.shape[2]

    def spectrum(self, rate_hz: float) -> _Spectrum | None:
        """Return the mean spectrum, or None if no window was sound."""
        if self._profile is None or not self._windows:
            return None
        amplitudes = np.sqrt(self._power / self._windows).astype(np.float32)
        return _Spectrum(amplitudes, rate_hz / self._window_samples, self._profile.shaft_hz)


def inspect(recording: Recording) -> Inspection:
    """Read a whole recording once, in bounded memory, and sum it up. Raises an `InputError` if it cannot be read."""
    frames = iter(recording)
    first_frames = list(islice(frames, _PROFILE_FRAMES))
    level_meters = [LevelMeter() for _ in recording.axes]
    profile = _resolving_profile(first_frames)
    spectrum_meters: dict[float, _SpectrumMeter] = defaultdict(lambda: _SpectrumMeter(profile))  # by sample rate
    for frame in chain(first_frames, frames):
        for meter, samples in zip(level_meters, frame.samples, strict=True):
            meter.add(samples)
        spectrum_meters[frame.rate_hz].add(frame)
    last_frame = frame  # a recording has at least one

    levels = [meter.levels() for meter in level_meters]
    low_pass_hz = float(np.max(last_frame.conditions[LOW_PASS])) if LOW_PASS in last_frame.conditions else None
    spectrum = spectrum_meters[recording.rate_hz].spectrum(recording.rate_hz)
    velocity = _velocity(spectrum, recording.rate_hz, low_pass_hz) if spectrum and recording.unit else None
    notes = list(dict.fromkeys(recording.notes))
    if spectrum is None:
        notes.append("no stretch is long and even enough to tell frequencies from")

    return Inspection(
        source=recording.name,
        rate_hz=recording.rate_hz,
        samples=recording.rows,
        duration_s=round(float(last_frame.end_ns - recording.origin_ns) / NS_PER_S, _TIME_DECIMALS),
        axes=recording.axes,
        unit=recording.unit,
        gaps=recording.gaps,
        missing_s=round(recording.missing_s, _TIME_DECIMALS),
        conditions=[name for name in last_frame.conditions if name != LOW_PASS],
        device=recording.device_id,
        start_time=format_moment(recording.origin_ns) if is_unix_time(recording.origin_ns) else None,
        low_pass_hz=low_pass_hz,
        mean=_all_rounded(axis.mean for axis in levels),
        rms=_all_rounded(axis.rms for axis in levels),
        peak=_all_rounded(axis.peak for axis in levels),
        crest=_all_rounded(axis.crest for axis in levels),
        clipped=_all_rounded(axis.clipped_share for axis in levels),
        not_finite=[recording.rows - meter.count for meter in level_meters],
        velocity_mm_s=velocity.rms_mm_s if velocity else None,
        velocity_band_hz=velocity.band_hz if velocity else None,
        lines=_highest_lines(spectrum, recording.axes) if spectrum else [],
        notes=notes,
    )


def _resolving_profile(frames: list[Frame]) -> Profile | None:
    """Return a profile whose windows are long enough for the shaft and for velocity, if the frames' stretches are.

    None means that the frames give no profile at all.
    """
    try:
        needed_s = span_needed_s(derive_profile(frames).shaft_hz)
        nearest_power_of_two = 2 ** round(math.log2(needed_s * frames[0].rate_hz))
        window_samples = min(max(nearest_power_of_two, MIN_WINDOW_SAMPLES), _MOST_WINDOW_SAMPLES)
        return derive_profile(frames, window_samples=window_samples)
    except InputError:
        return None


def _is_sound(raw: RawWindow) -> bool:
    """Say whether a window is whole, has lost few samples, and has only finite ones."""
    if not raw.window.whole or raw.window.lost_samples > _MOST_LOST_SHARE * raw.samples.shape[1]:
        return False
    return bool(np.abs(raw.samples).max() < LARGEST_VALUE)


def _velocity(spectrum: _Spectrum, rate_hz: float, low_pass_hz: float | None) -> _Velocity | None:
    """Return the velocity of a spectrum in m/s², or None if it covers no part of the standard's band."""
    band_hz = velocity_band(spectrum.bin_hz, rate_hz / 2, spectrum.shaft_hz, low_pass_hz=low_pass_hz)
    if band_hz is None:
        return None
    return _Velocity(_all_rounded(velocity_rms(spectrum.amplitudes, spectrum.bin_hz, band_hz)), band_hz)


def _highest_lines(spectrum: _Spectrum, axes: str) -> list[Line]:
    """Return the highest peaks of all axes together."""
    total = np.linalg.norm(spectrum.amplitudes, axis=0)
    bins = np.arange(_FIRST_LINE_BIN, len(total) - 1)
    peak_bins = bins[(total[bins] > total[bins - 1]) & (total[bins] >= total[bins + 1])]
    highest_first = peak_bins[np.argsort(-total[peak_bins])]

    lines = []
    for peak_bin in highest_first[:_LISTED_LINES]:
        below, at, above = total[peak_bin - 1 : peak_bin + 2].tolist()
        offset_bins = peak_offset(below, at, above)
        line_hz = float((peak_bin + offset_bins) * spectrum.bin_hz)
        axis = spectrum.amplitudes[:, peak_bin].argmax()
        # A sine between two bins reads low by the Hann window's response there, which is sinc(x) / (1 - x²).
        amplitude = spectrum.amplitudes[axis, peak_bin] * (1 - offset_bins**2) / np.sinc(offset_bins)
        lines.append(Line(hz=round(line_hz, _FREQUENCY_DECIMALS), amplitude=_rounded(amplitude), axis=axes[axis]))
    return lines


def _rounded(value: float) -> float:
    return float(f"{value:.{_FIGURE_DIGITS}g}")


def _all_rounded(values: Iterable[float]) -> list[float]:
    return [_rounded(value) for value in values]
