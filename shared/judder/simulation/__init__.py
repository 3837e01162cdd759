"""Simulated machines and sensors, for the demo, tests and benchmarks.

`Quadcopter` and `Gearmotor` are built from their physics on the base in `machine`. `Rotor` and `drop_tower` are
simpler, and stand in for the rigs of two papers. `sensor_faults`, `glitches`, `losses` and `anomalies` alter any frame.

In names, `_ms` is m/s, `_ms2` is m/s², and `_c` is °C. A *spread* is a standard deviation, mostly as a share of the
nominal value. A `build_rng` draws what makes one unit differ from the next. The order of all random draws is part of
what a seed means, so changing it changes every recording.

Constants without a source are plausible for their kind of machine, and are not fitted to any recording.
"""

from judder.simulation.accelerometer import COARSE, INDUSTRIAL, MEMS, Accelerometer
from judder.simulation.faults import Fault, Wear
from judder.simulation.gearmotor import Gearmotor
from judder.simulation.glitches import full_scale_reads, knock, zero_reads
from judder.simulation.losses import lose_at_random, lose_regularly
from judder.simulation.plans import FlightPlan, Leg, flight_plan
from judder.simulation.quadcopter import Quadcopter
from judder.simulation.rotor import Damage, Rotor, throttle_steps
from judder.simulation.sensor_faults import SENSOR_FAULTS, spoil
from judder.units import DAY_S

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
