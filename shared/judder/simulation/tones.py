"""The periodic forces of whatever turns: a fundamental and its harmonics."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array
from judder.dsp.jit import kernel
from judder.simulation.structure import HIGHEST_SHARE

_FADE_SHARE = 0.04  # of the rate: a rising tone fades out over this band, as a sudden end would click
_AXIS_SPREAD = 0.15  # of an amplitude, between the axes of one unit and those of the design


@dataclass(frozen=True)
class Rotation:
    """How something turns, for each sample of a block."""

    turns: Array  # since the start of the run
    steps: Array  # turns since the sample before

    def geared(self, ratio: float) -> "Rotation":
        return Rotation(self.turns * ratio, self.steps * ratio)


class Shaft:
    """Keeps count of its turns from block to block."""

    def __init__(self, rng: np.random.Generator, rate_hz: float) -> None:
        self._rate_hz = rate_hz
        self._turns = rng.uniform()

    def turn(self, speed_hz: Array) -> Rotation:
        steps = speed_hz / self._rate_hz
        turns = np.cumsum(np.concatenate(([self._turns], steps)))[1:]
        self._turns = turns[-1]
        return Rotation(turns, steps)


def draw_phasors(amplitudes_ms2: ArrayLike, build: np.random.Generator, *, spread: float) -> Array:
    """Turn a design's peak amplitudes `(harmonics, 3)` into one unit's complex ones, with phases of its own.

    Each harmonic is off by a log-normal factor of `spread`. The force turns with the shaft, so y lags x by 90°.
    """
    design = np.asarray(amplitudes_ms2, float)
    sizes = design * build.lognormal(0, spread, (len(design), 1)) * build.lognormal(0, _AXIS_SPREAD, design.shape)
    turns = build.uniform(size=design.shape)
    turns[:, 1] = turns[:, 0] - 0.25
    return np.asarray(sizes * np.exp(2j * np.pi * turns))


def add_tones(drive: Array, rotation: Rotation, phasors: Array, level: Array) -> None:
    """Add harmonics 1, 2, ... of `rotation` to `drive`, which is `(3, samples)` in m/s².

    `phasors` is `(harmonics, 3)`, and `level` multiplies them for each sample.
    """
    _add_tones(drive, rotation.turns, rotation.steps, phasors, level)


@kernel
def _add_tones(drive: Array, turns: Array, steps: Array, phasors: Array, level: Array) -> None:
    for sample in range(len(turns)):
        angle = 2 * math.pi * (turns[sample] - math.floor(turns[sample]))
        fundamental = complex(math.cos(angle), math.sin(angle))
        wave = complex(level[sample], 0)
        for harmonic in range(len(phasors)):
            fade = min((HIGHEST_SHARE - (harmonic + 1) * steps[sample]) / _FADE_SHARE, 1.0)
            if fade <= 0:
                break
            wave *= fundamental
            for axis in range(3):
                drive[axis, sample] += fade * (phasors[harmonic, axis] * wave).real
