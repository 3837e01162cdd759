"""Severity-ordered augmentation, Algorithm 1 of the UAV paper: measured plateaus, in order of how hard they shake."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.messages.frames import Frame
from judder.windowing.stretch import RATE_TOLERANCE

THROTTLE_STEP, SHORTEST_S = 10, 5.0
PAUSE_S = 0.1  # between segments, so that no window spans two


@dataclass
class Segment:
    source: str
    label: str | None
    level: int  # throttle, from 0 for the lowest in all the data to 100 for the highest, in steps of ten
    rate_hz: float
    axes: str
    samples: Floats
    throttle: Floats

    def __post_init__(self) -> None:
        self.severities: Array = np.diff(np.percentile(self.samples, [2.5, 97.5], axis=1), axis=0)[0]
        self.severity = float(np.linalg.norm(self.severities))

    def frame(self, start_ns: int = 0) -> Frame:
        return Frame("segment", start_ns, 0, self.rate_hz, self.axes, self.samples, {"throttle": self.throttle})


def plateaus(recordings: Iterable[tuple[str, str | None, Iterable[Frame]]]) -> list[Segment]:
    """RawWindow named and labelled recordings where their throttle changes level, or their samples break off."""
    stretches = [(name, label, *stretch) for name, label, frames in recordings for stretch in _stretches(name, frames)]
    if not stretches:
        raise InputError("there are no samples with a throttle")
    first = stretches[0][2]
    low, high = min(float(s[4].min()) for s in stretches), max(float(s[4].max()) for s in stretches)
    segments = []
    for name, label, head, samples, throttle in stretches:
        if head.axes != first.axes or abs(head.rate_hz / first.rate_hz - 1) > RATE_TOLERANCE:
            raise InputError(f"{name} has other axes or another rate than {stretches[0][0]}")
        levels = THROTTLE_STEP * np.rint(100 * (throttle - low) / max(high - low, 1e-9) / THROTTLE_STEP).astype(int)
        centred = samples - samples.mean(axis=1, keepdims=True)
        for start, stop in pairwise([0, *np.flatnonzero(np.diff(levels)) + 1, len(levels)]):
            if stop - start >= SHORTEST_S * head.rate_hz:
                cut = centred[:, start:stop], throttle[start:stop]
                segments.append(Segment(name, label, int(levels[start]), first.rate_hz, first.axes, *cut))
    if not segments:
        raise InputError(f"the throttle never holds one level for {SHORTEST_S:g} s")
    return segments


def _stretches(name: str, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Floats, Floats]]:
    runs: list[list[Frame]] = []
    for frame in frames:
        if "throttle" not in frame.conditions:
            raise InputError(f"{name} has no throttle column")
        if not runs or frame.first_sample == 0:
            runs.append([])
        runs[-1].append(frame)
    for run in runs:
        whole = Frame.joined(run)
        samples, throttle = whole.samples, np.asarray(whole.conditions["throttle"])
        if (known := np.isfinite(throttle) & np.isfinite(samples).all(axis=0)).any():
            yield run[0], samples[:, known], throttle[known]


def by_severity(segments: Sequence[Segment], axis: int | None = None) -> list[Segment]:
    """Order by severity and then throttle: that of all axes together, or of one."""
    return sorted(segments, key=lambda s: (s.severity if axis is None else s.severities[axis], s.level))


def laid_out(segments: Sequence[Segment]) -> Iterator[tuple[Segment, Frame]]:
    start_ns = 0
    for segment in segments:
        yield segment, (frame := segment.frame(start_ns))
        start_ns = frame.end_ns + round(PAUSE_S * 1e9)
