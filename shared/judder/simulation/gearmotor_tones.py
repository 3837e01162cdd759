"""The periodic forces in a gearmotor: those of its two shafts, of the gear mesh and of the mains."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.simulation.faults import FaultKind
from judder.simulation.tones import Rotation, add_tones, draw_phasors

PINION_TEETH = 23  # on the motor's shaft
WHEEL_TEETH = 71  # shares no factor with the pinion's, as is usual, so that each tooth meets every other

# Each table has the peak amplitudes on x, y and z at the rated speed and load, with a row for each harmonic. The
# healthy ones come to about 1 mm/s RMS, which is that of a machine in good order.
_PINION_SHAFT_MS2 = ((0.18, 0.05, 0.13), (0.08, 0.06, 0.06), (0.04, 0.03, 0.03), (0.02, 0.01, 0.02))
_WHEEL_SHAFT_MS2 = ((0.015, 0.005, 0.01),)  # faint, as it turns at a third of the speed
_MESH_MS2 = ((0.5, 0.3, 0.6), (0.25, 0.15, 0.3), (0.1, 0.08, 0.12))  # of the rate at which teeth meet
_HUM_MS2 = ((0.01, 0.01, 0.01), (0.12, 0.03, 0.1), (0.0, 0.0, 0.0), (0.03, 0.01, 0.03))  # the field pulls twice a cycle
_HEALTHY_SPREAD = 0.25  # of these amplitudes, between units
_PINION_RUNOUT = 0.15  # the depth to which the pinion's eccentricity modulates the mesh
_WHEEL_RUNOUT = 0.1  # likewise

# What a severity of 1 adds to the pinion's shaft. Each comes to 4 to 8 mm/s RMS, too much for a small machine.
_IMBALANCE_MS2 = ((1.3, 0.15, 1.0), (0, 0, 0), (0, 0, 0), (0, 0, 0))
_MISALIGNMENT_MS2 = ((0.2, 0.6, 0.2), (1.4, 1.6, 1.2), (0.4, 0.6, 0.4), (0.2, 0.2, 0.2))  # mostly the second order
_FAULT_SPREAD = 0.1  # small, so that a severity means much the same on every unit
_TOOTH_MESH_RISE = 4.0  # in multiples of the healthy mesh, while the damaged tooth is in it
_WORN_SHAFT_RISE = 4.0  # in multiples of the healthy shaft's tones, as the clearance of a failing bearing opens


class Running(NamedTuple):
    """How a gearmotor runs in one block. Arrays are `(fine samples,)`."""

    pinion: Rotation
    mains: Rotation
    speed: Array  # over the rated speed
    contact: Array  # how hard teeth and balls meet, which is 1 at the rated speed and load
    severities: dict[FaultKind, float]  # of every fault that a gearmotor can have; 0 if it is absent
    breakup: float  # of the bearing, from 0 to 1


class GearmotorTones:
    """The tones of one unit, whose amplitudes and phases `build_rng` draws."""

    def __init__(self, build_rng: np.random.Generator) -> None:
        self._pinion_shaft = draw_phasors(_PINION_SHAFT_MS2, build_rng, spread=_HEALTHY_SPREAD)
        self._wheel_shaft = draw_phasors(_WHEEL_SHAFT_MS2, build_rng, spread=_HEALTHY_SPREAD)
        self._mesh = draw_phasors(_MESH_MS2, build_rng, spread=_HEALTHY_SPREAD)
        self._hum = draw_phasors(_HUM_MS2, build_rng, spread=_HEALTHY_SPREAD)
        self._imbalance = draw_phasors(_IMBALANCE_MS2, build_rng, spread=_FAULT_SPREAD)
        self._misalignment = draw_phasors(_MISALIGNMENT_MS2, build_rng, spread=_FAULT_SPREAD)

    def acceleration(self, running: Running) -> Array:
        """Return the sum of all tones, `(3, fine samples)` in m/s²."""
        pinion = running.pinion
        wheel = pinion.geared(PINION_TEETH / WHEEL_TEETH)
        mesh = pinion.geared(PINION_TEETH)

        shaft_level = running.speed**2  # as any centrifugal force
        mesh_level = running.contact * _mesh_modulation(pinion, wheel, running.severities["damaged-tooth"])
        hum_level = np.where(running.speed > 0, 1.0, 0.0)

        total_ms2 = np.zeros((3, len(running.speed)))
        add_tones(total_ms2, pinion, self._pinion_shaft_phasors(running), level=shaft_level)
        add_tones(total_ms2, wheel, self._wheel_shaft, level=shaft_level)
        add_tones(total_ms2, mesh, self._mesh, level=mesh_level)
        add_tones(total_ms2, running.mains, self._hum, level=hum_level)
        return total_ms2

    def _pinion_shaft_phasors(self, running: Running) -> Array:
        phasors = self._pinion_shaft * (1 + _WORN_SHAFT_RISE * running.breakup)
        phasors += self._imbalance * running.severities["imbalance"]
        phasors += self._misalignment * running.severities["misalignment"]
        return phasors


def _mesh_modulation(pinion: Rotation, wheel: Rotation, tooth_severity: float) -> Array:
    """Return the mesh's strength for each sample, over its healthy mean. This is what makes its sidebands."""
    modulation: Array = 1 + _PINION_RUNOUT * pinion.cosine() + _WHEEL_RUNOUT * wheel.cosine()
    if tooth_severity:
        # The damaged tooth is in mesh at each whole turn of the pinion.
        teeth_from_damage = PINION_TEETH * (pinion.turns - np.rint(pinion.turns))
        modulation += _TOOTH_MESH_RISE * tooth_severity * np.exp(-(teeth_from_damage**2))
    return modulation
