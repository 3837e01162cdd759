"""What tells a cycle from standby.

Samples are judged in short blocks. A block's *straying* is the RMS distance of its samples from the acceleration at
rest, so it rises with vibration, with thrust and in free fall alike.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError, TooLittleDataError
from judder.messages.frames import Frame
from judder.units import LARGEST_VALUE

PAUSE_S = 0.5  # of standby that ends a cycle by default; less may split one cycle, and more may join two
SHORTEST_SAMPLES = 256  # two segments of a cycle's spectrogram; a shorter movement is a knock
LONGEST_SAMPLES = 400_000  # a movement that never ends is cut here, which bounds the memory that it takes
_BLOCK_S = 0.02  # shorter blocks place a cycle's ends more exactly, and longer ones have a steadier RMS
_FEWEST_BLOCK_SAMPLES = 8  # so that a block of a slow sensor still has an RMS

_LEARNING_BLOCKS = 200_000  # about an hour; more would cost memory and time
_FEWEST_BLOCKS = 20  # so that the calmest twentieth is at least one block
_REST_QUANTILE = 0.05  # the blocks that vibrate least give the acceleration at rest; standby may be a small share
_CALM_QUANTILE = 0.03  # of the straying: the level of standby, taken from within those blocks' share
_LEAST_CONTRAST = 4  # 12 dB: a block that strays this many times as far as standby does is moving
_LEAST_MOVEMENT_SHARE = 1e-3  # of the largest straying, so that a noiseless standby does not make every block move
_LEAST_CALM_MS2 = 1e-9  # keeps the level of standby above 0
_FEWEST_MOVING_BLOCKS = 10  # fewer may be a knock or a few wild reads
_MOVING_QUANTILE = 0.25  # of the moving blocks: the level of a cycle's gentler parts, which must pass the threshold too


class CycleShape(msgspec.Struct, frozen=True):
    """A cycle lasts while blocks stray from `rest_ms2` by more than `threshold_ms2`."""

    rest_ms2: tuple[float, float, float]  # on x, y and z; 0 for an axis that the sensor lacks
    threshold_ms2: float
    pause_s: float = PAUSE_S  # of standby, which ends a cycle

    def rest_on(self, axes: str) -> Array:
        """Return `(axes,)`: the acceleration at rest, in m/s², on these axes in their order."""
        return np.array(self.rest_ms2)[_places_in_xyz(axes)]

    def straying(self, samples: Floats, axes: str, block: int) -> Array:
        """Map `(axes, n)` samples to `(n // block,)`: the straying of each whole block, in m/s²."""
        rest_ms2 = self.rest_on(axes).astype(np.float32)
        deviations_ms2 = whole_blocks(samples - rest_ms2[:, None], block)
        squared_distances = np.square(deviations_ms2, dtype=float).sum(axis=0)
        return np.asarray(np.sqrt(squared_distances.mean(axis=1)))


class _BlockFigures(NamedTuple):
    means_ms2: Array  # (blocks, 3), on x, y and z
    vibration_ms2: Array  # (blocks,): the RMS about the mean, of all axes together


def block_samples(rate_hz: float) -> int:
    """Return the length of the blocks in which samples at this rate are judged."""
    return max(_FEWEST_BLOCK_SAMPLES, round(_BLOCK_S * rate_hz))


def whole_blocks(samples: Floats, block: int) -> Floats:
    """Map `(axes, n)` samples to `(axes, n // block, block)`. The samples that fill no block are left out."""
    axis_count, length = samples.shape
    return samples[:, : length // block * block].reshape(axis_count, -1, block)


def learn_shape(frames: Iterable[Frame], pause_s: float = PAUSE_S) -> CycleShape:
    """Learn a shape from frames that hold both standby and movement, or raise an `InputError`.

    Standby is where the samples are calmest. The threshold lies half way, in dB, from there to the movement.
    """
    means_ms2, vibration_ms2 = _first_block_figures(frames)
    if len(vibration_ms2) < _FEWEST_BLOCKS:
        raise TooLittleDataError("there is too little data to find cycles in")

    is_at_rest = vibration_ms2 <= np.quantile(vibration_ms2, _REST_QUANTILE)
    rest_ms2 = np.median(means_ms2[is_at_rest], axis=0)
    straying_ms2 = np.hypot(vibration_ms2, np.linalg.norm(means_ms2 - rest_ms2, axis=1))

    calm_ms2 = max(
        float(np.quantile(straying_ms2, _CALM_QUANTILE)),
        _LEAST_MOVEMENT_SHARE * float(straying_ms2.max()) / _LEAST_CONTRAST,
        _LEAST_CALM_MS2,
    )
    moving_ms2 = straying_ms2[straying_ms2 > _LEAST_CONTRAST * calm_ms2]
    if len(moving_ms2) < _FEWEST_MOVING_BLOCKS:
        raise InputError("no cycles: the data needs both standby and movement")

    gentle_movement_ms2 = float(np.quantile(moving_ms2, _MOVING_QUANTILE))
    x, y, z = rest_ms2.tolist()
    return CycleShape(rest_ms2=(x, y, z), threshold_ms2=math.sqrt(calm_ms2 * gentle_movement_ms2), pause_s=pause_s)


def _first_block_figures(frames: Iterable[Frame]) -> _BlockFigures:
    """Measure the blocks of one frame after another, until there are enough to learn from."""
    means_ms2 = [np.empty((0, 3))]
    vibration_ms2 = [np.empty(0)]
    block_count = 0
    for frame in frames:
        figures = _block_figures(frame)
        means_ms2.append(figures.means_ms2)
        vibration_ms2.append(figures.vibration_ms2)
        block_count += len(figures.vibration_ms2)
        if block_count > _LEARNING_BLOCKS:
            break
    return _BlockFigures(np.concatenate(means_ms2), np.concatenate(vibration_ms2))


def _block_figures(frame: Frame) -> _BlockFigures:
    """Measure the blocks of a frame in which every sample is finite."""
    blocks = whole_blocks(frame.samples, block_samples(frame.rate_hz))
    is_finite = (np.abs(blocks) < LARGEST_VALUE).all(axis=(0, 2))
    blocks = blocks[:, is_finite]
    means_ms2 = np.zeros((blocks.shape[1], 3))
    means_ms2[:, _places_in_xyz(frame.axes)] = blocks.mean(axis=2).T
    return _BlockFigures(means_ms2, np.sqrt(blocks.var(axis=2).sum(axis=0)))


def _places_in_xyz(axes: str) -> list[int]:
    return ["xyz".index(axis) for axis in axes]
