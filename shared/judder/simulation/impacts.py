"""When a pitted bearing or a broken tooth strikes, as its shaft turns."""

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

    def __init__(self, rng: np.random.Generator, *, per_turn: float, slip: float) -> None:
        self._rng = rng
        self._interval_turns = 1 / per_turn
        self._slip = slip
        self._next_at_turns = -math.inf

    def strengths(self, rotation: Rotation) -> Array:
        """Return `(samples,)` for the shaft's next block: about 1 where an impact falls, and 0 elsewhere."""
        start_turns = rotation.turns[0] - rotation.turns_per_sample[0]
        is_new_defect = self._next_at_turns < start_turns
        if is_new_defect:
            self._next_at_turns = math.ceil(start_turns / self._interval_turns) * self._interval_turns

        strengths = np.zeros(len(rotation.turns))
        while self._next_at_turns <= rotation.turns[-1]:
            sample = rotation.turns.searchsorted(self._next_at_turns)
            strengths[sample] += self._rng.lognormal(0, _STRENGTH_SPREAD)
            self._next_at_turns += self._interval_turns * self._rng.normal(1, self._slip)
        return strengths
