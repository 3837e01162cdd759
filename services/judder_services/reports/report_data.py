"""What a report needs of one recording, gathered as it is scored, in memory that does not grow with its length."""

from collections import deque
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from judder.even_sample import EvenSample
from judder.messages.features import Features
from judder.messages.frames import Frame
from judder.messages.results import Region, Result
from judder_models.networks.sequences import SEQUENCE_WINDOWS
from judder_models.scoring.scorer import Model, Scored
from judder_models.scoring.summary import Summary, Word
from judder_services.reports.trace import MOST_POINTS, WAVEFORM_CHANNELS, Trace


class Conclusion(NamedTuple):
    """A whole recording in one word, and why."""

    word: Word
    reason: str


class _Badness(NamedTuple):
    """Orders windows: of those over the limit the worst comes last; if there is none, the most novel."""

    is_over_limit: bool
    figure: float


class ReportData:
    """Give it each frame before it is scored, and each scored batch. Without pictures, only its summary is kept."""

    def __init__(self, name: str, model: Model | None, *, with_pictures: bool) -> None:
        self.name = name  # of the file or the sensor
        self.model = model
        self.summary = Summary(rests=model is not None and model.profile.cycle is not None)
        self.origin_ns: int | None = None  # the start of the first frame
        self.waveform = Trace()  # of `WAVEFORM_CHANNELS`
        self.scores = Trace()  # of the score and the novelty
        self.judged: EvenSample[Result] = EvenSample(limit=MOST_POINTS)
        self.worst_windows: list[Features] = []  # the worst, last, and those that lead up to it
        self.worst_regions: tuple[Region, ...] = ()
        self._with_pictures = with_pictures
        self._recent_windows: deque[Features] = deque(maxlen=SEQUENCE_WINDOWS)
        self._worst_badness = _Badness(is_over_limit=False, figure=-1.0)

    def add_frame(self, frame: Frame) -> None:
        """Take the recording's next frame."""
        if self.origin_ns is None:
            self.origin_ns = frame.start_ns
        self.summary.add_frame(frame)
        if not self._with_pictures:
            return
        rows = np.full((len(WAVEFORM_CHANNELS), frame.length), np.nan)
        rows[[WAVEFORM_CHANNELS.index(axis) for axis in frame.axes]] = frame.samples
        rows[WAVEFORM_CHANNELS.index("throttle")] = frame.conditions.get("throttle", np.nan)
        times_s = self.seconds(frame.start_ns) + np.arange(frame.length) / frame.rate_hz
        self.waveform.add(times_s, rows)

    def add_scored(self, scored: Scored) -> None:
        """Take the recording's next batch of results."""
        results = scored.results
        self.summary.add(results, scored.incidents, scored.notices)
        if not self._with_pictures or not results:
            return
        middles_s = np.array([self.seconds((result.start_ns + result.end_ns) // 2) for result in results])
        self.scores.add(middles_s, np.array([(result.score, result.novelty) for result in results], float).T)
        for item, result in zip(scored.features, results, strict=True):
            self._add_window(item, result)

    def seconds(self, unix_ns: int) -> float:
        """Return a time in seconds from the start of the recording."""
        return (unix_ns - (self.origin_ns or 0)) / 1e9

    def conclude(self) -> Conclusion:
        """Sum up all that was added."""
        return Conclusion(*self.summary.conclude(self.origin_ns))

    def _add_window(self, item: Features, result: Result) -> None:
        if result.score is None or item.image is None:
            self._recent_windows.clear()
            return
        self._recent_windows.append(deepcopy(item))  # a view would keep its whole batch alive
        self.judged.offer(lambda: result)
        is_over_limit = result.score > 1
        badness = _Badness(is_over_limit, result.score if is_over_limit else result.novelty or 0)
        if badness > self._worst_badness:
            self._worst_badness = badness
            self.worst_windows = list(self._recent_windows)
            self.worst_regions = result.regions
