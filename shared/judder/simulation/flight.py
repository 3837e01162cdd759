"""How a flight turns out: the controller, the gusts, the battery and the motion of the body.

Thrust is given for each rotor, in multiples of what it gives when the empty craft hovers. A torque is given as the
share of that thrust which each rotor adds or sheds for it. A *tick* is one step at the control rate.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.simulation.faults import ROTORS, Fault
from judder.simulation.filters import first_order_lag
from judder.simulation.manoeuvres import CONTROL_RATE_HZ, DRAG_PER_S, PITCH, ROLL, Demand, flight_demand
from judder.simulation.plans import FlightPlan
from judder.simulation.randomness import gusts
from judder.units import GRAVITY_MS2

HOVER_HZ = 80.0  # 4800 rpm: a 1.5 kg craft on ten-inch propellers
_FULL_THROTTLE_HZ = 165.0  # on a full battery, so that it hovers at about half throttle
_MOTOR_LAG_S = 0.05  # the time constant of a small motor with its propeller
# How roll, pitch and yaw add to each rotor's thrust. Rotors 0 and 1 are diagonally opposite and turn the same way.
_MIXER = np.array([[-1, 1, 1], [1, -1, 1], [1, 1, -1], [-1, -1, -1]])
_MIN_THRUST = 0.05  # a controller never stops a rotor in the air

_PROPELLER_SPREAD = 0.02  # in thrust at one speed
_TRIM_SPREAD = 0.025  # the torque that an off-centre mass or a twisted arm takes
_BATTERY_TRIM_SPREAD = 0.01  # the same, from where the battery sits in this flight
_PAYLOAD_TRIM_SPREAD = 0.1  # the same, for a payload as heavy as the craft
_CHIP_THRUST_LOSS = 0.14  # thrust goes with the fourth power of the diameter, and the blades have lost 3% of it
_INFLOW_LOSS_PER_MS = 0.025  # a climbing rotor meets air that already moves, and must turn faster

_GUST_SHARE_OF_WIND = 0.25  # the intensity of turbulence near the ground
_OWN_WAKE_MS = 0.1  # the gusts that a craft makes for itself in still air
_GUST_S = 1.5  # about how long one lasts
_AIRSPEED_LAG_S = _GUST_S / 4  # smooths the gusts, so that their drag stays slow motion
_GUST_TORQUE_PER_MS = 0.02  # what the controller needs to stay level in a gust
_GUST_LIFT_PER_MS = 0.03  # and to keep its height
_LEVER_MS2 = 8.0  # for each unit of torque, as the sensor sits a few centimetres from the centre of gravity
_TOUCHDOWN_S = 0.06  # for the legs to stop the descent

_ENDURANCE_S = 1200.0  # hovering without payload
_CELL_CHARGES = (0.0, 0.1, 0.5, 0.9, 1.0)  # from empty to full
_CELL_VOLTS = (3.4, 3.65, 3.82, 4.08, 4.2)  # of a lithium-polymer cell at rest, at each of those charges
_SAG_VOLTS = 0.12  # lost within the cell at the power of a hover


@dataclass(frozen=True)
class Track:
    """What truly happened in a flight. Arrays are `(ticks,)` unless they say otherwise."""

    times_s: Array  # by the machine's clock
    rotors_hz: Array  # (4, ticks)
    throttle: Array  # in percent, the mean of the four motors
    body_ms2: Array  # (3, ticks): what a rigid craft would feel, less what it feels at rest
    airspeed_ms: Array  # across the rotors, with wind and gusts
    climb_ms: Array
    mass: float  # over the empty mass


class _Air(NamedTuple):
    """What the wind does to a flight."""

    velocity_ms: Array  # (2, ticks): of the craft through the air, along x and y
    tilting_gusts_ms: Array  # (3, ticks): those that roll, pitch and yaw the craft
    vertical_gusts_ms: Array  # (ticks,)


class Controller:
    """The flight controller and the drive of one unit. It gives each rotor the speed that its thrust takes."""

    def __init__(self, build_rng: np.random.Generator) -> None:
        self._propeller_gains = build_rng.normal(1, _PROPELLER_SPREAD, (ROTORS, 1))
        self._trim = build_rng.normal(0, _TRIM_SPREAD, (3, 1))

    def fly(self, plan: FlightPlan, *, start_s: float, fault: Fault | None, rng: np.random.Generator) -> Track:
        """Work out a whole flight that begins at `start_s`. Of all faults, only a chipped propeller changes it."""
        demand = flight_demand(plan, rng)
        times_s = start_s + np.arange(len(demand.lift)) / CONTROL_RATE_HZ
        air = _draw_air(demand, plan.wind_ms, rng)
        thrust = self._needed_thrust(plan, demand, air, rng)
        thrust_gains = self._thrust_gains(demand, times_s, fault)

        # Thrust grows with the square of a rotor's speed, and the highest speed falls with the battery's voltage.
        wanted_hz = HOVER_HZ * np.sqrt(thrust / thrust_gains)
        top_hz = _FULL_THROTTLE_HZ * _voltage_share(thrust, plan.charge)
        throttle_shares = np.minimum(wanted_hz / top_hz, 1)
        rotors_hz = _with_motor_lag(throttle_shares * top_hz, settled=bool(demand.airborne[0]))

        lift = (thrust_gains * (rotors_hz / HOVER_HZ) ** 2).mean(axis=0) / plan.mass
        return Track(
            times_s=times_s,
            rotors_hz=rotors_hz,
            throttle=100 * throttle_shares.mean(axis=0),
            body_ms2=_body_acceleration(demand, air, lift),
            airspeed_ms=np.hypot(*air.velocity_ms),
            climb_ms=demand.climb_ms,
            mass=plan.mass,
        )

    def _needed_thrust(self, plan: FlightPlan, demand: Demand, air: _Air, rng: np.random.Generator) -> Array:
        """Return `(4, ticks)`: each rotor's thrust for the manoeuvres, the trim and the gusts together."""
        loading_spread = _BATTERY_TRIM_SPREAD + _PAYLOAD_TRIM_SPREAD * plan.payload
        trim = self._trim + rng.normal(0, loading_spread, (3, 1))
        torque = demand.torque + trim * demand.lift + _GUST_TORQUE_PER_MS * air.tilting_gusts_ms
        lift = demand.lift + _GUST_LIFT_PER_MS * air.vertical_gusts_ms
        thrust = plan.mass * (lift + _MIXER @ torque)
        return np.asarray(np.maximum(thrust, _MIN_THRUST * demand.airborne))

    def _thrust_gains(self, demand: Demand, times_s: Array, fault: Fault | None) -> Array:
        """Return `(4, ticks)`: each rotor's thrust, over that of a new one that hovers at the same speed."""
        gains: Array = self._propeller_gains * (1 - _INFLOW_LOSS_PER_MS * demand.climb_ms)
        if fault and fault.kind == "chipped-propeller":
            gains[fault.rotor] /= 1 + _CHIP_THRUST_LOSS * fault.severity_at(times_s)
        return gains


def _draw_air(demand: Demand, mean_wind_ms: float, rng: np.random.Generator) -> _Air:
    """Draw the gusts and the wind's direction. Neither acts on a craft on the ground."""
    gusts_ms = gusts(rng, channels=6, samples=len(demand.lift), lasting_s=_GUST_S, rate_hz=CONTROL_RATE_HZ)
    gusts_ms *= (_OWN_WAKE_MS + _GUST_SHARE_OF_WIND * mean_wind_ms) * demand.airborne
    horizontal_gusts_ms = gusts_ms[:2]
    tilting_gusts_ms = gusts_ms[2:5]
    vertical_gusts_ms = gusts_ms[5]

    heading_rad = rng.uniform(0, 2 * np.pi)
    direction = np.array([[np.cos(heading_rad)], [np.sin(heading_rad)]])
    wind_ms = mean_wind_ms * direction * demand.airborne
    smooth = first_order_lag(_AIRSPEED_LAG_S, CONTROL_RATE_HZ)
    velocity_ms = smooth(demand.velocity_ms + wind_ms + horizontal_gusts_ms)
    return _Air(velocity_ms, tilting_gusts_ms, vertical_gusts_ms)


def _with_motor_lag(target: Array, *, settled: bool = False) -> Array:
    """Follow `(channels, ticks)` as a motor does: from rest or, if it is `settled` already, from its first value."""
    initial = target[:, :1] if settled else 0.0
    lag = first_order_lag(_MOTOR_LAG_S, CONTROL_RATE_HZ)
    return np.asarray(initial + lag(target - initial))


def _voltage_share(thrust: Array, initial_charge: float) -> Array:
    """Return `(ticks,)`: the battery's voltage under load, over that of a full one at rest.

    A battery that has run empty goes on at the voltage of an empty one.
    """
    power = (thrust**1.5).mean(axis=0)  # over that of a hover, by momentum theory
    charge = initial_charge - np.cumsum(power) / (CONTROL_RATE_HZ * _ENDURANCE_S)
    volts = np.interp(charge, _CELL_CHARGES, _CELL_VOLTS) - _SAG_VOLTS * power
    return np.asarray(volts / max(_CELL_VOLTS))


def _body_acceleration(demand: Demand, air: _Air, lift: Array) -> Array:
    """Return `(3, ticks)` in m/s², without gravity. `lift` is the rotors' true thrust, over the weight."""
    # Pitching moves the sensor along x, and rolling moves it along y.
    tilting_ms2 = _LEVER_MS2 * _with_motor_lag(demand.torque[[PITCH, ROLL]])
    sideways_ms2 = tilting_ms2 - DRAG_PER_S * air.velocity_ms
    upwards_ms2 = GRAVITY_MS2 * (lift - 1) * demand.airborne + _touchdown_acceleration(demand)
    return np.vstack([sideways_ms2, upwards_ms2])


def _touchdown_acceleration(demand: Demand) -> Array:
    """Return `(ticks,)` in m/s², upwards: half a sine that stops the descent wherever the craft meets the ground."""
    ticks = len(demand.lift)
    touchdown_ticks = np.flatnonzero(np.diff(demand.airborne) < 0)
    stopped_ms = np.zeros(ticks)
    stopped_ms[touchdown_ticks] = -demand.climb_ms[touchdown_ticks]
    half_sine = np.sin(np.linspace(0, np.pi, round(_TOUCHDOWN_S * CONTROL_RATE_HZ) + 1))
    pulse_ms2_per_ms = half_sine * CONTROL_RATE_HZ / half_sine.sum()
    return np.convolve(stopped_ms, pulse_ms2_per_ms)[:ticks]
