"""How a flight turns out: the controller, the gusts, the battery and the motion of the body."""

from dataclasses import dataclass

import numpy as np

from judder.arrays import Array
from judder.simulation.faults import Fault
from judder.simulation.filters import lag
from judder.simulation.manoeuvres import CONTROL_RATE_HZ, DRAG_PER_S, Demand, demand
from judder.simulation.plans import FlightPlan
from judder.simulation.randomness import gusts
from judder.units import GRAVITY_MS2

HOVER_HZ = 80.0  # 4800 rpm: a 1.5 kg craft on ten-inch propellers
_FULL_THROTTLE_HZ = 165.0  # on a full battery, so that it hovers at about half throttle
_MOTOR_LAG_S = 0.05
# How roll, pitch and yaw add to each rotor's thrust. Rotors 0 and 1 are diagonally opposite and turn the same way.
_MIXER = np.array([[-1, 1, 1], [1, -1, 1], [1, 1, -1], [-1, -1, -1]])
_LEAST_THRUST = 0.05  # of that in a hover: a controller never stops a rotor in the air

_PROPELLER_SPREAD = 0.02  # in thrust at one speed
_TRIM_SPREAD = 0.025  # the torque that an off-centre mass or a twisted arm takes
_LOADING_SPREAD = 0.01  # the same, from where the battery sits in this flight
_PAYLOAD_TRIM_SPREAD = 0.1  # the same, for each unit of payload
_CHIP_THRUST_LOSS = 0.14  # thrust goes with the fourth power of the diameter, and the blades have lost 3% of it
_INFLOW_LOSS_PER_MS = 0.025  # a climbing rotor meets air that already moves, and must turn faster

_GUST_SHARE = 0.25  # of the mean wind: the intensity of turbulence near the ground
_OWN_WAKE_MS = 0.1  # the gusts that a craft makes for itself in still air
_GUST_S = 1.5
_GUST_TORQUE_PER_MS = 0.02
_GUST_LIFT_PER_MS = 0.03
_LEVER_MS2 = 8.0  # for each unit of torque, as the sensor sits a few centimetres from the centre of gravity
_TOUCHDOWN_S = 0.06  # for the legs to stop the descent

_ENDURANCE_S = 1200.0  # hovering without payload
_CELL_CHARGES = (0.0, 0.1, 0.5, 0.9, 1.0)
_CELL_VOLTS = (3.4, 3.65, 3.82, 4.08, 4.2)  # a lithium-polymer cell at rest
_SAG_VOLTS = 0.12  # lost within the cell at the power of a hover


@dataclass(frozen=True)
class Track:
    """What truly happened in a flight, at the control rate. Time is the last axis."""

    times_s: Array  # by the machine's clock
    rotors_hz: Array  # (4, ticks)
    throttle: Array  # in percent, the mean of the four motors
    body_ms2: Array  # (3, ticks): what a rigid craft would feel, less what it feels at rest
    airspeed_ms: Array  # across the rotors, with wind and gusts
    climb_ms: Array
    mass: float  # over the empty mass


class Controller:
    """The flight controller and the drive of one unit. It gives each rotor the speed that its thrust takes."""

    def __init__(self, build: np.random.Generator) -> None:
        self._propellers = build.normal(1, _PROPELLER_SPREAD, (4, 1))
        self._trim = build.normal(0, _TRIM_SPREAD, (3, 1))

    def fly(self, plan: FlightPlan, start_s: float, fault: Fault | None, rng: np.random.Generator) -> Track:
        need = demand(plan, rng)
        times_s = start_s + np.arange(len(need.lift)) / CONTROL_RATE_HZ
        mass = 1 + plan.payload
        gusts_ms = gusts(rng, (6, len(times_s)), lasting_s=_GUST_S, rate_hz=CONTROL_RATE_HZ)
        gusts_ms *= (_OWN_WAKE_MS + _GUST_SHARE * plan.wind_ms) * need.airborne
        heading = rng.uniform(0, 2 * np.pi)
        wind_ms = plan.wind_ms * np.array([[np.cos(heading)], [np.sin(heading)]]) * need.airborne
        air_ms = lag(_GUST_S / 4, CONTROL_RATE_HZ)(need.air_ms + wind_ms + gusts_ms[:2])

        trim = self._trim + rng.normal(0, _LOADING_SPREAD + _PAYLOAD_TRIM_SPREAD * plan.payload, (3, 1))
        torque = need.torque + trim * need.lift + _GUST_TORQUE_PER_MS * gusts_ms[2:5]
        thrust = mass * (need.lift + _GUST_LIFT_PER_MS * gusts_ms[5] + _MIXER @ torque)
        thrust = np.maximum(thrust, _LEAST_THRUST * need.airborne)
        grip = self._grip(need, times_s, fault)

        top_hz = _FULL_THROTTLE_HZ * _voltage_share(thrust, plan.charge)
        commands = np.minimum(HOVER_HZ * np.sqrt(thrust / grip) / top_hz, 1)
        rotors_hz = _motor_lag(commands * top_hz, settled=bool(need.airborne[0]))

        lift = (grip * (rotors_hz / HOVER_HZ) ** 2).mean(axis=0) / mass
        sideways_ms2 = _LEVER_MS2 * _motor_lag(need.torque[1::-1]) - DRAG_PER_S * air_ms
        upwards_ms2 = GRAVITY_MS2 * (lift - 1) * need.airborne + _touchdowns(need)
        body_ms2 = np.vstack([sideways_ms2, upwards_ms2])
        return Track(times_s, rotors_hz, 100 * commands.mean(axis=0), body_ms2, np.hypot(*air_ms), need.climb_ms, mass)

    def _grip(self, need: Demand, times_s: Array, fault: Fault | None) -> Array:
        """Return `(4, ticks)`: each rotor's thrust, over that of a new one that hovers at the same speed."""
        grip: Array = self._propellers * (1 - _INFLOW_LOSS_PER_MS * need.climb_ms)
        if fault and fault.kind == "chipped-propeller":
            grip[fault.rotor] /= 1 + _CHIP_THRUST_LOSS * fault.at(times_s)
        return grip


def _motor_lag(target: Array, *, settled: bool = False) -> Array:
    """Follow `target` as a motor does: from rest or, in a plan that begins in the air, from its first value."""
    first = target[:, :1] * settled
    return np.asarray(first + lag(_MOTOR_LAG_S, CONTROL_RATE_HZ)(target - first))


def _voltage_share(thrust: Array, charge: float) -> Array:
    """Return the battery's voltage under load, over that of a full one at rest. An empty one stays at its last."""
    power = (thrust**1.5).mean(axis=0)  # over that of a hover, by momentum theory
    left = charge - np.cumsum(power) / (CONTROL_RATE_HZ * _ENDURANCE_S)
    return np.asarray((np.interp(left, _CELL_CHARGES, _CELL_VOLTS) - _SAG_VOLTS * power) / _CELL_VOLTS[-1])


def _touchdowns(need: Demand) -> Array:
    """Return the upward acceleration in m/s²: half a sine that stops the descent wherever the craft meets ground."""
    sink_ms = np.zeros(len(need.lift))
    landed = np.flatnonzero(np.diff(need.airborne) < 0)
    sink_ms[landed] = -need.climb_ms[landed]
    pulse = np.sin(np.linspace(0, np.pi, round(_TOUCHDOWN_S * CONTROL_RATE_HZ) + 1))
    return np.convolve(sink_ms, pulse * CONTROL_RATE_HZ / pulse.sum())[: len(sink_ms)]
