"""An unbroken stretch of samples: its clock, and the tail that no window has used up yet."""

from collections.abc import Iterator

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.messages.features import Window
from judder.messages.frames import MAX_CONDITIONS, Frame, span_ns
from judder.units import LARGEST_VALUE
from judder.windowing.lookback import Lookback

RATE_TOLERANCE = 0.05
STAMP_JITTER_S = 0.3
STAMP_JITTER_NS = round(STAMP_JITTER_S * 1e9)
_MARKS = 5  # timestamps, a second or more apart, from which the true rate is judged

_Cut = tuple[Window, Floats]


class Stretch(msgspec.Struct):
    """Positions are values of the sensor's sample counter."""

    origin_ns: int
    rate_hz: float
    axes: str
    tail_from: int
    next_sample: int
    end_ns: int = 0
    tail: list[Floats] = []  # blocks with a row for each axis, then one for each condition
    conditions: list[str] = []
    stamps: list[tuple[int, int]] = []  # position and time of each frame in the tail
    holes: list[tuple[int, int]] = []  # bridged runs in the tail
    marks: list[tuple[int, int]] = []
    windows: int = 0
    lookback: Lookback = msgspec.field(default_factory=Lookback)

    def append(self, frame: Frame) -> None:
        """Add a frame that starts at `next_sample` or, after samples that were lost, a little later."""
        for name in frame.conditions:
            if name not in self.conditions and len(self.conditions) < MAX_CONDITIONS:
                self.conditions.append(name)
                self.tail = [np.pad(block, ((0, 1), (0, 0)), constant_values=np.nan) for block in self.tail]
        block = np.empty((len(self.axes) + len(self.conditions), frame.length), np.float32)
        block[: len(self.axes)] = frame.samples
        for row, name in enumerate(self.conditions, len(self.axes)):
            block[row] = frame.conditions.get(name, np.nan)
        if not self.tail:
            self.tail_from = frame.first_sample
        elif lost := frame.first_sample - self.next_sample:
            with np.errstate(all="ignore"):
                self.tail.append(np.linspace(self.tail[-1][:, -1], block[:, 0], lost + 2, axis=1)[:, 1:-1])
            self.holes.append((self.next_sample, frame.first_sample))
        self.tail.append(block)
        self.stamps.append((frame.first_sample, frame.start_ns))
        if not self.marks or frame.first_sample - self.marks[-1][0] >= self.rate_hz:
            self.marks = [*self.marks[1 - _MARKS :], self.stamps[-1]]
        self.next_sample, self.end_ns = frame.first_sample + frame.length, frame.end_ns

    def agrees_with(self, frame: Frame) -> bool:
        """Say whether the frame has samples in common with the tail, and those are the same."""
        start = max(frame.first_sample, self.tail_from, *(end for _, end in self.holes[-1:]))
        stop = min(frame.first_sample + frame.length, self.next_sample)
        if start >= stop:
            return False
        held = self.rows_from(start)[: len(self.axes), : stop - start]
        offered = frame.samples[:, start - frame.first_sample : stop - frame.first_sample]
        return np.array_equal(held, offered.astype(np.float32), equal_nan=True)

    def emptied(self) -> "Stretch":
        """Return a copy that keeps its clock and none of its samples."""
        return Stretch(self.origin_ns, self.rate_hz, self.axes, self.next_sample, self.next_sample, self.end_ns)

    def cut(self, sensor: str, length: int, hop: int) -> Iterator[_Cut]:
        """Yield each complete window that starts at a multiple of `hop`, and drop the samples before the next."""
        start = -(-self.tail_from // hop) * hop
        if start + length > self.next_sample:
            return
        self.tail = [joined := self.rows_from(self.tail_from)]
        while start + length <= self.next_sample:
            yield self.describe(sensor, joined[:, start - self.tail_from : start - self.tail_from + length], start)
            self.windows += 1
            start += hop
        self.drop_before(start)

    def rows_from(self, start: int) -> Floats:
        """Return the tail from this position on, joining only the blocks that it needs."""
        wanted, count, held = self.next_sample - start, 0, 0
        while held < wanted or not count:
            count += 1
            held += self.tail[-count].shape[1]
        first, *others = self.tail[-count:]
        return np.concatenate([first[:, held - wanted :], *others], axis=1) if others else first[:, held - wanted :]

    def drop_before(self, start: int) -> None:
        if start > self.tail_from:
            self.tail, self.tail_from = [self.rows_from(start).copy()], start
            self.holes = [hole for hole in self.holes if hole[1] > start]
            while len(self.stamps) > 1 and self.stamps[1][0] <= start:
                del self.stamps[0]

    def remains(self, sensor: str) -> _Cut:
        """Return the tail as a window that is not whole."""
        window, samples = self.describe(sensor, self.rows_from(self.tail_from), self.tail_from)
        window.whole = False
        return window, samples

    def describe(self, sensor: str, block: Floats, start: int) -> _Cut:
        stop = start + block.shape[1]
        position, stamp_ns = next(stamp for stamp in reversed(self.stamps) if stamp[0] <= start)
        # Whole microseconds, so that rounding in the frames' own stamps cannot show.
        start_ns = round(stamp_ns + span_ns(start - position, self.rate_hz), -3)
        window = Window(sensor, start_ns, start_ns + span_ns(stop - start, self.rate_hz), self.rate_hz, self.axes)
        window.follows, window.timed_rate_hz = self.windows > 0, self._contradicting_rate()
        window.lost_samples = sum(max(0, min(end, stop) - max(begin, start)) for begin, end in self.holes)
        for row, name in enumerate(self.conditions, len(self.axes)):
            low, high, mean = _spread(block[row].copy())
            if -LARGEST_VALUE < low <= high < LARGEST_VALUE:
                window.conditions[name] = low if low == high else mean
                if high > low:
                    window.ranges[name] = low, high
        return window, block[: len(self.axes)]

    def _contradicting_rate(self) -> float | None:
        """Every recent interval must be off in the same direction, which jitter and one clock step never are."""
        marks = self.marks if len(self.marks) > 1 else [*self.marks, self.stamps[-1]]
        (first, first_ns), (last, last_ns) = marks[0], marks[-1]
        declared_s, timed_s = (last - first) / self.rate_hz, (last_ns - first_ns) / 1e9
        if abs(timed_s - declared_s) <= RATE_TOLERANCE * declared_s + STAMP_JITTER_S:
            return None
        samples, elapsed_ns = np.diff(marks, axis=0).T
        errors = elapsed_ns / 1e9 * self.rate_hz / samples - 1
        if errors.min() > RATE_TOLERANCE or errors.max() < -RATE_TOLERANCE:
            return (last - first) / timed_s if timed_s > 0 else 0.0
        return None


@kernel
def _spread(values: Floats) -> tuple[float, float, float]:
    """Return the lowest, the highest and the mean of the values that are not NaN."""
    low, high, total, count = np.inf, -np.inf, 0.0, 0
    for value in values:
        if not np.isnan(value):
            low, high, total, count = min(low, value), max(high, value), total + value, count + 1
    return low, high, total / count
