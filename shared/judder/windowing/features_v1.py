"""Brings a features message of version 1 up to today's."""

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features, Spectrum, Window
from judder.window_figures import Level, Vibration
from judder.windowing.feature_checks import checked_array
from judder.windowing.features import select_axes
from judder.windowing.profile import Profile

_COLUMNS = 11  # version 1 had one table of figures
# The columns of that table which today's two tables take.
_LEVEL_COLUMNS = {
    Level.MEAN: 0,
    Level.RMS: 1,
    Level.PEAK: 2,
    Level.HELD: 7,
    Level.CLIPPED: 8,
    Level.NOT_FINITE: 9,
    Level.VELOCITY_RMS: 10,
}
# They are read from `band_levels` where a window has that array, and else from `levels`.
_VIBRATION_COLUMNS = {
    Vibration.RMS: 1,
    Vibration.KURTOSIS: 3,
    Vibration.QUIETEST_RMS: 4,
    Vibration.MEDIAN_RMS: 5,
    Vibration.LOUDEST_RMS: 6,
}


class WindowV1(Window):
    """Version 1 sent a retirement as a window with a mark."""

    retires: bool = False


class _ArraysV1(msgspec.Struct):
    """Each has a row for each axis of the profile."""

    scalogram: Array | None = None
    spectrogram: Array | None = None  # of a cycle
    samples: Array | None = None
    band_levels: Array | None = None  # the table of figures again, for the profile's band
    spectrum: Array | None = None  # float16, in the profile's unit
    envelope: Array | None = None  # the frequency and the depth of its strongest line


class FeaturesV1(msgspec.Struct):
    """The message as version 1 sent it."""

    window: WindowV1
    levels: Floats  # (axes, 11)
    velocity_band_hz: tuple[float, float] | None
    arrays: _ArraysV1
    octaves_ms2: list[float] = []


def upgrade(old: FeaturesV1, profile: Profile | None) -> Features:
    """Return today's features. What version 1 did not measure stays zero or None, which no check takes for trouble."""
    window = old.window
    arrays = old.arrays
    axes = len(window.axes)
    figures = checked_array("levels", old.levels, (axes, _COLUMNS))
    item = Features(
        window=window,
        levels=np.zeros((axes, len(Level)), np.float32),
        vibration=np.zeros((axes, len(Vibration)), np.float32),
        velocity_band_hz=old.velocity_band_hz,
        octaves_ms2=old.octaves_ms2,
        image=arrays.spectrogram if arrays.scalogram is None else arrays.scalogram,
        samples=arrays.samples,
    )
    item.levels[:, list(_LEVEL_COLUMNS)] = figures[:, list(_LEVEL_COLUMNS.values())]
    if profile and window.whole:

        def by_window_axes(name: str, array: Array | None, columns: int, dtype: type = np.float32) -> Floats:
            checked = checked_array(name, array, (len(profile.axes), columns), dtype)
            return select_axes(checked, profile.axes, window.axes, dimension=0).astype(np.float32)

        figures = by_window_axes("band_levels", arrays.band_levels, _COLUMNS)
        if not profile.cycle:
            amplitudes = by_window_axes("spectrum", arrays.spectrum, profile.window_samples // 2 + 1, np.float16)
            amplitudes *= profile.reference_ms2
            item.spectrum = Spectrum(profile.rate_hz / profile.window_samples, amplitudes)
            _, depths = by_window_axes("envelope", arrays.envelope, 2).T
            item.vibration[:, Vibration.MODULATION] = depths
    item.vibration[:, list(_VIBRATION_COLUMNS)] = figures[:, list(_VIBRATION_COLUMNS.values())]
    return item
