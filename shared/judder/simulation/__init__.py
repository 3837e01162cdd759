"""Simulated machines, for the demo, tests and benchmarks."""

from judder.simulation.rotor import Damage, Rotor, throttle_steps
from judder.simulation.sensor import SENSOR_FAULTS, spoil

__all__ = ["SENSOR_FAULTS", "Damage", "Rotor", "spoil", "throttle_steps"]
