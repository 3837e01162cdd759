"""Features off their topic: checked, and brought up to today's version."""

from collections.abc import Callable

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.cycles import features as cycles
from judder.dsp import cwt
from judder.errors import InputError
from judder.messages.features import VERSION, Features, Level, Spectrum, Vibration, Window
from judder.messages.frames import check_name, check_rate
from judder.messages.packing import unpack, version_of
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile

_WHAT = "features message"
# Version 1 had one table of figures. These are the columns that today's two tables take from it.
_V1_COLUMNS = 11
_V1_LEVELS = {
    Level.MEAN: 0,
    Level.RMS: 1,
    Level.PEAK: 2,
    Level.HELD: 7,
    Level.CLIPPED: 8,
    Level.NOT_FINITE: 9,
    Level.VELOCITY_RMS: 10,
}
_V1_VIBRATION = {
    Vibration.RMS: 1,
    Vibration.KURTOSIS: 3,
    Vibration.QUIETEST_RMS: 4,
    Vibration.MEDIAN_RMS: 5,
    Vibration.LOUDEST_RMS: 6,
}


class _FeaturesV1(msgspec.Struct):
    window: Window
    levels: Floats
    velocity_band_hz: tuple[float, float] | None
    arrays: dict[str, Array]  # each with a row for each axis of the profile
    octaves_ms2: list[float] = []


def decode_features(data: bytes, profile_of: Callable[[str | None], Profile | None]) -> Features:
    """Decode a message, or raise an `InputError` if the features service cannot have made it.

    `profile_of` takes a bundle's id.
    """
    if version_of(data, what=_WHAT) == 1:
        old = unpack(data, _FeaturesV1, what=_WHAT)
        item = _upgraded(old, profile_of(old.window.model))
    else:
        item = unpack(data, Features, what=_WHAT, version=VERSION)
    _check(item, profile_of(item.window.model))
    return item


def _check(item: Features, profile: Profile | None) -> None:
    window = item.window
    check_name(window.sensor)
    check_rate(window.rate_hz)
    axes = len(window.axes)
    _checked("levels", item.levels, (axes, len(Level)))
    _checked("vibration", item.vibration, (axes, len(Vibration)))
    view = item.long_view
    for spectrum in item.spectrum, view and view.spectrum, view and view.envelope:
        if spectrum:
            _checked("spectrum", spectrum.amplitudes, (axes, max(2, spectrum.amplitudes.size // max(axes, 1))))
            if not 0 < spectrum.bin_hz < window.rate_hz:
                raise InputError(f"the features' spectrum cannot have bins of {spectrum.bin_hz:g} Hz")
    if profile and window.whole:
        pixels = (cycles.ROWS, cycles.COLUMNS) if profile.cycle else (cwt.ROWS, cwt.COLUMNS)
        _checked("image", item.image, (len(profile.axes), *pixels), np.uint8)
        if profile.keeps_samples:
            _checked("samples", item.samples, (len(profile.axes), profile.window_samples), np.float16)


def _checked(name: str, array: Array | None, shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    if array is None or array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
        raise InputError(f"the features' {name} must be finite numbers of shape {shape}")
    return array


def _upgraded(old: _FeaturesV1, profile: Profile | None) -> Features:
    """What version 1 did not measure stays zero or None, which no check takes for trouble."""
    window = old.window
    figures = _checked("levels", old.levels, (len(window.axes), _V1_COLUMNS))
    item = Features(
        window=window,
        levels=np.zeros((len(figures), len(Level)), np.float32),
        vibration=np.zeros((len(figures), len(Vibration)), np.float32),
        velocity_band_hz=old.velocity_band_hz,
        octaves_ms2=old.octaves_ms2,
        image=old.arrays.get("scalogram", old.arrays.get("spectrogram")),
        samples=old.arrays.get("samples"),
    )
    item.levels[:, list(_V1_LEVELS)] = figures[:, list(_V1_LEVELS.values())]
    if profile and window.whole:

        def by_window_axes(name: str, columns: int, dtype: type = np.float32) -> Floats:
            array = _checked(name, old.arrays.get(name), (len(profile.axes), columns), dtype)
            return select_axes(array, profile.axes, window.axes, dimension=0).astype(np.float32)

        figures = by_window_axes("band_levels", _V1_COLUMNS)
        if not profile.cycle:
            amplitudes = by_window_axes("spectrum", profile.window_samples // 2 + 1, np.float16)
            amplitudes *= profile.reference_ms2
            item.spectrum = Spectrum(profile.rate_hz / profile.window_samples, amplitudes)
            item.vibration[:, Vibration.MODULATION] = by_window_axes("envelope", 2)[:, 1]
    item.vibration[:, list(_V1_VIBRATION)] = figures[:, list(_V1_VIBRATION.values())]
    return item
