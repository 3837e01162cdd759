"""A quadcopter, as an accelerometer on its flight controller feels it. x points forwards and z up.

`flight` works out the slow part of a flight in advance. This module adds the rotors' tones and the turbulence.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np
from typing_extensions import override

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation.accelerometer import MEMS, Accelerometer
from judder.simulation.faults import ROTORS
from judder.simulation.flight import HOVER_HZ, Controller, Track
from judder.simulation.machine import Block, Design, Machine
from judder.simulation.plans import FlightPlan
from judder.simulation.structure import Mode
from judder.simulation.temperature import settle
from judder.simulation.tones import Shaft, add_tones, draw_phasors

# A 1.5 kg craft with a plastic airframe.
QUADCOPTER = Design(
    name="quadcopter",
    faults=("chipped-propeller", "loose-mount"),
    modes=(
        Mode(hz=48, quality=8, gain=2.0, shape=(0.2, 0.2, 1)),  # the arms flap
        Mode(hz=112, quality=12, gain=2.0, shape=(1, 0.5, 0.1)),  # the arms sway
        Mode(hz=142, quality=12, gain=1.5, shape=(0.2, 1, 0.6)),  # the arms twist
        Mode(hz=430, quality=15, gain=2.5, shape=(0.3, 0.2, 1)),  # the centre plate bends
    ),
    mount=Mode(hz=265, quality=15, gain=5.0, shape=(0.7, 0.5, 0.6)),  # the battery tray
    softening_per_c=1e-3,  # fibre-filled plastic
    broadband_corner_hz=250.0,
    content_hz=950.0,  # the sixth order near full throttle
)

# Each table has the peak amplitudes on x, y and z for one rotor in a hover, with a row for each harmonic. With the
# turbulence, the healthy ones come to 1 to 2 m/s² RMS on each axis, as craft of this size show.
_RESIDUAL_IMBALANCE_MS2 = ((0.45, 0.45, 0.25), (0.04, 0.04, 0.04), (0.05, 0.05, 0.07))  # what balancing leaves
_RESIDUAL_IMBALANCE_SPREAD = 0.4  # no two propellers are balanced alike
_CHIP_MS2 = ((5.0, 5.0, 3.0), (0.2, 0.2, 0.3), (0.4, 0.4, 0.5))  # mass is missing, and the blades lift unequally
_CHIP_SPREAD = 0.1  # small, so that a severity means much the same on every unit
_BLADES = 2  # of each propeller, so the blade pass is at twice its speed
_BLADE_PASS_MS2 = ((0.3, 0.3, 0.7), (0.1, 0.1, 0.22), (0.05, 0.05, 0.1))  # of the blades passing over the arm
_BLADE_PASS_SPREAD = 0.15  # between rotors
_BLADE_PASS_RISE_PER_MS = 0.06  # of airspeed: in a cross flow the advancing blade lifts more than the retreating one

_TURBULENCE_MS2_PER_ROOT_HZ = np.array([[0.022], [0.022], [0.032]])  # in a hover; strongest along the thrust
_TURBULENCE_RISE_PER_MS = 0.04  # of airspeed
_WAKE_TURBULENCE_RISE_PER_MS = 0.25  # of descent, in which the rotors sink into their own wake

_OWN_HEAT_C = 18.0  # above the air, once it is warm
_WARMING_S = 240.0  # the time constant of a light craft, for cooling too


class Quadcopter(Machine):
    """One simulated craft. `unit` fixes how it was built, `seed` the gusts, the weather and the noise.

    `track` holds the truth about the latest flight, and is None before the first.

    >>> craft = Quadcopter(unit=3, seed=1)
    >>> craft.fault = Fault("chipped-propeller", severity=0.5, rotor=2)
    >>> frames = list(craft.fly(flight_plan(300, seed=1)))
    """

    def __init__(
        self,
        unit: int = 0,
        *,
        seed: int = 0,
        sensor: str = "simulated",
        rate_hz: float = 800.0,
        start_ns: int = 0,
        accelerometer: Accelerometer = MEMS,
    ) -> None:
        super().__init__(
            QUADCOPTER, unit, seed=seed, sensor=sensor, rate_hz=rate_hz, start_ns=start_ns, accelerometer=accelerometer
        )
        self.track: Track | None = None
        self._controller = Controller(self._build_rng)
        self._residual_imbalances = self._draw_for_each_rotor(_RESIDUAL_IMBALANCE_MS2, _RESIDUAL_IMBALANCE_SPREAD)
        self._blade_passes = self._draw_for_each_rotor(_BLADE_PASS_MS2, _BLADE_PASS_SPREAD)
        self._chip = draw_phasors(_CHIP_MS2, self._build_rng, spread=_CHIP_SPREAD)
        self._shafts = [Shaft(self._run_rng, self._fine_rate_hz) for _ in range(ROTORS)]
        self._powered_up_at_s = 0.0
        self._heat_at_power_up_c = 0.0

    def fly(self, plan: FlightPlan, *, frame_s: float = 10.0) -> Iterator[Frame]:
        """Yield a flight in frames of `frame_s`, each with the condition `throttle` in percent.

        Set `fault` before this, because the whole flight is worked out at the first frame. A fault that a quadcopter
        cannot have raises `InputError`.
        """
        frame_samples = self._count_samples(frame_s)
        flight_samples = self._count_samples(plan.seconds)
        track = self._controller.fly(plan, start_s=self.time_s, fault=self.fault, rng=self._spawn_rng())
        self.track = track
        for start in range(0, flight_samples, frame_samples):
            samples = min(frame_samples, flight_samples - start)
            times_s = (self._elapsed_samples + np.arange(samples)) / self.rate_hz
            frame = self._record(samples, partial(self._motion, track))
            frame.conditions["throttle"] = np.interp(times_s, track.times_s, track.throttle).astype(np.float32)
            yield frame

    def rest(self, seconds: float) -> None:
        """Let time pass with the power off. The craft cools, and its next frame has a `first_sample` of 0."""
        if not 0 <= seconds < np.inf:
            raise InputError(f"a craft cannot rest for {seconds:g} s")
        heat_c = self._own_heat_c(self.time_s)
        self._heat_at_power_up_c = settle(from_c=heat_c, to_c=0, elapsed_s=seconds, time_constant_s=_WARMING_S)
        self._restart_at(self.time_s + seconds)
        self._powered_up_at_s = self.time_s

    def _draw_for_each_rotor(self, amplitudes_ms2: tuple[tuple[float, ...], ...], spread: float) -> list[Array]:
        return [draw_phasors(amplitudes_ms2, self._build_rng, spread=spread) for _ in range(ROTORS)]

    @override
    def _own_heat_c(self, time_s: float) -> float:
        powered_s = time_s - self._powered_up_at_s
        return settle(
            from_c=self._heat_at_power_up_c, to_c=_OWN_HEAT_C, elapsed_s=powered_s, time_constant_s=_WARMING_S
        )

    def _motion(self, track: Track, block: Block) -> Array:
        """Return `(3, fine samples)` in m/s²: the body's motion, the rotors' tones and the turbulence."""

        def at_fine_rate(values: Array) -> Array:
            return np.asarray(np.interp(block.fine_times_s, track.times_s, values))

        airspeed_ms = at_fine_rate(track.airspeed_ms)
        blade_pass_factor = 1 + _BLADE_PASS_RISE_PER_MS * airspeed_ms
        drive_ms2 = np.array([at_fine_rate(axis_ms2) for axis_ms2 in track.body_ms2])
        mean_level = np.zeros(len(block.fine_times_s))
        for rotor, shaft in enumerate(self._shafts):
            speed_hz = at_fine_rate(track.rotors_hz[rotor])
            level = (speed_hz / HOVER_HZ) ** 2 / track.mass  # forces grow with the square of the speed
            rotation = shaft.turn(speed_hz)
            add_tones(drive_ms2, rotation, self._imbalance(rotor, block.middle_s), level=level)
            add_tones(drive_ms2, rotation.geared(_BLADES), self._blade_passes[rotor], level=level * blade_pass_factor)
            mean_level += level / ROTORS

        descent_ms = np.maximum(-at_fine_rate(track.climb_ms), 0)
        turbulence_factor = 1 + _TURBULENCE_RISE_PER_MS * airspeed_ms + _WAKE_TURBULENCE_RISE_PER_MS * descent_ms
        density = _TURBULENCE_MS2_PER_ROOT_HZ * (mean_level * turbulence_factor)
        turbulence_ms2 = density * self._broadband.draw(len(mean_level))
        return self._respond(block, drive_ms2=drive_ms2, noise_ms2=turbulence_ms2)

    def _imbalance(self, rotor: int, time_s: float) -> Array:
        """Return the phasors of one rotor's shaft, with those of a chip if it has one."""
        if self.fault and self.fault.rotor == rotor:
            return self._residual_imbalances[rotor] + self._severity("chipped-propeller", time_s) * self._chip
        return self._residual_imbalances[rotor]
