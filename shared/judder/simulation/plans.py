"""What a quadcopter is asked to do, leg by leg."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from judder.errors import InputError
from judder.simulation.randomness import Stream

GroundLeg = Literal["off", "idle", "spool-up", "spool-down"]
AirLeg = Literal["take-off", "hover", "climb", "descent", "cruise", "turn", "aggressive", "landing"]

_SHORTEST_LEG_S = 0.1  # ten steps of the controller, which takes differences between them
_LONGEST_FLIGHT_S = 3600.0  # far beyond a battery; a flight's track is held in memory

# The rest describe the flights that `flight_plan` draws.
_SHORTEST_FLIGHT_S = 30.0  # the fixed start and end, and a little flying between
_SHORTEST_MANOEUVRE_S = 4.0  # time to ease into it and out again
_LONGEST_MANOEUVRE_S = 20.0  # so that a flight of a few minutes has most kinds
_MANOEUVRE_ODDS: dict[AirLeg, float] = {"hover": 3, "cruise": 3, "turn": 2, "climb": 1, "descent": 1, "aggressive": 1}
_EFFORT_RANGE = (0.3, 1.0)  # with less, a leg would hardly differ from a hover
_HEAVIEST_PAYLOAD = 0.3  # of the empty mass, which raises the rotors' speed by 14%
_STRONGEST_WIND_MS = 8.0  # a moderate breeze, about the limit for a small drone
_LIKELIEST_WIND_MS = 2.0  # most flights are made in a light breeze
_LOWEST_CHARGE = 0.8  # a flight begins on a battery that is nearly full


@dataclass(frozen=True)
class Leg:
    """A part of a flight, of 0.1 s or more. `effort`, from 0 to 1, is how fast or hard it is flown."""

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
        """Whether the craft is off the ground, as it is for the whole of a take-off and of a landing."""
        return self.kind in get_args(AirLeg)


@dataclass(frozen=True)
class FlightPlan:
    """The legs of one flight, of up to an hour in all, and its circumstances. It may begin and end in the air."""

    legs: tuple[Leg, ...]
    payload: float = 0.0  # as a share of the empty mass
    wind_ms: float = 2.0  # the mean, in m/s; gusts grow with it
    charge: float = 1.0  # of the battery at the start, from 0 to 1

    def __post_init__(self) -> None:
        _check_length(self.seconds, shortest_s=_SHORTEST_LEG_S)

    @property
    def seconds(self) -> float:
        """The length of all legs together, on the ground as well as in the air."""
        return sum(leg.seconds for leg in self.legs)

    @property
    def mass(self) -> float:
        """The mass of the loaded craft, over its empty mass."""
        return 1 + self.payload


def flight_plan(seconds: float, *, seed: int = 0, aggressive: bool = True) -> FlightPlan:
    """Return a random flight from motors off to motors off, with its own payload, wind and charge.

    `aggressive=False` leaves out the legs of that kind. Raise `InputError` unless `seconds` is from 30 to 3600.
    """
    _check_length(seconds, shortest_s=_SHORTEST_FLIGHT_S)
    rng = np.random.default_rng([seed, Stream.FLIGHT_PLAN])
    departure = [
        Leg("off", seconds=2),
        Leg("idle", seconds=3),
        Leg("spool-up", seconds=1.5),
        Leg("take-off", seconds=4, effort=rng.uniform(*_EFFORT_RANGE)),
    ]
    arrival = [
        Leg("landing", seconds=5, effort=rng.uniform(*_EFFORT_RANGE)),
        Leg("spool-down", seconds=1),
        Leg("idle", seconds=1.5),
        Leg("off", seconds=2),
    ]
    fixed_s = sum(leg.seconds for leg in departure + arrival)
    manoeuvres = _draw_manoeuvres(seconds - fixed_s, rng, aggressive=aggressive)
    return FlightPlan(
        legs=(*departure, *manoeuvres, *arrival),
        payload=rng.uniform(0, _HEAVIEST_PAYLOAD),
        wind_ms=rng.triangular(0, _LIKELIEST_WIND_MS, _STRONGEST_WIND_MS),
        charge=rng.uniform(_LOWEST_CHARGE, 1),
    )


def _draw_manoeuvres(seconds: float, rng: np.random.Generator, *, aggressive: bool) -> list[Leg]:
    """Fill `seconds` with random legs in the air. The last takes up any rest that is too short for another."""
    kinds = list(_MANOEUVRE_ODDS)
    if not aggressive:
        kinds.remove("aggressive")
    odds = np.array([_MANOEUVRE_ODDS[kind] for kind in kinds])
    chances = odds / odds.sum()

    legs = []
    remaining_s = seconds
    while remaining_s > 0:
        leg_s = float(round(rng.uniform(_SHORTEST_MANOEUVRE_S, _LONGEST_MANOEUVRE_S)))
        if remaining_s - leg_s < _SHORTEST_MANOEUVRE_S:
            leg_s = remaining_s
        kind = kinds[rng.choice(len(kinds), p=chances)]
        legs.append(Leg(kind, leg_s, effort=rng.uniform(*_EFFORT_RANGE)))
        remaining_s -= leg_s
    return legs


def _check_length(seconds: float, *, shortest_s: float) -> None:
    if not shortest_s <= seconds <= _LONGEST_FLIGHT_S:
        raise InputError(f"a flight must last from {shortest_s:g} to {_LONGEST_FLIGHT_S:g} s, not {seconds:g} s")
