"""Simulated machines and sensors, for the demo, tests and benchmarks."""

from judder.simulation.accelerometer import COARSE, INDUSTRIAL, MEMS, Accelerometer
from judder.simulation.faults import Fault, Wear
from judder.simulation.gearmotor import Gearmotor
from judder.simulation.glitches import full_scale_reads, knock, zero_reads
from judder.simulation.losses import lose_at_random, lose_regularly
from judder.simulation.plans import FlightPlan, Leg, flight_plan
from judder.simulation.quadcopter import Quadcopter
from judder.simulation.rotor import Damage, Rotor, throttle_steps
from judder.simulation.sensor import SENSOR_FAULTS, spoil
from judder.simulation.temperature import DAY_S

__all__ = [
    "COARSE",
    "DAY_S",
    "INDUSTRIAL",
    "MEMS",
    "SENSOR_FAULTS",
    "Accelerometer",
    "Damage",
    "Fault",
    "FlightPlan",
    "Gearmotor",
    "Leg",
    "Quadcopter",
    "Rotor",
    "Wear",
    "flight_plan",
    "full_scale_reads",
    "knock",
    "lose_at_random",
    "lose_regularly",
    "spoil",
    "throttle_steps",
    "zero_reads",
]
