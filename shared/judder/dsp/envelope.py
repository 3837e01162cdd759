"""The envelope spectrum, in which impacts that ring a housing show the rate at which they repeat.

This is the usual envelope analysis of bearings: a band-pass, the magnitude of the analytic signal, and its spectrum.
"""

import numpy as np
import scipy.fft

from judder.arrays import Array, Floats

MIN_RATE_HZ = 5000  # below this, a housing's resonances are out of reach
HIGHEST_LINE_HZ = 1000  # leaves room for a bearing's defect frequencies and their first harmonics
LOWEST_LINE_BIN = 4  # clear of the skirt of the envelope's own mean
_MIN_MEAN = 1e-20  # keeps a silent axis from dividing by zero


def envelope_transform(transform: Array) -> Array:
    """From the `rfft` of tapered samples, `(..., bins)`, return the `rfft` of the envelope of its top two octaves.

    The result has about half the bins, with the same bin width and the same taper. Its scale is arbitrary.
    """
    last_bin = transform.shape[-1] - 1
    top_two_octaves = transform[..., last_bin // 4 : last_bin]
    # Positive frequencies alone give the analytic signal. Moving them down to 0 Hz leaves its magnitude as it is.
    analytic = scipy.fft.ifft(top_two_octaves, last_bin)
    return np.asarray(scipy.fft.rfft(np.abs(analytic)))


def deepest_modulation(envelope: Array, bin_hz: float) -> Floats:
    """Map `envelope_transform`'s `(..., bins)` to `(...)`: its strongest line, as a share of the envelope's mean."""
    stop_bin = max(LOWEST_LINE_BIN + 1, round(HIGHEST_LINE_HZ / bin_hz))
    strongest = np.abs(envelope[..., LOWEST_LINE_BIN:stop_bin]).max(axis=-1)
    mean = np.maximum(envelope[..., 0].real, _MIN_MEAN)
    # A line has half of its amplitude at the negative frequency, and the mean does not.
    return np.asarray(2 * strongest / mean, np.float32)
