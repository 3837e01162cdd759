"""A cycle's spectrogram, on a time axis stretched to the cycle, and its phases."""

from itertools import groupby

import numpy as np

from judder.arrays import Array, Floats
from judder.cycles.shape import CycleShape, block_samples
from judder.dsp import spectrogram
from judder.units import GRAVITY_MS2

ROWS, COLUMNS = 64, 100
_SHORTEST_PHASE_S = 0.1


def row_frequencies(rate_hz: float) -> Array:
    return np.arange(1, ROWS + 1) * rate_hz / (2 * ROWS)


def cycle_spectrogram(signals: Floats) -> Floats:
    """Map `(..., samples)` to `(..., ROWS, COLUMNS)`: the RMS amplitude of each band in each hundredth of a cycle."""
    hop = min(ROWS, max(1, (signals.shape[-1] - 2 * ROWS) // COLUMNS))
    power = np.square(spectrogram(signals, segment_samples=2 * ROWS, hop_samples=hop)[..., 1:, :])
    starts = np.arange(COLUMNS) * power.shape[-1] // COLUMNS
    counts = np.maximum(1, np.diff(starts, append=power.shape[-1]))
    return np.asarray(np.sqrt(np.add.reduceat(power, starts, axis=-1) / counts), np.float32)


def phases(samples: Floats, axes: str, rate_hz: float, shape: CycleShape) -> list[tuple[str, float]]:
    """Return the name and the seconds of each phase, judged by the steady part of the acceleration."""
    block = block_samples(rate_hz) * 5
    means = samples[:, : samples.shape[1] // block * block].reshape(len(axes), -1, block).mean(axis=2)
    rest = np.array([shape.rest_ms2["xyz".index(axis)] for axis in axes])
    felt, weight = np.linalg.norm(means, axis=0), float(np.linalg.norm(rest))
    pushed = np.linalg.norm(means - rest[:, None], axis=0) > 0.25 * GRAVITY_MS2
    kinds = [pushed & (felt < 0.15 * weight), pushed & (felt >= weight), pushed]
    names = np.select(kinds, ["free-fall", "heavier", "lighter"], "running").tolist()
    found: list[tuple[str, float]] = []
    for name, run in groupby(names):
        seconds = len(list(run)) * block / rate_hz
        if found and (name == found[-1][0] or seconds <= _SHORTEST_PHASE_S * 1.01):
            found[-1] = found[-1][0], found[-1][1] + seconds
        else:
            found.append((name, seconds))
    return found
