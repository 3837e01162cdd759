"""From windows to features, in batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from judder.arrays import Array, Floats
from judder.cycles import features as cycles
from judder.cycles.shape import LONGEST_SAMPLES
from judder.dsp import resample, scalogram
from judder.dsp.cwt import COLUMNS, ROWS
from judder.dsp.envelope import envelope_line
from judder.dsp.jit import kernel
from judder.dsp.levels import measure, octave_rms, velocity_band
from judder.errors import InputError
from judder.messages.features import SCALOGRAM_STEPS, Features, Level
from judder.messages.frames import Frame, check_name, check_rate
from judder.windowing.profile import Profile
from judder.windowing.segmenter import Cut, Segmenter

BATCH_WINDOWS = 128


def extract(cuts: Sequence[Cut]) -> list[Features]:
    """Return the features of each window, in order. Without a profile only levels are measured."""
    alike: dict[tuple[float, str, int, Profile | None], list[int]] = defaultdict(list)
    for i, (window, samples, profile) in enumerate(cuts):
        alike[window.rate_hz, window.axes, samples.shape[1], profile if window.whole else None].append(i)
    features: dict[int, Features] = {}
    for (rate_hz, axes, length, profile), members in alike.items():
        mend = (lambda samples: cycles.mend_spikes(samples)[0]) if profile and profile.cycle else np.asarray
        measured = measure(np.stack([mend(cuts[i].samples) for i in members]), rate_hz=rate_hz)
        levels, arrays = measured[0], _arrays(measured, axes, rate_hz, profile) if profile else {}
        band, octaves = velocity_band(length, rate_hz), octave_rms(measured[2]).astype(float).round(6).tolist()
        for row, i in enumerate(members):
            own = {name: array[row] for name, array in arrays.items()}
            features[i] = Features(cuts[i].window, levels[row], band, own, octaves[row])
    return [features[i] for i in range(len(cuts))]


def features_of(
    frames: Iterable[Frame], profile: Profile | Callable[[str], Profile | None]
) -> Iterator[list[Features]]:
    """Take frames from a fresh start to batches of features. `profile` may be a function of the sensor's id."""
    segmenters: dict[str, Segmenter] = defaultdict(Segmenter)
    cuts = (
        cut
        for frame in frames
        for cut in segmenters[frame.sensor].push(
            frame, profile if isinstance(profile, Profile) else profile(frame.sensor)
        )
    )
    while batch := list(islice(cuts, BATCH_WINDOWS)):
        yield extract(batch)


def check_features(item: Features, profile: Profile | None) -> None:
    """Refuse features from a topic that `extract` cannot have made for this profile."""
    window = item.window
    check_name(window.sensor)
    check_rate(window.rate_hz)
    wanted = {"levels": (len(window.axes), len(Level))} | (_shapes(profile) if profile and window.whole else {})
    for name, shape in wanted.items():
        array = item.levels if name == "levels" else item.arrays.get(name)
        if array is None or array.shape != shape or array.dtype.kind not in "uf" or not np.isfinite(array).all():
            raise InputError(f"the features' {name} must be finite numbers of shape {shape}")


def _shapes(profile: Profile) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {"band_levels": (len(Level),)}
    if profile.cycle:
        shapes["spectrogram"] = cycles.ROWS, cycles.COLUMNS
    else:
        shapes |= {"scalogram": (ROWS, COLUMNS), "spectrum": (profile.window_samples // 2 + 1,), "envelope": (2,)}
    if profile.keeps_samples:
        shapes["samples"] = (profile.window_samples,)
    return {name: (len(profile.axes), *shape) for name, shape in shapes.items()}


def select_axes(array: Array, axes: str, wanted: str) -> Array:
    """Order the second dimension as `wanted`, with zeros for an axis that is missing."""
    if axes == wanted:
        return array
    return np.stack([array[:, axes.index(a)] if a in axes else np.zeros_like(array[:, 0]) for a in wanted], axis=1)


def _arrays(measured: tuple[Floats, Floats, Floats], axes: str, rate_hz: float, profile: Profile) -> dict[str, Array]:
    """Arrays are made compact here, on every path, so that crossing a topic changes no result."""
    levels, signals, spectrum = (select_axes(array, axes, profile.axes) for array in measured)
    wanted = profile.window_samples
    if profile.cycle:
        wanted = min(max(wanted, round(signals.shape[-1] * profile.rate_hz / rate_hz)), 2 * LONGEST_SAMPLES)
    if signals.shape[-1] != wanted:  # a detector compares like with like: the profile's band
        levels, signals, spectrum = measure(resample(signals, samples=wanted), rate_hz=profile.rate_hz)
    signals, spectrum = (np.divide(array, profile.reference_ms2, dtype=np.float32) for array in (signals, spectrum))
    if profile.cycle:
        return {"band_levels": levels, "spectrogram": _stored(np.log1p(cycles.cycle_spectrogram(signals), order="C"))}
    return {
        "band_levels": levels,
        "scalogram": _stored(scalogram(signals, rate_hz=profile.rate_hz)),
        "spectrum": _halved(spectrum),
        "envelope": envelope_line(signals, rate_hz=profile.rate_hz),
    } | ({"samples": _halved(signals)} if profile.keeps_samples else {})


@kernel
def _stored(image: Floats) -> Array:
    values, steps = image.reshape(-1), np.empty(image.size, np.uint8)
    for i in range(len(values)):
        steps[i] = np.int32(min(values[i] * np.float32(SCALOGRAM_STEPS) + np.float32(0.5), np.float32(255)))
    return steps.reshape(image.shape)


def _halved(values: Floats) -> Array:
    return np.asarray(np.clip(values, -65504, 65504), np.float16)
