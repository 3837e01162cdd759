"""Line spectra, and the levels that are sums over them."""

from functools import lru_cache

import numpy as np
import scipy.fft

from judder.arrays import Floats
from judder.dsp.jit import kernel

HANN_BANDWIDTH = 1.5  # bins: summing a line spectrum's squares counts each line's power this many times
OCTAVES = 5


@lru_cache(maxsize=64)
def hann(samples: int) -> Floats:
    """Return the periodic Hann taper, whose half-overlapped copies add up to 1."""
    return (np.hanning(samples + 1)[:-1] + 1e-12).astype(np.float32)


def line_spectrum(centred: Floats) -> Floats:
    """Map `(..., samples)` with no mean to `(..., samples // 2 + 1)`, in which a sine of amplitude A reads A."""
    spectrum: Floats = np.abs(scipy.fft.rfft(centred * _unit_taper(centred.shape[-1]), overwrite_x=True))
    return spectrum


@lru_cache(maxsize=64)
def _unit_taper(samples: int) -> Floats:
    return np.asarray(2 * hann(samples) / hann(samples).sum(), np.float32)


def octave_rms(spectrum: Floats) -> Floats:
    """Map `(n, axes, bins)` to `(n, OCTAVES)`: the RMS of all axes in each of the top octaves, lowest first."""
    power = np.einsum("nak,nak->nk", spectrum, spectrum)
    last_bin = spectrum.shape[-1] - 1
    starts = np.minimum((last_bin >> np.arange(OCTAVES, 0, -1)) + 1, last_bin)
    return np.asarray(np.sqrt(np.add.reduceat(power, starts, axis=1) / (2 * HANN_BANDWIDTH)))


@kernel
def band_power(line: Floats, low_bin: float, high_bin: float) -> float:
    """Return the mean square of what one axis' line spectrum holds between two frequencies, given in bins."""
    first = max(1, int(np.ceil(low_bin)))
    band = line[first : max(first, int(np.ceil(high_bin)))]
    total = np.float32(0)
    for k in range(len(band)):
        total += band[k] * band[k]
    return float(total) / (2 * HANN_BANDWIDTH)


def peak_offset(below: float, at: float, above: float) -> float:
    """Return by how many bins a line lies above its highest bin, from that bin's amplitude and its neighbours'."""
    return 2 * (above - below) / max(below + 2 * at + above, 1e-30)
