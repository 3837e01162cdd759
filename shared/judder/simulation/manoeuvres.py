"""Turns the legs of a flight plan into the thrust and the torques that they take."""

from dataclasses import dataclass, fields

import numpy as np

from judder.arrays import Array
from judder.simulation.plans import FlightPlan, Leg
from judder.simulation.randomness import Wander
from judder.units import GRAVITY_MS2

CONTROL_RATE_HZ = 100.0  # twenty times the fastest motion of the body
DRAG_PER_S = 0.3  # deceleration for each m/s of airspeed; a rotor's drag is close to linear
_IDLE_LIFT = 0.1  # rotors at about a third of their hovering speed
_EASING_S = 2.0  # to get into a manoeuvre, and out of it
# At an effort of 1:
_CLIMB_MS = 4.0
_DESCENT_MS = 3.0
_TOUCHDOWN_MS = 0.8
_CRUISE_MS = 12.0
_BANK_RAD = 0.7  # 40°, which takes 1.3 g
_YAW_TORQUE = 0.12  # yaw comes from the rotors' drag alone, so it takes a wide spread of speeds
_AGGRESSIVE_TORQUE = 0.2
_AGGRESSIVE_LIFT = (-0.7, 1.0)  # in g, either side of hovering
_STICK_PERIODS_S = (0.25, 4.0)  # a pilot's inputs lie below 4 Hz
_TILT_TORQUE_S2 = 0.02  # torque for each rad/s² of pitch or roll


@dataclass
class Demand:
    """What a flight takes in still air, at the control rate. Time is the last axis."""

    lift: Array  # thrust over weight
    torque: Array  # (3, ticks): roll, pitch and yaw, as the share of its hovering thrust that each rotor adds or sheds
    air_ms: Array  # (2, ticks): speed through the air along x and y
    climb_ms: Array
    airborne: Array  # 1 or 0


def demand(plan: FlightPlan, rng: np.random.Generator) -> Demand:
    ends = np.rint(np.cumsum([leg.seconds for leg in plan.legs]) * CONTROL_RATE_HZ).astype(int)
    parts = [_leg_demand(leg, ticks, rng) for leg, ticks in zip(plan.legs, np.diff(ends, prepend=0), strict=True)]
    return Demand(*(np.concatenate([getattr(part, field.name) for part in parts], -1) for field in fields(Demand)))


def _leg_demand(leg: Leg, ticks: int, rng: np.random.Generator) -> Demand:
    """Every leg in the air begins in a hover, and all but a landing end in one."""
    time_s = np.arange(ticks) / CONTROL_RATE_HZ
    easing_s = min(_EASING_S, leg.seconds / 2)
    entry = _ease(time_s / easing_s)
    effort = leg.effort * entry * entry[::-1]
    need = Demand(
        lift=np.ones(ticks),
        torque=np.zeros((3, ticks)),
        air_ms=np.zeros((2, ticks)),
        climb_ms=np.zeros(ticks),
        airborne=np.full(ticks, float(leg.airborne)),
    )
    match leg.kind:
        case "off":
            need.lift[:] = 0
        case "idle":
            need.lift[:] = _IDLE_LIFT
        case "spool-up":
            need.lift = np.linspace(_IDLE_LIFT, 1, ticks)
        case "spool-down":
            need.lift = np.linspace(1, _IDLE_LIFT, ticks)
        case "take-off" | "climb":
            need.climb_ms = _CLIMB_MS * effort
        case "descent":
            need.climb_ms = -_DESCENT_MS * effort
        case "landing":
            need.climb_ms = -_TOUCHDOWN_MS * leg.effort * entry
        case "cruise":
            need.air_ms[0] = _CRUISE_MS * effort
            _tilt(need, 1, np.arctan(DRAG_PER_S * need.air_ms[0] / GRAVITY_MS2))
        case "turn":
            side = rng.choice([-1, 1])
            need.air_ms[0] = _CRUISE_MS / 2 * effort
            need.torque[2] = side * _YAW_TORQUE * effort
            _tilt(need, 0, side * _BANK_RAD * effort)
        case "aggressive":
            sticks = effort * np.tanh([Wander(rng, *_STICK_PERIODS_S).at(time_s) for _ in range(4)])
            need.lift += np.interp(sticks[0], [-1, 0, 1], [_AGGRESSIVE_LIFT[0], 0, _AGGRESSIVE_LIFT[1]])
            need.torque = _AGGRESSIVE_TORQUE * sticks[1:]
            swerves = [Wander(rng, _EASING_S, 4 * _EASING_S).at(time_s) for _ in range(2)]
            need.air_ms = _CRUISE_MS * effort * np.tanh(swerves)
    need.lift += _rate_of(need.climb_ms) / GRAVITY_MS2
    return need


def _tilt(need: Demand, axis: int, angle_rad: Array) -> None:
    """Roll (axis 0) or pitch (axis 1), with the extra thrust that keeps the height."""
    need.lift /= np.cos(angle_rad)
    need.torque[axis] += _TILT_TORQUE_S2 * _rate_of(_rate_of(angle_rad))


def _ease(share: Array) -> Array:
    return np.asarray(np.sin(np.pi / 2 * np.minimum(share, 1)) ** 2)


def _rate_of(values: Array) -> Array:
    return np.asarray(np.gradient(values, 1 / CONTROL_RATE_HZ))
