"""Resampling of whole windows. It keeps no state, so a window's result cannot depend on how its samples arrived."""

import math

import scipy.fft

from judder.arrays import Floats


def resample(windows: Floats, *, samples: int) -> Floats:
    """Map `(..., n)` to `(..., samples)` over the same span of time.

    The cosine series is cut at the new Nyquist frequency, so nothing folds down, and its mirrored ends add no step.
    """
    if windows.shape[-1] == samples:
        return windows
    series = scipy.fft.dct(windows, norm="ortho")
    resampled: Floats = scipy.fft.idct(series, n=samples, norm="ortho") * math.sqrt(samples / windows.shape[-1])
    return resampled
