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
_CUTOFF_SHARE_OF_RATE = 0.4  # of the anti-alias filter, as in most analysers
_FILTER_ORDER = 8  # a Butterworth filter of this order falls by 48 dB in each octave
_FILTERED_OVERSAMPLING = 2  # the filter would remove all that a simulation at twice the rate leaves out
_OFFSET_SPREAD_MS2 = 0.15  # between units and axes: 15 mg, after calibration
_GAIN_SPREAD = 0.01  # likewise
_G_PER_MG = 1e-3  # data sheets give drift in mg
_G_PER_UG = 1e-6  # and noise in µg


@dataclass(frozen=True)
class Accelerometer:
    """A data sheet. The defaults are those of a consumer MEMS part, as on a flight controller."""

    range_g: float = 16.0  # either side of zero
    bits: int = 16
    noise_ug_per_root_hz: float = 300.0
    anti_alias: bool = True  # without the filter, what lies above half the rate folds down
    offset_drift_mg_per_c: float = 0.8  # the spread between units and axes
    gain_drift_per_c: float = 2e-4  # likewise

    def __post_init__(self) -> None:
        if not (self.range_g > 0 and self.bits >= 2):
            raise InputError(f"an accelerometer cannot have a range of {self.range_g:g} g and {self.bits} bits")

    @property
    def step_ms2(self) -> float:
        """The acceleration of one count: the span from the lowest to the highest, over 2**bits."""
        span_ms2 = 2 * self.range_g * GRAVITY_MS2
        return math.ldexp(span_ms2, -self.bits)

    @property
    def highest_ms2(self) -> float:
        """The highest value that it can report, which is one count short of the range."""
        return self.range_g * GRAVITY_MS2 - self.step_ms2

    def convert(self, felt_ms2: Array, rng: np.random.Generator, rate_hz: float) -> Floats:
        """Add noise to `(3, samples)`, round it to whole counts, and clip it to the range. The result is in m/s²."""
        noise_ms2_per_root_hz = self.noise_ug_per_root_hz * _G_PER_UG * GRAVITY_MS2
        noise_ms2 = noise_ms2_per_root_hz * white_noise(rng, felt_ms2.shape[1], rate_hz)
        rounded_ms2 = np.rint((felt_ms2 + noise_ms2) / self.step_ms2) * self.step_ms2
        lowest_ms2 = -self.range_g * GRAVITY_MS2
        return np.asarray(rounded_ms2.clip(lowest_ms2, self.highest_ms2), np.float32)


MEMS = Accelerometer()
COARSE = Accelerometer(bits=8, anti_alias=False)  # an eighth of a g in each count
INDUSTRIAL = Accelerometer(range_g=50.0, noise_ug_per_root_hz=25.0)  # a wide-band MEMS part for plant machines


class Digitiser:
    """One accelerometer of a type, with its own errors of offset and gain.

    It samples motion that was simulated at `oversampling` times its rate. That factor is chosen to hold `content_hz`,
    the highest frequency at which the machine does anything of note, unless the filter would remove it anyway.
    """

    def __init__(
        self,
        accelerometer: Accelerometer,
        *,
        rate_hz: float,
        content_hz: float,
        build_rng: np.random.Generator,
        noise_rng: np.random.Generator,
    ) -> None:
        self._accelerometer = accelerometer
        self._rate_hz = rate_hz
        self._noise_rng = noise_rng

        self.oversampling = math.ceil(content_hz / (_CUTOFF_SHARE_OF_RATE * rate_hz))
        self._anti_alias: RunningFilter | None = None
        if accelerometer.anti_alias:
            self.oversampling = min(self.oversampling, _FILTERED_OVERSAMPLING)
            self._anti_alias = RunningFilter(*butter(_FILTER_ORDER, _CUTOFF_SHARE_OF_RATE, fs=self.oversampling))

        each_axis = (3, 1)
        offset_drift_ms2_per_c = accelerometer.offset_drift_mg_per_c * _G_PER_MG * GRAVITY_MS2
        self._offset_ms2 = build_rng.normal(0, _OFFSET_SPREAD_MS2, each_axis)
        self._offset_ms2_per_c = build_rng.normal(0, offset_drift_ms2_per_c, each_axis)
        self._gain = build_rng.normal(1, _GAIN_SPREAD, each_axis)
        self._gain_per_c = build_rng.normal(0, accelerometer.gain_drift_per_c, each_axis)

    def read(self, motion_ms2: Array, temperature_c: float) -> Floats:
        """Map the next motion `(3, samples × oversampling)`, without gravity, to the samples `(3, samples)` in m/s²."""
        if self._anti_alias:
            motion_ms2 = self._anti_alias(motion_ms2)
        sampled_ms2 = motion_ms2[:, :: self.oversampling] + GRAVITY_XYZ_MS2
        above_reference_c = temperature_c - REFERENCE_C
        gain = self._gain + self._gain_per_c * above_reference_c
        offset_ms2 = self._offset_ms2 + self._offset_ms2_per_c * above_reference_c
        return self._accelerometer.convert(gain * sampled_ms2 + offset_ms2, self._noise_rng, self._rate_hz)
