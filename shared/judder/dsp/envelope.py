"""The envelope spectrum, in which impacts that ring a housing show the rate at which they repeat."""

import numpy as np
import scipy.fft

from judder.arrays import Array, Floats

MIN_RATE_HZ = 5000  # below this, a housing's resonances are out of reach
HIGHEST_LINE_HZ = 1000
LOWEST_LINE_BIN = 4  # clear of the skirt of the envelope's own mean


def envelope_transform(transform: Array) -> Array:
    """From the `rfft` of tapered samples, `(..., bins)`, return the `rfft` of the envelope of its top two octaves.

    The result has the same bin width and the same taper. Its scale is arbitrary.
    """
    last_bin = transform.shape[-1] - 1
    analytic = scipy.fft.ifft(transform[..., last_bin // 4 : last_bin], last_bin)
    return np.asarray(scipy.fft.rfft(np.abs(analytic)))


def deepest_modulation(envelope: Array, bin_hz: float) -> Floats:
    """Map `envelope_transform`'s `(..., bins)` to `(...)`: its strongest line, as a share of the envelope's mean."""
    top_bin = max(LOWEST_LINE_BIN + 1, round(HIGHEST_LINE_HZ / bin_hz))
    strongest = np.abs(envelope[..., LOWEST_LINE_BIN:top_bin]).max(axis=-1)
    return np.asarray(2 * strongest / np.maximum(envelope[..., 0].real, 1e-20), np.float32)
