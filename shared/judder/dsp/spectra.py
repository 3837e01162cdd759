"""Line spectra, and the levels that are sums over them.

A *line spectrum* holds the amplitudes of a Hann-tapered signal, scaled so that a sine of amplitude A reads A.
"""

from functools import lru_cache

import numpy as np
import scipy.fft

from judder.arrays import Floats
from judder.dsp.jit import kernel

# The Hann taper's equivalent noise bandwidth, in bins. A sum of squares counts each line's power this many times.
HANN_BANDWIDTH = 1.5
OCTAVES = 5  # the columns of `octave_rms`, which the features message carries
_TAPER_FLOOR = 1e-12  # the taper of a single sample would otherwise have a sum of zero
_MIN_AMPLITUDE = 1e-30  # keeps an empty spectrum from dividing by zero


@lru_cache(maxsize=64)
def hann(samples: int) -> Floats:
    """Return the periodic Hann taper, whose half-overlapped copies add up to 1. It is shared, so do not write to it."""
    return (np.hanning(samples + 1)[:-1] + _TAPER_FLOOR).astype(np.float32)


def line_spectrum(centred: Floats) -> Floats:
    """Map `(..., samples)` with no mean to its line spectrum `(..., samples // 2 + 1)`, in the same unit."""
    tapered = centred * _amplitude_taper(centred.shape[-1])
    spectrum: Floats = np.abs(scipy.fft.rfft(tapered, overwrite_x=True))
    return spectrum


@lru_cache(maxsize=64)
def _amplitude_taper(samples: int) -> Floats:
    """Return a Hann taper whose sum is 2, because a sine has half of its amplitude at the negative frequency."""
    taper = hann(samples)
    return np.asarray(2 * taper / taper.sum(), np.float32)


def octave_rms(spectrum: Floats) -> Floats:
    """Map line spectra `(n, axes, bins)` to `(n, OCTAVES)`: the RMS of all axes together in each octave.

    The lowest octave comes first, and the highest ends at the last bin.
    """
    squares = np.einsum("nak,nak->nk", spectrum, spectrum)
    last_bin = spectrum.shape[-1] - 1
    lower_edges = last_bin // 2 ** np.arange(OCTAVES, 0, -1)
    first_bins = np.minimum(lower_edges + 1, last_bin)
    totals = np.add.reduceat(squares, first_bins, axis=1)
    return np.asarray(np.sqrt(totals / (2 * HANN_BANDWIDTH)))


@kernel
def band_power(line: Floats, low_bin: float, high_bin: float) -> float:
    """Return the mean square of what a line spectrum `(bins,)` holds from `low_bin` up to, but without, `high_bin`.

    The edges may lie between bins. Bin 0, the mean, never counts.
    """
    first = max(1, int(np.ceil(low_bin)))
    stop = max(first, int(np.ceil(high_bin)))
    band = line[first:stop]
    total = np.float32(0)
    for k in range(len(band)):
        total += band[k] * band[k]
    return float(total) / (2 * HANN_BANDWIDTH)  # the mean square of a sine is half its amplitude squared


def peak_offset(below: float, at: float, above: float) -> float:
    """Return by how many bins a line lies above its highest bin, from that bin's amplitude and its neighbours'.

    This is the three-point interpolation for a Hann taper.
    """
    return 2 * (above - below) / max(below + 2 * at + above, _MIN_AMPLITUDE)
