"""What goes wrong with a quadcopter or a gearmotor, and how it grows."""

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

# A spall grows in proportion to its size. These are the e-foldings between the onset of wear and failure.
_PIT_FOLDINGS = 4.0  # a tenth of the final size at just under half the way
_BREAKUP_FOLDINGS = 12.0  # a tenth at four fifths of the way


def check_kind(name: str, kinds: Sequence[_Kind], machine: str) -> _Kind:
    """Return the one of a machine's `kinds` of fault that has this name."""
    for kind in kinds:
        if kind == name:
            return kind
    raise InputError(f"a {machine} has no fault called {name}; choose from {', '.join(kinds)}")


def progress(time_s: ArrayLike, onset_s: float, growth_s: float) -> Array:
    """Return 0 until `onset_s`, then rise evenly to 1 over `growth_s`."""
    return np.asarray(np.clip((np.asarray(time_s) - onset_s) / max(growth_s, 1e-9), 0, 1))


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
        if self.rotor not in range(4):
            raise InputError(f"rotors are numbered from 0 to 3, so there is no rotor {self.rotor}")

    def at(self, time_s: ArrayLike) -> Array:
        return self.severity * progress(time_s, self.onset_s, self.growth_s)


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
        return self._grown(time_s, _PIT_FOLDINGS)

    def breakup(self, time_s: float) -> float:
        """Return, from 0 to 1, how rough and loose the whole bearing has become. This comes late."""
        return self._grown(time_s, _BREAKUP_FOLDINGS)

    def _grown(self, time_s: float, foldings: float) -> float:
        share = float(progress(time_s, self.onset_s, self.failure_s - self.onset_s))
        return math.expm1(foldings * share) / math.expm1(foldings)
