"""Values over time, thinned to what a picture can show."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array

MOST_POINTS = 1500  # more than a picture has pixels across
WAVEFORM_CHANNELS = ("x", "y", "z", "throttle")  # the rows of a recording's trace


class Buckets(NamedTuple):
    """The lowest and the highest value in each of `n` spans of time."""

    times_s: Array  # (n,), the start of each
    lows: Array  # (channels, n)
    highs: Array  # (channels, n)

    def merged(self, count: int) -> "Buckets":
        """Return one bucket for every `count` of these. NaN counts as no value."""
        starts = np.arange(0, len(self.times_s), count)
        return Buckets(
            times_s=np.fmin.reduceat(self.times_s, starts),
            lows=np.fmin.reduceat(self.lows, starts, axis=1),
            highs=np.fmax.reduceat(self.highs, starts, axis=1),
        )


class Trace:
    """Keeps the extremes of each bucket, so that no peak is lost. Buckets double in length as the values grow."""

    def __init__(self) -> None:
        self._parts: list[Buckets] = []
        self._buckets = 0
        self._values_per_bucket = 1

    def add(self, times_s: Array, values: Array) -> None:
        """Append `(channels, n)` values at `(n,)` times."""
        part = Buckets(times_s, values, values).merged(self._values_per_bucket)
        self._parts.append(part)
        self._buckets += len(part.times_s)
        while self._buckets > 2 * MOST_POINTS:
            halved = self.buckets().merged(2)
            self._parts = [halved]
            self._buckets = len(halved.times_s)
            self._values_per_bucket *= 2

    def buckets(self) -> Buckets:
        """Return all that was added, which must be something."""
        return Buckets(
            times_s=np.hstack([part.times_s for part in self._parts]),
            lows=np.hstack([part.lows for part in self._parts]),
            highs=np.hstack([part.highs for part in self._parts]),
        )
