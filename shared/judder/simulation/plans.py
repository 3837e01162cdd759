"""What a quadcopter is asked to do, leg by leg."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from judder.errors import InputError

GroundLeg = Literal["off", "idle", "spool-up", "spool-down"]
AirLeg = Literal["take-off", "hover", "climb", "descent", "cruise", "turn", "aggressive", "landing"]

SHORTEST_FLIGHT_S = 30.0  # the fixed start and end, and a little flying between
LONGEST_FLIGHT_S = 3600.0  # far beyond a battery; a flight's track is held in memory
_SHORTEST_LEG_S = 0.1
_FREE_LEG_S = (4.0, 20.0)
_FREE_LEG_ODDS: dict[AirLeg, float] = {"hover": 3, "cruise": 3, "turn": 2, "climb": 1, "descent": 1, "aggressive": 1}
_EFFORTS = (0.3, 1.0)
_HEAVIEST_PAYLOAD = 0.3
_STRONGEST_WIND_MS = 8.0  # a moderate breeze, about the limit for a small drone
_LOWEST_CHARGE = 0.8


@dataclass(frozen=True)
class Leg:
    """A part of a flight. `effort`, from 0 to 1, is how fast or hard it is flown."""

    kind: GroundLeg | AirLeg
    seconds: float
    effort: float = 0.5

    def __post_init__(self) -> None:
        kinds = get_args(GroundLeg) + get_args(AirLeg)
        if self.kind not in kinds:
            raise InputError(f"no leg is called {self.kind}; choose from {', '.join(kinds)}")
        if not self.seconds >= _SHORTEST_LEG_S:
            raise InputError(f"a leg must last {_SHORTEST_LEG_S:g} s or more, not {self.seconds:g} s")

    @property
    def airborne(self) -> bool:
        return self.kind in get_args(AirLeg)


@dataclass(frozen=True)
class FlightPlan:
    legs: tuple[Leg, ...]
    payload: float = 0.0  # as a share of the empty mass
    wind_ms: float = 2.0  # the mean; gusts grow with it
    charge: float = 1.0  # of the battery at the start, from 0 to 1

    def __post_init__(self) -> None:
        _check_length(self.seconds, _SHORTEST_LEG_S)

    @property
    def seconds(self) -> float:
        return sum(leg.seconds for leg in self.legs)


def flight_plan(seconds: float, *, seed: int = 0, aggressive: bool = True) -> FlightPlan:
    """Return a random flight from motors off to motors off, with its own payload, wind and charge."""
    _check_length(seconds, SHORTEST_FLIGHT_S)
    rng = np.random.default_rng([seed, 4])
    start = [Leg("off", 2), Leg("idle", 3), Leg("spool-up", 1.5), Leg("take-off", 4, rng.uniform(*_EFFORTS))]
    end = [Leg("landing", 5, rng.uniform(*_EFFORTS)), Leg("spool-down", 1), Leg("idle", 1.5), Leg("off", 2)]
    kinds = [kind for kind in _FREE_LEG_ODDS if aggressive or kind != "aggressive"]
    odds = np.array([_FREE_LEG_ODDS[kind] for kind in kinds])

    free = []
    left_s = seconds - sum(leg.seconds for leg in start + end)
    while left_s > 0:
        leg_s = float(round(rng.uniform(*_FREE_LEG_S)))
        if left_s - leg_s < _FREE_LEG_S[0]:
            leg_s = left_s
        free.append(Leg(kinds[rng.choice(len(kinds), p=odds / odds.sum())], leg_s, rng.uniform(*_EFFORTS)))
        left_s -= leg_s
    return FlightPlan(
        (*start, *free, *end),
        payload=rng.uniform(0, _HEAVIEST_PAYLOAD),
        wind_ms=rng.triangular(0, _STRONGEST_WIND_MS / 4, _STRONGEST_WIND_MS),
        charge=rng.uniform(_LOWEST_CHARGE, 1),
    )


def _check_length(seconds: float, shortest_s: float) -> None:
    if not shortest_s <= seconds <= LONGEST_FLIGHT_S:
        raise InputError(f"a flight must last from {shortest_s:g} to {LONGEST_FLIGHT_S:g} s, not {seconds:g} s")
