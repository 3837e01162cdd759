"""Designs the scalogram's filters: the spectra of complex Morlet wavelets, sixteen rows to a group."""

import math
from typing import NamedTuple

import numpy as np
import pywt
import scipy.fft

from judder.arrays import Array, Floats
from judder.dsp._fft import unit_roots
from judder.dsp._lanes import LANES, aligned_zeros

# A bandwidth of 1.5 and a centre frequency of 1, in PyWavelets' terms. Every trained network depends on this choice.
WAVELET = pywt.ContinuousWavelet("cmor1.5-1.0")
# Over time in cycles, the wavelet's envelope is exp(-t² / this). Its gain at f is exp(-π² · this · (f / centre - 1)²).
_WIDTH_CYCLES_SQUARED = WAVELET.bandwidth_frequency * WAVELET.center_frequency**2

_PADDING_SIGMAS = 3.6  # the slowest wavelet has fallen to 0.15% before it reaches the window's other end
# The envelope is sampled this often in each cycle of a group's highest row. More points cost time, and average better.
_POINTS_PER_CYCLE = 1.75
_EXTRA_POINTS_PER_COLUMN = 0.5  # a margin that matters where a column holds only a cycle or so
_MIN_GAIN = 1e-5  # bins that no row of a group passes at -100 dB or more are skipped
_NYQUIST_CYCLES_PER_SAMPLE = 0.5  # half the rate


class RowGroup(NamedTuple):
    """Up to 16 neighbouring rows that share an inverse FFT, one in each lane."""

    first_row: int
    first_bin: int  # of the padded window's spectrum, where `filters` begins
    filters: Floats  # (bins, 2, LANES): the real and the imaginary part of each row's response
    roots: Array  # for the inverse FFT, whose points span the padded window
    points_per_column: int


class FilterBank(NamedTuple):
    """All that the scalogram needs for windows of one size."""

    padded_samples: int
    groups: list[RowGroup]


def design_filter_bank(centres: Array, *, samples: int, columns: int) -> FilterBank:
    """Return the filters for windows of `samples`. `centres` is `(rows,)`, rising, in cycles per sample."""
    sigma_cycles = math.sqrt(_WIDTH_CYCLES_SQUARED / 2)
    padding_samples = _PADDING_SIGMAS * sigma_cycles / centres[0]
    # The padded window must be a whole number both of samples and of columns. A unit is the shortest such stretch.
    window_units = math.gcd(samples, columns)
    padded_units = _fast_size(window_units * (1 + padding_samples / samples))
    padded_samples = padded_units * samples // window_units
    padded_columns = padded_units * columns // window_units

    frequencies = np.arange(padded_samples // 2 + 1) / padded_samples  # of each bin, in cycles per sample
    groups = []
    for first_row in range(0, len(centres), LANES):
        group_centres = centres[first_row : first_row + LANES]
        gains = _gains(frequencies, group_centres)
        passed_bins = np.flatnonzero(gains.max(axis=1) > _MIN_GAIN)
        band = slice(passed_bins[0], passed_bins[-1] + 1)

        cycles_per_column = group_centres[-1] * samples / columns
        points_per_column = _fast_size(_EXTRA_POINTS_PER_COLUMN + _POINTS_PER_CYCLE * cycles_per_column)
        samples_per_point = samples / columns / points_per_column
        # This shift in time puts each point in the middle of the samples that it stands for.
        shift_samples = samples_per_point / 2 - 0.5
        shift = np.exp(2j * np.pi * frequencies[band, None] * shift_samples)
        # The 2 makes up for the negative frequencies, and the division scales the inverse FFT.
        responses = gains[band] * shift * 2 / padded_samples

        group = RowGroup(
            first_row=first_row,
            first_bin=int(band.start),
            filters=_in_lanes(responses),
            roots=unit_roots(padded_columns * points_per_column),
            points_per_column=points_per_column,
        )
        groups.append(group)
    return FilterBank(padded_samples, groups)


def _gains(frequencies: Array, centres: Array) -> Array:
    """Return `(bins, rows)`: each wavelet's gain, which is 1 at its centre. Both arguments are in cycles per sample."""
    detuning = frequencies[:, None] / centres - 1
    gains: Array = np.exp(-(np.pi**2) * _WIDTH_CYCLES_SQUARED * detuning**2)
    # This bin holds its positive and its negative frequency together, and must not be doubled with the others.
    gains[frequencies == _NYQUIST_CYCLES_PER_SAMPLE] /= 2
    return gains


def _in_lanes(responses: Array) -> Floats:
    """Map complex `(bins, rows)` to `(bins, 2, LANES)`. Lanes without a row hold zeros."""
    bins, rows = responses.shape
    filters = aligned_zeros(bins, 2)
    filters[:, 0, :rows] = responses.real
    filters[:, 1, :rows] = responses.imag
    return filters


def _fast_size(at_least: float) -> int:
    """Return the next size whose only factors are 2, 3 and 5, for which `inverse_fft` has fast butterflies."""
    return int(scipy.fft.next_fast_len(math.ceil(at_least), real=True))
