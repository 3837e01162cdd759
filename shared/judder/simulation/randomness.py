"""Random processes: slow wander, gusts and broadband noise."""

import math
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.simulation.filters import first_order_lag

_WANDER_WAVES = 12  # enough for the sum to be close to Gaussian, and never to repeat


class Stream(IntEnum):
    """What a generator is for. This is part of its seed, so that one seed gives each purpose other numbers."""

    BUILD = 0
    RUN = 1
    THROTTLE_STEPS = 2
    DROP_TOWER = 3
    FLIGHT_PLAN = 4


class Wander:
    """A smooth random curve with a mean of 0 and a variance of 1: a sum of sines with periods in the given range.

    It has no state, so it can be read at any time without passing through the times before.
    """

    def __init__(self, rng: np.random.Generator, shortest_s: float, longest_s: float) -> None:
        log_periods = rng.uniform(math.log(shortest_s), math.log(longest_s), _WANDER_WAVES)
        self._periods_s = np.exp(log_periods)
        self._phases_rad = rng.uniform(0, 2 * np.pi, _WANDER_WAVES)

    def at(self, time_s: ArrayLike) -> Array:
        """Return the curve's value at each time, in the shape of `time_s`."""
        cycles = np.divide.outer(time_s, self._periods_s)
        waves = np.sin(2 * np.pi * cycles + self._phases_rad)
        return np.asarray(waves.sum(axis=-1) * math.sqrt(2 / _WANDER_WAVES))  # each sine has a variance of 1/2


def gusts(rng: np.random.Generator, *, channels: int, samples: int, lasting_s: float, rate_hz: float) -> Array:
    """Return `(channels, samples)` of noise that starts at 0, and settles at a variance of 1.

    It is a first-order Gauss-Markov process, whose correlation falls by a factor of e in `lasting_s`.
    """
    low_pass = first_order_lag(lasting_s, rate_hz)
    return low_pass(rng.standard_normal((channels, samples))) * math.sqrt(2 * lasting_s * rate_hz)


def white_noise(rng: np.random.Generator, samples: int, rate_hz: float) -> Array:
    """Return `(3, samples)` with a density of 1 per √Hz, from 0 to half the rate."""
    # The numbers are drawn sample by sample, and not axis by axis, so two short draws give the same as one long one.
    unit_noise = rng.standard_normal((samples, 3)).T
    return np.multiply(unit_noise, math.sqrt(rate_hz / 2), order="C")


class Broadband:
    """Noise on three axes with a density of 1 per √Hz up to `corner_hz`, and 6 dB less for each octave beyond."""

    def __init__(self, rng: np.random.Generator, *, corner_hz: float, rate_hz: float) -> None:
        self._rng = rng
        self._rate_hz = rate_hz
        time_constant_s = 1 / (2 * np.pi * corner_hz)
        self._low_pass = first_order_lag(time_constant_s, rate_hz)

    def draw(self, samples: int) -> Array:
        """Return the next `(3, samples)`."""
        return self._low_pass(white_noise(self._rng, samples, self._rate_hz))
