"""The windows to learn from: a bounded, even sample of the healthy data, divided into folds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from judder.arrays import Array
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.recordings import Entry, Recording
from judder.recordings.file_errors import text_of_path
from judder.units import NS_PER_S
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder_models.bundle import SourceRecord
from judder_models.detectors.interface import Division
from judder_models.measures.activity import with_overlapping

_RUN_WINDOWS = 16  # that are sampled together, since the network and the running medians need consecutive windows
_KEPT_RUNS = 384  # about an hour at 800 Hz, and 110 MB
_TIME_FOLDS = 3  # of a single group: each is tested against the other two, and the last is held out
_MOST_GROUP_FOLDS = 6  # further groups share folds, which bounds the cost of cross-validation
_THROTTLE_STEP_PERCENT = 10  # each such step is divided by itself, so that every fold has every throttle
_LEAST_REGULAR_PAUSES = 3  # fewer may be nights or dropouts, and not a schedule of bursts
_FIRST_INDEX = 1  # of a recording's windows


class TrainingSource(NamedTuple):
    """Healthy frames of one sensor. `frames` is called once for each pass over them.

    Sources of one `group`, such as one unit or one day, are held out together.
    """

    name: str
    frames: Callable[[], Iterable[Frame]]
    group: str | None = None

    @classmethod
    def of(cls, entry: Entry, recording: Recording) -> "TrainingSource":
        """Take the span of a recording that a manifest's entry names."""
        return cls(text_of_path(entry.path.name), lambda: entry.clip(recording), entry.group)


@dataclass(frozen=True)
class Corpus:
    """Windows in the order of their recordings."""

    features: list[Features]
    source_numbers: Array  # (windows,): each one's place in `sources`
    sources: list[SourceRecord]

    def where(self, mask: Array) -> "Corpus":
        """Keep the windows that a `(windows,)` mask marks. One whose predecessor is gone no longer `follows`."""
        kept = np.flatnonzero(mask)
        features = []
        for number in kept:
            item = self.features[number]
            has_predecessor = number > 0 and mask[number - 1]
            features.append(item if has_predecessor else _without_predecessor(item))
        return Corpus(features, self.source_numbers[kept], self.sources)

    def division(self) -> Division:
        """Divide the windows into folds: by whole groups or, if there is only one group, by time."""
        names = [self.sources[number].group for number in self.source_numbers]
        number_of_name = {name: number for number, name in enumerate(dict.fromkeys(names))}
        groups = np.array([number_of_name[name] for name in names])
        folds = groups % _MOST_GROUP_FOLDS if len(number_of_name) > 1 else self._time_folds()
        return Division(sources=self.source_numbers, groups=groups, folds=folds)

    def apart_from(self, held_out: Array) -> Array:
        """Return a `(windows,)` mask of those that share no sample with any that `held_out` marks."""
        return ~with_overlapping(held_out, self.features)

    def seconds_per_window(self) -> float:
        """Return how much of the sensor's time each window stands for, on average.

        A burst stands for the time until the next, but not for the night between two recordings.
        """
        windows = [item.window for item in self.features]
        steps_s = []
        pauses_s = []
        for before, after in pairwise(windows):
            if after.index not in (_FIRST_INDEX, before.index + 1):  # the windows between them were not kept
                continue
            step_s = (after.start_ns - before.start_ns) / NS_PER_S
            steps_s.append(step_s)
            if step_s > 0 and not after.follows:
                pauses_s.append(step_s)
        window_s = windows[0].duration_s
        if not steps_s:
            return window_s
        longest_step_s = np.median(pauses_s) if len(pauses_s) >= _LEAST_REGULAR_PAUSES else window_s
        return float(np.clip(steps_s, 0, longest_step_s).mean())

    def _time_folds(self) -> Array:
        """Return `(windows,)`: whether each is in the early, middle or late third of its recording at its throttle."""
        windows_of_source = np.bincount(self.source_numbers)
        strata = defaultdict(list)
        for number, (item, source) in enumerate(zip(self.features, self.source_numbers, strict=True)):
            # Recordings that are too short to divide are put together with the first.
            recording = source if windows_of_source[source] >= _TIME_FOLDS else 0
            throttle_step = round(item.window.conditions.get("throttle", 0) / _THROTTLE_STEP_PERCENT)
            strata[recording, throttle_step].append(number)
        folds = np.zeros(len(self.features), int)
        for members in strata.values():
            folds[members] = np.arange(len(members)) * _TIME_FOLDS // len(members)
        return folds


class _Run(NamedTuple):
    """Consecutive windows of one source."""

    position: int  # among the runs of all sources
    source_number: int
    features: list[Features]


class _Reservoir:
    """A uniform sample of at most `_KEPT_RUNS` runs, by reservoir sampling (Algorithm R)."""

    def __init__(self, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._runs: list[_Run] = []
        self._offered = 0

    def offer(self, source_number: int, features: list[Features]) -> None:
        position = self._offered
        self._offered += 1
        slot = position if position < _KEPT_RUNS else int(self._rng.integers(position + 1))
        if slot >= _KEPT_RUNS:
            return
        run = _Run(position, source_number, deepcopy(features))  # a view would keep its whole batch alive
        if slot < len(self._runs):
            self._runs[slot] = run
        else:
            self._runs.append(run)

    def in_order(self) -> list[_Run]:
        return sorted(self._runs, key=lambda run: run.position)


def collect(sources: Sequence[TrainingSource], profile: Profile, seed: int) -> Corpus:
    """Cut the sources into windows, and keep a random sample of them, so that memory does not grow with the data."""
    reservoir = _Reservoir(seed)
    records = [SourceRecord(source.name, source.group, windows=0) for source in sources]
    for number, source in enumerate(sources):
        for windows in _runs_of_windows(source.frames(), profile):
            records[number].windows += len(windows)
            reservoir.offer(number, windows)

    features: list[Features] = []
    source_numbers = []
    next_position = 0
    for run in reservoir.in_order():
        if run.position != next_position:
            run.features[0] = _without_predecessor(run.features[0])
        next_position = run.position + 1
        features += run.features
        source_numbers += [run.source_number] * len(run.features)
    return Corpus(features, np.array(source_numbers, int), records)


def _runs_of_windows(frames: Iterable[Frame], profile: Profile) -> Iterator[list[Features]]:
    for batch in features_of(frames, profile):
        for start in range(0, len(batch), _RUN_WINDOWS):
            yield batch[start : start + _RUN_WINDOWS]


def _without_predecessor(item: Features) -> Features:
    return replace(item, window=replace(item.window, follows=False))
