"""Filters that carry on where the last chunk ended."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from judder.arrays import Array


class RunningFilter:
    """A linear filter along the last axis, with the coefficients that `scipy.signal.lfilter` takes.

    It starts at rest, and keeps its state from call to call. So only the last axis may change its length.
    """

    def __init__(self, numerator: ArrayLike, denominator: ArrayLike) -> None:
        self._numerator = np.asarray(numerator)
        self._denominator = np.asarray(denominator)
        self._state: Array | None = None

    def __call__(self, signal: Array) -> Array:
        """Filter the next chunk, `(..., samples)`."""
        if self._state is None:
            order = len(self._denominator) - 1
            self._state = np.zeros((*signal.shape[:-1], order))
        filtered, self._state = lfilter(self._numerator, self._denominator, signal, zi=self._state)
        return np.asarray(filtered)


def first_order_lag(time_constant_s: float, rate_hz: float) -> RunningFilter:
    """Return a first-order low-pass filter with a gain of 1 for slow changes."""
    kept_share = math.exp(-1 / (time_constant_s * rate_hz))  # of its output, from one sample to the next
    return RunningFilter([1 - kept_share], [1, -kept_share])
