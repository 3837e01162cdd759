"""What tells a cycle from standby."""

import math
from collections.abc import Iterable

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.units import LARGEST_VALUE

BLOCK_S, PAUSE_S = 0.02, 0.5
SHORTEST_SAMPLES, LONGEST_SAMPLES = 256, 400_000
_LEARNING_BLOCKS = 200_000
_LEAST_CONTRAST = 4


class CycleShape(msgspec.Struct, frozen=True):
    """A cycle lasts while the samples stray from `rest_ms2`: by vibration, by thrust or by free fall."""

    rest_ms2: tuple[float, float, float]  # on x, y and z
    threshold_ms2: float
    pause_s: float = PAUSE_S  # of standby, which ends a cycle

    def straying(self, samples: Floats, axes: str, block: int) -> Array:
        """Return the RMS distance from rest of each whole block."""
        rest = np.array([[self.rest_ms2["xyz".index(axis)]] for axis in axes], np.float32)
        blocks = (samples[:, : samples.shape[1] // block * block] - rest).reshape(len(axes), -1, block)
        return np.asarray(np.sqrt(np.square(blocks, dtype=float).sum(axis=0).mean(axis=1)))


def block_samples(rate_hz: float) -> int:
    return max(8, round(BLOCK_S * rate_hz))


def learn_shape(frames: Iterable[Frame], pause_s: float = PAUSE_S) -> CycleShape:
    """Standby is where the samples are calmest; the threshold lies half way, in dB, from there to the movement."""
    means, spreads = [np.empty((0, 3))], [np.empty(0)]
    count = 0
    for frame in frames:
        block = block_samples(frame.rate_hz)
        blocks = frame.samples[:, : frame.length // block * block].reshape(len(frame.axes), -1, block)
        blocks = blocks[:, (np.abs(blocks) < LARGEST_VALUE).all(axis=(0, 2))]
        means.append(np.zeros((blocks.shape[1], 3)))
        means[-1][:, ["xyz".index(axis) for axis in frame.axes]] = blocks.mean(axis=2).T
        spreads.append(np.sqrt(blocks.var(axis=2).sum(axis=0)))
        if (count := count + blocks.shape[1]) > _LEARNING_BLOCKS:
            break
    mean, spread = np.concatenate(means), np.concatenate(spreads)
    if len(spread) < 20:
        raise InputError("there is too little data to find cycles in")
    rest = np.median(mean[spread <= np.quantile(spread, 0.05)], axis=0)
    straying = np.hypot(spread, np.linalg.norm(mean - rest, axis=1))
    calm = max(float(np.quantile(straying, 0.03)), 1e-3 * float(straying.max()) / _LEAST_CONTRAST, 1e-9)
    moving = straying[straying > _LEAST_CONTRAST * calm]
    if len(moving) < 10:
        raise InputError("no cycles: the data needs both standby and movement")
    x, y, z = rest.tolist()
    return CycleShape((x, y, z), math.sqrt(calm * float(np.quantile(moving, 0.25))), pause_s)
