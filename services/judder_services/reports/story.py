"""What a report needs of one recording, gathered as it is scored, in memory that does not grow with its length."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy

import numpy as np

from judder.arrays import Array
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.results import Region, Result
from judder_models.networks.sequences import SEQUENCE_WINDOWS
from judder_models.scoring.scorer import Model, Scored, score_frames
from judder_models.scoring.summary import Summary, Word

_MOST_POINTS = 1500


class Trace:
    """Values over time, thinned by keeping the lowest and the highest of each bucket, so that no peak is lost."""

    def __init__(self) -> None:
        self._blocks: list[Array] = []
        self._points, self._bucket = 0, 1

    def add(self, times_s: Array, values: Array) -> None:
        """`values` is `(channels, n)`."""
        self._blocks.append(_thinned(np.vstack([times_s, values, values]), self._bucket))
        self._points += self._blocks[-1].shape[1]
        while self._points > 2 * _MOST_POINTS:
            self._blocks, self._bucket = [_thinned(np.hstack(self._blocks), 2)], 2 * self._bucket
            self._points = self._blocks[0].shape[1]

    def points(self) -> tuple[Array, Array, Array]:
        """Return the times, the lows and the highs."""
        block = np.hstack(self._blocks)
        return block[0], block[1 : 1 + len(block) // 2], block[1 + len(block) // 2 :]


def _thinned(block: Array, bucket: int) -> Array:
    starts, middle = np.arange(0, block.shape[1], bucket), 1 + len(block) // 2
    return np.vstack(
        [np.fmin.reduceat(block[:middle], starts, axis=1), np.fmax.reduceat(block[middle:], starts, axis=1)]
    )


class Story:
    """Unless it is to be `pictured`, only its summary is kept."""

    def __init__(self, name: str, model: Model | None, *, pictured: bool) -> None:
        self._pictured = pictured
        self.name = name
        self.model = model
        self.summary = Summary(rests=model is not None and model.profile.cycle is not None)
        self.origin_ns: int | None = None
        self.waveform, self.scores = Trace(), Trace()  # x, y, z and throttle; score and novelty
        self.running: list[Result] = []  # an even sample
        self.worst: list[Features] = []  # the worst window, last, and those that lead up to it
        self.regions: tuple[Region, ...] = ()  # of the worst window
        self._recent: deque[Features] = deque(maxlen=SEQUENCE_WINDOWS)
        self._rank, self._seen, self._stride = (False, -1.0), 0, 1

    def watch(self, frame: Frame) -> Frame:
        self.origin_ns = frame.start_ns if self.origin_ns is None else self.origin_ns
        self.summary.watch(frame)
        if not self._pictured:
            return frame
        rows = np.full((4, frame.length), np.nan)
        rows[["xyz".index(axis) for axis in frame.axes]] = frame.samples
        rows[3] = frame.conditions.get("throttle", np.nan)
        self.waveform.add(self.seconds(frame.start_ns) + np.arange(frame.length) / frame.rate_hz, rows)
        return frame

    def seconds(self, unix_ns: int) -> float:
        return (unix_ns - (self.origin_ns or 0)) / 1e9

    def conclude(self) -> tuple[Word, str]:
        return self.summary.conclude(self.origin_ns)

    def add(self, scored: Scored) -> None:
        self.summary.add(scored.results, scored.incidents, scored.notices)
        if not self._pictured or not scored.results:
            return
        times_s = np.array([self.seconds((r.start_ns + r.end_ns) // 2) for r in scored.results])
        self.scores.add(times_s, np.array([(r.score, r.novelty) for r in scored.results], float).T)
        for item, result in zip(scored.features, scored.results, strict=True):
            if result.score is None or item.image is None:
                self._recent.clear()
                continue
            self._recent.append(deepcopy(item))  # a view would keep its whole batch alive
            # Of the faults the worst; if there is none, the strangest.
            if (rank := (result.score > 1, result.score if result.score > 1 else result.novelty or 0)) > self._rank:
                self._rank, self.worst, self.regions = rank, list(self._recent), result.regions
            if self._seen % self._stride == 0:
                self.running.append(result)
            if len(self.running) > _MOST_POINTS:
                self.running, self._stride = self.running[::2], 2 * self._stride
            self._seen += 1


def tell(
    frames: Iterable[Frame], model_of: Callable[[str], Model | None], stories: dict[str, Story], *, pictured: bool
) -> Iterator[Scored]:
    """Score the frames of any number of sensors, filling `stories` with one for each."""

    def watch(frame: Frame) -> Frame:
        if frame.sensor not in stories:
            stories[frame.sensor] = Story(frame.sensor, model_of(frame.sensor), pictured=pictured)
        return stories[frame.sensor].watch(frame)

    for scored in score_frames(map(watch, frames), model_of):
        for sensor, own in scored.by_sensor().items():
            stories[sensor].add(own)
        yield scored
