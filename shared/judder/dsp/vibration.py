"""Vibration apart from motion. A manoeuvre, a tilt or a lift accelerates a machine without shaking it."""

import math
from functools import lru_cache

import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.window_figures import Vibration

KNOCK_RATIO = 2.0  # an eighth of a window with this many times the RMS of the median eighth holds a knock
_KNOCK_KURTOSIS = 2.5  # a tone so slow that its crests fill an eighth each has less
_FIGURES = len(Vibration)
_PIECES = 8
_MOST_OF_THE_RATE = 1 / 8  # a very slow logger must keep most of the band that it has
_MOST_TERMS = 64  # bounds the cost for a window of many seconds


def motion_cutoff_hz(lowest_hz: float, rate_hz: float) -> float:
    """Return the frequency up to which `without_motion` removes everything."""
    return min(lowest_hz, _MOST_OF_THE_RATE * rate_hz)


def without_motion(centred: Floats, *, rate_hz: float, lowest_hz: float) -> Floats:
    """Return `(n, axes, samples)` less its best fit by slow cosines and a parabola, which leaves the ends flat."""
    samples = centred.shape[-1]
    cutoff = motion_cutoff_hz(lowest_hz, rate_hz) / rate_hz  # cycles for each sample
    basis = _slow_shapes(samples, min(math.floor(2 * samples * cutoff), _MOST_TERMS))
    # numpy multiplies each window by itself, so the size of the batch cannot change the rounding.
    return centred - centred @ basis.T @ basis


@lru_cache(maxsize=32)
def _slow_shapes(samples: int, terms: int) -> Floats:
    """Return `terms` orthonormal rows. The slope and the parabola take the place of the two fastest cosines."""
    time = (np.arange(samples) + 0.5) / samples
    cosines = [np.cos(np.pi * k * time) for k in range(1, terms - 2)]
    shapes = [np.ones(samples), time, time**2, *cosines][: max(terms, 1)]
    return np.ascontiguousarray(np.linalg.qr(np.array(shapes).T)[0].T, np.float32)


def measure_vibration(signals: Floats) -> Floats:
    """Map `(..., samples)` with no mean to `(..., Vibration)`, with no modulation yet."""
    return _measure(signals.reshape(-1, signals.shape[-1])).reshape(*signals.shape[:-1], _FIGURES)


@kernel
def _measure(signals: Floats) -> Floats:
    samples = signals.shape[1]
    figures = np.zeros((len(signals), _FIGURES), np.float32)
    pieces = np.empty(min(_PIECES, samples))
    for i, signal in enumerate(signals):
        squares = fourth_powers = 0.0
        for p in range(len(pieces)):
            piece = signal[p * samples // len(pieces) : (p + 1) * samples // len(pieces)]
            energy = 0.0
            for t in range(len(piece)):
                square = float(piece[t]) * float(piece[t])
                energy += square
                fourth_powers += square * square
            squares += energy
            pieces[p] = np.sqrt(energy / len(piece))
        pieces.sort()
        figures[i, Vibration.RMS.value] = np.sqrt(squares / samples)
        figures[i, Vibration.KURTOSIS.value] = fourth_powers * samples / squares**2 if squares else 0
        figures[i, Vibration.QUIETEST_RMS.value] = pieces[0]
        figures[i, Vibration.MEDIAN_RMS.value] = pieces[(len(pieces) - 1) // 2]
        figures[i, Vibration.LOUDEST_RMS.value] = pieces[-1]
    return figures


@kernel
def holds_knock(figures: Floats) -> bool:
    """Say whether one eighth stands far above the rest, on any axis of `(axes, Vibration)` that matters.

    An axis that is all but still, as on a coarse sensor, stands out whenever it moves at all.
    """
    largest = figures[:, Vibration.MEDIAN_RMS.value].max()
    for axis in figures:
        stands_out = axis[Vibration.LOUDEST_RMS.value] > KNOCK_RATIO * max(
            axis[Vibration.MEDIAN_RMS.value], largest / 4
        )
        if stands_out and axis[Vibration.KURTOSIS.value] > _KNOCK_KURTOSIS:
            return True
    return False
