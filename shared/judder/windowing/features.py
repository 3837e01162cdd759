"""From windows to features, in batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import scipy.fft

from judder.arrays import Array, Floats
from judder.cycles.features import cycle_spectrogram
from judder.cycles.shape import LONGEST_SAMPLES
from judder.dsp import envelope, resample, scalogram
from judder.dsp.glitches import fingerprint, mend_glitches, repeats_itself
from judder.dsp.jit import kernel
from judder.dsp.levels import measure_levels
from judder.dsp.spectra import hann, line_spectrum, octave_rms
from judder.dsp.velocity import lowest_vibration_hz, span_needed_s, velocity_band, velocity_rms
from judder.dsp.vibration import measure_vibration, without_motion
from judder.messages.conditions import LOW_PASS
from judder.messages.features import SCALOGRAM_STEPS, Features, Spectrum
from judder.messages.frames import Frame
from judder.window_figures import Level, Vibration
from judder.windowing.lane import RawWindow
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Segmenter

BATCH_WINDOWS = 128  # enough to spread the cost of each call; more would only take memory
_MOST_BINS = 16_385  # of a window's spectrum, which keeps its message under 200 kB
_LONG_ENOUGH_SHARE = 0.7  # of the span that the shaft needs; windows are 1.28 s only to the nearest power of two


class _BatchKey(NamedTuple):
    """What windows must share to be transformed together."""

    rate_hz: float
    axes: str
    samples: int
    whole: bool
    lowest_hz: float  # anything slower is motion, not vibration
    profile: Profile | None


def features_of(
    frames: Iterable[Frame], profile: Profile | Callable[[str], Profile | None]
) -> Iterator[list[Features]]:
    """Take frames from a fresh start to batches of features. `profile` may be a function of the sensor's id."""
    raw_windows = _raw_windows(frames, profile)
    while batch := list(islice(raw_windows, BATCH_WINDOWS)):
        yield extract(batch)


def extract(raw_windows: Sequence[RawWindow]) -> list[Features]:
    """Return the features of each window, in order. Without a profile there is no image."""
    places_by_key: dict[_BatchKey, list[int]] = defaultdict(list)
    for place, raw in enumerate(raw_windows):
        places_by_key[_batch_key(raw)].append(place)
    features: dict[int, Features] = {}
    centred: dict[int, Floats] = {}
    for key, places in places_by_key.items():
        batch_features, batch_centred = _measure([raw_windows[place] for place in places], key)
        features.update(zip(places, batch_features, strict=True))
        centred.update(zip(places, batch_centred, strict=True))
    for place, raw in enumerate(raw_windows):  # in order, since each window extends its stretch's lookback
        _add_long_view(features[place], centred[place], raw)
        _add_velocity(features[place], _shaft_hz(raw))
    return [features[place] for place in range(len(raw_windows))]


def select_axes(array: Array, axes: str, wanted: str, *, dimension: int = 1) -> Array:
    """Reorder the dimension that holds `axes` as `wanted`, with zeros for an axis that is missing."""
    if axes == wanted:
        return array
    rows = dict(zip(axes, np.moveaxis(array, dimension, 0), strict=True))
    zeros = np.zeros_like(rows[axes[0]])
    return np.stack([rows.get(axis, zeros) for axis in wanted], axis=dimension)


def _raw_windows(frames: Iterable[Frame], profile: Profile | Callable[[str], Profile | None]) -> Iterator[RawWindow]:
    segmenters: dict[str, Segmenter] = defaultdict(Segmenter)
    for frame in frames:
        own_profile = profile if isinstance(profile, Profile) else profile(frame.sensor)
        yield from segmenters[frame.sensor].push(frame, own_profile)


def _batch_key(raw: RawWindow) -> _BatchKey:
    return _BatchKey(
        rate_hz=raw.window.rate_hz,
        axes=raw.window.axes,
        samples=raw.samples.shape[1],
        whole=raw.window.whole,
        lowest_hz=lowest_vibration_hz(_shaft_hz(raw)),
        profile=raw.profile,
    )


def _shaft_hz(raw: RawWindow) -> float | None:
    """Return the speed that the spectra must resolve: the given one, or else the one that the profile expects."""
    expected_hz = raw.profile.shaft_hz if raw.profile else None
    return raw.window.given_shaft_hz or expected_hz


def _measure(raw_windows: Sequence[RawWindow], key: _BatchKey) -> tuple[list[Features], Floats]:
    """Return the features that need no other window, and the samples less their mean, `(n, axes, samples)`."""
    windows = np.stack([raw.samples for raw in raw_windows], dtype=np.float32)
    glitches = [mend_glitches(samples) for samples in windows]
    levels, centred = measure_levels(windows)
    spectra = line_spectrum(centred)
    octaves_ms2 = octave_rms(spectra).astype(float).round(6).tolist()
    in_band, band_rate_hz = _in_profile_band(centred, key)
    if key.profile and key.profile.cycle:  # its motion is what a cycle is about
        motionless = in_band
    else:
        motionless = without_motion(in_band, rate_hz=band_rate_hz, lowest_hz=key.lowest_hz)
    vibration = measure_vibration(motionless)

    batch = []
    for row, raw in enumerate(raw_windows):
        spectrum = Spectrum(key.rate_hz / key.samples, np.ascontiguousarray(spectra[row, :, :_MOST_BINS]))
        batch.append(
            Features(
                window=raw.window,
                levels=levels[row],
                vibration=vibration[row],
                velocity_band_hz=None,
                octaves_ms2=octaves_ms2[row],
                glitches=glitches[row],
                fingerprint=fingerprint(windows[row]) or None,
                repeats_itself=repeats_itself(windows[row]),
                spectrum=spectrum if key.whole else None,
            )
        )
    if key.profile and key.whole:
        _add_images(batch, motionless if key.profile.hides_motion else in_band, key.profile)
        if key.profile.keeps_samples:
            _add_samples(batch, in_band, key.profile)
    return batch, centred


def _in_profile_band(centred: Floats, key: _BatchKey) -> tuple[Floats, float]:
    """Return the samples at the profile's rate, and that rate, so that a detector compares like with like."""
    profile = key.profile
    if profile is None:
        return centred, key.rate_hz
    samples_at_profile_rate = round(key.samples * profile.rate_hz / key.rate_hz)
    if not key.whole:
        samples = min(max(samples_at_profile_rate, 1), key.samples)
    elif profile.cycle:
        samples = min(max(samples_at_profile_rate, profile.window_samples), 2 * LONGEST_SAMPLES)
    else:
        samples = profile.window_samples
    return resample(centred, samples=samples), key.rate_hz * samples / key.samples


def _in_profile_units(signals: Floats, axes: str, profile: Profile) -> Floats:
    """Map `(n, axes, samples)` in m/s² to the profile's axes and its unit."""
    ordered = select_axes(signals, axes, profile.axes)
    return np.asarray(np.divide(ordered, profile.reference_ms2, dtype=np.float32))


def _add_images(batch: Sequence[Features], signals: Floats, profile: Profile) -> None:
    """Images are rounded to bytes here, on every path, so that crossing a topic changes no result."""
    scaled = _in_profile_units(signals, batch[0].window.axes, profile)
    if profile.cycle:
        images = np.log1p(cycle_spectrogram(scaled), order="C")
    else:
        images = scalogram(scaled, rate_hz=profile.rate_hz)
    for item, image in zip(batch, _in_steps(images), strict=True):
        item.image = image


def _add_samples(batch: Sequence[Features], signals: Floats, profile: Profile) -> None:
    largest = np.finfo(np.float16).max
    scaled = _in_profile_units(signals, batch[0].window.axes, profile)
    for item, samples in zip(batch, np.clip(scaled, -largest, largest).astype(np.float16), strict=True):
        item.samples = samples


def _add_long_view(item: Features, centred: Floats, raw: RawWindow) -> None:
    """Add the spectra of the last seconds, if the window is too short for the shaft or fast enough for an envelope."""
    window = item.window
    profile = raw.profile
    if not window.whole or (profile and profile.cycle):
        return
    compared_rate_hz = min(window.rate_hz, profile.rate_hz) if profile else window.rate_hz
    has_envelope = compared_rate_hz >= envelope.MIN_RATE_HZ
    span_s = span_needed_s(_shaft_hz(raw))
    if window.duration_s >= _LONG_ENOUGH_SHARE * span_s and not has_envelope:
        return
    # The mean goes back in: each window has its own, and without them the windows would not join up.
    samples = centred + item.levels[:, Level.MEAN, None]
    transform = scipy.fft.rfft(samples * hann(samples.shape[1]))
    envelope_transform = None
    if has_envelope:
        bin_hz = window.rate_hz / samples.shape[1]
        compared_bins = round(compared_rate_hz / 2 / bin_hz) + 1
        envelope_transform = envelope.envelope_transform(transform[:, :compared_bins])
        item.vibration[:, Vibration.MODULATION] = envelope.deepest_modulation(envelope_transform, bin_hz)
    item.long_view = raw.lookback.extend(window, transform, envelope_transform, number=raw.number, span_s=span_s)


def _add_velocity(item: Features, shaft_hz: float | None) -> None:
    spectrum = item.finest_spectrum
    if spectrum is None:
        return
    low_pass_hz = item.window.conditions.get(LOW_PASS)
    item.velocity_band_hz = velocity_band(spectrum.bin_hz, spectrum.top_hz, shaft_hz, low_pass_hz=low_pass_hz)
    if item.velocity_band_hz:
        item.levels[:, Level.VELOCITY_RMS] = velocity_rms(spectrum.amplitudes, spectrum.bin_hz, item.velocity_band_hz)


@kernel
def _in_steps(images: Floats) -> Array:
    """Round natural logarithms to the nearest of 256 steps."""
    values = images.reshape(-1)
    steps = np.empty(images.size, np.uint8)
    for i in range(len(values)):
        steps[i] = np.int32(min(values[i] * np.float32(SCALOGRAM_STEPS) + np.float32(0.5), np.float32(255)))
    return steps.reshape(images.shape)
