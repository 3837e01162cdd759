"""A propeller on an airframe, as an ADXL345 at the centre of gravity sees it.

Shaft speed follows throttle with a lag. Each shaft order is a force that grows with the square of the speed;
turbulence adds noise. Both reach the sensor directly and through one structural mode.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import butter, iirpeak

from judder.arrays import Array
from judder.messages.frames import Frame, span_ns
from judder.simulation.faults import progress
from judder.simulation.filters import RunningFilter
from judder.units import GRAVITY_MS2

DamageKind = Literal["imbalance", "scratch", "cut", "looseness", "bearing"]

LSB_MS2 = 0.0039 * GRAVITY_MS2
_FULL_SCALE_COUNTS = 4096  # 16 g
_IDLE_HZ, _FULL_HZ = 35.5, 80.0  # 40 Hz at a tenth of full throttle
_SPIN_UP_S = 0.2
_ORDERS_MS2 = np.array([[1.6, 2.2, 0.4, 0.5], [1.5, 1.9, 0.4, 0.4], [0.6, 2.4, 0.3, 0.6]])  # by axis, at full speed
_TURBULENCE_MS2 = 0.9
_SENSOR_NOISE_MS2 = np.array([[0.08], [0.08], [0.12]])
# What full severity adds, in multiples of the healthy level: to orders 1 to 4, and to turbulence.
_EFFECTS = {
    "imbalance": ((5.0, 0.2, 0.0, 0.0), 0.0),
    "scratch": ((0.8, 0.6, 1.5, 1.0), 1.2),
    "cut": ((7.0, 1.5, 4.0, 2.0), 3.0),
    "looseness": ((0.0, 1.0, 6.0, 6.0), 0.0),
    "bearing": ((0.0, 0.0, 0.0, 0.0), 0.0),
}
BEARING_ORDER = 3.58  # a ball passes a pit in the outer race this often in one turn, and rings the housing
_IMPACT_MS2 = 12.0


@dataclass(frozen=True)
class Damage:
    """A fault that grows evenly from nothing at `onset_s` to `severity` over `growth_s`."""

    kind: DamageKind
    severity: float = 1.0
    onset_s: float = 0.0
    growth_s: float = 0.0

    def at(self, time_s: Array) -> Array:
        return self.severity * progress(time_s, self.onset_s, self.growth_s)


class Rotor:
    """One simulated unit. `unit` fixes how it was built, `seed` the noise of this run."""

    def __init__(
        self, unit: int = 0, *, seed: int = 0, sensor: str = "simulated", rate_hz: float = 800.0, start_ns: int = 0
    ) -> None:
        self.sensor, self.rate_hz, self.start_ns = sensor, rate_hz, start_ns
        self.damage: Damage | None = None
        build = np.random.default_rng([unit, 0])
        self._orders = _ORDERS_MS2 * build.lognormal(0, 0.1, _ORDERS_MS2.shape)
        self._phases = build.uniform(0, 2 * np.pi, 4) + np.array([[0], [np.pi / 2], [1]])
        self._speed_gain = build.normal(1, 0.015)
        self._offset = build.normal([[0.0], [0.0], [GRAVITY_MS2]], 0.15)
        lag, wander = np.exp(-1 / (rate_hz * np.array([_SPIN_UP_S, 1.0])))
        coefficients = {
            "motor": ([1 - lag], [1, -lag]),
            "wander": ([np.sqrt(1 - wander**2)], [1, -wander]),
            "turbulence": butter(1, min(200, 0.4 * rate_hz), fs=rate_hz),
            "mode": iirpeak(build.normal(40, 1.5), 6, fs=rate_hz),
            "housing": ([1.0], iirpeak(0.3 * rate_hz, 8, fs=rate_hz)[1]),
        }
        self._filters = {name: RunningFilter(*pair) for name, pair in coefficients.items()}
        self._noise = np.random.default_rng([unit, 1, seed])
        self._sample, self._angle = 0, 0.0

    def run(self, seconds: float, throttle: ArrayLike) -> Frame:
        """Return the next `seconds` as one frame. `throttle` is in percent: a number, or one for each sample."""
        count = round(seconds * self.rate_hz)
        command = np.broadcast_to(np.asarray(throttle, float), count)
        white = self._noise.standard_normal((count, 8)).T
        gusts = self._filters["wander"](white[:2])
        target_hz = np.where(command > 0, _IDLE_HZ + (_FULL_HZ - _IDLE_HZ) * command / 100, 0)
        shaft_hz = self._filters["motor"](target_hz) * self._speed_gain * (1 + 0.004 * gusts[0])
        angle = self._angle + 2 * np.pi * np.cumsum(shaft_hz) / self.rate_hz

        severity = self.damage.at((self._sample + np.arange(count)) / self.rate_hz) if self.damage else 0.0
        on_orders, on_turbulence = _EFFECTS[self.damage.kind if self.damage else "imbalance"]
        force = _TURBULENCE_MS2 * (1 + on_turbulence * severity) * self._filters["turbulence"](white[2:5])
        for k, effect in enumerate(on_orders):
            passed = 1 / np.sqrt(1 + (2 * (k + 1) * shaft_hz / self.rate_hz) ** 8)  # the sensor's own low-pass
            wave = np.sin((k + 1) * angle + self._phases[:, k, None])
            force += self._orders[:, k, None] * ((1 + effect * severity) * passed) * wave
        if self.damage and self.damage.kind == "bearing":
            passes = np.diff(np.floor(np.append(self._angle, angle) * BEARING_ORDER / (2 * np.pi)))
            force += _IMPACT_MS2 * np.array([[1], [0.6], [0.3]]) * self._filters["housing"](passes * severity)
        force *= (shaft_hz / _FULL_HZ) ** 2 * (1 + 0.04 * gusts[1])
        felt = force + 1.5 * self._filters["mode"](force) + self._offset + _SENSOR_NOISE_MS2 * white[5:]
        counts = np.clip(np.round(felt / LSB_MS2), -_FULL_SCALE_COUNTS, _FULL_SCALE_COUNTS - 1)

        start_ns, samples = self.start_ns + span_ns(self._sample, self.rate_hz), (counts * LSB_MS2).astype(np.float32)
        frame = Frame(self.sensor, start_ns, self._sample, self.rate_hz, "xyz", samples)
        frame.conditions["throttle"] = command.astype(np.float32)
        self._sample, self._angle = self._sample + count, float(angle[-1])
        return frame


def throttle_steps(
    seconds: float, *, seed: int = 0, low: float = 30, high: float = 90, hold_s: float = 8, rate_hz: float = 800.0
) -> Array:
    """Return a throttle for each sample: plateaus of about `hold_s` that cover the range evenly, in random order."""
    rng = np.random.default_rng([seed, 2])
    rounds = int(seconds / hold_s / 3) + 1
    levels = np.concatenate([rng.permutation(np.linspace(low, high, 7) + rng.uniform(-4, 4, 7)) for _ in range(rounds)])
    lengths = (rng.uniform(0.5, 1.5, len(levels)) * hold_s * rate_hz).astype(int)
    return np.repeat(np.clip(levels, low, high).round(), lengths)[: round(seconds * rate_hz)]
