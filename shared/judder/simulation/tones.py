"""The periodic forces of whatever turns: a fundamental and its harmonics.

A *phasor* is a complex amplitude, which holds a tone's peak value in m/s² and its phase.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.dsp.jit import kernel
from judder.simulation.structure import HIGHEST_SHARE_OF_RATE

_FADE_SHARE_OF_RATE = 0.04  # a tone that rises out of range fades over this band, as a sudden end would click
_AXIS_SPREAD = 0.15  # of an amplitude, between the axes of one unit and those of the design
_Y_LAG_TURNS = 0.25  # behind x, because the force turns with the shaft


@dataclass(frozen=True)
class Rotation:
    """How something turns in one block. Both arrays are `(samples,)`."""

    turns: Array  # since the start of the run
    turns_per_sample: Array  # which is its frequency, as a share of the rate

    def geared(self, ratio: float) -> "Rotation":
        """Return the rotation of something that turns `ratio` times for each turn of this."""
        return Rotation(self.turns * ratio, self.turns_per_sample * ratio)

    def cosine(self) -> Array:
        """Return `(samples,)`: the cosine of the angle, which is 1 at each whole turn."""
        part_turns = self.turns - np.floor(self.turns)
        return np.asarray(np.cos(2 * np.pi * part_turns))


class Shaft:
    """Keeps count of its turns from block to block. It starts at a random angle."""

    def __init__(self, rng: np.random.Generator, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._turns = rng.uniform()

    def turn(self, speed_hz: Array) -> Rotation:
        """Advance by one sample for each speed in `(samples,)`."""
        turns_per_sample = speed_hz / self._rate_hz
        # The sum starts from the count so far, so its rounding does not depend on where a block begins.
        turns = np.cumsum(np.concatenate(([self._turns], turns_per_sample)))[1:]
        self._turns = turns[-1]
        return Rotation(turns, turns_per_sample)


def draw_phasors(amplitudes_ms2: ArrayLike, build_rng: np.random.Generator, *, spread: float) -> Array:
    """Turn a design's peak amplitudes `(harmonics, 3)` into one unit's phasors of the same shape.

    Each harmonic is off by a log-normal factor of `spread`, and has a random phase.
    """
    design_ms2 = np.asarray(amplitudes_ms2, float)
    harmonic_factors = build_rng.lognormal(0, spread, (len(design_ms2), 1))
    axis_factors = build_rng.lognormal(0, _AXIS_SPREAD, design_ms2.shape)
    phases_turns = build_rng.uniform(size=design_ms2.shape)
    phases_turns[:, 1] = phases_turns[:, 0] - _Y_LAG_TURNS
    return np.asarray(design_ms2 * harmonic_factors * axis_factors * np.exp(2j * np.pi * phases_turns))


def add_tones(total_ms2: Array, rotation: Rotation, phasors: Array, *, level: Array) -> None:
    """Add harmonics 1, 2, ... of `rotation` to `(3, samples)` in place, leaving out those too high for the rate.

    `phasors` is `(harmonics, 3)`. `level` is `(samples,)`, and multiplies them all.
    """
    _add_tones(total_ms2, rotation.turns, rotation.turns_per_sample, phasors, level)


@kernel
def _add_tones(total_ms2: Array, turns: Array, turns_per_sample: Array, phasors: Array, level: Array) -> None:
    for sample in range(len(turns)):
        angle_rad = 2 * math.pi * (turns[sample] - math.floor(turns[sample]))
        fundamental = complex(math.cos(angle_rad), math.sin(angle_rad))
        wave = complex(level[sample], 0)
        for row in range(len(phasors)):
            share_of_rate = (row + 1) * turns_per_sample[sample]
            fade = min((HIGHEST_SHARE_OF_RATE - share_of_rate) / _FADE_SHARE_OF_RATE, 1.0)
            if fade <= 0:
                break
            wave *= fundamental  # gives the next harmonic, without another sine and cosine
            for axis in range(3):
                total_ms2[axis, sample] += fade * (phasors[row, axis] * wave).real
