"""What a detector made of labelled spans, and the figures that follow from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import msgspec
import numpy as np
from scipy.stats import rankdata

from judder.errors import InputError
from judder.messages.frames import Frame
from judder.messages.results import Result
from judder.recordings import Entry
from judder_models.research.evaluation.contenders import Contender


class Figures(msgspec.Struct):
    """Precision, recall and F1 count windows with the verdict `fault`. None is a figure that the labels cannot give."""

    detector: str
    auroc: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    false_incidents_per_hour: float | None
    median_delay_s: float | None  # from the start of a faulty span to its alarm, over those that got one
    caught: int
    faulty_spans: int
    healthy_hours: float


@dataclass
class Outcome:
    detector: str
    scores: list[float] = field(default_factory=list)
    flagged: list[bool] = field(default_factory=list)
    faulty: list[bool] = field(default_factory=list)
    delays_s: list[float | None] = field(default_factory=list)
    false_incidents: int = 0
    healthy_s: float = 0.0

    def add(self, span: Entry, results: Sequence[Result], origin_ns: int) -> None:
        """Count the windows whose middle lies in the span."""
        inside = [
            (before, result)
            for before, result in pairwise([None, *results])
            if result and span.from_s <= ((result.start_ns + result.end_ns) / 2 - origin_ns) / 1e9 <= span.to_s
        ]
        if not inside:
            raise InputError(f"{span.path}: no window lies between {span.from_s:g} s and {span.to_s:g} s")
        self.scores += [result.score or 0.0 for _, result in inside]
        self.flagged += [result.verdict == "fault" for _, result in inside]
        self.faulty += [not span.is_healthy] * len(inside)
        if span.is_healthy:
            self.healthy_s += (inside[-1][1].end_ns - inside[0][1].start_ns) / 1e9
            self.false_incidents += sum(result.alarm and not (before and before.alarm) for before, result in inside)
        else:
            alarms_s = ((result.end_ns - origin_ns) / 1e9 - span.from_s for _, result in inside if result.alarm)
            self.delays_s.append(next(alarms_s, None))

    def figures(self) -> Figures:
        faulty, flagged = np.array(self.faulty), np.array(self.flagged)
        hits, positives, delays = (
            int((faulty & flagged).sum()),
            int(faulty.sum()),
            [d for d in self.delays_s if d is not None],
        )
        wins = float(rankdata(self.scores)[faulty].sum()) - positives * (positives + 1) / 2
        return Figures(
            detector=self.detector,
            auroc=_share(wins, positives * (len(faulty) - positives)),
            precision=_share(hits, int(flagged.sum())),
            recall=_share(hits, positives),
            f1=_share(2 * hits, positives and positives + int(flagged.sum())),
            false_incidents_per_hour=_share(self.false_incidents, self.healthy_s / 3600),
            median_delay_s=float(np.median(delays)) if delays else None,
            caught=len(delays),
            faulty_spans=len(self.delays_s),
            healthy_hours=self.healthy_s / 3600,
        )


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole else None


def compare(
    contenders: dict[str, Contender], spans: Sequence[Entry], read: Callable[[Path], Iterable[Frame]]
) -> list[Outcome]:
    """Run each contender over each whole recording, and judge it on the labelled spans."""
    outcomes = [Outcome(name) for name in contenders]
    for path in dict.fromkeys(span.path for span in spans):
        frames = read(path)
        origin_ns = next(iter(frames)).start_ns
        for outcome in outcomes:
            results = contenders[outcome.detector](frames)
            for span in spans:
                if span.path == path:
                    outcome.add(span, results, origin_ns)
    return outcomes
