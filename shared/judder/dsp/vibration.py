"""Vibration apart from motion. A manoeuvre, a tilt or a lift accelerates a machine without shaking it."""

import math
from functools import lru_cache

import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.window_figures import Vibration

KNOCK_RATIO = 2.0  # an eighth of a window with this many times the RMS of the median eighth holds a knock
_MIN_KNOCK_KURTOSIS = 2.5  # a tone so slow that its crests fill an eighth each has less
# An axis that is all but still, as on a coarse sensor, stands out whenever it moves at all. So for a knock, each axis
# counts as having at least this share of the loudest axis' level.
_MIN_SHARE_OF_LOUDEST_AXIS = 1 / 4
_PIECES = 8  # of a window: short enough for a knock to rule one, and long enough for a steady RMS
_MAX_CUTOFF_SHARE_OF_RATE = 1 / 8  # a very slow logger must keep most of the band that it has
_MAX_MOTION_TERMS = 64  # bounds the cost for a window of many seconds
_FIGURES = len(Vibration)


def motion_cutoff_hz(lowest_hz: float, rate_hz: float) -> float:
    """Return the frequency up to which `without_motion` removes everything: `lowest_hz`, or less at a low rate."""
    return min(lowest_hz, _MAX_CUTOFF_SHARE_OF_RATE * rate_hz)


def without_motion(centred: Floats, *, rate_hz: float, lowest_hz: float) -> Floats:
    """Return `(n, axes, samples)` less its least-squares fit by a parabola and by cosines below `lowest_hz`.

    Unlike a high-pass filter, the fit has no state, and does not ring at the ends of the window.
    """
    samples = centred.shape[-1]
    cutoff_cycles_per_sample = motion_cutoff_hz(lowest_hz, rate_hz) / rate_hz
    half_cycles = math.floor(2 * samples * cutoff_cycles_per_sample)  # cosine k has k half cycles in the window
    basis = _motion_basis(samples, min(half_cycles, _MAX_MOTION_TERMS))
    # numpy multiplies each window on its own, so the size of the batch cannot change the rounding.
    coefficients = centred @ basis.T
    return centred - coefficients @ basis


@lru_cache(maxsize=32)
def _motion_basis(samples: int, terms: int) -> Floats:
    """Return `(terms, samples)` with orthonormal rows, and at least the constant one.

    Cosines are flat at both ends, and motion is not. So a slope and a parabola replace the two fastest cosines.
    """
    time = (np.arange(samples) + 0.5) / samples
    polynomials = [np.ones(samples), time, time**2]
    cosines = [np.cos(np.pi * k * time) for k in range(1, terms - 2)]
    shapes = (polynomials + cosines)[: max(terms, 1)]
    orthonormal_columns, _ = np.linalg.qr(np.array(shapes).T)
    return np.ascontiguousarray(orthonormal_columns.T, np.float32)


def measure_vibration(signals: Floats) -> Floats:
    """Map `(..., samples)` with no mean, in m/s², to `(..., len(Vibration))`. The modulation is left at 0."""
    *batch_shape, samples = signals.shape
    return _measure(signals.reshape(-1, samples)).reshape(*batch_shape, _FIGURES)


@kernel
def _measure(signals: Floats) -> Floats:
    """Map `(n, samples)` to `(n, len(Vibration))`."""
    samples = signals.shape[1]
    pieces = min(_PIECES, samples)
    figures = np.zeros((len(signals), _FIGURES), np.float32)
    piece_rms = np.empty(pieces)
    for i, signal in enumerate(signals):
        squares = 0.0
        fourth_powers = 0.0
        for number in range(pieces):
            start = number * samples // pieces
            stop = (number + 1) * samples // pieces
            piece = signal[start:stop]
            piece_squares = 0.0
            for t in range(len(piece)):
                square = float(piece[t]) * float(piece[t])
                piece_squares += square
                fourth_powers += square * square
            squares += piece_squares
            piece_rms[number] = np.sqrt(piece_squares / len(piece))
        piece_rms.sort()
        figures[i, Vibration.RMS.value] = np.sqrt(squares / samples)
        figures[i, Vibration.KURTOSIS.value] = fourth_powers * samples / squares**2 if squares else 0
        figures[i, Vibration.QUIETEST_RMS.value] = piece_rms[0]
        figures[i, Vibration.MEDIAN_RMS.value] = piece_rms[(pieces - 1) // 2]
        figures[i, Vibration.LOUDEST_RMS.value] = piece_rms[-1]
    return figures


@kernel
def holds_knock(figures: Floats) -> bool:
    """Say whether one eighth of a window stands far above the rest on any axis. `figures` is `(axes, Vibration)`."""
    loudest_axis_rms = figures[:, Vibration.MEDIAN_RMS.value].max()
    for axis in figures:
        usual_rms = max(axis[Vibration.MEDIAN_RMS.value], _MIN_SHARE_OF_LOUDEST_AXIS * loudest_axis_rms)
        stands_out = axis[Vibration.LOUDEST_RMS.value] > KNOCK_RATIO * usual_rms
        if stands_out and axis[Vibration.KURTOSIS.value] > _MIN_KNOCK_KURTOSIS:
            return True
    return False
