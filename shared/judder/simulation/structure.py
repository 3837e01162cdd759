"""The resonances of an airframe or a housing. They stay where they are, whatever the speed of the machine."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judder.arrays import Array
from judder.dsp.jit import kernel

HIGHEST_SHARE = 0.48  # of the rate: what lies above cannot be represented, and is left out
_FREQUENCY_SPREAD = 0.04  # between units of one design
_GAIN_SPREAD = 0.15
_SHAPE_SPREAD = 0.15


@dataclass(frozen=True)
class Mode:
    """One resonance, as designed."""

    hz: float
    quality: float  # its frequency over its half-power width
    gain: float  # its response at `hz`, over that of a rigid body
    shape: tuple[float, float, float]  # the direction in which it moves the sensor


class Structure:
    """The modes of one unit, which `build` makes a little different from the design."""

    def __init__(self, modes: Sequence[Mode], build: np.random.Generator, rate_hz: float) -> None:
        self.modes_hz = np.array([mode.hz for mode in modes]) * build.lognormal(0, _FREQUENCY_SPREAD, len(modes))
        self._gains = np.array([mode.gain for mode in modes]) * build.lognormal(0, _GAIN_SPREAD, len(modes))
        self._damping = np.array([1 / mode.quality for mode in modes])
        shapes = build.normal([mode.shape for mode in modes], _SHAPE_SPREAD)
        self._shapes = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
        self._rate_hz = rate_hz
        self._state = np.zeros((len(modes), 2))

    def ring(self, drive: Array, tuning: float) -> Array:
        """Return what the modes add to a rigid body's acceleration `drive`. Both are `(3, samples)` in m/s².

        `tuning` multiplies every frequency: it is under 1 for a warm or a loose structure.
        """
        shares = self.modes_hz * tuning / self._rate_hz
        steps = np.where(shares < HIGHEST_SHARE, np.tan(np.pi * shares), 0)
        # Sampling narrows a peak that lies near half the rate. This gives it its width back.
        damping = self._damping / np.sinc(2 * np.minimum(shares, HIGHEST_SHARE))
        return _ring(drive, self._shapes, steps, damping, self._gains, self._state)


@kernel
def _ring(drive: Array, shapes: Array, steps: Array, damping: Array, gains: Array, state: Array) -> Array:
    """Integrate a mass on a spring for each mode, by the trapezoidal rule. A mode whose step is 0 is left out."""
    response = np.zeros(drive.shape)
    scales = 1 / (1 + steps * (steps + damping))
    for sample in range(drive.shape[1]):
        for mode in range(len(steps)):
            if steps[mode] == 0:
                continue
            push = 0.0
            for axis in range(3):
                push += shapes[mode, axis] * drive[axis, sample]
            velocity = (state[mode, 0] + steps[mode] * (push - state[mode, 1])) * scales[mode]
            state[mode, 0] = 2 * velocity - state[mode, 0]
            state[mode, 1] += 2 * steps[mode] * velocity
            for axis in range(3):
                response[axis, sample] += shapes[mode, axis] * gains[mode] * damping[mode] * velocity
    return response
