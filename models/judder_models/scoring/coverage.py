"""What a recording holds that its windows do not show: gaps, and the scraps before a dropout or its end."""

from collections.abc import Iterator

import numpy as np

from judder.dsp.glitches import mend_glitches
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.units import LARGEST_VALUE
from judder_models.measures.impacts import LEAST_PEAK_MS2

_LEAST_GAP_S = 2.0  # a dropout of a few samples costs the windows around it, which is nearly this much
_BURSTS_PAUSED_SHARE = 1 / 3  # a sensor that sends bursts pauses for at least this much of its time
_LONGEST_BURST_S = 10.0  # two or three pauses between longer stretches are outages
_PAUSES_OF_A_HABIT = 4
_OVER_THE_WINDOWS = 2.0  # times the highest peak of any window


class Coverage:
    """Takes one sensor's frames, and the results of their windows, in constant memory."""

    def __init__(self) -> None:
        self._end_ns = 0  # of the samples
        self._peak_ms2 = 0.0  # the highest among them, if it is hard
        self._peak_ns = 0
        self._windowed_peak_ms2 = 0.0
        self._windowed_from_ns: int | None = None
        self._windowed_to_ns = 0
        self._pauses = 0
        self._paused_s = 0.0
        self._longest_pause_s = 0.0
        self._longest_pause_ns = 0

    def watch(self, frame: Frame) -> None:
        self._end_ns = max(self._end_ns, frame.end_ns)
        least_ms2 = max(LEAST_PEAK_MS2, self._peak_ms2)
        if not least_ms2 < np.ptp(frame.samples.clip(-LARGEST_VALUE, LARGEST_VALUE), axis=1).max() < LARGEST_VALUE:
            return
        samples = np.array(frame.samples, np.float32, order="C")
        mend_glitches(samples)
        sizes_ms2 = np.abs(samples - np.median(samples, axis=1, keepdims=True)).max(axis=0)
        if sizes_ms2.max() > least_ms2:
            self._peak_ms2 = float(sizes_ms2.max())
            self._peak_ns = frame.start_ns + round(int(sizes_ms2.argmax()) / frame.rate_hz * 1e9)

    def add(self, result: Result) -> None:
        self._windowed_peak_ms2 = max(self._windowed_peak_ms2, *result.peak_ms2)
        if self._windowed_from_ns is None:
            self._windowed_from_ns = result.start_ns
        elif (pause_s := (result.start_ns - self._windowed_to_ns) / 1e9) > 0:
            self._pauses += 1
            self._paused_s += pause_s
            if pause_s > self._longest_pause_s:
                self._longest_pause_s = pause_s
                self._longest_pause_ns = self._windowed_to_ns
        self._windowed_to_ns = result.end_ns

    def concerns(self, origin_ns: int) -> Iterator[str]:
        """Yield what needs a look, with times that count from `origin_ns`."""
        if self._windowed_from_ns is None:
            return
        if self._peak_ms2 > _OVER_THE_WINDOWS * self._windowed_peak_ms2:
            at_s = (self._peak_ns - origin_ns) / 1e9
            yield f"a hard impact at {at_s:.2f} s, with a peak of {self._peak_ms2:.0f} m/s², just as the samples stop"
        if self._has_gap((self._windowed_to_ns - self._windowed_from_ns) / 1e9):
            from_s = (self._longest_pause_ns - origin_ns) / 1e9
            yield f"a gap of {self._longest_pause_s:.0f} s after {from_s:.0f} s was not judged"
        if (left_s := (self._end_ns - self._windowed_to_ns) / 1e9) > _LEAST_GAP_S:
            yield f"the last {left_s:.0f} s are too broken to be judged"

    def _has_gap(self, recorded_s: float) -> bool:
        """Regular pauses between bursts are no gap, but one of three times their length is."""
        if self._longest_pause_s < _LEAST_GAP_S:
            return False
        stretch_s = (recorded_s - self._paused_s) / (self._pauses + 1)
        fewest_pauses = 2 if stretch_s <= _LONGEST_BURST_S else _PAUSES_OF_A_HABIT
        if self._pauses < fewest_pauses or self._paused_s < _BURSTS_PAUSED_SHARE * recorded_s:
            return True
        return self._longest_pause_s > 3 * (self._paused_s - self._longest_pause_s) / (self._pauses - 1)
