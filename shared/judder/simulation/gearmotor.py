"""A motor with one stage of gears, as an accelerometer on the pinion's bearing feels it.

x is horizontal, y lies along the shaft and z points up.
"""

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation.accelerometer import INDUSTRIAL, Accelerometer
from judder.simulation.faults import FaultKind, Wear
from judder.simulation.impacts import Impacts
from judder.simulation.machine import Block, Design, Machine
from judder.simulation.randomness import Wander
from judder.simulation.structure import Mode
from judder.simulation.temperature import DAY_S, REFERENCE_C, approach
from judder.simulation.tones import Rotation, Shaft, add_tones, draw_phasors

GEARMOTOR = Design(
    name="gearmotor",
    faults=("imbalance", "misalignment", "damaged-tooth", "outer-race", "inner-race", "loose-mount"),
    modes=(
        Mode(hz=68, quality=6, gain=1.5, shape=(1, 0.2, 0.2)),  # the machine rocks on its feet
        Mode(hz=840, quality=15, gain=2.0, shape=(0.4, 0.8, 0.6)),  # the gearbox's walls
        Mode(hz=3100, quality=18, gain=4.0, shape=(0.5, 0.2, 1)),  # the bearing's housing
        Mode(hz=4400, quality=22, gain=4.0, shape=(1, 0.4, 0.3)),
        Mode(hz=7600, quality=25, gain=3.0, shape=(0.4, 0.7, 0.7)),
    ),
    mount=Mode(hz=2100, quality=20, gain=5.0, shape=(0.7, 0.4, 0.6)),  # the end shield
    softening_per_c=3e-4,  # cast iron
    broadband_corner_hz=5000.0,
    content_hz=10_000.0,
)

RATED_RPM = 1500.0
MAINS_HZ = 50.0
PINION_TEETH = 23
WHEEL_TEETH = 71
BALLS = 9
OUTER_RACE_ORDER = 3.585  # balls that pass a point of the outer race in one turn, in a 6205 bearing without slip
INNER_RACE_ORDER = BALLS - OUTER_RACE_ORDER

# Peak amplitudes on x, y and z at the rated speed and load, a row for each harmonic. They come to about 1 mm/s RMS,
# which is that of a machine in good order, and with the friction to under 1 m/s² RMS.
_SHAFT_MS2 = ((0.18, 0.05, 0.13), (0.08, 0.06, 0.06), (0.04, 0.03, 0.03), (0.02, 0.01, 0.02))
_WHEEL_MS2 = ((0.015, 0.005, 0.01),)
_MESH_MS2 = ((0.5, 0.3, 0.6), (0.25, 0.15, 0.3), (0.1, 0.08, 0.12))
_HUM_MS2 = ((0.01, 0.01, 0.01), (0.12, 0.03, 0.1), (0.0, 0.0, 0.0), (0.03, 0.01, 0.03))  # the field pulls twice a cycle
_UNIT_SPREAD = 0.25
_FRICTION_MS2_PER_ROOT_HZ = 0.004
_FRICTION_PER_C = 0.005  # warm oil makes a thinner film
_IDLE_SHARE = 0.4  # of the mesh and the friction that is there without load
_PINION_RUNOUT = 0.15  # the depth to which each gear's eccentricity modulates the mesh
_WHEEL_RUNOUT = 0.1
_LOAD_WANDER = 0.08  # standard deviation, as the process that the machine drives varies
_SPEED_WANDER = 0.001
_OWN_HEAT_C = 30.0
_WARMING_S = 1800.0
_SETTLING_S = 0.2  # several times as long as the slowest mode rings

# What a severity of 1 adds. Imbalance and misalignment come to 4 to 8 mm/s RMS, too much for a small machine.
_IMBALANCE_MS2 = ((1.3, 0.15, 1.0), (0, 0, 0), (0, 0, 0), (0, 0, 0))
_MISALIGNMENT_MS2 = ((0.2, 0.6, 0.2), (1.4, 1.6, 1.2), (0.4, 0.6, 0.4), (0.2, 0.2, 0.2))
_FAULT_SPREAD = 0.1
_TOOTH_MESH_RISE = 4.0  # while the damaged tooth is in mesh
_IMPACT_MS = 0.004  # the velocity that one impact imparts. It rings the housing to about 2 g.
_IMPACT_DIRECTION = np.array([[0.5], [0.25], [0.83]])  # mostly along the load
_SLIP = 0.015  # of each interval between two balls
_MOST_CAGE_LAG = 0.01  # on top of which the cage runs slow by up to this share
# What wear has added by the time of failure:
_WORN_SEVERITY = 2.0
_WORN_FRICTION_RISE = 4.0
_WORN_SHAFT_RISE = 4.0  # as the clearance opens


class Gearmotor(Machine):
    """One simulated machine. `unit` fixes how it was built, `seed` the weather, the load's wander and the noise.

    It is warm from the start, unless `cold_start` is set. With a `tachometer`, frames have the condition `rpm`.

    >>> motor = Gearmotor(unit=3, seed=1)
    >>> motor.wear = Wear(onset_s=20 * DAY_S, failure_s=42 * DAY_S)
    >>> bursts = [motor.burst(day * DAY_S, 1.0, rpm=1480) for day in range(42)]
    """

    def __init__(
        self,
        unit: int = 0,
        *,
        seed: int = 0,
        sensor: str = "simulated",
        rate_hz: float = 25_600.0,
        start_ns: int = 0,
        accelerometer: Accelerometer = INDUSTRIAL,
        tachometer: bool = True,
        cold_start: bool = False,
    ) -> None:
        super().__init__(
            GEARMOTOR, unit, seed=seed, sensor=sensor, rate_hz=rate_hz, start_ns=start_ns, accelerometer=accelerometer
        )
        self.wear: Wear | None = None
        self._tachometer = tachometer
        self._heat_at_start_c = 0.0 if cold_start else _OWN_HEAT_C
        self._orders = draw_phasors(_SHAFT_MS2, self._build, spread=_UNIT_SPREAD)
        self._wheel = draw_phasors(_WHEEL_MS2, self._build, spread=_UNIT_SPREAD)
        self._mesh = draw_phasors(_MESH_MS2, self._build, spread=_UNIT_SPREAD)
        self._hum = draw_phasors(_HUM_MS2, self._build, spread=_UNIT_SPREAD)
        self._imbalance = draw_phasors(_IMBALANCE_MS2, self._build, spread=_FAULT_SPREAD)
        self._misalignment = draw_phasors(_MISALIGNMENT_MS2, self._build, spread=_FAULT_SPREAD)
        self._friction = _FRICTION_MS2_PER_ROOT_HZ * self._build.lognormal(0, _UNIT_SPREAD)
        outer_order = OUTER_RACE_ORDER * (1 - self._build.uniform(0, _MOST_CAGE_LAG))
        self._defects: dict[FaultKind, Impacts] = {
            "outer-race": Impacts(self._new_stream(), outer_order, _SLIP),
            "inner-race": Impacts(self._new_stream(), BALLS - outer_order, _SLIP),
            "damaged-tooth": Impacts(self._new_stream(), per_turn=1, slip=0),
        }
        self._shaft = Shaft(self._chance, self._fine_rate_hz)
        self._mains = Shaft(self._chance, self._fine_rate_hz)
        self._load_wander = Wander(self._chance, 120, 7 * DAY_S)
        self._speed_wander = Wander(self._chance, 20, 3600)

    def run(self, seconds: float, rpm: ArrayLike = RATED_RPM, *, load: ArrayLike = 0.75) -> Frame:
        """Return the next `seconds` as one frame.

        `rpm` is the pinion's speed, and `load` a share of the rated torque. Each is a number, or one for each sample.
        """
        samples = self._count(seconds)
        rpms = _for_each_sample(rpm, samples, "rpm")
        loads = _for_each_sample(load, samples, "load")
        frame = self._record(samples, lambda block: self._move(block, rpms[block.span], loads[block.span]))
        if self._tachometer:
            frame.conditions["rpm"] = rpms.astype(np.float32)
        return frame

    def burst(self, at_s: float, seconds: float, rpm: ArrayLike = RATED_RPM, *, load: ArrayLike = 0.75) -> Frame:
        """Like `run`, from the time `at_s`. The machine has run on since the last frame, which costs nothing.

        Its `first_sample` is 0, as in every burst.
        """
        if not self.time_s - 0.5 / self.rate_hz <= at_s < np.inf:
            raise InputError(f"a burst cannot begin at {at_s:g} s, as the machine has run until {self.time_s:g} s")
        self._wake_at(at_s - _SETTLING_S)
        self.run(_SETTLING_S, np.ravel(rpm)[0], load=np.ravel(load)[0])
        self._wake_at(at_s)
        return self.run(seconds, rpm, load=load)

    def _own_heat_c(self, time_s: float) -> float:
        return approach(self._heat_at_start_c, _OWN_HEAT_C, time_s, _WARMING_S)

    def _severity(self, kind: FaultKind, time_s: float) -> float:
        worn = self.wear.pitting(time_s) if self.wear and self.wear.race == kind else 0.0
        return super()._severity(kind, time_s) + _WORN_SEVERITY * worn

    def _move(self, block: Block, rpm: Array, load: Array) -> Array:
        time_s = block.middle_s
        rpm = np.repeat(rpm * (1 + _SPEED_WANDER * self._speed_wander.at(time_s)), self._digitiser.oversampling)
        load = np.repeat(load * (1 + _LOAD_WANDER * self._load_wander.at(time_s)), self._digitiser.oversampling)
        pinion = self._shaft.turn(rpm / 60)
        wheel = pinion.geared(PINION_TEETH / WHEEL_TEETH)
        speed = rpm / RATED_RPM
        contact = speed * (_IDLE_SHARE + (1 - _IDLE_SHARE) * load)  # how hard teeth and balls meet
        breakup = self.wear.breakup(time_s) if self.wear else 0.0

        orders = self._orders * (1 + _WORN_SHAFT_RISE * breakup)
        orders += self._imbalance * self._severity("imbalance", time_s)
        orders += self._misalignment * self._severity("misalignment", time_s)
        drive = np.zeros((3, len(rpm)))
        add_tones(drive, pinion, orders, speed**2)
        add_tones(drive, wheel, self._wheel, speed**2)
        add_tones(drive, pinion.geared(PINION_TEETH), self._mesh, contact * self._mesh_swell(pinion, wheel, time_s))
        add_tones(drive, self._mains.turn(np.full(len(rpm), MAINS_HZ)), self._hum, (rpm > 0).astype(float))

        friction = self._friction * (1 + _FRICTION_PER_C * (block.temperature_c - REFERENCE_C))
        noise = friction * (1 + _WORN_FRICTION_RISE * breakup) * contact * self._broadband.draw(len(rpm))
        impacts = _IMPACT_DIRECTION * (_IMPACT_MS * self._fine_rate_hz * contact * self._strike(pinion, time_s))
        return self._respond(block, drive, noise, impacts)

    def _mesh_swell(self, pinion: Rotation, wheel: Rotation, time_s: float) -> Array:
        """Return the mesh's strength for each sample, over its mean. This is what makes its sidebands."""
        swell: Array = 1 + _PINION_RUNOUT * _cosine(pinion) + _WHEEL_RUNOUT * _cosine(wheel)
        if severity := self._severity("damaged-tooth", time_s):
            teeth_away = PINION_TEETH * (pinion.turns - np.rint(pinion.turns))
            swell += _TOOTH_MESH_RISE * severity * np.exp(-(teeth_away**2))
        return swell

    def _strike(self, pinion: Rotation, time_s: float) -> Array:
        """Return the strength of the impact at each sample, which is 0 for most."""
        strengths = np.zeros(len(pinion.turns))
        for kind, defect in self._defects.items():
            if severity := self._severity(kind, time_s):
                # A pit in the inner race turns with the shaft, into the loaded side of the bearing and out again.
                loading = np.exp(_cosine(pinion) - 1) if kind == "inner-race" else 1.0
                strengths += severity * loading * defect.strike(pinion)
        return strengths


def _cosine(rotation: Rotation) -> Array:
    return np.asarray(np.cos(2 * np.pi * (rotation.turns - np.floor(rotation.turns))))


def _for_each_sample(given: ArrayLike, samples: int, name: str) -> Array:
    values = np.asarray(given, float)
    if values.shape not in ((), (samples,)) or not (np.isfinite(values) & (values >= 0)).all():
        raise InputError(f"{name} must be a number that is 0 or more, or one for each of the {samples} samples")
    return np.broadcast_to(values, samples)
