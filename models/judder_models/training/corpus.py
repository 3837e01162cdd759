"""The windows to learn from: a bounded, even sample of the healthy data, divided into folds."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import msgspec
import numpy as np

from judder.arrays import Array
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.recordings import Entry, Recording
from judder.windowing.features import features_of
from judder.windowing.profile import Profile
from judder_models.bundle import Source
from judder_models.detectors.interface import Division
from judder_models.measures.activity import widen

_RUN_WINDOWS = 16
_KEPT_RUNS = 384  # about an hour at 800 Hz, and 110 MB
_TIME_FOLDS, _MOST_GROUP_FOLDS = 3, 6
_PAUSES_FOR_A_PACE = 3  # fewer may be nights or dropouts


class Material(NamedTuple):
    """Healthy frames of one sensor. `frames` is called once for each pass over them."""

    name: str
    frames: Callable[[], Iterable[Frame]]
    group: str | None = None

    @classmethod
    def of(cls, entry: Entry, recording: Recording) -> "Material":
        return cls(entry.path.name, lambda: entry.clip(recording), entry.group)


@dataclass
class Corpus:
    """Windows in the order of their recordings; `source[i]` is the number of window i's."""

    features: list[Features]
    source: Array
    sources: list[Source]

    def where(self, mask: Array) -> "Corpus":
        """Keep some windows. One whose predecessor is gone no longer `follows`."""
        kept = np.flatnonzero(mask)
        features = [self.features[i] for i in kept]
        for row, i in enumerate(kept):
            if not (i and mask[i - 1]):
                features[row] = _unlinked(features[row])
        return Corpus(features, self.source[kept], self.sources)

    def division(self) -> Division:
        """Folds are whole groups; or, with one group, the early, middle and late third of the time at each throttle."""
        names = [self.sources[source].group for source in self.source]
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        groups = np.array([numbers[name] for name in names])
        if len(numbers) > 1:
            return Division(self.source, groups, groups % _MOST_GROUP_FOLDS)
        strata, counts = defaultdict(list), np.bincount(self.source)  # recordings too short to divide go together
        for i, item in enumerate(self.features):
            strata[
                self.source[i] * (counts[self.source[i]] >= _TIME_FOLDS),
                round(item.window.conditions.get("throttle", 0) / 10),
            ].append(i)
        folds = np.zeros(len(groups), int)
        for members in strata.values():
            folds[members] = np.arange(len(members)) * _TIME_FOLDS // len(members)
        return Division(self.source, groups, folds)

    def seconds_a_window(self) -> float:
        """Return how much of the sensor's time each window stands for.

        A burst stands for the time until the next, but not for the night between two recordings.
        """
        windows = [item.window for item in self.features]
        # An index of 1 starts a recording; one that skips marks windows that were not kept.
        pairs = [pair for pair in pairwise(windows) if pair[1].index in (1, pair[0].index + 1)]
        steps_s = np.array([(after.start_ns - before.start_ns) / 1e9 for before, after in pairs])
        follows = np.array([after.follows for _, after in pairs], bool)
        pauses_s = steps_s[~follows & (steps_s > 0)]
        usual_s = np.median(pauses_s) if len(pauses_s) >= _PAUSES_FOR_A_PACE else windows[0].duration_s
        return float(np.clip(steps_s, 0, usual_s).mean()) if len(steps_s) else windows[0].duration_s

    def apart_from(self, held_out: Array) -> Array:
        """Mark the windows that share no sample with a held-out one."""
        return ~widen(held_out, np.array([item.window.follows for item in self.features]))


def collect(materials: Sequence[Material], profile: Profile, seed: int) -> Corpus:
    """Keep runs of consecutive windows by reservoir sampling, so that memory does not grow with the data."""
    rng = np.random.default_rng(seed)
    sources = [Source(material.name, material.group, 0) for material in materials]
    kept: list[tuple[int, int, list[Features]]] = []
    seen = 0
    for number, material in enumerate(materials):
        for run in _runs(material.frames(), profile):
            sources[number].windows += len(run)
            slot = seen if seen < _KEPT_RUNS else int(rng.integers(seen + 1))
            if slot < _KEPT_RUNS:
                kept[slot : slot + 1] = [(seen, number, deepcopy(run))]  # a view would keep its whole batch alive
            seen += 1
    kept.sort(key=lambda entry: entry[0])
    for (previous, _, _), (position, _, run) in zip([(-1, 0, None), *kept], kept, strict=False):
        if previous != position - 1:
            run[0] = _unlinked(run[0])
    features = [item for _, _, run in kept for item in run]
    return Corpus(features, np.array([number for _, number, run in kept for _ in run], int), sources)


def _runs(frames: Iterable[Frame], profile: Profile) -> Iterator[list[Features]]:
    for batch in features_of(frames, profile):
        for start in range(0, len(batch), _RUN_WINDOWS):
            yield batch[start : start + _RUN_WINDOWS]


def _unlinked(item: Features) -> Features:
    return msgspec.structs.replace(item, window=msgspec.structs.replace(item.window, follows=False))
