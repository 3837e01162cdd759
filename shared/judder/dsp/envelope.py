"""The envelope spectrum, in which impacts that ring a housing show the rate at which they repeat."""

import numpy as np
import scipy.fft

from judder.arrays import Floats
from judder.dsp.levels import line_spectrum

MIN_RATE_HZ = 5000  # below this, a housing's resonances are out of reach
_HIGHEST_LINE_HZ = 1000
_LOWEST_BIN = 4


def envelope_line(centred: Floats, *, rate_hz: float) -> Floats:
    """Map `(..., samples)` to `(..., 2)`: the frequency of the envelope's strongest line, and its depth of modulation.

    The envelope is that of 1/8 to 1/2 of the rate. Both figures are 0 where the rate is too low.
    """
    samples = centred.shape[-1]
    if rate_hz < MIN_RATE_HZ:
        return np.zeros((*centred.shape[:-1], 2), np.float32)
    envelope = np.abs(scipy.fft.ifft(scipy.fft.rfft(centred)[..., samples // 8 : samples // 2], samples // 2))
    mean = envelope.mean(axis=-1, keepdims=True)
    top = max(_LOWEST_BIN + 1, round(_HIGHEST_LINE_HZ * samples / rate_hz))
    depths = line_spectrum(envelope - mean)[..., _LOWEST_BIN:top] / np.maximum(mean, 1e-20)
    return np.stack([(depths.argmax(axis=-1) + _LOWEST_BIN) * rate_hz / samples, depths.max(axis=-1)], -1).astype(
        np.float32
    )
