"""What goes wrong with a quadcopter or a gearmotor, and how it grows. Times are those of the machine's `time_s`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.errors import InputError

Race = Literal["outer-race", "inner-race"]
FaultKind = Literal["chipped-propeller", "loose-mount", "imbalance", "misalignment", "damaged-tooth", Race]
_Kind = TypeVar("_Kind", bound=str)

ROTORS = 4  # of a quadcopter
_SHORTEST_GROWTH_S = 1e-9  # stands in for a growth of 0, which is a sudden step

# A spall grows in proportion to its size, so exponentially. These are the e-foldings from the onset of wear to failure.
_PITTING_FOLDINGS = 4.0  # a tenth of the final size at just under half the way
_BREAKUP_FOLDINGS = 12.0  # a tenth at four fifths of the way


def check_kind(name: str, kinds: Sequence[_Kind], machine: str) -> _Kind:
    """Return the one of a machine's `kinds` of fault that has this name, or raise an `InputError` that lists them."""
    for kind in kinds:
        if kind == name:
            return kind
    raise InputError(f"a {machine} has no fault called {name}; choose from {', '.join(kinds)}")


def grown_share(time_s: ArrayLike, *, onset_s: float, growth_s: float) -> Array:
    """Return, for each time, a share that is 0 until `onset_s`, rises evenly to 1 over `growth_s`, and stays there."""
    elapsed_s = np.asarray(time_s) - onset_s
    return np.asarray(np.clip(elapsed_s / max(growth_s, _SHORTEST_GROWTH_S), 0, 1))


@dataclass(frozen=True)
class Fault:
    """A fault that grows evenly from nothing at `onset_s` to `severity` over `growth_s`.

    A severity of 1 is one that a mechanic would repair at once. `rotor`, from 0 to 3, has the chipped propeller.
    """

    kind: FaultKind
    severity: float = 1.0
    onset_s: float = 0.0
    growth_s: float = 0.0
    rotor: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.severity < math.inf:
            raise InputError(f"a severity must be 0 or more, not {self.severity:g}")
        if self.rotor not in range(ROTORS):
            raise InputError(f"rotors are numbered from 0 to 3, so there is no rotor {self.rotor}")

    def severity_at(self, time_s: ArrayLike) -> Array:
        """Return the severity that the fault has reached at each time, in the shape of `time_s`."""
        return self.severity * grown_share(time_s, onset_s=self.onset_s, growth_s=self.growth_s)


@dataclass(frozen=True)
class Wear:
    """A bearing that is sound until `onset_s`, then wears ever faster until `failure_s`, and stays so."""

    onset_s: float
    failure_s: float
    race: Race = "outer-race"

    def __post_init__(self) -> None:
        if not self.onset_s < self.failure_s:
            raise InputError(f"wear must set in before it ends in failure at {self.failure_s:g} s")

    def pitting(self, time_s: float) -> float:
        """Return, from 0 to 1, the size of the pit whose impacts are the first sign."""
        return self._exponential_share(time_s, _PITTING_FOLDINGS)

    def breakup(self, time_s: float) -> float:
        """Return, from 0 to 1, how rough and loose the whole bearing has become. This comes late."""
        return self._exponential_share(time_s, _BREAKUP_FOLDINGS)

    def _exponential_share(self, time_s: float, foldings: float) -> float:
        time_share = float(grown_share(time_s, onset_s=self.onset_s, growth_s=self.failure_s - self.onset_s))
        return math.expm1(foldings * time_share) / math.expm1(foldings)
