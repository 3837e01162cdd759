"""Severity-ordered augmentation: measured throttle plateaus, put in order of how hard they shake.

This is Algorithm 1 of "Signal Intelligence: Vibration-Driven Deep Learning for Anomaly Detection of Rotary-Wing UAVs".
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError, TooLittleDataError
from judder.messages.frames import Frame
from judder.messages.runs import group_runs
from judder.recordings import Entry
from judder.units import NS_PER_MS
from judder.windowing.stretch import RATE_TOLERANCE

_LEVEL_STEP_PERCENT = 10  # the paper's
_MIN_SEGMENT_S = 5.0  # the paper's; shorter ones are mostly the transient after a step
_SEVERITY_PERCENTILES = (2.5, 97.5)  # the paper's peak-to-peak measure, which ignores single impulses
_MIN_THROTTLE_RANGE_PERCENT = 1e-9  # avoids a division by zero where the throttle never changes
_PAUSE_NS = 100 * NS_PER_MS  # a gap between segments that are laid end to end, so that no window spans two


@dataclass(kw_only=True, eq=False)
class Segment:
    """The samples of one throttle plateau. A segment equals only itself."""

    source: str  # the name of its recording
    label: str | None
    level: int  # the throttle, from 0 for the lowest in all the data to 100 for the highest, in steps of ten
    rate_hz: float
    axes: str
    samples: Floats  # (axes, n) in m/s², less the mean of the run that they were cut from
    throttle: Floats  # (n,), as it was recorded

    @property
    def is_healthy(self) -> bool:
        """Whether a manifest would count its label as healthy."""
        return Entry(Path(self.source), label=self.label).is_healthy

    @cached_property
    def severities_ms2(self) -> Array:
        """For each axis, the distance between the 2.5th and the 97.5th percentile of the samples."""
        low_ms2, high_ms2 = np.percentile(self.samples, _SEVERITY_PERCENTILES, axis=1)
        return np.asarray(high_ms2 - low_ms2)

    def severity_ms2(self, axis: int | None = None) -> float:
        """Return the severity of one axis or, for None, the Euclidean norm over all axes."""
        if axis is None:
            return float(np.linalg.norm(self.severities_ms2))
        return float(self.severities_ms2[axis])

    def frame(self, start_ns: int = 0) -> Frame:
        """Return the segment as a frame that starts a new run. It shares the segment's arrays."""
        return Frame(
            sensor="segment",
            start_ns=start_ns,
            first_sample=0,
            rate_hz=self.rate_hz,
            axes=self.axes,
            samples=self.samples,
            conditions={"throttle": self.throttle},
        )


class _Run(NamedTuple):
    """The finite samples of a recording between two breaks."""

    source: str
    label: str | None
    rate_hz: float
    axes: str
    samples: Floats  # (axes, n)
    throttle: Floats  # (n,)


def cut_plateaus(recordings: Iterable[tuple[str, str | None, Iterable[Frame]]]) -> list[Segment]:
    """Cut recordings where their throttle changes level or their samples break off, and drop the short pieces.

    Each recording is a name, a label and frames. Raises InputError unless all have a throttle, the same axes and the
    same rate, and TooLittleDataError if no piece is long enough.
    """
    runs = [run for source, label, frames in recordings for run in _runs(source, label, frames)]
    if not runs:
        raise InputError("there are no samples with a throttle")
    first = runs[0]
    min_throttle = min(float(run.throttle.min()) for run in runs)
    max_throttle = max(float(run.throttle.max()) for run in runs)

    segments: list[Segment] = []
    for run in runs:
        if run.axes != first.axes or abs(run.rate_hz / first.rate_hz - 1) > RATE_TOLERANCE:
            raise InputError(f"{run.source} has other axes or another rate than {first.source}")
        levels = _levels(run.throttle, min_throttle, max_throttle)
        segments += _cut_at_steps(run, levels, common_rate_hz=first.rate_hz)
    if not segments:
        raise TooLittleDataError(f"the throttle never holds one level for {_MIN_SEGMENT_S:g} s")
    return segments


def _runs(source: str, label: str | None, frames: Iterable[Frame]) -> Iterator[_Run]:
    for run in group_runs(_require_throttle(source, frames), lambda _, frame: frame.first_sample != 0):
        joined = Frame.joined(run)
        throttle = np.asarray(joined.conditions["throttle"])
        is_finite = np.isfinite(throttle) & np.isfinite(joined.samples).all(axis=0)
        if is_finite.any():
            yield _Run(
                source=source,
                label=label,
                rate_hz=joined.rate_hz,
                axes=joined.axes,
                samples=joined.samples[:, is_finite],
                throttle=throttle[is_finite],
            )


def _require_throttle(source: str, frames: Iterable[Frame]) -> Iterator[Frame]:
    for frame in frames:
        if "throttle" not in frame.conditions:
            raise InputError(f"{source} has no throttle column")
        yield frame


def _levels(throttle: Floats, min_throttle: float, max_throttle: float) -> Array:
    """Scale the throttle so that its range in all the data is 0 to 100, and round it to the nearest level."""
    throttle_range = max(max_throttle - min_throttle, _MIN_THROTTLE_RANGE_PERCENT)
    percent = 100 * (throttle - min_throttle) / throttle_range
    steps: Array = np.rint(percent / _LEVEL_STEP_PERCENT).astype(int)
    return _LEVEL_STEP_PERCENT * steps


def _cut_at_steps(run: _Run, levels: Array, *, common_rate_hz: float) -> Iterator[Segment]:
    centred = run.samples - run.samples.mean(axis=1, keepdims=True)
    steps = np.flatnonzero(np.diff(levels)) + 1
    for start, stop in pairwise([0, *steps, len(levels)]):
        if stop - start >= _MIN_SEGMENT_S * run.rate_hz:
            yield Segment(
                source=run.source,
                label=run.label,
                level=int(levels[start]),
                rate_hz=common_rate_hz,
                axes=run.axes,
                samples=centred[:, start:stop],
                throttle=run.throttle[start:stop],
            )


def by_severity(segments: Sequence[Segment], axis: int | None = None) -> list[Segment]:
    """Sort segments from the mildest up, by the severity of one axis or of all. The throttle level breaks a tie."""
    return sorted(segments, key=lambda segment: (segment.severity_ms2(axis), segment.level))


def lay_end_to_end(segments: Sequence[Segment]) -> list[Frame]:
    """Return a frame for each segment. The first starts at time 0, and a short pause follows each."""
    frames = []
    start_ns = 0
    for segment in segments:
        frame = segment.frame(start_ns)
        frames.append(frame)
        start_ns = frame.end_ns + _PAUSE_NS
    return frames
