"""Velocity RMS, the figure that ISO 20816 sets its zones on, and the frequencies that count as vibration."""

from functools import lru_cache

import numpy as np

from judder.arrays import Floats
from judder.dsp.spectra import HANN_BANDWIDTH

# ISO 20816-3 measures from 10 Hz, and from 2 Hz on machines of 600 rpm or less.
USUAL_LOWEST_HZ = 10.0
SLOW_LOWEST_HZ = 2.0
HIGHEST_HZ = 1000.0
_SLOW_SHAFT_HZ = 12.0  # a little over 600 rpm, so that the edge of the band cuts no shaft's line in two
_LOWEST_BIN = 3  # below it, what is left of gravity and drift would count
_SHAFT_TURNS = 10  # in a spectrum of this many turns, each order has clear space on both sides
_SPANS_S = (1.28, 2.56, 5.12)  # the last resolves 120 rpm, the slowest that the standard covers

Band = tuple[float, float]


def lowest_vibration_hz(shaft_hz: float | None) -> float:
    """Return the frequency below which acceleration is the machine moving as a whole, as in a manoeuvre."""
    return SLOW_LOWEST_HZ if shaft_hz and shaft_hz < _SLOW_SHAFT_HZ else USUAL_LOWEST_HZ


def span_needed_s(shaft_hz: float | None) -> float:
    """Return how many seconds a spectrum must span to resolve this shaft's orders and its velocity."""
    if not shaft_hz:
        return _SPANS_S[0]
    least_s = max(_SHAFT_TURNS / shaft_hz, _LOWEST_BIN / lowest_vibration_hz(shaft_hz))
    return next((span_s for span_s in _SPANS_S if span_s >= least_s), _SPANS_S[-1])


def velocity_band(bin_hz: float, top_hz: float, shaft_hz: float | None = None) -> Band | None:
    """Return the part of the standard's band that a spectrum of this resolution and reach can measure."""
    low_hz = max(lowest_vibration_hz(shaft_hz), _LOWEST_BIN * bin_hz)
    high_hz = min(HIGHEST_HZ, top_hz)
    return (round(low_hz, 1), round(high_hz, 1)) if low_hz < high_hz else None


def velocity_rms(spectrum: Floats, bin_hz: float, band_hz: Band) -> Floats:
    """Map `(..., bins)` of acceleration amplitudes in m/s² to `(...)` in mm/s."""
    weights = _weights(spectrum.shape[-1], bin_hz, band_hz)
    return np.asarray(np.sqrt(np.square(spectrum) @ weights))


@lru_cache(maxsize=256)
def _weights(bins: int, bin_hz: float, band_hz: Band) -> Floats:
    low_hz, high_hz = band_hz
    hz = np.arange(bins) * bin_hz
    mm_per_s = 1000 / (2 * np.pi * np.maximum(hz, bin_hz))
    inside = (hz > low_hz - bin_hz / 2) & (hz <= high_hz)
    return np.where(inside, mm_per_s**2 / 2 / HANN_BANDWIDTH, 0).astype(np.float32)
