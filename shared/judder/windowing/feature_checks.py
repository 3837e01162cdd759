"""Checks features that come off their topic, so that a bad message is rejected and cannot stop the scorer."""

import numpy as np

from judder.arrays import Array
from judder.cycles import features as cycles
from judder.dsp import cwt
from judder.errors import InputError
from judder.messages.checks import check_name, check_rate
from judder.messages.features import Features, Spectrum, Window
from judder.window_figures import Level, Vibration
from judder.windowing.profile import Profile

_FEWEST_BINS = 2  # 0 Hz, and one more


def check_features(item: Features, profile: Profile | None) -> None:
    """Raise an `InputError` if the features service cannot have made these features for this profile."""
    window = item.window
    check_name(window.sensor)
    check_rate(window.rate_hz)
    checked_array("levels", item.levels, (len(window.axes), len(Level)))
    checked_array("vibration", item.vibration, (len(window.axes), len(Vibration)))
    _check_spectrum(item.spectrum, window)
    if item.long_view:
        _check_spectrum(item.long_view.spectrum, window)
        _check_spectrum(item.long_view.envelope, window)
    if profile and window.whole:
        pixels = (cycles.ROWS, cycles.COLUMNS) if profile.cycle else (cwt.ROWS, cwt.COLUMNS)
        checked_array("image", item.image, (len(profile.axes), *pixels), np.uint8)
        if profile.keeps_samples:
            checked_array("samples", item.samples, (len(profile.axes), profile.window_samples), np.float16)


def checked_array(name: str, array: Array | None, shape: tuple[int, ...], dtype: type = np.float32) -> Array:
    """Return the array if it holds finite numbers of this shape and type, or raise an `InputError`."""
    if array is None or array.shape != shape or array.dtype != dtype or not np.isfinite(array).all():
        raise InputError(f"the features' {name} must be finite numbers of shape {shape}")
    return array


def _check_spectrum(spectrum: Spectrum | None, window: Window) -> None:
    if spectrum is None:
        return
    axes = len(window.axes)
    bins = spectrum.amplitudes.size // max(axes, 1)
    checked_array("spectrum", spectrum.amplitudes, (axes, max(_FEWEST_BINS, bins)))
    if not 0 < spectrum.bin_hz < window.rate_hz:
        raise InputError(f"the features' spectrum cannot have bins of {spectrum.bin_hz:g} Hz")
