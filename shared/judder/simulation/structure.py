"""The resonances of an airframe or a housing. They stay where they are, whatever the speed of the machine."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from judder.arrays import Array
from judder.dsp.jit import kernel

HIGHEST_SHARE_OF_RATE = 0.48  # just under half: a mode or a tone above this cannot be represented, and is left out
_FREQUENCY_SPREAD = 0.04  # between units of one design
_GAIN_SPREAD = 0.15  # likewise
_SHAPE_SPREAD = 0.15  # likewise, of each of the three components


@dataclass(frozen=True)
class Mode:
    """One resonance, as designed."""

    hz: float
    quality: float  # its frequency over its half-power width
    gain: float  # its response at `hz`, over that of a rigid body
    shape: tuple[float, float, float]  # the direction in which it moves the sensor


class _Oscillators(NamedTuple):
    """A damped mass on a spring for each mode, ready to integrate. Arrays are `(modes,)` unless they say otherwise."""

    shapes: Array  # (modes, 3), each of length 1
    gains: Array
    half_steps: Array  # half a sample period in radians of the mode, or 0 for a mode that is left out
    damping: Array  # one over the quality
    velocity_states: Array  # the memory of the two integrators, which `_ring` carries from call to call
    position_states: Array


class Structure:
    """The modes of one unit, which `build_rng` makes a little different from the design.

    `modes_hz` holds their true frequencies at the reference temperature.
    """

    def __init__(self, modes: Sequence[Mode], build_rng: np.random.Generator, *, rate_hz: float) -> None:
        count = len(modes)
        self.modes_hz = np.array([mode.hz for mode in modes]) * build_rng.lognormal(0, _FREQUENCY_SPREAD, count)
        self._gains = np.array([mode.gain for mode in modes]) * build_rng.lognormal(0, _GAIN_SPREAD, count)
        self._damping = np.array([1 / mode.quality for mode in modes])
        shapes = build_rng.normal([mode.shape for mode in modes], _SHAPE_SPREAD)
        self._shapes = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
        self._rate_hz = rate_hz
        self._velocity_states = np.zeros(count)
        self._position_states = np.zeros(count)

    def ring(self, drive_ms2: Array, *, tuning: float) -> Array:
        """Return what the modes add to the next acceleration of a rigid body. Both are `(3, samples)` in m/s².

        `tuning` multiplies every frequency: it is under 1 for a warm or a loose structure.
        """
        shares_of_rate = self.modes_hz * tuning / self._rate_hz
        # The trapezoidal rule is the bilinear transform, which lowers a peak's frequency and narrows it, the more so
        # near half the rate. The tangent gives a peak its frequency back, and the sinc its width.
        half_steps = np.where(shares_of_rate < HIGHEST_SHARE_OF_RATE, np.tan(np.pi * shares_of_rate), 0)
        narrowing = np.sinc(2 * np.minimum(shares_of_rate, HIGHEST_SHARE_OF_RATE))
        oscillators = _Oscillators(
            shapes=self._shapes,
            gains=self._gains,
            half_steps=half_steps,
            damping=self._damping / narrowing,
            velocity_states=self._velocity_states,
            position_states=self._position_states,
        )
        return _ring(drive_ms2, oscillators)


@kernel
def _ring(drive_ms2: Array, oscillators: _Oscillators) -> Array:
    """Integrate the oscillators by the trapezoidal rule. Each is a state-variable filter, used as a band-pass."""
    shapes, gains, half_steps, damping, velocity_states, position_states = oscillators
    response_ms2 = np.zeros(drive_ms2.shape)
    # The rule is implicit. Solving it for the new velocity gives this factor.
    implicit_factors = 1 / (1 + half_steps * (half_steps + damping))
    for sample in range(drive_ms2.shape[1]):
        for mode in range(len(half_steps)):
            if half_steps[mode] == 0:
                continue
            force = 0.0
            for axis in range(3):
                force += shapes[mode, axis] * drive_ms2[axis, sample]
            explicit_velocity = velocity_states[mode] + half_steps[mode] * (force - position_states[mode])
            velocity = explicit_velocity * implicit_factors[mode]
            velocity_states[mode] = 2 * velocity - velocity_states[mode]
            position_states[mode] += 2 * half_steps[mode] * velocity
            # At resonance the velocity is the force over the damping, so this makes the peak as high as the gain.
            for axis in range(3):
                response_ms2[axis, sample] += shapes[mode, axis] * gains[mode] * damping[mode] * velocity
    return response_ms2
