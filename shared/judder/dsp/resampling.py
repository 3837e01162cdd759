"""Resampling of whole windows. It keeps no state, so a window's result cannot depend on how its samples arrived."""

import math

import scipy.fft

from judder.arrays import Floats


def resample(windows: Floats, *, samples: int) -> Floats:
    """Map `(..., n)` to `(..., samples)` over the same span of time. If the two are equal, return `windows` itself.

    The discrete cosine transform is cut at the new Nyquist frequency, so nothing aliases. It mirrors the window at
    its ends, so it adds no step there as an FFT would.
    """
    given_samples = windows.shape[-1]
    if given_samples == samples:
        return windows
    cosines = scipy.fft.dct(windows, norm="ortho")
    same_energy = scipy.fft.idct(cosines, n=samples, norm="ortho")
    same_amplitude: Floats = same_energy * math.sqrt(samples / given_samples)
    return same_amplitude
