"""A motor with one stage of gears, as an accelerometer on the pinion's bearing feels it.

x is horizontal, y lies along the shaft and z points up. The machine is moved by the tones of `gearmotor_tones`, the
impacts of `gearmotor_defects`, and the noise of friction.
"""

import numpy as np
from numpy.typing import ArrayLike
from typing_extensions import override

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation.accelerometer import INDUSTRIAL, Accelerometer
from judder.simulation.faults import FaultKind, Wear
from judder.simulation.gearmotor_defects import Defects
from judder.simulation.gearmotor_tones import GearmotorTones, Running
from judder.simulation.machine import Block, Design, Machine
from judder.simulation.randomness import Wander
from judder.simulation.structure import Mode
from judder.simulation.temperature import REFERENCE_C, settle
from judder.simulation.tones import Shaft
from judder.units import DAY_S, HOUR_S, MINUTE_S

# A small cast-iron machine. Bearing impacts show through its three highest modes.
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

RATED_RPM = 1500.0  # of a four-pole motor on mains of 50 Hz
_MAINS_HZ = 50.0  # the hum stays here, whatever the speed
_USUAL_LOAD = 0.75  # of the rated torque, as motors are sized with a margin
_IDLE_CONTACT_SHARE = 0.4  # of the mesh and the friction that is there without load

_FRICTION_MS2_PER_ROOT_HZ = 0.004  # with the tones, a healthy machine comes to under 1 m/s² RMS
_FRICTION_SPREAD = 0.25  # between units
_FRICTION_RISE_PER_C = 0.005  # warm oil makes a thinner film

_LOAD_SPREAD = 0.08  # over time, as the process that the machine drives varies
_LOAD_PERIODS_S = (2 * MINUTE_S, 7 * DAY_S)  # the shortest and the longest of that variation
_SPEED_SPREAD = 0.001  # over time, which the condition `rpm` does not show
_SPEED_PERIODS_S = (20, HOUR_S)  # the shortest and the longest of that variation

_OWN_HEAT_C = 30.0  # above the air, once it is warm
_WARMING_S = 1800.0  # the time constant of a heavy housing
_SETTLING_S = 0.2  # is simulated before a burst: several times as long as the slowest mode rings

_WORN_RACE_SEVERITY = 2.0  # at failure, the pit is twice as bad as one that needs repair at once
_WORN_FRICTION_RISE = 4.0  # what wear has added by then, in multiples of the healthy level


class Gearmotor(Machine):
    """One simulated machine. `unit` fixes how it was built, `seed` the weather, the load's wander and the noise.

    It is warm from the start, unless `cold_start` is set. With a `tachometer`, frames have the condition `rpm`. Set
    `fault`, `wear` or both at any time.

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
        self._has_tachometer = tachometer
        self._heat_at_start_c = 0.0 if cold_start else _OWN_HEAT_C
        self._tones = GearmotorTones(self._build_rng)
        self._friction_ms2_per_root_hz = _FRICTION_MS2_PER_ROOT_HZ * self._build_rng.lognormal(0, _FRICTION_SPREAD)
        self._defects = Defects(build_rng=self._build_rng, run_rng=self._run_rng, rate_hz=self._fine_rate_hz)
        self._pinion = Shaft(self._run_rng, self._fine_rate_hz)
        self._mains = Shaft(self._run_rng, self._fine_rate_hz)
        self._load_wander = Wander(self._run_rng, *_LOAD_PERIODS_S)
        self._speed_wander = Wander(self._run_rng, *_SPEED_PERIODS_S)

    def run(self, seconds: float, rpm: ArrayLike = RATED_RPM, *, load: ArrayLike = _USUAL_LOAD) -> Frame:
        """Return the next `seconds` as one frame.

        `rpm` is the pinion's speed, and `load` a share of the rated torque. Each is a number of 0 or more, or one for
        each sample. Anything else raises `InputError`, as does a fault that a gearmotor cannot have.
        """
        samples = self._count_samples(seconds)
        rpms = _for_each_sample(rpm, samples, name="rpm")
        loads = _for_each_sample(load, samples, name="load")
        frame = self._record(samples, lambda block: self._motion(block, rpms[block.span], loads[block.span]))
        if self._has_tachometer:
            frame.conditions["rpm"] = rpms.astype(np.float32)
        return frame

    def burst(self, at_s: float, seconds: float, rpm: ArrayLike = RATED_RPM, *, load: ArrayLike = _USUAL_LOAD) -> Frame:
        """Do as `run` does, from the time `at_s`. Raise `InputError` if that time has passed.

        The machine has run on since the last frame, which costs nothing to simulate. The frame's `first_sample` is 0,
        as in every burst.
        """
        earliest_s = self.time_s - 0.5 / self.rate_hz  # still rounds to the next sample
        if not earliest_s <= at_s < np.inf:
            raise InputError(f"a burst cannot begin at {at_s:g} s, as the machine has run until {self.time_s:g} s")
        self._restart_at(at_s - _SETTLING_S)
        self.run(_SETTLING_S, np.ravel(rpm)[0], load=np.ravel(load)[0])
        self._restart_at(at_s)
        return self.run(seconds, rpm, load=load)

    @override
    def _own_heat_c(self, time_s: float) -> float:
        return settle(from_c=self._heat_at_start_c, to_c=_OWN_HEAT_C, elapsed_s=time_s, time_constant_s=_WARMING_S)

    @override
    def _severity(self, kind: FaultKind, time_s: float) -> float:
        severity = super()._severity(kind, time_s)
        if self.wear and self.wear.race == kind:
            severity += _WORN_RACE_SEVERITY * self.wear.pitting(time_s)
        return severity

    def _motion(self, block: Block, rpm: Array, load: Array) -> Array:
        """Return `(3, fine samples)` in m/s². `rpm` and `load` have a value for each of the sensor's samples."""
        running = self._advance(block, rpm, load)
        tones_ms2 = self._tones.acceleration(running)
        friction_ms2 = self._friction(running, block.temperature_c)
        impacts_ms2 = self._defects.acceleration(running)
        return self._respond(block, drive_ms2=tones_ms2, noise_ms2=friction_ms2, impacts_ms2=impacts_ms2)

    def _advance(self, block: Block, set_rpm: Array, set_load: Array) -> Running:
        """Turn the shafts through a block, and return how the machine runs in it."""
        time_s = block.middle_s
        oversampling = self._digitiser.oversampling
        rpm = np.repeat(set_rpm * (1 + _SPEED_SPREAD * self._speed_wander.at(time_s)), oversampling)
        load = np.repeat(set_load * (1 + _LOAD_SPREAD * self._load_wander.at(time_s)), oversampling)
        speed = rpm / RATED_RPM
        return Running(
            pinion=self._pinion.turn(rpm / MINUTE_S),
            mains=self._mains.turn(np.full(len(rpm), _MAINS_HZ)),
            speed=speed,
            contact=speed * (_IDLE_CONTACT_SHARE + (1 - _IDLE_CONTACT_SHARE) * load),
            severities={kind: self._severity(kind, time_s) for kind in GEARMOTOR.faults},
            breakup=self.wear.breakup(time_s) if self.wear else 0.0,
        )

    def _friction(self, running: Running, temperature_c: float) -> Array:
        """Return the broadband noise of teeth and balls, `(3, fine samples)` in m/s²."""
        heat_factor = 1 + _FRICTION_RISE_PER_C * (temperature_c - REFERENCE_C)
        wear_factor = 1 + _WORN_FRICTION_RISE * running.breakup
        density = self._friction_ms2_per_root_hz * heat_factor * wear_factor * running.contact
        return np.asarray(density * self._broadband.draw(len(density)))


def _for_each_sample(given: ArrayLike, samples: int, *, name: str) -> Array:
    """Return `(samples,)` from one number or from as many. `name` is for the error."""
    values = np.asarray(given, float)
    has_right_shape = values.shape in ((), (samples,))
    is_usable = np.isfinite(values) & (values >= 0)
    if not (has_right_shape and is_usable.all()):
        raise InputError(f"{name} must be a number that is 0 or more, or one for each of the {samples} samples")
    return np.broadcast_to(values, samples)
