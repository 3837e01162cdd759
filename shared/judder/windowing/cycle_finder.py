"""Finds cycles in a stretch as it grows, block by block, so that the size of frames makes no difference."""

from collections.abc import Iterator

import msgspec
import numpy as np

from judder.cycles.shape import LONGEST_SAMPLES, SHORTEST_SAMPLES, CycleShape, block_samples
from judder.windowing.stretch import Piece, Stretch

_SHORTEST_BLOCKS = 3  # a shorter movement is a knock, which may straddle two blocks


class CycleFinder(msgspec.Struct):
    """Positions are values of the sensor's sample counter."""

    scanned: int = 0  # the position of the next block
    start: int | None = None  # of the cycle under way
    moved_until: int = 0  # the end of its latest block with movement

    def cut(self, stretch: Stretch, sensor: str, shape: CycleShape) -> Iterator[Piece]:
        """Yield each cycle once standby has lasted. One that never ends is cut at the longest length."""
        block = block_samples(stretch.rate_hz)
        self.scanned = max(self.scanned, stretch.first_multiple_of(block))
        if self.scanned + block > stretch.next_sample:
            return
        if self.start is not None and self.start < stretch.tail_from:  # another bundle has used up its samples
            self.start = None
        for is_calm in self._calm_blocks(stretch, shape, block):
            if not is_calm:
                if self.start is None:
                    self.start = self.scanned
                self.moved_until = self.scanned + block
            self.scanned += block
            yield from self._finish_if_over(stretch, sensor, shape, block)
        stretch.windows += 1  # standby is dropped on purpose, and is no sign of a sensor that cannot fill a window
        stretch.drop_before(self.scanned - 1 if self.start is None else self.start)

    def _calm_blocks(self, stretch: Stretch, shape: CycleShape, block: int) -> list[bool]:
        """Say of each whole block that is not yet scanned whether it is standby."""
        samples = stretch.rows_from(self.scanned)[: len(stretch.axes)]
        with np.errstate(all="ignore"):
            is_calm: list[bool] = (shape.straying(samples, stretch.axes, block) <= shape.threshold_ms2).tolist()
        return is_calm

    def _finish_if_over(self, stretch: Stretch, sensor: str, shape: CycleShape, block: int) -> Iterator[Piece]:
        if self.start is None:
            return
        has_paused = self.scanned - self.moved_until >= shape.pause_s * stretch.rate_hz
        if not has_paused and self.scanned - self.start < LONGEST_SAMPLES:
            return
        length = self.moved_until - self.start
        if length >= max(SHORTEST_SAMPLES, _SHORTEST_BLOCKS * block):
            cycle = stretch.describe(sensor, stretch.rows_from(self.start)[:, :length], self.start)
            cycle.window.follows = False
            yield cycle
        self.start = None
