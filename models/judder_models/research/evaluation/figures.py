"""What a detector made of labelled spans, and the figures that follow from it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import numpy as np

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.recordings import Entry
from judder.units import HOUR_S, NS_PER_S
from judder_models.research.evaluation.contenders import Contender
from judder_models.research.evaluation.metrics import metrics_of


class Figures(msgspec.Struct):
    """A row of `judder evaluate`. None is a figure that the labels cannot give.

    AUROC, precision, recall and F1 count windows. A window is flagged if its verdict is `fault`.
    """

    detector: str
    auroc: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    false_incidents_per_hour: float | None
    median_delay_s: float | None  # from the start of a faulty span to its alarm, over those that got one
    caught: int  # faulty spans that got an alarm
    faulty_spans: int
    healthy_hours: float


@dataclass
class Outcome:
    """One detector's results on the spans that were added so far."""

    detector: str
    scores: list[float] = field(default_factory=list)  # of each window; 0 for one that was not scored
    flagged: list[bool] = field(default_factory=list)  # of each window
    faulty: list[bool] = field(default_factory=list)  # of each window, by its span's label
    delays_s: list[float] = field(default_factory=list)  # of each faulty span that got an alarm
    faulty_spans: int = 0
    false_incidents: int = 0
    healthy_s: float = 0.0

    def add(self, span: Entry, results: Sequence[Result], origin_ns: int) -> None:
        """Count the windows whose middle lies in the span. Raises InputError if there are none.

        `results` are those of the span's whole recording, whose first sample is at `origin_ns`.
        """
        inside = [result for result in results if _lies_in(span, result, origin_ns)]
        if not inside:
            raise InputError(f"{span.path}: no window lies between {span.from_s:g} s and {span.to_s:g} s")
        self.scores += [result.score or 0.0 for result in inside]
        self.flagged += [result.verdict == "fault" for result in inside]
        self.faulty += [not span.is_healthy] * len(inside)

        if span.is_healthy:
            self.healthy_s += _seconds(inside[-1].end_ns - inside[0].start_ns)
            openings = [result for result in _alarm_openings(results) if _lies_in(span, result, origin_ns)]
            self.false_incidents += len(openings)
        else:
            self.faulty_spans += 1
            alarms = [result for result in inside if result.alarm]
            if alarms:
                self.delays_s.append(_seconds(alarms[0].end_ns - origin_ns) - span.from_s)

    def figures(self) -> Figures:
        """Sum up all the spans."""
        metrics = metrics_of(scores=self.scores, flagged=self.flagged, faulty=self.faulty)
        healthy_hours = self.healthy_s / HOUR_S
        return Figures(
            detector=self.detector,
            auroc=metrics.auroc,
            precision=metrics.precision,
            recall=metrics.recall,
            f1=metrics.f1,
            false_incidents_per_hour=self.false_incidents / healthy_hours if healthy_hours else None,
            median_delay_s=float(np.median(self.delays_s)) if self.delays_s else None,
            caught=len(self.delays_s),
            faulty_spans=self.faulty_spans,
            healthy_hours=healthy_hours,
        )


def _lies_in(span: Entry, result: Result, origin_ns: int) -> bool:
    middle_ns = (result.start_ns + result.end_ns) / 2
    return span.from_s <= _seconds(middle_ns - origin_ns) <= span.to_s


def _alarm_openings(results: Sequence[Result]) -> list[Result]:
    """Return the results at which an alarm begins."""
    openings = []
    was_in_alarm = False
    for result in results:
        if result.alarm and not was_in_alarm:
            openings.append(result)
        was_in_alarm = result.alarm
    return openings


def _seconds(duration_ns: float) -> float:
    return float(duration_ns) / NS_PER_S


def compare(
    contenders: Mapping[str, Contender], spans: Sequence[Entry], recordings: Mapping[Path, Iterable[Frame]]
) -> list[Outcome]:
    """Run each contender over each whole recording, and judge it on the labelled spans.

    `recordings` has the frames of each span's path. They are read once for each contender.
    """
    outcomes = [Outcome(name) for name in contenders]
    for path in dict.fromkeys(span.path for span in spans):
        frames = recordings[path]
        origin_ns = next(iter(frames)).start_ns
        own_spans = [span for span in spans if span.path == path]
        for outcome in outcomes:
            results = contenders[outcome.detector](frames)
            for span in own_spans:
                outcome.add(span, results, origin_ns)
    return outcomes
