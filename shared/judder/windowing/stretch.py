"""An unbroken stretch of samples: its clock, and the tail that no window has used up yet.

A position is a value of the sensor's sample counter.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.messages.features import Window
from judder.messages.frames import MAX_CONDITIONS, Frame, span_ns
from judder.units import LARGEST_VALUE, NS_PER_S
from judder.windowing.lookback import Lookback
from judder.windowing.profile import WindowSize

RATE_TOLERANCE = 0.05  # the share by which the true rate may differ from the declared one; cheap oscillators do
STAMP_JITTER_S = 0.3  # a gateway that stamps frames as they arrive is off by up to this
STAMP_JITTER_NS = round(STAMP_JITTER_S * NS_PER_S)
_RATE_MARKS = 5  # timestamps, a second or more apart, from which the true rate is judged


class Stamp(NamedTuple):
    """The time of one sample, as its frame gave it."""

    position: int
    unix_ns: int


class Hole(NamedTuple):
    """Positions whose samples were lost, and are interpolated."""

    start: int
    stop: int


class Piece(NamedTuple):
    """A window and its samples, `(axes, n)` in m/s²."""

    window: Window
    samples: Floats


class Stretch(msgspec.Struct):
    """Frames are appended at its end, and windows are cut from its tail."""

    origin_ns: int  # the time of its first sample
    rate_hz: float
    axes: str
    tail_from: int  # the position of the tail's first sample
    next_sample: int  # the position after the tail's last
    end_ns: int = 0  # when that one is due
    tail: list[Floats] = []  # blocks of (axes + conditions, n)
    conditions: list[str] = []  # the names of the rows that follow the axes
    stamps: list[Stamp] = []  # of each frame in the tail
    holes: list[Hole] = []  # in the tail
    marks: list[Stamp] = []  # for judging the true rate
    windows: int = 0  # cut so far
    lookback: Lookback = msgspec.field(default_factory=Lookback)

    def append(self, frame: Frame) -> None:
        """Add a frame that starts at `next_sample` or, after samples that were lost, a little later."""
        self._add_condition_rows(frame)
        block = self._block_of(frame)
        if not self.tail:
            self.tail_from = frame.first_sample
        elif frame.first_sample != self.next_sample:
            self._bridge(Hole(self.next_sample, frame.first_sample), block)
        self.tail.append(block)
        stamp = Stamp(frame.first_sample, frame.start_ns)
        self.stamps.append(stamp)
        if not self.marks or stamp.position - self.marks[-1].position >= self.rate_hz:
            self.marks = [*self.marks, stamp][-_RATE_MARKS:]
        self.next_sample = frame.next_sample
        self.end_ns = frame.end_ns

    def agrees_with(self, frame: Frame) -> bool:
        """Say whether the frame has samples in common with the tail, and those are the same."""
        measured_from = self.holes[-1].stop if self.holes else self.tail_from
        start = max(frame.first_sample, self.tail_from, measured_from)
        stop = min(frame.next_sample, self.next_sample)
        if start >= stop:
            return False
        held = self.rows_from(start)[: len(self.axes), : stop - start]
        offered = frame.samples[:, start - frame.first_sample : stop - frame.first_sample]
        return np.array_equal(held, offered.astype(np.float32), equal_nan=True)

    def emptied(self) -> "Stretch":
        """Return a copy that keeps its clock and none of its samples."""
        return Stretch(
            origin_ns=self.origin_ns,
            rate_hz=self.rate_hz,
            axes=self.axes,
            tail_from=self.next_sample,
            next_sample=self.next_sample,
            end_ns=self.end_ns,
        )

    def first_multiple_of(self, samples: int) -> int:
        """Return the tail's first position that is a multiple of `samples`. Cuts there do not depend on the frames."""
        return self.tail_from + (-self.tail_from) % samples

    def cut(self, sensor: str, size: WindowSize) -> Iterator[Piece]:
        """Yield each complete window that starts at a multiple of the hop, and drop the samples before the next."""
        start = self.first_multiple_of(size.hop)
        if start + size.length > self.next_sample:
            return
        joined = self.rows_from(self.tail_from)
        self.tail = [joined]
        while start + size.length <= self.next_sample:
            column = start - self.tail_from
            yield self.describe(sensor, joined[:, column : column + size.length], start)
            self.windows += 1
            start += size.hop
        self.drop_before(start)

    def rows_from(self, start: int) -> Floats:
        """Return the tail from this position on, `(axes + conditions, n)`, joining only the blocks that it needs."""
        wanted_samples = self.next_sample - start
        blocks = 1
        held_samples = self.tail[-1].shape[1]
        while held_samples < wanted_samples:
            blocks += 1
            held_samples += self.tail[-blocks].shape[1]
        first, *others = self.tail[-blocks:]
        first = first[:, held_samples - wanted_samples :]
        return np.concatenate([first, *others], axis=1) if others else first

    def drop_before(self, start: int) -> None:
        """Forget the samples before this position."""
        if start <= self.tail_from:
            return
        self.tail = [self.rows_from(start).copy()]
        self.tail_from = start
        self.holes = [hole for hole in self.holes if hole.stop > start]
        while len(self.stamps) > 1 and self.stamps[1].position <= start:
            del self.stamps[0]

    def remains(self, sensor: str) -> Piece:
        """Return the tail as a window that is not whole."""
        piece = self.describe(sensor, self.rows_from(self.tail_from), self.tail_from)
        piece.window.whole = False
        return piece

    def describe(self, sensor: str, block: Floats, start: int) -> Piece:
        """Make a window of a part of the tail. `block` is `(axes + conditions, n)`, from the position `start`."""
        stop = start + block.shape[1]
        start_ns = self._time_of(start)
        window = Window(
            sensor=sensor,
            start_ns=start_ns,
            end_ns=start_ns + span_ns(stop - start, self.rate_hz),
            rate_hz=self.rate_hz,
            axes=self.axes,
            follows=self.windows > 0,
            lost_samples=sum(max(0, min(hole.stop, stop) - max(hole.start, start)) for hole in self.holes),
            timed_rate_hz=self._contradicting_rate_hz(),
        )
        for row, name in enumerate(self.conditions, len(self.axes)):
            low, high, mean = _low_high_mean(block[row].copy())
            if -LARGEST_VALUE < low <= high < LARGEST_VALUE:
                window.conditions[name] = low if low == high else mean
                if high > low:
                    window.ranges[name] = (low, high)
        return Piece(window, block[: len(self.axes)])

    def _add_condition_rows(self, frame: Frame) -> None:
        """Give each condition that is new a row, which is NaN for the samples before."""
        for name in frame.conditions:
            if name not in self.conditions and len(self.conditions) < MAX_CONDITIONS:
                self.conditions.append(name)
                self.tail = [np.pad(block, ((0, 1), (0, 0)), constant_values=np.nan) for block in self.tail]

    def _block_of(self, frame: Frame) -> Floats:
        block = np.empty((len(self.axes) + len(self.conditions), frame.length), np.float32)
        block[: len(self.axes)] = frame.samples
        for row, name in enumerate(self.conditions, len(self.axes)):
            block[row] = frame.conditions.get(name, np.nan)
        return block

    def _bridge(self, hole: Hole, next_block: Floats) -> None:
        """Fill a hole with a straight line between the samples on either side."""
        with np.errstate(all="ignore"):
            line = np.linspace(self.tail[-1][:, -1], next_block[:, 0], hole.stop - hole.start + 2, axis=1)
        self.tail.append(line[:, 1:-1])
        self.holes.append(hole)

    def _time_of(self, position: int) -> int:
        """Return whole microseconds, so that rounding in the frames' own stamps cannot show."""
        stamp = next(stamp for stamp in reversed(self.stamps) if stamp.position <= position)
        return round(stamp.unix_ns + span_ns(position - stamp.position, self.rate_hz), -3)

    def _contradicting_rate_hz(self) -> float | None:
        """Return the rate that the timestamps give, if it is not the declared one.

        Every recent interval must be off in the same direction, which jitter and one clock step never are.
        """
        marks = self.marks if len(self.marks) > 1 else [*self.marks, self.stamps[-1]]
        samples = marks[-1].position - marks[0].position
        declared_s = samples / self.rate_hz
        timed_s = (marks[-1].unix_ns - marks[0].unix_ns) / 1e9
        if abs(timed_s - declared_s) <= RATE_TOLERANCE * declared_s + STAMP_JITTER_S:
            return None
        interval_samples, interval_ns = np.diff(marks, axis=0).T
        errors = interval_ns / 1e9 * self.rate_hz / interval_samples - 1
        if errors.min() > RATE_TOLERANCE or errors.max() < -RATE_TOLERANCE:
            return samples / timed_s if timed_s > 0 else 0.0
        return None


@kernel
def _low_high_mean(values: Floats) -> tuple[float, float, float]:
    """Return the lowest, the highest and the mean of the values that are not NaN."""
    low = np.inf
    high = -np.inf
    total = 0.0
    count = 0
    for value in values:
        if not np.isnan(value):
            low = min(low, value)
            high = max(high, value)
            total += value
            count += 1
    return low, high, total / count
