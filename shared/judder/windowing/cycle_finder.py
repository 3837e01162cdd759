"""Finds cycles in a stretch as it grows, block by block, so that the size of frames makes no difference."""

from collections.abc import Iterator

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.cycles.shape import LONGEST_SAMPLES, SHORTEST_SAMPLES, CycleShape, block_samples
from judder.messages.features import Window
from judder.windowing.stretch import Stretch


class CycleFinder(msgspec.Struct):
    """Positions are values of the sensor's sample counter."""

    scanned: int = 0
    start: int | None = None  # of the cycle under way
    moved_until: int = 0

    def cut(self, stretch: Stretch, sensor: str, shape: CycleShape) -> Iterator[tuple[Window, Floats]]:
        """Yield each cycle once standby has lasted. One that never ends is cut at the longest length."""
        block, pause = block_samples(stretch.rate_hz), shape.pause_s * stretch.rate_hz
        self.scanned = max(self.scanned, -(-stretch.tail_from // block) * block)
        if self.scanned + block > stretch.next_sample:
            return
        recent = stretch.rows_from(self.scanned)[: len(stretch.axes)]
        if self.start is not None and self.start < stretch.tail_from:  # the model was another in between
            self.start = None
        with np.errstate(all="ignore"):
            calms = (shape.straying(recent, stretch.axes, block) <= shape.threshold_ms2).tolist()
        for calm in calms:
            if not calm:
                self.start, self.moved_until = self.scanned if self.start is None else self.start, self.scanned + block
            self.scanned += block
            if self.start is not None and (
                self.scanned - self.moved_until >= pause or self.scanned - self.start >= LONGEST_SAMPLES
            ):
                if (length := self.moved_until - self.start) >= max(SHORTEST_SAMPLES, 3 * block):  # else a knock
                    window, samples = stretch.describe(sensor, stretch.rows_from(self.start)[:, :length], self.start)
                    window.follows = False
                    yield window, samples
                self.start = None
        stretch.windows += 1  # standby is dropped on purpose, and is no sign of a starved sensor
        stretch.drop_before(self.scanned - 1 if self.start is None else self.start)
