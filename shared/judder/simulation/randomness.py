"""Random processes: slow wander, gusts and broadband noise."""

import math

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.simulation.filters import lag

_WANDER_WAVES = 12  # enough for the sum to be close to Gaussian, and never to repeat


class Wander:
    """A smooth random curve with a mean of 0 and a variance of 1, made of periods in the given range.

    It has no state, so it can be read at any time without passing through the times before.
    """

    def __init__(self, rng: np.random.Generator, shortest_s: float, longest_s: float) -> None:
        self._periods_s = np.exp(rng.uniform(math.log(shortest_s), math.log(longest_s), _WANDER_WAVES))
        self._phases = rng.uniform(0, 2 * np.pi, _WANDER_WAVES)

    def at(self, time_s: ArrayLike) -> Array:
        angles = 2 * np.pi * np.divide.outer(time_s, self._periods_s) + self._phases
        return np.asarray(np.sin(angles).sum(axis=-1) * math.sqrt(2 / _WANDER_WAVES))


def gusts(rng: np.random.Generator, shape: tuple[int, int], *, lasting_s: float, rate_hz: float) -> Array:
    """Return `(channels, samples)` of noise with a variance of 1 that forgets its past in about `lasting_s`."""
    return lag(lasting_s, rate_hz)(rng.standard_normal(shape)) * math.sqrt(2 * lasting_s * rate_hz)


def white_noise(rng: np.random.Generator, samples: int, rate_hz: float) -> Array:
    """Return `(3, samples)` with a density of 1 per √Hz. Two short draws give the same as one long one."""
    return np.multiply(rng.standard_normal((samples, 3)).T, math.sqrt(rate_hz / 2), order="C")


class Broadband:
    """Noise on three axes with a density of 1 per √Hz up to `corner_hz`, and 6 dB less for each octave beyond."""

    def __init__(self, rng: np.random.Generator, corner_hz: float, rate_hz: float) -> None:
        self._rng = rng
        self._rate_hz = rate_hz
        self._low_pass = lag(1 / (2 * np.pi * corner_hz), rate_hz)

    def draw(self, samples: int) -> Array:
        """Return the next `(3, samples)`."""
        return self._low_pass(white_noise(self._rng, samples, self._rate_hz))
