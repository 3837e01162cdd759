"""A working accelerometer, apart from any machine: filter, offset, gain, drift, noise, range and resolution."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.signal import butter

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.simulation.filters import RunningFilter
from judder.simulation.randomness import white_noise
from judder.simulation.temperature import REFERENCE_C
from judder.units import GRAVITY_MS2

GRAVITY_XYZ_MS2 = np.array([[0.0], [0.0], [GRAVITY_MS2]])  # as a level sensor at rest reads it
_CUTOFF_SHARE = 0.4  # of the rate, as in most analysers
_FILTER_ORDER = 8  # 48 dB for each octave
_FILTER_OVERSAMPLING = 2  # the filter leaves nothing of what a simulation at twice the rate misses
_OFFSET_MS2 = 0.15  # standard deviation between units: 15 mg, after calibration
_GAIN_ERROR = 0.01


@dataclass(frozen=True)
class Accelerometer:
    """A data sheet. The defaults are those of a consumer MEMS part, as on a flight controller."""

    range_g: float = 16.0  # either side of zero
    bits: int = 16
    noise_ug_per_root_hz: float = 300.0
    anti_alias: bool = True  # without the filter, what lies above half the rate folds down
    offset_drift_mg_per_c: float = 0.8  # standard deviation between units and axes
    gain_drift_per_c: float = 2e-4  # likewise

    def __post_init__(self) -> None:
        if not (self.range_g > 0 and self.bits >= 2):
            raise InputError(f"an accelerometer cannot have a range of {self.range_g:g} g and {self.bits} bits")

    @property
    def step_ms2(self) -> float:
        """The acceleration of one count."""
        return math.ldexp(2 * self.range_g * GRAVITY_MS2, -self.bits)

    @property
    def highest_ms2(self) -> float:
        """The highest reading, which is one count short of the range."""
        return self.range_g * GRAVITY_MS2 - self.step_ms2

    def convert(self, felt: Array, rng: np.random.Generator, rate_hz: float) -> Floats:
        """Add noise to `(3, samples)` in m/s², round it to whole counts, and clip it to the range."""
        noise = self.noise_ug_per_root_hz * 1e-6 * GRAVITY_MS2 * white_noise(rng, felt.shape[1], rate_hz)
        rounded = np.rint((felt + noise) / self.step_ms2) * self.step_ms2
        return np.asarray(rounded.clip(-self.range_g * GRAVITY_MS2, self.highest_ms2), np.float32)


MEMS = Accelerometer()
COARSE = Accelerometer(bits=8, anti_alias=False)  # an eighth of a g in each count
INDUSTRIAL = Accelerometer(range_g=50.0, noise_ug_per_root_hz=25.0)  # a wide-band MEMS part for plant machines


class Digitiser:
    """One accelerometer of a type, which samples motion that was simulated at `oversampling` times its rate.

    `content_hz` is the highest frequency at which the machine does anything of note.
    """

    def __init__(
        self,
        accelerometer: Accelerometer,
        *,
        rate_hz: float,
        content_hz: float,
        build: np.random.Generator,
        noise: np.random.Generator,
    ) -> None:
        self.oversampling = math.ceil(content_hz / (_CUTOFF_SHARE * rate_hz))
        self._filter: RunningFilter | None = None
        if accelerometer.anti_alias:
            self.oversampling = min(self.oversampling, _FILTER_OVERSAMPLING)
            self._filter = RunningFilter(*butter(_FILTER_ORDER, _CUTOFF_SHARE, fs=self.oversampling))
        self._accelerometer = accelerometer
        self._rate_hz = rate_hz
        self._noise = noise
        self._offset_ms2 = build.normal(0, _OFFSET_MS2, (3, 1))
        self._offset_ms2_per_c = build.normal(0, accelerometer.offset_drift_mg_per_c * 1e-3 * GRAVITY_MS2, (3, 1))
        self._gain = build.normal(1, _GAIN_ERROR, (3, 1))
        self._gain_per_c = build.normal(0, accelerometer.gain_drift_per_c, (3, 1))

    def read(self, motion: Array, temperature_c: float) -> Floats:
        """Map motion `(3, samples × oversampling)`, without gravity, to readings `(3, samples)`. Both are in m/s²."""
        if self._filter:
            motion = self._filter(motion)
        warmth_c = temperature_c - REFERENCE_C
        gain = self._gain + self._gain_per_c * warmth_c
        offset = self._offset_ms2 + self._offset_ms2_per_c * warmth_c
        felt = gain * (motion[:, :: self.oversampling] + GRAVITY_XYZ_MS2) + offset
        return self._accelerometer.convert(felt, self._noise, self._rate_hz)
