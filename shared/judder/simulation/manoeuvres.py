"""Turns the legs of a flight plan into the thrust and the torques that they take.

A *tick* is one step at the control rate. A torque is the share of its hovering thrust that each rotor adds or sheds.
"""

from dataclasses import dataclass

import numpy as np

from judder.arrays import Array
from judder.simulation.plans import FlightPlan, Leg
from judder.simulation.randomness import Wander
from judder.units import GRAVITY_MS2

CONTROL_RATE_HZ = 100.0  # twenty times the fastest motion of the body
DRAG_PER_S = 0.3  # deceleration for each m/s of airspeed; a rotor's drag is close to linear
ROLL = 0  # the row of a torque that turns the craft about x
PITCH = 1  # about y
_YAW = 2  # about z
_FORWARDS = 0  # the row of a velocity along x

_IDLE_LIFT = 0.1  # rotors at about a third of their hovering speed
_EASING_S = 2.0  # to get into a manoeuvre, and out of it
_TILT_TORQUE_S2 = 0.02  # torque for each rad/s² of pitch or roll
_STICK_PERIODS_S = (0.25, 4.0)  # a pilot's inputs lie below 4 Hz
_SWERVE_PERIODS_S = (_EASING_S, 4 * _EASING_S)  # the course changes more slowly than the sticks move

# The rest hold at an effort of 1.
_CLIMB_MS = 4.0  # a brisk climb for a small drone
_DESCENT_MS = 3.0  # slower, as the rotors sink into their own wake
_TOUCHDOWN_MS = 0.8  # a firm landing
_CRUISE_MS = 12.0  # about 43 km/h
_TURN_MS = _CRUISE_MS / 2  # the craft slows down to turn
_BANK_RAD = 0.7  # 40°, which takes 1.3 g
_YAW_TORQUE = 0.12  # yaw comes from the rotors' drag alone, so it takes a wide spread of speeds
_AGGRESSIVE_TORQUE = 0.2  # with a stick at its end
_AGGRESSIVE_LIFTS_G = (-0.7, 0, 1.0)  # added with the throttle stick down, centred and up


@dataclass
class Demand:
    """What a flight takes in still air. Arrays are `(ticks,)` unless they say otherwise."""

    lift: Array  # thrust over weight
    torque: Array  # (3, ticks): roll, pitch and yaw
    velocity_ms: Array  # (2, ticks): along x and y
    climb_ms: Array
    airborne: Array  # a factor: 1.0 in the air, and 0.0 on the ground


def flight_demand(plan: FlightPlan, rng: np.random.Generator) -> Demand:
    """Return the demand of all legs in turn. `rng` draws the side of each turn and the pilot's aggressive inputs."""
    # The ends of the legs are rounded, and not their lengths, so that the errors do not add up.
    ends_s = np.cumsum([leg.seconds for leg in plan.legs])
    end_ticks = np.rint(ends_s * CONTROL_RATE_HZ).astype(int)
    leg_ticks = np.diff(end_ticks, prepend=0)
    parts = [_leg_demand(leg, ticks, rng) for leg, ticks in zip(plan.legs, leg_ticks, strict=True)]
    return Demand(
        lift=np.hstack([part.lift for part in parts]),
        torque=np.hstack([part.torque for part in parts]),
        velocity_ms=np.hstack([part.velocity_ms for part in parts]),
        climb_ms=np.hstack([part.climb_ms for part in parts]),
        airborne=np.hstack([part.airborne for part in parts]),
    )


def _leg_demand(leg: Leg, ticks: int, rng: np.random.Generator) -> Demand:
    """Start from a hover, and change what the leg changes. In the air, all legs but a landing end in a hover too."""
    times_s = np.arange(ticks) / CONTROL_RATE_HZ
    easing_in = _smooth_step(times_s / min(_EASING_S, leg.seconds / 2))
    easing_out = easing_in[::-1]
    effort = leg.effort * easing_in * easing_out
    demand = Demand(
        lift=np.ones(ticks),
        torque=np.zeros((3, ticks)),
        velocity_ms=np.zeros((2, ticks)),
        climb_ms=np.zeros(ticks),
        airborne=np.full(ticks, 1.0 if leg.airborne else 0.0),
    )
    match leg.kind:
        case "off":
            demand.lift[:] = 0
        case "idle":
            demand.lift[:] = _IDLE_LIFT
        case "spool-up":
            demand.lift = np.linspace(_IDLE_LIFT, 1, ticks)
        case "spool-down":
            demand.lift = np.linspace(1, _IDLE_LIFT, ticks)
        case "take-off" | "climb":
            demand.climb_ms = _CLIMB_MS * effort
        case "descent":
            demand.climb_ms = -_DESCENT_MS * effort
        case "landing":
            demand.climb_ms = -_TOUCHDOWN_MS * leg.effort * easing_in
        case "cruise":
            _cruise(demand, effort)
        case "turn":
            _turn(demand, effort, rng)
        case "aggressive":
            _fly_aggressively(demand, effort, times_s, rng)
    demand.lift += _derivative(demand.climb_ms) / GRAVITY_MS2
    return demand


def _cruise(demand: Demand, effort: Array) -> None:
    """Fly forwards, pitched just enough to overcome the drag."""
    speed_ms = _CRUISE_MS * effort
    demand.velocity_ms[_FORWARDS] = speed_ms
    _tilt(demand, PITCH, np.arctan(DRAG_PER_S * speed_ms / GRAVITY_MS2))


def _turn(demand: Demand, effort: Array, rng: np.random.Generator) -> None:
    """Bank and yaw to a random side."""
    side = rng.choice([-1, 1])
    demand.velocity_ms[_FORWARDS] = _TURN_MS * effort
    demand.torque[_YAW] = side * _YAW_TORQUE * effort
    _tilt(demand, ROLL, side * _BANK_RAD * effort)


def _fly_aggressively(demand: Demand, effort: Array, times_s: Array, rng: np.random.Generator) -> None:
    """Move all four sticks at random, on a course that swerves."""
    throttle_stick = effort * _random_input(times_s, _STICK_PERIODS_S, rng)
    demand.lift += np.interp(throttle_stick, [-1, 0, 1], _AGGRESSIVE_LIFTS_G)
    for axis in ROLL, PITCH, _YAW:
        stick = effort * _random_input(times_s, _STICK_PERIODS_S, rng)
        demand.torque[axis] = _AGGRESSIVE_TORQUE * stick
    for axis in range(len(demand.velocity_ms)):
        demand.velocity_ms[axis] = _CRUISE_MS * effort * _random_input(times_s, _SWERVE_PERIODS_S, rng)


def _random_input(times_s: Array, periods_s: tuple[float, float], rng: np.random.Generator) -> Array:
    """Return a smooth random curve between -1 and 1."""
    return np.asarray(np.tanh(Wander(rng, *periods_s).at(times_s)))


def _tilt(demand: Demand, axis: int, angle_rad: Array) -> None:
    """Roll or pitch to these angles, with the extra thrust that keeps the height."""
    demand.lift /= np.cos(angle_rad)
    demand.torque[axis] += _TILT_TORQUE_S2 * _derivative(_derivative(angle_rad))


def _smooth_step(share: Array) -> Array:
    """Rise from 0 to 1 as `share` does, with no slope at either end, and stay at 1."""
    return np.asarray(np.sin(np.pi / 2 * np.minimum(share, 1)) ** 2)


def _derivative(values: Array) -> Array:
    """Return the change in each second of a quantity that is given for each tick."""
    return np.asarray(np.gradient(values, 1 / CONTROL_RATE_HZ))
