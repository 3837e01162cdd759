"""A propeller on an airframe, as an ADXL345 at the centre of gravity sees it.

Shaft speed follows throttle with a lag. Each shaft order is a force that grows with the square of the speed;
turbulence adds noise. Both reach the sensor directly and through one structural mode.

The sensor, its rate and the first three kinds of damage are those of "Signal Intelligence: Vibration-Driven Deep
Learning for Anomaly Detection of Rotary-Wing UAVs".
"""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import butter, iirpeak

from judder.arrays import Array, Floats
from judder.messages.frames import Frame, span_ns
from judder.simulation.accelerometer import GRAVITY_XYZ_MS2
from judder.simulation.faults import grown_share
from judder.simulation.filters import RunningFilter
from judder.simulation.randomness import Stream
from judder.units import GRAVITY_MS2

DamageKind = Literal["imbalance", "scratch", "cut", "looseness", "bearing"]

LSB_MS2 = 0.0039 * GRAVITY_MS2  # one count of an ADXL345
_FULL_SCALE_COUNTS = 4096  # either side of zero, which is 16 g
_SENSOR_NOISE_MS2 = np.array([[0.08], [0.08], [0.12]])  # RMS on x, y and z
_OFFSET_SPREAD_MS2 = 0.15  # between units and axes: 15 mg
_SENSOR_FILTER_ORDER = 4  # of the Butterworth low-pass, at half the rate, that weakens high orders

_IDLE_HZ = 35.5  # gives 40 Hz at a tenth of full throttle
_FULL_THROTTLE_HZ = 80.0  # the paper's spectra peak at 60 to 80 Hz for 60 to 100% throttle
_SPEED_GAIN_SPREAD = 0.015  # between units
_SPIN_UP_S = 0.2  # the time constant of the motor
_GUST_S = 1.0  # about how long one lasts
_GUST_SPEED_SPREAD = 0.004  # by which gusts change the speed
_GUST_FORCE_SPREAD = 0.04  # by which they change all forces

# The peak amplitudes at full speed: a row for each of x, y and z, and a column for each of the orders 1 to 4.
_ORDERS_MS2 = np.array([[1.6, 2.2, 0.4, 0.5], [1.5, 1.9, 0.4, 0.4], [0.6, 2.4, 0.3, 0.6]])
_ORDERS_SPREAD = 0.1  # between units
_AXIS_PHASES_RAD = np.array([[0], [np.pi / 2], [1]])  # the force turns with the shaft, so x and y are 90° apart
_TURBULENCE_MS2 = 0.9  # RMS at full speed, before its low-pass
_TURBULENCE_CORNER_HZ = 200  # of that low-pass
_MAX_CORNER_SHARE_OF_RATE = 0.4  # keeps it below half of a low rate

_MODE_HZ = 40  # of the airframe, which the first order meets at a tenth of full throttle
_MODE_SPREAD_HZ = 1.5  # between units
_MODE_QUALITY = 6  # its frequency over its half-power width
_MODE_GAIN = 1.5  # what it adds at its frequency, in multiples of the force

_BEARING_ORDER = 3.58  # a ball passes a pit in the outer race this often in one turn, and rings the housing
_IMPACT_MS2 = 12.0 * np.array([[1], [0.6], [0.3]])  # on x, y and z, at full speed and severity
_HOUSING_SHARE_OF_RATE = 0.3  # its resonance follows the rate, so that any rate can show it
_HOUSING_QUALITY = 8  # its frequency over its half-power width

_THROTTLE_LEVELS = 7  # in each round of `throttle_steps`: 10% apart in the default range
_THROTTLE_JITTER_PERCENT = 4  # either way, so that rounds do not repeat their levels exactly
_HOLD_RANGE = (0.5, 1.5)  # of a plateau's length, over the usual one
_MIN_HOLDS_PER_ROUND = 3  # even seven of the shortest plateaus last longer than this many usual ones


class _Effect(NamedTuple):
    """What a severity of 1 adds, in multiples of the healthy level."""

    on_orders: tuple[float, float, float, float]
    on_turbulence: float


# As in the paper, imbalance raises the first order, a scratch widens the spectrum, and a cut raises all of it.
_NO_EFFECT = _Effect(on_orders=(0.0, 0.0, 0.0, 0.0), on_turbulence=0.0)
_EFFECTS: dict[DamageKind, _Effect] = {
    "imbalance": _Effect(on_orders=(5.0, 0.2, 0.0, 0.0), on_turbulence=0.0),
    "scratch": _Effect(on_orders=(0.8, 0.6, 1.5, 1.0), on_turbulence=1.2),
    "cut": _Effect(on_orders=(7.0, 1.5, 4.0, 2.0), on_turbulence=3.0),
    "looseness": _Effect(on_orders=(0.0, 1.0, 6.0, 6.0), on_turbulence=0.0),
    "bearing": _NO_EFFECT,  # it adds impacts instead
}


@dataclass(frozen=True)
class Damage:
    """A fault of a `Rotor` that grows evenly from nothing at `onset_s` to `severity` over `growth_s`."""

    kind: DamageKind
    severity: float = 1.0
    onset_s: float = 0.0
    growth_s: float = 0.0

    def severity_at(self, time_s: Array) -> Array:
        """Return the severity that the damage has reached at each time, counted from the rotor's first sample."""
        return self.severity * grown_share(time_s, onset_s=self.onset_s, growth_s=self.growth_s)


class Rotor:
    """One simulated unit. `unit` fixes how it was built, `seed` the noise of this run. Set `damage` at any time.

    >>> rotor = Rotor(seed=2)
    >>> rotor.damage = Damage("imbalance")
    >>> frame = rotor.run(20, throttle=60)
    """

    def __init__(
        self, unit: int = 0, *, seed: int = 0, sensor: str = "simulated", rate_hz: float = 800.0, start_ns: int = 0
    ) -> None:
        self.sensor = sensor
        self.rate_hz = rate_hz
        self.start_ns = start_ns
        self.damage: Damage | None = None
        self._run_rng = np.random.default_rng([unit, Stream.RUN, seed])
        self._elapsed_samples = 0
        self._angle_rad = 0.0

        build_rng = np.random.default_rng([unit, Stream.BUILD])
        self._orders_ms2 = _ORDERS_MS2 * build_rng.lognormal(0, _ORDERS_SPREAD, _ORDERS_MS2.shape)
        self._phases_rad = build_rng.uniform(0, 2 * np.pi, _ORDERS_MS2.shape[1]) + _AXIS_PHASES_RAD
        self._speed_gain = build_rng.normal(1, _SPEED_GAIN_SPREAD)
        self._at_rest_ms2 = build_rng.normal(GRAVITY_XYZ_MS2, _OFFSET_SPREAD_MS2)
        mode_hz = build_rng.normal(_MODE_HZ, _MODE_SPREAD_HZ)

        # Both are first-order low-passes. The motor's has a gain of 1, and that of the gusts keeps a variance of 1.
        motor_pole = np.exp(-1 / (rate_hz * _SPIN_UP_S))
        self._motor_filter = RunningFilter([1 - motor_pole], [1, -motor_pole])
        gust_pole = np.exp(-1 / (rate_hz * _GUST_S))
        self._gust_filter = RunningFilter([np.sqrt(1 - gust_pole**2)], [1, -gust_pole])
        corner_hz = min(_TURBULENCE_CORNER_HZ, _MAX_CORNER_SHARE_OF_RATE * rate_hz)
        self._turbulence_filter = RunningFilter(*butter(1, corner_hz, fs=rate_hz))
        self._mode_filter = RunningFilter(*iirpeak(mode_hz, _MODE_QUALITY, fs=rate_hz))
        _, housing_denominator = iirpeak(_HOUSING_SHARE_OF_RATE * rate_hz, _HOUSING_QUALITY, fs=rate_hz)
        self._housing_filter = RunningFilter([1.0], housing_denominator)

    def run(self, seconds: float, throttle: ArrayLike) -> Frame:
        """Return the next `seconds` as one frame. `throttle` is in percent: a number, or one for each sample."""
        samples = round(seconds * self.rate_hz)
        throttles = np.broadcast_to(np.asarray(throttle, float), samples)
        # The numbers are drawn sample by sample, so the result does not depend on how a run is cut into frames.
        white = self._run_rng.standard_normal((samples, 8)).T
        speed_gusts, force_gusts = self._gust_filter(white[:2])
        turbulence = self._turbulence_filter(white[2:5])
        sensor_noise_ms2 = _SENSOR_NOISE_MS2 * white[5:]

        shaft_hz = self._follow_throttle(throttles) * (1 + _GUST_SPEED_SPREAD * speed_gusts)
        angles_rad = self._angle_rad + 2 * np.pi * np.cumsum(shaft_hz) / self.rate_hz
        force_ms2 = self._full_speed_force(shaft_hz, angles_rad, turbulence)
        force_ms2 *= (shaft_hz / _FULL_THROTTLE_HZ) ** 2 * (1 + _GUST_FORCE_SPREAD * force_gusts)
        motion_ms2 = force_ms2 + _MODE_GAIN * self._mode_filter(force_ms2)

        frame = Frame(
            sensor=self.sensor,
            start_ns=self.start_ns + span_ns(self._elapsed_samples, self.rate_hz),
            first_sample=self._elapsed_samples,
            rate_hz=self.rate_hz,
            axes="xyz",
            samples=_digitise(motion_ms2 + self._at_rest_ms2 + sensor_noise_ms2),
            conditions={"throttle": throttles.astype(np.float32)},
        )
        self._angle_rad = float(angles_rad[-1])
        self._elapsed_samples += samples
        return frame

    def _follow_throttle(self, throttles: Array) -> Array:
        """Return the shaft's speed in Hz for each sample, without gusts. At a throttle of 0 the motor stops."""
        running_hz = _IDLE_HZ + (_FULL_THROTTLE_HZ - _IDLE_HZ) * throttles / 100
        target_hz = np.where(throttles > 0, running_hz, 0)
        return self._motor_filter(target_hz) * self._speed_gain

    def _full_speed_force(self, shaft_hz: Array, angles_rad: Array, turbulence: Array) -> Array:
        """Return `(3, samples)` in m/s²: turbulence, orders and impacts, all as strong as they are at full speed."""
        effect = _NO_EFFECT
        severity: Array | float = 0.0
        if self.damage:
            times_s = (self._elapsed_samples + np.arange(len(shaft_hz))) / self.rate_hz
            effect = _EFFECTS[self.damage.kind]
            severity = self.damage.severity_at(times_s)

        force_ms2 = _TURBULENCE_MS2 * (1 + effect.on_turbulence * severity) * turbulence
        for column, rise in enumerate(effect.on_orders):
            order = column + 1
            share_of_nyquist = 2 * order * shaft_hz / self.rate_hz
            sensor_gain = 1 / np.sqrt(1 + share_of_nyquist ** (2 * _SENSOR_FILTER_ORDER))
            level = (1 + rise * severity) * sensor_gain
            wave = np.sin(order * angles_rad + self._phases_rad[:, column, None])
            force_ms2 += self._orders_ms2[:, column, None] * level * wave
        if self.damage and self.damage.kind == "bearing":
            balls_passed = np.floor(np.append(self._angle_rad, angles_rad) * _BEARING_ORDER / (2 * np.pi))
            force_ms2 += _IMPACT_MS2 * self._housing_filter(np.diff(balls_passed) * severity)
        return force_ms2


def _digitise(felt_ms2: Array) -> Floats:
    """Round to the sensor's counts, and clip to its range."""
    counts = np.clip(np.round(felt_ms2 / LSB_MS2), -_FULL_SCALE_COUNTS, _FULL_SCALE_COUNTS - 1)
    return np.asarray(counts * LSB_MS2, np.float32)


def throttle_steps(
    seconds: float, *, seed: int = 0, low: float = 30, high: float = 90, hold_s: float = 8, rate_hz: float = 800.0
) -> Array:
    """Return `(samples,)` of throttle in whole percent: plateaus of about `hold_s`, from `low` to `high`.

    They come in rounds of seven, which cover the range evenly in a random order.
    """
    rng = np.random.default_rng([seed, Stream.THROTTLE_STEPS])
    even_levels = np.linspace(low, high, _THROTTLE_LEVELS)
    rounds = []
    for _ in range(int(seconds / hold_s / _MIN_HOLDS_PER_ROUND) + 1):
        jitter = rng.uniform(-_THROTTLE_JITTER_PERCENT, _THROTTLE_JITTER_PERCENT, _THROTTLE_LEVELS)
        rounds.append(rng.permutation(even_levels + jitter))
    levels = np.clip(np.concatenate(rounds), low, high).round()
    plateaus_s = rng.uniform(*_HOLD_RANGE, len(levels)) * hold_s
    throttle = np.repeat(levels, (plateaus_s * rate_hz).astype(int))
    return throttle[: round(seconds * rate_hz)]
