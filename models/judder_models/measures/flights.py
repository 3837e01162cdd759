"""What an aircraft's motors and its autopilot show while it flies, and what is usual for that aircraft."""

import math
from array import array
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from judder.arrays import Array
from judder.messages.conditions import (
    AIRBORNE,
    ARDUPILOT_VIBRATION,
    AUTOPILOT_FIGURES,
    MOTOR_COMMANDS,
    MOTOR_SPEEDS,
    PX4_VIBRATION,
    THROTTLE,
)
from judder_models.bundle import NamedArrays

_RECORDED = frozenset((THROTTLE, *AUTOPILOT_FIGURES, *MOTOR_COMMANDS, *MOTOR_SPEEDS))
FEWEST_MOTORS = 3  # of a multicopter; with two, either may be the odd one
_COMPARED = (PX4_VIBRATION, ARDUPILOT_VIBRATION, *MOTOR_COMMANDS, *MOTOR_SPEEDS)  # with the baseline
_ARRAY_PREFIX = "flight."
_LEAST_FLYING_PERCENT = 15.0  # of full throttle; motors that idle on the ground stay under it
_HOVER_QUANTILE = 0.9  # of the throttle, which finds the flight even if most of the log is on the ground
_LEAST_HOVER_SHARE = 0.6  # of that throttle, under which an aircraft cannot stay up


class FlightRecord:
    """The conditions of each of a recording's windows. A window that lacks one has NaN."""

    def __init__(self, windows: Iterable[Mapping[str, float]] = ()) -> None:
        self.windows = 0
        self._values: dict[str, array[float]] = {}
        for conditions in windows:
            self.add(conditions)

    def add(self, conditions: Mapping[str, float]) -> None:
        """Take the next window's conditions."""
        for name in _RECORDED & (conditions.keys() - self._values.keys()):
            self._values[name] = array("f", [math.nan]) * self.windows
        for name, values in self._values.items():
            values.append(conditions.get(name, math.nan))
        self.windows += 1

    def airborne(self) -> Array | None:
        """Return a `(windows,)` mask, from the autopilot's word or else the throttle, or None if there is neither."""
        if AIRBORNE in self._values:
            return np.asarray(np.equal(self._values[AIRBORNE], 1))
        drives = [self._values[name] for name in (THROTTLE, *MOTOR_COMMANDS) if name in self._values]
        if not drives:
            return None
        throttle = np.nan_to_num(drives[0] if THROTTLE in self._values else np.mean(drives, axis=0))
        return throttle >= max(
            _LEAST_FLYING_PERCENT, _LEAST_HOVER_SHARE * float(np.quantile(throttle, _HOVER_QUANTILE))
        )

    def in_flight(self, name: str) -> Array:
        """Return a condition's values in the windows of flight that have it, which may be none."""
        is_airborne = self.airborne()
        if name not in self._values or is_airborne is None:
            return np.zeros(0)
        values = np.array(self._values[name])[is_airborne]
        return np.asarray(values[np.isfinite(values)])

    def medians(self) -> dict[str, float]:
        """Return the median in flight of each condition that is compared with a baseline."""
        return {name: float(np.median(values)) for name in _COMPARED if len(values := self.in_flight(name))}

    def as_arrays(self) -> NamedArrays:
        """Return the medians as a part of a baseline file, which is empty for any other machine."""
        return {_ARRAY_PREFIX + name: np.array([median]) for name, median in self.medians().items()}


def usual_flight(arrays: NamedArrays) -> dict[str, float]:
    """Return the medians that a baseline file holds."""
    return {name: float(arrays[_ARRAY_PREFIX + name][0]) for name in _COMPARED if _ARRAY_PREFIX + name in arrays}


def is_flight(conditions: Collection[str]) -> bool:
    """Say whether these are the names of an aircraft's conditions."""
    motors = sum(name in conditions for name in MOTOR_COMMANDS)
    return motors >= FEWEST_MOTORS or any(name in conditions for name in AUTOPILOT_FIGURES)
