"""What a recording holds, with no model. It needs no compiled kernel, so it answers at once."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

import msgspec
import numpy as np

from judder.arrays import Array
from judder.dsp.spectra import line_spectrum, peak_offset
from judder.dsp.velocity import span_needed_s, velocity_band, velocity_rms
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.recordings import Recording
from judder.units import LARGEST_VALUE
from judder.windowing.profile import MIN_WINDOW_SAMPLES, Profile
from judder.windowing.profile_fitting import derive_profile
from judder.windowing.segmenter import MAX_INPUT_SAMPLES, Segmenter

_LINES = 5
_HEAD_FRAMES = 64
_MOST_SAMPLES = MAX_INPUT_SAMPLES - 256  # in a window, with room for the rounding of a profile's rate
_MOST_LOST = 0.15  # of a window, beyond which its frequencies cannot be trusted


class Line(msgspec.Struct):
    hz: float
    amplitude: float
    axis: str


class Inspection(msgspec.Struct):
    """The lists have a figure for each axis, in `unit`, with the mean removed."""

    source: str
    rate_hz: float
    samples: int
    duration_s: float
    axes: str
    unit: str | None
    gaps: int
    missing_s: float
    conditions: list[str]
    mean: list[float]
    rms: list[float]
    peak: list[float]
    crest: list[float]
    clipped: list[float]  # the share of samples that repeat the highest or the lowest value
    not_finite: list[int]
    velocity_mm_s: list[float] | None
    velocity_band_hz: tuple[float, float] | None
    lines: list[Line]
    notes: list[str]


class _Moments:
    """Of one axis, a frame at a time."""

    def __init__(self) -> None:
        self.count, self.mean, self.squares = 0, 0.0, 0.0
        self.extremes = [(np.inf, 0), (np.inf, 0)]  # the lowest of the values and of their negatives, and how often

    def add(self, samples: Array) -> None:
        if not (values := samples[np.abs(samples) < LARGEST_VALUE].astype(float)).size:
            return
        mean, total = float(values.mean()), self.count + len(values)
        self.squares += (
            float((values - mean) @ (values - mean)) + (mean - self.mean) ** 2 * self.count * len(values) / total
        )
        self.count, self.mean = total, self.mean + (mean - self.mean) * len(values) / total
        for side, signed in enumerate((values, -values)):
            (known, times), lowest = self.extremes[side], float(signed.min())
            if lowest <= known:
                self.extremes[side] = lowest, times * (lowest == known) + int((signed == lowest).sum())

    def figures(self) -> tuple[float, float, float, float, float]:
        (low, lows), (minus_high, highs) = self.extremes
        if not self.count:
            return 0, 0, 0, 0, 0
        rms, peak = (self.squares / self.count) ** 0.5, max(self.mean - low, -minus_high - self.mean)
        return self.mean, rms, peak, peak / rms if rms else 0, min(1, (lows + highs - 2) / self.count)


def inspect(recording: Recording) -> Inspection:
    frames, moments = iter(recording), [_Moments() for _ in recording.axes]
    head, profile, segmenter = list(islice(frames, _HEAD_FRAMES)), None, Segmenter()
    with suppress(InputError):
        profile = _resolving(head)
    power, windows = np.zeros(1), 0
    for frame in chain(head, frames):
        for moment, samples in zip(moments, frame.samples, strict=True):
            moment.add(samples)
        cuts = segmenter.push(frame, profile) if profile else []
        sound = [
            s
            for w, s, *_ in cuts
            if w.whole and w.lost_samples <= _MOST_LOST * s.shape[1] and np.abs(s).max() < LARGEST_VALUE
        ]
        if sound:
            batch = np.stack(sound)
            power = power + np.square(line_spectrum(batch - batch.mean(axis=2, keepdims=True)), dtype=float).sum(axis=0)
            windows, length = windows + len(sound), batch.shape[2]

    lines, velocity, band, notes = [], None, None, list(dict.fromkeys(recording.notes))
    if windows:
        spectrum = np.sqrt(power / windows).astype(np.float32)
        bin_hz = recording.rate_hz / length
        lines = list(islice(_lines(spectrum, bin_hz, recording.axes), _LINES))
        shaft_hz = profile.shaft_hz if profile else None
        if recording.unit and (band := velocity_band(bin_hz, recording.rate_hz / 2, shaft_hz)):
            velocity = _rounded(velocity_rms(spectrum, bin_hz, band))
    else:
        notes.append("no stretch is long and even enough to tell frequencies from")
    mean, rms, peak, crest, clipped = map(_rounded, zip(*(moment.figures() for moment in moments), strict=True))
    return Inspection(
        source=recording.name,
        rate_hz=recording.rate_hz,
        samples=recording.rows,
        duration_s=round((frame.end_ns - recording.origin_ns) / 1e9, 6),
        axes=recording.axes,
        unit=recording.unit,
        gaps=recording.gaps,
        missing_s=round(recording.missing_s, 6),
        conditions=list(frame.conditions),
        mean=mean,
        rms=rms,
        peak=peak,
        crest=crest,
        clipped=clipped,
        not_finite=[recording.rows - moment.count for moment in moments],
        velocity_mm_s=velocity,
        velocity_band_hz=band,
        lines=lines,
        notes=notes,
    )


def _resolving(head: list[Frame]) -> Profile:
    """Return a profile whose windows are long enough for the shaft and for velocity, if the stretches are."""
    wanted = 2 ** round(math.log2(span_needed_s(derive_profile(head).shaft_hz) * head[0].rate_hz))
    return derive_profile(head, window_samples=min(max(wanted, MIN_WINDOW_SAMPLES), _MOST_SAMPLES))


def _rounded(values: "Array | tuple[float, ...]") -> list[float]:
    return [float(f"{value:.5g}") for value in values]


def _lines(spectrum: Array, bin_hz: float, axes: str) -> Iterator[Line]:
    """The peaks of all axes together, tallest first, each placed between bins by the ratio of its neighbours."""
    total = np.linalg.norm(spectrum, axis=0)
    peaks = 2 + np.flatnonzero((total[2:-1] > total[1:-2]) & (total[2:-1] >= total[3:]))
    for k in peaks[np.argsort(-total[peaks])]:
        below, at, above = total[k - 1 : k + 2].tolist()
        shift = peak_offset(below, at, above)
        axis = spectrum[:, k].argmax()
        amplitude = spectrum[axis, k] * (1 - shift**2) / np.sinc(shift)
        yield Line(round(float((k + shift) * bin_hz), 2), _rounded((amplitude,))[0], axes[axis])
