"""A cycle's spectrogram, on a time axis that is stretched to the cycle, and its phases.

Judging each cycle by one spectrogram of a fixed size follows "Convolutional autoencoder based condition monitoring
system for unique complex technical systems".
"""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.cycles.shape import CycleShape, block_samples, whole_blocks
from judder.dsp import spectrogram
from judder.units import GRAVITY_MS2

ROWS = 64  # bands of frequency; more would part closer lines, and blur the time. Stored bundles depend on it.
COLUMNS = 100  # each is a hundredth of the cycle. Stored bundles depend on it.
_SEGMENT_SAMPLES = 2 * ROWS  # of the STFT, which then has this many bins above 0 Hz

FREE_FALL = "free-fall"
_PHASE_BLOCKS = 5  # of a shape's blocks are averaged, about 0.1 s, so that the vibration cancels out
_LEAST_PUSH_MS2 = 0.25 * GRAVITY_MS2  # from rest; less would name gentler pushes, and take tilt and vibration for some
_FREE_FALL_SHARE = 0.15  # of the weight at rest; a falling sensor reads 0 but for its offset and the drag
# A phase of one such mean is only the passage between two others. The 1% allows for the rounding of a block's length.
_LONGEST_PASSAGE_S = 0.1 * 1.01


class Phase(NamedTuple):
    """A part of a cycle in which the steady acceleration stays of one kind."""

    name: str  # free-fall, heavier, lighter, or running if it is as at rest
    duration_s: float


def row_frequencies(rate_hz: float) -> Array:
    """Return `(ROWS,)`: the frequency of each row of a cycle's spectrogram, in Hz and lowest first."""
    return np.arange(1, ROWS + 1) * rate_hz / _SEGMENT_SAMPLES


def cycle_spectrogram(signals: Floats) -> Floats:
    """Map `(..., samples)` to `(..., ROWS, COLUMNS)`: the RMS amplitude of each band in each hundredth of a cycle."""
    # The segments overlap by at least half, and by more where a short cycle would otherwise have fewer than columns.
    samples_per_column = (signals.shape[-1] - _SEGMENT_SAMPLES) // COLUMNS
    hop_samples = min(_SEGMENT_SAMPLES // 2, max(1, samples_per_column))
    amplitudes = spectrogram(signals, segment_samples=_SEGMENT_SAMPLES, hop_samples=hop_samples)
    power = np.square(amplitudes[..., 1:, :])  # without the bin at 0 Hz

    segment_count = power.shape[-1]
    first_segments = np.arange(COLUMNS) * segment_count // COLUMNS
    segments_per_column = np.maximum(1, np.diff(first_segments, append=segment_count))
    mean_power = np.add.reduceat(power, first_segments, axis=-1) / segments_per_column
    return np.asarray(np.sqrt(mean_power), np.float32)


def find_phases(samples: Floats, *, axes: str, rate_hz: float, shape: CycleShape) -> list[Phase]:
    """Return the phases of one cycle's `(axes, n)` samples in m/s², in order of time."""
    step_samples = _PHASE_BLOCKS * block_samples(rate_hz)
    steady_ms2 = whole_blocks(samples, step_samples).mean(axis=2)
    phases: list[Phase] = []
    for name, steps in groupby(_phase_names(steady_ms2, shape.rest_on(axes))):
        duration_s = len(list(steps)) * step_samples / rate_hz
        if phases and (name == phases[-1].name or duration_s <= _LONGEST_PASSAGE_S):
            previous = phases.pop()
            phases.append(Phase(previous.name, previous.duration_s + duration_s))
        else:
            phases.append(Phase(name, duration_s))
    return phases


def _phase_names(steady_ms2: Array, rest_ms2: Array) -> list[str]:
    """Name each of `(axes, steps)` steady accelerations, by how it compares with the `(axes,)` one at rest."""
    felt_ms2 = np.linalg.norm(steady_ms2, axis=0)
    weight_ms2 = float(np.linalg.norm(rest_ms2))
    is_pushed = np.linalg.norm(steady_ms2 - rest_ms2[:, None], axis=0) > _LEAST_PUSH_MS2
    is_falling = is_pushed & (felt_ms2 < _FREE_FALL_SHARE * weight_ms2)
    is_heavier = is_pushed & (felt_ms2 >= weight_ms2)
    # The first condition that holds gives the name.
    names = np.select([is_falling, is_heavier, is_pushed], [FREE_FALL, "heavier", "lighter"], default="running")
    return list(names.tolist())
