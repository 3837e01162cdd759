"""What the quadcopter and the gearmotor share: a clock, a structure, the weather and an accelerometer.

A machine is simulated at a *fine* rate, a whole multiple of its sensor's, in *blocks* of a second. Whatever changes
slowly, such as temperature or the size of a fault, is held for a block. Blocks lie on a fixed grid, so the samples do
not depend on how a run is cut into frames.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.checks import check_rate
from judder.messages.frames import Frame, span_ns
from judder.simulation.accelerometer import Accelerometer, Digitiser
from judder.simulation.faults import Fault, FaultKind, check_kind
from judder.simulation.randomness import Broadband, Stream
from judder.simulation.structure import Mode, Structure
from judder.simulation.temperature import REFERENCE_C, Weather

_LOOSE_COMPLIANCE_RISE = 0.6  # a loose mount keeps 1 / 1.6 of its stiffness, so its resonance falls by 21%


@dataclass(frozen=True)
class Design:
    """What all units of one kind of machine have in common."""

    name: str  # for messages; it is also part of every seed
    faults: tuple[FaultKind, ...]  # those that it can have
    modes: tuple[Mode, ...]
    mount: Mode  # of a bolted-on part. The shafts sit at its nodes, so only broadband noise rings it.
    softening_per_c: float  # the share by which every resonance falls
    broadband_corner_hz: float  # above this, its noise falls by 6 dB in each octave
    content_hz: float  # the highest frequency of note


@dataclass(frozen=True)
class Block:
    """One second on the machine's grid, or the part of it that a frame holds."""

    span: slice  # its samples in the frame, at the sensor's rate
    fine_times_s: Array  # of its samples at the fine rate
    middle_s: float  # of the whole second, which is when slow changes are read
    temperature_c: float


class Machine(ABC):
    """One simulated unit. `unit` fixes how it was built, `seed` all that differs from run to run.

    A subclass works out the forces in a block, turns them into motion with `_respond`, and gets frames from `_record`.
    """

    def __init__(
        self,
        design: Design,
        unit: int,
        *,
        seed: int,
        sensor: str,
        rate_hz: float,
        start_ns: int,
        accelerometer: Accelerometer,
    ) -> None:
        self.sensor = sensor
        self.rate_hz = check_rate(rate_hz)
        self.start_ns = start_ns
        self.fault: Fault | None = None
        self._design = design
        self._elapsed_samples = 0  # since `start_ns`, recorded or not
        self._sent_samples = 0  # since the recording began

        name_bytes = design.name.encode()
        self._build_rng = np.random.default_rng([*name_bytes, Stream.BUILD, unit])
        self._run_rng = np.random.default_rng([*name_bytes, Stream.RUN, unit, seed])

        self._digitiser = Digitiser(
            accelerometer,
            rate_hz=rate_hz,
            content_hz=design.content_hz,
            build_rng=self._build_rng,
            noise_rng=self._spawn_rng(),
        )
        self._fine_rate_hz = rate_hz * self._digitiser.oversampling
        self.structure = Structure(design.modes, self._build_rng, rate_hz=self._fine_rate_hz)
        self.mount = Structure([design.mount], self._build_rng, rate_hz=self._fine_rate_hz)
        self._broadband = Broadband(self._spawn_rng(), corner_hz=design.broadband_corner_hz, rate_hz=self._fine_rate_hz)
        self._weather = Weather(self._spawn_rng(), start_ns)

    @property
    def time_s(self) -> float:
        """The time of the next sample, from `start_ns`. Faults and wear are timed by this clock."""
        return self._elapsed_samples / self.rate_hz

    def temperature_c(self, time_s: float) -> float:
        """Return the temperature of the machine and its sensor at a time on its clock: the air's plus its own heat."""
        return self._weather.air_c(time_s) + self._own_heat_c(time_s)

    @abstractmethod
    def _own_heat_c(self, time_s: float) -> float:
        """Return how much warmer than the air the machine is."""

    def _severity(self, kind: FaultKind, time_s: float) -> float:
        """Return how far a fault of this kind has grown, or 0 if the machine has none."""
        if self.fault and self.fault.kind == kind:
            return float(self.fault.severity_at(time_s))
        return 0.0

    def _spawn_rng(self) -> np.random.Generator:
        """Return a generator for one purpose, so that what one part draws does not shift what another does."""
        (rng,) = self._run_rng.spawn(1)
        return rng

    def _restart_at(self, time_s: float) -> None:
        """Begin a new recording: the clock jumps, and the sensor counts its samples from 0."""
        self._elapsed_samples = round(time_s * self.rate_hz)
        self._sent_samples = 0

    def _count_samples(self, seconds: float) -> int:
        """Return the samples in this time. Raise `InputError` for less than half a sample, or for no finite number."""
        if not 1 <= seconds * self.rate_hz + 0.5 < np.inf:
            raise InputError(f"{seconds:g} s at {self.rate_hz:g} Hz is not a usable number of samples")
        return round(seconds * self.rate_hz)

    def _record(self, frame_samples: int, motion_in: Callable[[Block], Array]) -> Frame:
        """Return the next frame, and advance the clock. `motion_in` gives a block's `(3, fine samples)` in m/s²."""
        if self.fault:
            check_kind(self.fault.kind, self._design.faults, self._design.name)
        samples = np.empty((3, frame_samples), np.float32)
        start = 0
        while start < frame_samples:
            block = self._block_at(start, frame_samples)
            samples[:, block.span] = self._digitiser.read(motion_in(block), block.temperature_c)
            start = block.span.stop
        frame = Frame(
            sensor=self.sensor,
            start_ns=self.start_ns + span_ns(self._elapsed_samples, self.rate_hz),
            first_sample=self._sent_samples,
            rate_hz=self.rate_hz,
            axes="xyz",
            samples=samples,
        )
        self._elapsed_samples += frame_samples
        self._sent_samples += frame_samples
        return frame

    def _block_at(self, start: int, frame_samples: int) -> Block:
        """Return the block from sample `start` of the next frame to the end of that second, or of the frame."""
        second_samples = round(self.rate_hz)
        second, samples_into_second = divmod(self._elapsed_samples + start, second_samples)
        stop = min(start + second_samples - samples_into_second, frame_samples)
        fine_start = (self._elapsed_samples + start) * self._digitiser.oversampling
        fine_stop = (self._elapsed_samples + stop) * self._digitiser.oversampling
        middle_s = (second + 0.5) * second_samples / self.rate_hz
        return Block(
            span=slice(start, stop),
            fine_times_s=np.arange(fine_start, fine_stop) / self._fine_rate_hz,
            middle_s=middle_s,
            temperature_c=self.temperature_c(middle_s),
        )

    def _respond(self, block: Block, *, drive_ms2: Array, noise_ms2: Array, impacts_ms2: Array | float = 0.0) -> Array:
        """Return the motion at the sensor. All arrays are `(3, fine samples)` in m/s².

        Drive and noise move the machine as a whole and ring it. Impacts are too brief to do more than ring it.
        """
        tuning = 1 - self._design.softening_per_c * (block.temperature_c - REFERENCE_C)
        rigid_ms2 = drive_ms2 + noise_ms2
        ringing_ms2 = self.structure.ring(rigid_ms2 + impacts_ms2, tuning=tuning)

        # A resonance goes with the square root of the stiffness. A slack joint also passes on less.
        mount_compliance = 1 + _LOOSE_COMPLIANCE_RISE * self._severity("loose-mount", block.middle_s)
        mount_factor = mount_compliance**-0.5
        ringing_ms2 += mount_factor * self.mount.ring(noise_ms2, tuning=tuning * mount_factor)
        return np.asarray(rigid_ms2 + ringing_ms2)
