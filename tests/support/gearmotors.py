"""A simulated gearmotor, and its description."""

from judder.machines.parts import Bearing, GearStage, Parts
from judder.simulation import Fault, Gearmotor
from tests.support import START_NS

RATE_HZ = 12_800.0
BEARING = Bearing(bpfo=3.585, bpfi=5.415, bsf=2.357, ftf=0.398)
PARTS = Parts(rpm=1500, bearings=(BEARING,), gears=(GearStage(23, 71),), zones_mm_s=(1.4, 2.8, 4.5))
MACHINES = """
[machines.mill]
rpm = 1500
bearings.6205 = { bpfo = 3.585, bpfi = 5.415 }
sensors."mill-*" = { at = "the drive end" }
"""


def gearmotor(fault=None, severity=1.0, *, unit=0, sensor="mill-1", tachometer=False):
    motor = Gearmotor(unit, rate_hz=RATE_HZ, sensor=sensor, start_ns=START_NS, tachometer=tachometer)
    motor.fault = fault and Fault(fault, severity)
    return motor
