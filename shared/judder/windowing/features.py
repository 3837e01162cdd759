"""From windows to features, in batches."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp import resample, scalogram
from judder.dsp.cwt import COLUMNS, ROWS
from judder.dsp.envelope import envelope_line
from judder.dsp.levels import measure, velocity_band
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
        measured = measure(np.stack([cuts[i].samples for i in members]), rate_hz=rate_hz)
        levels, arrays = measured[0], _arrays(measured, axes, profile) if profile else {}
        band = velocity_band(length, rate_hz)
        for row, i in enumerate(members):
            features[i] = Features(
                cuts[i].window, levels[row], band, {name: array[row] for name, array in arrays.items()}
            )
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
    axes = len(profile.axes)
    shapes = {"scalogram": (axes, ROWS, COLUMNS), "spectrum": (axes, profile.window_samples // 2 + 1)}
    return shapes | {"band_levels": (axes, len(Level)), "envelope": (axes, 2)}


def select_axes(array: Array, axes: str, wanted: str) -> Array:
    """Order the second dimension as `wanted`, with zeros for an axis that is missing."""
    if axes == wanted:
        return array
    return np.stack([array[:, axes.index(a)] if a in axes else np.zeros_like(array[:, 0]) for a in wanted], axis=1)


def _arrays(measured: tuple[Floats, Floats, Floats], axes: str, profile: Profile) -> dict[str, Array]:
    """Arrays are made compact here, on every path, so that crossing a topic changes no result."""
    levels, signals, spectrum = (select_axes(array, axes, profile.axes) for array in measured)
    if signals.shape[-1] != profile.window_samples:  # a detector compares like with like: the profile's band
        levels, signals, spectrum = measure(resample(signals, samples=profile.window_samples), rate_hz=profile.rate_hz)
    image = scalogram(signals / np.float32(profile.reference_ms2), rate_hz=profile.rate_hz)
    image *= SCALOGRAM_STEPS
    image += 0.5
    return {
        "scalogram": np.minimum(image, 255, out=image).astype(np.uint8),
        "spectrum": np.minimum(spectrum / np.float32(profile.reference_ms2), np.finfo(np.float16).max).astype(
            np.float16
        ),
        "band_levels": levels,
        "envelope": envelope_line(signals, rate_hz=profile.rate_hz),
    }
