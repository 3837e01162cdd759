"""How warm a machine is: the day, the weather and its own heat."""

import math

import numpy as np

from judder.simulation.randomness import Wander
from judder.units import DAY_S, HOUR_S, NS_PER_S

REFERENCE_C = 25.0  # where data sheets state their figures
_MEAN_AIR_C = 18.0  # a temperate site, outdoors or in an unheated hall
_DAILY_SWING_C = 5.0  # either side of the mean
_WARMEST_AT_S = 15 * HOUR_S  # mid-afternoon, in UTC
_WEATHER_SPREAD_C = 4.0  # on top of the daily swing
_WEATHER_PERIODS_S = (2 * DAY_S, 20 * DAY_S)  # fronts pass every few days, and spells last for weeks


class Weather:
    """The temperature of the air around a machine whose clock starts at `start_ns`."""

    def __init__(self, rng: np.random.Generator, start_ns: int) -> None:
        self._start_s = float(start_ns) / NS_PER_S
        self._fronts = Wander(rng, *_WEATHER_PERIODS_S)

    def air_c(self, time_s: float) -> float:
        """Return the temperature at a time on the machine's clock. Times may be asked for in any order."""
        since_warmest_s = self._start_s + time_s - _WARMEST_AT_S
        daily_c = _DAILY_SWING_C * math.cos(2 * math.pi * since_warmest_s / DAY_S)
        weather_c = _WEATHER_SPREAD_C * float(self._fronts.at(time_s))
        return _MEAN_AIR_C + daily_c + weather_c


def settle(*, from_c: float, to_c: float, elapsed_s: float, time_constant_s: float) -> float:
    """Return the temperature of a body that has warmed or cooled towards `to_c`, by Newton's law of cooling.

    A negative `elapsed_s` counts as 0.
    """
    remaining_share = math.exp(-max(elapsed_s, 0) / time_constant_s)
    return to_c + (from_c - to_c) * remaining_share
