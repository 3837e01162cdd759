"""The mean, the RMS and the extremes of one axis of a recording of any length."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.units import LARGEST_VALUE


class Levels(NamedTuple):
    """The figures of one axis, in the samples' unit. All are 0 if no sample is finite."""

    mean: float = 0.0
    rms: float = 0.0  # about the mean
    peak: float = 0.0  # the greatest distance from the mean
    crest: float = 0.0  # the peak over the RMS
    clipped_share: float = 0.0  # of the samples, those that repeat the highest or the lowest value


@dataclass
class _Minimum:
    """The lowest value so far, and how many samples had it."""

    value: float = math.inf
    count: int = 0

    def add(self, values: Array) -> None:
        lowest = float(values.min())
        if lowest < self.value:
            self.value = lowest
            self.count = 0
        if lowest == self.value:
            self.count += int((values == lowest).sum())


class LevelMeter:
    """Takes one axis a frame at a time. `count` is the number of finite samples so far; the others are left out."""

    def __init__(self) -> None:
        self.count = 0
        self._mean = 0.0
        self._squares = 0.0  # the sum of the squared distances from the mean
        self._lowest = _Minimum()
        self._lowest_negated = _Minimum()  # the highest value, with its sign turned

    def add(self, samples: Floats) -> None:
        """Take `(n,)` samples. Their mean and variance are merged in by Chan's pairwise update."""
        values = samples[np.abs(samples) < LARGEST_VALUE].astype(float)
        if not values.size:
            return
        own_mean = float(values.mean())
        deviations = values - own_mean
        own_squares = float(deviations @ deviations)

        total = self.count + len(values)
        mean_difference = own_mean - self._mean
        self._squares += own_squares + mean_difference**2 * self.count * len(values) / total
        self._mean += mean_difference * len(values) / total
        self.count = total

        self._lowest.add(values)
        self._lowest_negated.add(-values)

    def levels(self) -> Levels:
        """Return the figures of all the samples so far."""
        if not self.count:
            return Levels()
        highest = -self._lowest_negated.value
        rms = (self._squares / self.count) ** 0.5
        peak = max(self._mean - self._lowest.value, highest - self._mean)
        repeats = (self._lowest.count - 1) + (self._lowest_negated.count - 1)  # any signal has each extreme once
        return Levels(
            mean=self._mean,
            rms=rms,
            peak=peak,
            crest=peak / rms if rms else 0.0,
            clipped_share=min(1.0, repeats / self.count),
        )
