"""The complex Morlet scalogram.

One forward FFT of the zero-padded window serves all rows. Sixteen rows at a time then take their band of it and
transform it back, on a grid just fine enough to average their envelope over each column.
"""

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pywt
import scipy.fft
from numpy.typing import ArrayLike

from judder.arrays import Array, Floats
from judder.dsp._checks import as_signals
from judder.dsp._fft import get, inverse_fft, plus, put, times, unit_roots
from judder.dsp._lanes import LANES, aligned, nearest_power_of_two, splat, sqrt, store
from judder.dsp.jit import kernel
from judder.errors import InputError

WAVELET = pywt.ContinuousWavelet("cmor1.5-1.0")
ROWS, COLUMNS = 48, 96
_PADDING_SIGMAS = 3.6  # the slowest wavelet has fallen to 0.15% before it reaches the window's other end
_POINTS_PER_CYCLE = 1.75  # envelope points for each cycle of a group's highest row
_FAINTEST_GAIN = 1e-5
_BLOCK_SAMPLES = 1 << 16  # forward transforms are taken in blocks that stay in cache


class _Group(NamedTuple):
    """Up to 16 neighbouring rows that share an inverse FFT."""

    first_row: int
    first_bin: int
    filters: Floats
    roots: Array
    per_column: int


def row_frequencies(*, rate_hz: float, band_hz: tuple[float, float] | None = None, rows: int = ROWS) -> Array:
    """Return the centre frequency of each row. The default band is 10 to 300 Hz at 800 Hz and scales with the rate."""
    low, high = band_hz or (rate_hz / 80, rate_hz * 0.375)
    if not 0 < low < high <= rate_hz / 2 < math.inf:
        raise InputError(
            f"the band {low:g} to {high:g} Hz must rise, and lie above 0 and within half of {rate_hz:g} Hz"
        )
    return np.geomspace(low, high, rows)


def scalogram(
    windows: ArrayLike,
    *,
    rate_hz: float,
    band_hz: tuple[float, float] | None = None,
    rows: int = ROWS,
    columns: int = COLUMNS,
) -> Floats:
    """Map `(..., samples)` to `(..., rows, columns)`: log(1 + |CWT|), averaged over each column's share of the time.

    The mean is removed and the window is taken as zero beyond its ends, so gravity does not glow and nothing wraps
    around. A sine of amplitude A gives |CWT| = A. Rows are those of `row_frequencies`, lowest first.
    """
    signals = as_signals(windows, at_least=2)
    if rows < 1 or columns < 1:
        raise InputError(f"a scalogram needs at least one row and one column, got {rows} x {columns}")
    samples = signals.shape[-1]
    length, groups = _plan(samples, float(rate_hz), band_hz and (band_hz[0], band_hz[1]), rows, columns)
    flat = signals.reshape(-1, samples)
    out = np.empty((len(flat), rows, columns), np.float32)
    buffers = aligned(2, max(len(group.roots) for group in groups), 2)
    step = max(1, _BLOCK_SAMPLES // length)
    for start in range(0, len(flat), step):
        spectra = scipy.fft.rfft(_centre_and_pad(flat[start : start + step], length))
        for group in groups:
            _fill_rows(spectra, *group, buffers[0], buffers[1], out[start : start + step])
    return out.reshape(*signals.shape[:-1], rows, columns)


@lru_cache(maxsize=32)
def _plan(
    samples: int, rate_hz: float, band_hz: tuple[float, float] | None, rows: int, columns: int
) -> tuple[int, list[_Group]]:
    cycles = row_frequencies(rate_hz=rate_hz, band_hz=band_hz, rows=rows) / rate_hz  # per sample
    width = WAVELET.bandwidth_frequency * WAVELET.center_frequency**2
    padding = _PADDING_SIGMAS * math.sqrt(width / 2) / cycles[0]
    # The padded window must be a whole number both of samples and of columns.
    shared = math.gcd(samples, columns)
    units = scipy.fft.next_fast_len(math.ceil(shared * (1 + padding / samples)), real=True)
    length, padded_columns = units * samples // shared, units * columns // shared

    bins = np.arange(length // 2 + 1) / length
    groups = []
    for first_row in range(0, rows, LANES):
        centres = cycles[first_row : first_row + LANES]
        gains = np.exp(-(np.pi**2) * width * (bins[:, None] / centres - 1) ** 2)
        gains[bins == 0.5] /= 2
        used = np.flatnonzero(gains.max(axis=1) > _FAINTEST_GAIN)
        band = slice(used[0], used[-1] + 1)
        cycles_per_column = centres[-1] * samples / columns
        per_column = scipy.fft.next_fast_len(math.ceil(0.5 + _POINTS_PER_CYCLE * cycles_per_column), real=True)
        first_point = samples / columns / per_column / 2 - 0.5  # points sit in the middle of their stretch of time
        response = gains[band] * np.exp(2j * np.pi * bins[band, None] * first_point) * 2 / length
        filters = aligned(len(response), 2)
        filters[:, 0, : len(centres)], filters[:, 1, : len(centres)] = response.real, response.imag
        groups.append(_Group(first_row, int(used[0]), filters, unit_roots(padded_columns * per_column), per_column))
    return length, groups


@kernel
def _centre_and_pad(signals: Floats, length: int) -> Floats:
    padded = np.zeros((len(signals), length), np.float32)
    for i, signal in enumerate(signals):
        total = 0.0
        for t in range(len(signal)):
            total += signal[t]
        mean = np.float32(total / len(signal))
        for t in range(len(signal)):
            padded[i, t] = signal[t] - mean
    return padded


@kernel
def _log1p(value: Any) -> Any:
    exponent, inverse = nearest_power_of_two(value + 1.0)
    excess = value * inverse + (inverse - 1.0)
    ratio = excess / (excess + 2.0)
    square = ratio * ratio
    return ratio * (2.0 + square * (2 / 3 + square * (2 / 5 + square * (2 / 7)))) + exponent * math.log(2.0)


@kernel
def _fill_rows(
    spectra: Array,
    first_row: int,
    first_bin: int,
    filters: Floats,
    roots: Array,
    per_column: int,
    buffer: Floats,
    spare: Floats,
    out: Floats,
) -> None:
    points, columns = len(roots), out.shape[2]
    finished = np.empty((columns, LANES), np.float32)
    zero = splat(0.0)
    for i, spectrum in enumerate(spectra):
        for point in range(points):
            put(buffer, point, (zero, zero))
        # Folding a band that is wider than the grid is exact: the result is only ever sampled on that grid.
        point = first_bin % points
        for k in range(len(filters)):
            put(buffer, point, plus(get(buffer, point), times(get(filters, k), spectrum[first_bin + k])))
            point = point + 1 if point + 1 < points else 0
        wave = inverse_fft(buffer, spare, roots)

        for column in range(columns):
            total = excess = zero
            for j in range(per_column):
                real, imaginary = get(wave, column * per_column + j)
                magnitude = sqrt(real * real + imaginary * imaginary)
                excess = excess * magnitude + (excess + magnitude)  # one logarithm serves a product of three
                if j % 3 == 2 or j == per_column - 1:
                    total, excess = total + _log1p(excess), zero
            store(finished, column, total * (1 / per_column))
        for lane in range(min(LANES, out.shape[1] - first_row)):
            row = out[i, first_row + lane]
            for column in range(columns):
                row[column] = finished[column, lane]
