"""The scalogram: the magnitude of the continuous wavelet transform (CWT) with a complex Morlet wavelet.

One forward FFT of the zero-padded window serves all rows. Sixteen rows at a time then take their band of it and
transform it back, on a grid just fine enough to average their envelope over each column.

The image's size is that of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing
UAVs".
"""

import math
from functools import lru_cache

import numpy as np
import scipy.fft
from numpy.typing import ArrayLike

from judder.arrays import Array, Floats
from judder.dsp._checks import as_signals
from judder.dsp._complex_lanes import ComplexLanes, load_point, magnitude, plus, store_point, times
from judder.dsp._fft import inverse_fft
from judder.dsp._lanes import LANES, Lanes, aligned_zeros, broadcast, nearest_power_of_two, store
from judder.dsp._morlet_bank import FilterBank, RowGroup, design_filter_bank
from judder.dsp._sums import float64_sum
from judder.dsp.jit import kernel
from judder.errors import InputError

ROWS = 48  # frequencies, as in the paper
COLUMNS = 96  # times, as in the paper
_SAMPLES_PER_LOWEST_CYCLE = 80  # by default, which is 10 Hz at the paper's rate of 800 Hz
_HIGHEST_SHARE_OF_RATE = 0.375  # by default, which is 300 Hz at 800 Hz and leaves the top wavelet room below Nyquist
_BLOCK_SAMPLES = 2**16  # forward transforms are taken in blocks that stay in the CPU's cache
_POINTS_PER_LOGARITHM = 3  # more would save time, and bring the product of large magnitudes nearer to overflow


def row_frequencies(*, rate_hz: float, band_hz: tuple[float, float] | None = None, rows: int = ROWS) -> Array:
    """Return `(rows,)`: each row's centre frequency in Hz, in equal ratios from one end of the band to the other.

    The default band is 10 to 300 Hz at 800 Hz, and scales with the rate. Raise `InputError` for a band that does not
    rise, or that reaches 0 or passes half the rate.
    """
    low_hz, high_hz = band_hz or (rate_hz / _SAMPLES_PER_LOWEST_CYCLE, rate_hz * _HIGHEST_SHARE_OF_RATE)
    if not 0 < low_hz < high_hz <= rate_hz / 2 < math.inf:
        raise InputError(
            f"the band {low_hz:g} to {high_hz:g} Hz must rise, and lie above 0 and within half of {rate_hz:g} Hz"
        )
    return np.geomspace(low_hz, high_hz, rows)


def scalogram(
    windows: ArrayLike,
    *,
    rate_hz: float,
    band_hz: tuple[float, float] | None = None,
    rows: int = ROWS,
    columns: int = COLUMNS,
) -> Floats:
    """Map `(..., samples)` to `(..., rows, columns)`: log(1 + |CWT|), averaged over each column's share of the time.

    A sine of amplitude A gives |CWT| = A. Rows are those of `row_frequencies`, lowest first. The mean is removed, so
    gravity does not show in the low rows. The window is taken as zero beyond its ends, so nothing wraps around.

    Raise `InputError` for samples that are not finite, for fewer than two, or for a band that the rate cannot hold.

    >>> scalogram(np.zeros((10, 3, 1024)), rate_hz=800).shape
    (10, 3, 48, 96)
    """
    signals = as_signals(windows, min_samples=2)
    if rows < 1 or columns < 1:
        raise InputError(f"a scalogram needs at least one row and one column, got {rows} x {columns}")
    if band_hz:
        band_hz = (band_hz[0], band_hz[1])  # a list could not be a key of the cache
    *batch_shape, samples = signals.shape
    bank = _plan(samples, float(rate_hz), band_hz, rows, columns)

    signals = signals.reshape(-1, samples)
    images = np.empty((len(signals), rows, columns), np.float32)
    most_points = max(len(group.roots) for group in bank.groups)
    buffer, spare = aligned_zeros(2, most_points, 2)
    signals_per_block = max(1, _BLOCK_SAMPLES // bank.padded_samples)
    for start in range(0, len(signals), signals_per_block):
        block = slice(start, start + signals_per_block)
        spectra = scipy.fft.rfft(_centre_and_pad(signals[block], bank.padded_samples))
        for group in bank.groups:
            _fill_rows(images[block], spectra, group, buffer, spare)
    return images.reshape(*batch_shape, rows, columns)


@lru_cache(maxsize=32)
def _plan(samples: int, rate_hz: float, band_hz: tuple[float, float] | None, rows: int, columns: int) -> FilterBank:
    centres_hz = row_frequencies(rate_hz=rate_hz, band_hz=band_hz, rows=rows)
    return design_filter_bank(centres_hz / rate_hz, samples=samples, columns=columns)


@kernel
def _centre_and_pad(signals: Floats, padded_samples: int) -> Floats:
    """Map `(n, samples)` to `(n, padded_samples)`: each signal less its mean, then zeros."""
    padded = np.zeros((len(signals), padded_samples), np.float32)
    for i, signal in enumerate(signals):
        mean = np.float32(float64_sum(signal) / len(signal))
        centred = padded[i]
        for t in range(len(signal)):
            centred[t] = signal[t] - mean
    return padded


@kernel
def _fill_rows(images: Floats, spectra: Array, group: RowGroup, buffer: Floats, spare: Floats) -> None:
    """Write one group's rows of `(n, rows, columns)` from the spectra `(n, bins)`. The buffers are scratch space."""
    _, rows, columns = images.shape
    pixels = np.empty((columns, LANES), np.float32)
    for i, spectrum in enumerate(spectra):
        _filter_into(buffer, spectrum, group)
        coefficients = inverse_fft(buffer, spare, group.roots)
        for column in range(columns):
            store(pixels, column, _mean_log_magnitude(coefficients, column, group.points_per_column))
        for lane in range(min(LANES, rows - group.first_row)):
            row = images[i, group.first_row + lane]
            for column in range(columns):
                row[column] = pixels[column, lane]


@kernel
def _filter_into(buffer: Floats, spectrum: Array, group: RowGroup) -> None:
    """Fill `buffer` with the spectrum times each row's filter, as the input of the group's inverse FFT.

    Bins beyond the size of that FFT wrap around and add up. This aliasing is exact, because the result is only ever
    sampled on the FFT's own grid.
    """
    points = len(group.roots)
    zero = broadcast(0.0)
    for point in range(points):
        store_point(buffer, point, ComplexLanes(zero, zero))
    point = group.first_bin % points
    for k in range(len(group.filters)):
        earlier = load_point(buffer, point)
        filtered = times(load_point(group.filters, k), spectrum[group.first_bin + k])
        store_point(buffer, point, plus(earlier, filtered))
        point = point + 1 if point + 1 < points else 0


@kernel
def _mean_log_magnitude(coefficients: Floats, column: int, points_per_column: int) -> Lanes:
    """Return the mean of log(1 + |coefficient|) over the points of one column.

    A sum of logarithms is the logarithm of a product, so a few points share one. The product is held less 1, which
    keeps the precision of small magnitudes.
    """
    zero = broadcast(0.0)
    total = zero
    product_less_one = zero
    for j in range(points_per_column):
        size = magnitude(load_point(coefficients, column * points_per_column + j))
        product_less_one = product_less_one * size + (product_less_one + size)
        is_product_full = j % _POINTS_PER_LOGARITHM == _POINTS_PER_LOGARITHM - 1
        if is_product_full or j == points_per_column - 1:
            total = total + _log1p(product_less_one)
            product_less_one = zero
    return total * (1 / points_per_column)


@kernel
def _log1p(value: Lanes) -> Lanes:
    """Return log(1 + value) for values of 0 or more.

    Write 1 + value as m · 2**e, with m near 1. Then log(m) is 2 artanh((m - 1) / (m + 1)), and four terms of that
    function's series reach the precision of a float32.
    """
    exponent, inverse_power = nearest_power_of_two(value + 1.0)
    mantissa_less_one = value * inverse_power + (inverse_power - 1.0)
    ratio = mantissa_less_one / (mantissa_less_one + 2.0)
    square = ratio * ratio
    log_mantissa = ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7))))
    return log_mantissa + exponent * math.log(2.0)
