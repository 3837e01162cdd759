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
from judder.simulation.randomness import Broadband
from judder.simulation.structure import Mode, Structure
from judder.simulation.temperature import REFERENCE_C, Weather

_LOOSE_STIFFNESS_LOSS = 0.6  # a loose mount keeps 1 / 1.6 of its stiffness, so its resonance falls by 21%


@dataclass(frozen=True)
class Design:
    """What all units of one kind of machine have in common."""

    name: str
    faults: tuple[FaultKind, ...]
    modes: tuple[Mode, ...]
    mount: Mode  # of a bolted-on part. The shafts sit at its nodes, so only broadband noise rings it.
    softening_per_c: float  # the share by which every resonance falls
    broadband_corner_hz: float
    content_hz: float  # the highest frequency of note


@dataclass(frozen=True)
class Block:
    """A second of a frame, or what the frame holds of that second."""

    span: slice  # its samples in the frame, at the sensor's rate
    fine_times_s: Array  # of its samples at the fine rate
    middle_s: float  # of the whole second
    temperature_c: float


class Machine(ABC):
    """One simulated unit. `unit` fixes how it was built, `seed` all that differs from run to run."""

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
        self._build = np.random.default_rng([*design.name.encode(), 0, unit])
        self._chance = np.random.default_rng([*design.name.encode(), 1, unit, seed])
        self._digitiser = Digitiser(
            accelerometer, rate_hz=rate_hz, content_hz=design.content_hz, build=self._build, noise=self._new_stream()
        )
        self._fine_rate_hz = rate_hz * self._digitiser.oversampling
        self.structure = Structure(design.modes, self._build, self._fine_rate_hz)
        self.mount = Structure([design.mount], self._build, self._fine_rate_hz)
        self._broadband = Broadband(self._new_stream(), design.broadband_corner_hz, self._fine_rate_hz)
        self._weather = Weather(self._new_stream(), start_ns)
        self._tick = 0  # sample periods since `start_ns`, recorded or not
        self._samples_sent = 0

    @property
    def time_s(self) -> float:
        """The time of the next sample, from `start_ns`. Faults and wear are timed by this clock."""
        return self._tick / self.rate_hz

    def temperature_c(self, time_s: float) -> float:
        return self._weather.air_c(time_s) + self._own_heat_c(time_s)

    @abstractmethod
    def _own_heat_c(self, time_s: float) -> float:
        """Return how much warmer than the air the machine is."""

    def _new_stream(self) -> np.random.Generator:
        """Return random numbers for one purpose, so that what one part draws does not shift those of another."""
        return self._chance.spawn(1)[0]

    def _wake_at(self, time_s: float) -> None:
        """Begin a new recording: the clock jumps, and the sensor counts its samples from 0."""
        self._tick = round(time_s * self.rate_hz)
        self._samples_sent = 0

    def _count(self, seconds: float) -> int:
        if not 1 <= seconds * self.rate_hz + 0.5 < np.inf:
            raise InputError(f"{seconds:g} s at {self.rate_hz:g} Hz is not a usable number of samples")
        return round(seconds * self.rate_hz)

    def _severity(self, kind: FaultKind, time_s: float) -> float:
        return float(self.fault.at(time_s)) if self.fault and self.fault.kind == kind else 0.0

    def _record(self, samples: int, move: Callable[[Block], Array]) -> Frame:
        """Return the next frame. `move` gives the motion in a block, as `(3, fine samples)` in m/s²."""
        if self.fault:
            check_kind(self.fault.kind, self._design.faults, self._design.name)
        readings = np.empty((3, samples), np.float32)
        done = 0
        while done < samples:
            block = self._block(done, samples)
            readings[:, block.span] = self._digitiser.read(move(block), block.temperature_c)
            done = block.span.stop
        start_ns = self.start_ns + span_ns(self._tick, self.rate_hz)
        frame = Frame(self.sensor, start_ns, self._samples_sent, self.rate_hz, "xyz", readings)
        self._tick += samples
        self._samples_sent += samples
        return frame

    def _block(self, start: int, frame_samples: int) -> Block:
        """Return the block that begins at sample `start` of the next frame."""
        whole = round(self.rate_hz)
        number, elapsed = divmod(self._tick + start, whole)
        stop = min(start + whole - elapsed, frame_samples)
        oversampling = self._digitiser.oversampling
        fine_ticks = np.arange((self._tick + start) * oversampling, (self._tick + stop) * oversampling)
        middle_s = (number + 0.5) * whole / self.rate_hz
        return Block(slice(start, stop), fine_ticks / self._fine_rate_hz, middle_s, self.temperature_c(middle_s))

    def _respond(self, block: Block, drive: Array, noise: Array, impacts: Array | float = 0.0) -> Array:
        """Return the motion at the sensor. All arrays are `(3, fine samples)` in m/s².

        `drive` and `noise` move the machine as a whole and ring it. `impacts` are too brief to do more than ring it.
        """
        tuning = 1 - self._design.softening_per_c * (block.temperature_c - REFERENCE_C)
        slackening = (1 + _LOOSE_STIFFNESS_LOSS * self._severity("loose-mount", block.middle_s)) ** -0.5
        rigid = drive + noise
        ringing = self.structure.ring(rigid + impacts, tuning)
        ringing += slackening * self.mount.ring(noise, tuning * slackening)  # a slack joint also passes on less
        return np.asarray(rigid + ringing)
