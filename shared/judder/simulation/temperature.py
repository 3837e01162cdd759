"""How warm a machine is: the day, the weather and its own heat."""

import math

import numpy as np

from judder.simulation.randomness import Wander

DAY_S = 86_400.0
REFERENCE_C = 25.0  # where data sheets state their figures
_MEAN_C = 18.0  # a temperate site, outdoors or in an unheated hall
_DAILY_SWING_C = 5.0  # either side of the mean
_WARMEST_AT_S = 15 * 3600  # mid-afternoon, in UTC
_WEATHER_C = 4.0  # standard deviation; fronts pass every few days


class Weather:
    """The temperature of the air around a machine whose clock starts at `start_ns`."""

    def __init__(self, rng: np.random.Generator, start_ns: int) -> None:
        self._start_s = start_ns / 1e9
        self._fronts = Wander(rng, 2 * DAY_S, 20 * DAY_S)

    def air_c(self, time_s: float) -> float:
        daily = math.cos(2 * math.pi * (self._start_s + time_s - _WARMEST_AT_S) / DAY_S)
        return _MEAN_C + _DAILY_SWING_C * daily + _WEATHER_C * float(self._fronts.at(time_s))


def approach(from_c: float, to_c: float, elapsed_s: float, time_constant_s: float) -> float:
    """Return the temperature of a body that has warmed or cooled towards `to_c` for `elapsed_s`."""
    return to_c + (from_c - to_c) * math.exp(-max(elapsed_s, 0) / time_constant_s)
