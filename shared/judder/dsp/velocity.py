"""Velocity RMS, the figure that ISO 20816 sets its zones on, and the frequencies that count as vibration.

Throughout, a `shaft_hz` of None or 0 means that the speed is not known.
"""

from functools import lru_cache

import numpy as np

from judder.arrays import Floats
from judder.dsp.spectra import HANN_BANDWIDTH

USUAL_LOWEST_HZ = 10.0  # where the band of ISO 20816-3 begins
SLOW_LOWEST_HZ = 2.0  # where it begins for machines of 600 rpm or less
_HIGHEST_HZ = 1000.0  # where it ends
_SLOW_SHAFT_HZ = 12.0  # a little over 600 rpm, so that the edge of the band cuts no shaft's line in two
_LOWEST_BIN = 3  # below it, what is left of gravity and drift would count
_MIN_SHAFT_TURNS = 10  # in a spectrum of this many turns, each order has clear space on both sides
# One, two and four usual windows. The last resolves 120 rpm, the slowest speed that the standard covers.
_SPANS_S = (1.28, 2.56, 5.12)
_MM_PER_M = 1000  # the standard gives velocities in mm/s

Band = tuple[float, float]  # the lowest and the highest frequency, in Hz


def lowest_vibration_hz(shaft_hz: float | None) -> float:
    """Return the frequency below which acceleration is the machine moving as a whole, as in a manoeuvre."""
    if shaft_hz and shaft_hz < _SLOW_SHAFT_HZ:
        return SLOW_LOWEST_HZ
    return USUAL_LOWEST_HZ


def span_needed_s(shaft_hz: float | None) -> float:
    """Return how many seconds a spectrum must span to resolve this shaft's orders and its velocity.

    It is one of a few fixed spans. A shaft that is too slow for all of them gets the longest.
    """
    if not shaft_hz:
        return _SPANS_S[0]
    for_orders_s = _MIN_SHAFT_TURNS / shaft_hz
    for_velocity_s = _LOWEST_BIN / lowest_vibration_hz(shaft_hz)
    needed_s = max(for_orders_s, for_velocity_s)
    for span_s in _SPANS_S:
        if span_s >= needed_s:
            return span_s
    return _SPANS_S[-1]


def velocity_band(
    bin_hz: float, top_hz: float, shaft_hz: float | None = None, *, low_pass_hz: float | None = None
) -> Band | None:
    """Return the part of the standard's band that a spectrum can measure, to 0.1 Hz, or None if there is none.

    `bin_hz` is the spectrum's resolution, and `top_hz` its highest frequency. The band also ends at the cut-off of
    any filter that the samples have been through.
    """
    low_hz = max(lowest_vibration_hz(shaft_hz), _LOWEST_BIN * bin_hz)
    high_hz = min(_HIGHEST_HZ, top_hz, low_pass_hz if low_pass_hz and low_pass_hz > 0 else top_hz)
    if low_hz < high_hz:
        return round(low_hz, 1), round(high_hz, 1)
    return None


def velocity_rms(spectrum: Floats, bin_hz: float, band_hz: Band) -> Floats:
    """Map line spectra of acceleration, `(..., bins)` in m/s², to the velocity RMS in the band, `(...)` in mm/s."""
    weights = _velocity_weights(spectrum.shape[-1], bin_hz, band_hz)
    return np.asarray(np.sqrt(np.square(spectrum) @ weights))


@lru_cache(maxsize=256)
def _velocity_weights(bins: int, bin_hz: float, band_hz: Band) -> Floats:
    """Return `(bins,)`: the mean square of velocity, in (mm/s)², that a squared amplitude of 1 in each bin adds."""
    low_hz, high_hz = band_hz
    frequencies_hz = np.arange(bins) * bin_hz
    is_in_band = (frequencies_hz > low_hz - bin_hz / 2) & (frequencies_hz <= high_hz)
    # Integration divides by the angular frequency. Bin 0 takes that of bin 1, to stay finite.
    angular_frequencies = 2 * np.pi * np.maximum(frequencies_hz, bin_hz)
    amplitudes_mm_s = _MM_PER_M / angular_frequencies
    mean_squares = amplitudes_mm_s**2 / 2 / HANN_BANDWIDTH
    return np.where(is_in_band, mean_squares, 0).astype(np.float32)
