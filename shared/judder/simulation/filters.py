"""Filters that carry on where the last chunk ended."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from judder.arrays import Array


class RunningFilter:
    """A linear filter along the last axis. It starts at rest, and keeps its state from call to call."""

    def __init__(self, numerator: ArrayLike, denominator: ArrayLike) -> None:
        self._numerator = np.asarray(numerator)
        self._denominator = np.asarray(denominator)
        self._state: Array | None = None

    def __call__(self, signal: Array) -> Array:
        if self._state is None:
            self._state = np.zeros((*signal.shape[:-1], len(self._denominator) - 1))
        filtered, self._state = lfilter(self._numerator, self._denominator, signal, zi=self._state)
        return np.asarray(filtered)


def lag(time_constant_s: float, rate_hz: float) -> RunningFilter:
    """Return a first-order low-pass that leaves slow changes as they are."""
    kept = math.exp(-1 / (time_constant_s * rate_hz))
    return RunningFilter([1 - kept], [1, -kept])
