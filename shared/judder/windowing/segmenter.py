"""Sliding windows, or cycles, from frames of any length, with any repeats, overlaps, gaps and restarts."""

from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.cycles.finding import CycleFinder
from judder.errors import InputError
from judder.messages.features import Window
from judder.messages.frames import MIN_RATE_HZ, Frame, Replay, span_ns
from judder.windowing.lookback import Lookback
from judder.windowing.profile import MIN_WINDOW_SAMPLES, Profile
from judder.windowing.stretch import Stretch

MAX_INPUT_SAMPLES = 1 << 17  # in one window, before resampling
_BRIDGED_SHARE = 1 / 32  # of a window: 40 ms at 800 Hz
_REMEMBERED_STRETCHES = 32
_STARVED_WINDOWS = 3
_RATE_WOBBLE = 0.02  # a gateway may restate its measured rate in every frame


class Cut(NamedTuple):
    window: Window
    samples: Floats  # (axes, n), as they came
    profile: Profile | None
    lookback: Lookback  # of the window's stretch; extracting the features extends it


class Segmenter(msgspec.Struct):
    """The windowing state of one sensor. Windows are cut at the rate at which the samples arrive."""

    stretch: Stretch | None = None
    finder: CycleFinder = msgspec.field(default_factory=CycleFinder)
    past: list[tuple[int, int, int]] = []  # origin, end time and length of the last stretches
    wasted_samples: int = 0  # since the last window
    windows: int = 0
    replay: Replay | None = None

    def push(self, frame: Frame, profile: Profile | None) -> list[Cut]:
        """Take a frame, and return the windows that it completes. With no profile, the frame's rate sets their size."""
        sizes = profile or Profile.for_rate(frame.rate_hz, frame.axes)
        if self._size(frame.rate_hz, sizes)[0] > MAX_INPUT_SAMPLES:
            raise InputError(f"a sample rate of {frame.rate_hz:g} Hz is too fast for a model of {sizes.rate_hz:g} Hz")
        if frame.replay != self.replay:
            self.stretch, self.past, self.replay = None, [], frame.replay
        if self._repeats_the_past(frame):
            return []
        windows = []
        if self.stretch is None or not self._continues(self.stretch, frame, sizes):
            windows += self._end_stretch(frame.sensor, sizes)
            self.stretch = Stretch(frame.start_ns, frame.rate_hz, frame.axes, frame.first_sample, frame.first_sample)
            self.finder = CycleFinder()
        seen = self.stretch.next_sample - frame.first_sample
        if seen < frame.length:
            self.stretch.append(frame.cut(seen, frame.length) if seen > 0 else frame)
            if sizes.cycle:
                windows += self.finder.cut(self.stretch, frame.sensor, sizes.cycle)
            else:
                windows += self.stretch.cut(frame.sensor, *self._size(self.stretch.rate_hz, sizes))
        for window, _ in windows:
            self.windows, self.wasted_samples = self.windows + 1, 0
            window.index, window.replay = self.windows, frame.replay
        return [Cut(window, samples, profile, self.stretch.lookback) for window, samples in windows]

    def retire(self, sensor: str) -> Cut:
        self.stretch, self.past, self.windows = None, [], self.windows + 1
        window = Window(sensor, 0, 0, MIN_RATE_HZ, "x", whole=False, retires=True, index=self.windows)
        return Cut(window, np.zeros((1, 1), np.float32), None, Lookback())

    @staticmethod
    def _size(rate_hz: float, profile: Profile) -> tuple[int, int]:
        ratio = max(rate_hz / profile.rate_hz, MIN_WINDOW_SAMPLES / profile.window_samples)
        return round(profile.window_samples * ratio), round(profile.hop_samples * ratio)

    def _repeats_the_past(self, frame: Frame) -> bool:
        if frame.first_sample == 0:
            return any(frame.start_ns == origin_ns for origin_ns, _, _ in self.past)
        if self.stretch is None or frame.start_ns >= self.stretch.origin_ns:
            return False
        return any(origin <= frame.start_ns < end and frame.first_sample < length for origin, end, length in self.past)

    def _continues(self, stretch: Stretch, frame: Frame, profile: Profile) -> bool:
        if frame.axes != stretch.axes or abs(frame.rate_hz / stretch.rate_hz - 1) > _RATE_WOBBLE:
            return False
        if frame.first_sample >= stretch.next_sample:
            return frame.first_sample - stretch.next_sample <= self._size(stretch.rate_hz, profile)[0] * _BRIDGED_SHARE
        # The counter went back. A repeat carries its old time; a restart carries a new one.
        half_sample_ns = span_ns(1, 2 * stretch.rate_hz)
        if frame.first_sample == 0:
            return abs(frame.start_ns - stretch.origin_ns) <= half_sample_ns
        return stretch.origin_ns <= frame.start_ns < stretch.end_ns - half_sample_ns

    def _end_stretch(self, sensor: str, profile: Profile) -> list[tuple[Window, Floats]]:
        """A sensor that keeps sending and never fills a window must not pass for silent."""
        if (stretch := self.stretch) is None:
            return []
        self.past = [*self.past[1 - _REMEMBERED_STRETCHES :], (stretch.origin_ns, stretch.end_ns, stretch.next_sample)]
        if not stretch.windows:
            self.wasted_samples += stretch.next_sample - stretch.tail_from
        starved = self.wasted_samples >= _STARVED_WINDOWS * self._size(stretch.rate_hz, profile)[0]
        return [stretch.remains(sensor)] if starved else []
