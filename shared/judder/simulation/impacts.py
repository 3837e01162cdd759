"""The blows that a pitted bearing or a broken tooth deals as the shaft turns."""

import math

import numpy as np

from judder.arrays import Array
from judder.simulation.tones import Rotation

_STRENGTH_SPREAD = 0.25  # no two balls strike alike


class Impacts:
    """About `per_turn` impacts in each turn of a shaft.

    Each interval is off by a random share, whose standard deviation is `slip`. A ball that has slipped does not
    catch up, so the errors add up: the impacts smear in a plain spectrum, and show as a line only in the envelope.
    """

    def __init__(self, rng: np.random.Generator, per_turn: float, slip: float) -> None:
        self._rng = rng
        self._interval = 1 / per_turn
        self._slip = slip
        self._next_turn = -math.inf

    def strike(self, rotation: Rotation) -> Array:
        """Return `(samples,)`: about 1 where an impact falls, and 0 elsewhere."""
        strengths = np.zeros(len(rotation.turns))
        first_turn = rotation.turns[0] - rotation.steps[0]
        if self._next_turn < first_turn:  # the defect is new
            self._next_turn = math.ceil(first_turn / self._interval) * self._interval
        while self._next_turn <= rotation.turns[-1]:
            strengths[rotation.turns.searchsorted(self._next_turn)] += self._rng.lognormal(0, _STRENGTH_SPREAD)
            self._next_turn += self._interval * self._rng.normal(1, self._slip)
        return strengths
