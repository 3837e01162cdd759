"""What a recording holds that its windows do not show: gaps, and the samples just before a dropout or its end."""

from collections.abc import Iterator

import numpy as np

from judder.dsp.glitches import mend_glitches
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.units import LARGEST_VALUE, NS_PER_S
from judder_models.measures.impacts import LEAST_PEAK_MS2

_LEAST_GAP_S = 2.0  # a dropout of a few samples costs the windows around it, which is nearly this much
_MISSED_PEAK_RATIO = 2.0  # times the highest peak of any window; a peak up to this may be the one that a window saw

# What tells a sensor that sends bursts from one that has outages.
_LEAST_PAUSED_SHARE = 1 / 3  # of its time; a sensor that pauses less is streaming
_LONGEST_BURST_S = 10.0  # two or three pauses between longer stretches are outages
_LEAST_PAUSES_BETWEEN_BURSTS = 2  # the longest pause needs another to be compared with
_LEAST_PAUSES_BETWEEN_STRETCHES = 4  # longer stretches must repeat this often to count as a schedule
_GAP_OVER_USUAL_PAUSE = 3  # one missed burst doubles a pause, and is let pass


class Coverage:
    """Compares one sensor's frames with the results of their windows, in constant memory."""

    def __init__(self) -> None:
        # From the frames.
        self._samples_end_ns = 0
        self._peak_ms2 = 0.0  # the highest peak, if any is a hard impact
        self._peak_ns = 0

        # From the results.
        self._windows_start_ns: int | None = None
        self._windows_end_ns = 0
        self._windows_peak_ms2 = 0.0
        self._pauses = 0
        self._paused_s = 0.0
        self._longest_pause_s = 0.0
        self._longest_pause_start_ns = 0

    def add_frame(self, frame: Frame) -> None:
        """Note where the samples end, and their highest peak once single wild reads are mended."""
        self._samples_end_ns = max(self._samples_end_ns, frame.end_ns)
        least_ms2 = max(LEAST_PEAK_MS2, self._peak_ms2)
        # Most frames have too small a range to hold such a peak. One with values that are not finite cannot be judged.
        range_ms2 = np.ptp(frame.samples.clip(-LARGEST_VALUE, LARGEST_VALUE), axis=1).max()
        if not least_ms2 < range_ms2 < LARGEST_VALUE:
            return
        samples = np.array(frame.samples, np.float32, order="C")
        mend_glitches(samples)
        sizes_ms2 = np.abs(samples - np.median(samples, axis=1, keepdims=True)).max(axis=0)
        if sizes_ms2.max() > least_ms2:
            after_s = int(sizes_ms2.argmax()) / frame.rate_hz
            self._peak_ms2 = float(sizes_ms2.max())
            self._peak_ns = frame.start_ns + round(after_s * NS_PER_S)

    def add_result(self, result: Result) -> None:
        """Note the window's peak, and any pause before it. Results must come in order."""
        self._windows_peak_ms2 = max(self._windows_peak_ms2, *result.peak_ms2)
        if self._windows_start_ns is None:
            self._windows_start_ns = result.start_ns
        elif result.start_ns > self._windows_end_ns:
            self._add_pause(self._windows_end_ns, result.start_ns)
        self._windows_end_ns = result.end_ns

    def concerns(self, origin_ns: int) -> Iterator[str]:
        """Yield a sentence for each thing that needs a look, with times that count from `origin_ns`."""
        if self._windows_start_ns is None:
            return
        if self._peak_ms2 > _MISSED_PEAK_RATIO * self._windows_peak_ms2:
            at_s = (self._peak_ns - origin_ns) / NS_PER_S
            yield f"a hard impact at {at_s:.2f} s, with a peak of {self._peak_ms2:.0f} m/s², just as the samples stop"
        recorded_s = (self._windows_end_ns - self._windows_start_ns) / NS_PER_S
        if self._has_gap(recorded_s):
            from_s = (self._longest_pause_start_ns - origin_ns) / NS_PER_S
            yield f"a gap of {self._longest_pause_s:.0f} s after {from_s:.0f} s was not judged"
        unjudged_s = (self._samples_end_ns - self._windows_end_ns) / NS_PER_S
        if unjudged_s > _LEAST_GAP_S:
            yield f"the last {unjudged_s:.0f} s are too broken to be judged"

    def _add_pause(self, start_ns: int, end_ns: int) -> None:
        pause_s = (end_ns - start_ns) / NS_PER_S
        self._pauses += 1
        self._paused_s += pause_s
        if pause_s > self._longest_pause_s:
            self._longest_pause_s = pause_s
            self._longest_pause_start_ns = start_ns

    def _has_gap(self, recorded_s: float) -> bool:
        """Say whether the longest pause is a gap. The regular pauses between bursts are none."""
        if self._longest_pause_s < _LEAST_GAP_S:
            return False
        if not self._sends_bursts(recorded_s):
            return True
        other_pauses_s = self._paused_s - self._longest_pause_s
        return self._longest_pause_s > _GAP_OVER_USUAL_PAUSE * other_pauses_s / (self._pauses - 1)

    def _sends_bursts(self, recorded_s: float) -> bool:
        mean_stretch_s = (recorded_s - self._paused_s) / (self._pauses + 1)
        is_short = mean_stretch_s <= _LONGEST_BURST_S
        least_pauses = _LEAST_PAUSES_BETWEEN_BURSTS if is_short else _LEAST_PAUSES_BETWEEN_STRETCHES
        return self._pauses >= least_pauses and self._paused_s >= _LEAST_PAUSED_SHARE * recorded_s
