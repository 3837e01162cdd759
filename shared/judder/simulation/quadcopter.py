"""A quadcopter, as an accelerometer on its flight controller feels it. x points forwards and z up."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.simulation.accelerometer import MEMS, Accelerometer
from judder.simulation.flight import HOVER_HZ, Controller, Track
from judder.simulation.machine import Block, Design, Machine
from judder.simulation.plans import FlightPlan
from judder.simulation.structure import Mode
from judder.simulation.temperature import approach
from judder.simulation.tones import Shaft, add_tones, draw_phasors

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

# Peak amplitudes on x, y and z for one rotor in a hover, a row for each harmonic. With the turbulence they come to
# 1 to 2 m/s² RMS on each axis, as healthy craft of this size show.
_RESIDUAL_MS2 = ((0.45, 0.45, 0.25), (0.04, 0.04, 0.04), (0.05, 0.05, 0.07))  # of the shaft
_RESIDUAL_SPREAD = 0.4  # no two propellers are balanced alike
_CHIP_MS2 = ((5.0, 5.0, 3.0), (0.2, 0.2, 0.3), (0.4, 0.4, 0.5))  # mass is missing, and the blades lift unequally
_CHIP_SPREAD = 0.1
_BLADES = 2
_BLADE_PASS_MS2 = ((0.3, 0.3, 0.7), (0.1, 0.1, 0.22), (0.05, 0.05, 0.1))  # of the blades passing over the arm
_BLADE_SPREAD = 0.15
_BLADE_LOAD_PER_MS = 0.06  # in a cross flow the advancing blade lifts more than the retreating one
_TURBULENCE_MS2_PER_ROOT_HZ = np.array([[0.022], [0.022], [0.032]])
_TURBULENCE_PER_MS = 0.04  # of airspeed
_WAKE_TURBULENCE_PER_MS = 0.25  # of descent, in which the rotors sink into their own wake
_OWN_HEAT_C = 18.0
_WARMING_S = 240.0


class Quadcopter(Machine):
    """One simulated craft. `unit` fixes how it was built, `seed` the gusts, the weather and the noise.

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
        self.track: Track | None = None  # of the latest flight
        self._controller = Controller(self._build)
        self._residuals = [draw_phasors(_RESIDUAL_MS2, self._build, spread=_RESIDUAL_SPREAD) for _ in range(4)]
        self._blade_passes = [draw_phasors(_BLADE_PASS_MS2, self._build, spread=_BLADE_SPREAD) for _ in range(4)]
        self._chip = draw_phasors(_CHIP_MS2, self._build, spread=_CHIP_SPREAD)
        self._shafts = [Shaft(self._chance, self._fine_rate_hz) for _ in range(4)]
        self._powered_since_s = 0.0
        self._heat_at_power_up_c = 0.0

    def fly(self, plan: FlightPlan, *, frame_s: float = 10.0) -> Iterator[Frame]:
        """Yield a flight in frames of `frame_s`, each with the condition `throttle`. Set `fault` before this."""
        frame_samples = self._count(frame_s)
        samples = self._count(plan.seconds)
        track = self._controller.fly(plan, self.time_s, self.fault, self._new_stream())
        self.track = track
        for start in range(0, samples, frame_samples):
            times_s = (self._tick + np.arange(min(frame_samples, samples - start))) / self.rate_hz
            frame = self._record(len(times_s), partial(self._move, track))
            frame.conditions["throttle"] = np.interp(times_s, track.times_s, track.throttle).astype(np.float32)
            yield frame

    def rest(self, seconds: float) -> None:
        """Let time pass with the power off. The craft cools, and its next frame has a `first_sample` of 0."""
        if not 0 <= seconds < np.inf:
            raise InputError(f"a craft cannot rest for {seconds:g} s")
        self._heat_at_power_up_c = approach(self._own_heat_c(self.time_s), 0, seconds, _WARMING_S)
        self._wake_at(self.time_s + seconds)
        self._powered_since_s = self.time_s

    def _own_heat_c(self, time_s: float) -> float:
        return approach(self._heat_at_power_up_c, _OWN_HEAT_C, time_s - self._powered_since_s, _WARMING_S)

    def _move(self, track: Track, block: Block) -> Array:
        def follow(values: Array) -> Array:
            return np.asarray(np.interp(block.fine_times_s, track.times_s, values))

        airspeed_ms = follow(track.airspeed_ms)
        blade_load = 1 + _BLADE_LOAD_PER_MS * airspeed_ms
        drive = np.array([follow(axis) for axis in track.body_ms2])
        mean_level = np.zeros(len(block.fine_times_s))
        for rotor, shaft in enumerate(self._shafts):
            speed_hz = follow(track.rotors_hz[rotor])
            level = (speed_hz / HOVER_HZ) ** 2 / track.mass  # forces grow with the square of the speed
            rotation = shaft.turn(speed_hz)
            add_tones(drive, rotation, self._imbalance(rotor, block.middle_s), level)
            add_tones(drive, rotation.geared(_BLADES), self._blade_passes[rotor], level * blade_load)
            mean_level += level / 4

        roughness = 1 + _TURBULENCE_PER_MS * airspeed_ms
        roughness += _WAKE_TURBULENCE_PER_MS * np.maximum(-follow(track.climb_ms), 0)
        noise = _TURBULENCE_MS2_PER_ROOT_HZ * (mean_level * roughness) * self._broadband.draw(len(mean_level))
        return self._respond(block, drive, noise)

    def _imbalance(self, rotor: int, time_s: float) -> Array:
        chip = self._severity("chipped-propeller", time_s) if self.fault and self.fault.rotor == rotor else 0.0
        return self._residuals[rotor] + chip * self._chip
