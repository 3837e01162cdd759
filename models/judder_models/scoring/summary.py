"""One word, and its reason, for a whole recording."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from judder.messages.frames import Frame
from judder.messages.results import JUDGED, Impact, Incident, Notice, Result
from judder.units import GRAVITY_MS2, NS_PER_S
from judder_models.scoring.coverage import Coverage
from judder_models.scoring.incidents import evidence_rank

Word = Literal["fault", "look", "not enough data", "fine"]
_CHANCE_SHARE = 0.1  # of the windows, that may be changed, unfamiliar or glitched in a sound recording
_CONCERNING_VERDICTS = ("fault", "sensor_fault", "no_model", "unfamiliar", "changed")  # the most urgent first


class Conclusion(NamedTuple):
    """What a recording amounts to."""

    word: Word
    reason: str


class _TimedImpact(NamedTuple):
    impact: Impact
    window_start_ns: int


class Summary:
    """Takes one recording's frames and their results, in memory that grows only with its incidents and notices.

    A machine that works in cycles `rests` between them, so the time that no window covers is no concern there.
    """

    def __init__(self, *, rests: bool = False) -> None:
        self.verdicts: Counter[str] = Counter()
        self.incidents: dict[str, Incident] = {}  # the last message of each, by id
        self.notices: dict[str, Notice] = {}  # likewise
        self.worst: Result | None = None  # the last of the windows with the highest score
        self._rests = rests
        self._coverage = Coverage()
        self._examples: dict[str, Result] = {}  # of each verdict, the window that describes it best
        self._first: Result | None = None
        self._last: Result | None = None
        self._last_rising: Result | None = None
        self._hardest: _TimedImpact | None = None
        self._glitched_windows = 0
        self._has_judged_orders = False  # some judged window was long enough for the shaft's orders

    def add_frame(self, frame: Frame) -> None:
        """Take a frame, to find what lies in samples that no window covers."""
        self._coverage.add_frame(frame)

    def add(self, results: Iterable[Result], incidents: Iterable[Incident], notices: Iterable[Notice]) -> None:
        """Take the next batch of the scorer's output."""
        self.incidents |= {incident.id: incident for incident in incidents}
        self.notices |= {notice.id: notice for notice in notices}
        for result in results:
            self._add_result(result)

    def conclude(self, origin_ns: int | None = None) -> Conclusion:
        """Sum the recording up. An incident anywhere makes it a fault, however long and calm the rest was.

        Times in the reason count from `origin_ns`, or else from the first window.
        """
        if origin_ns is None:
            origin_ns = self._first.start_ns if self._first else 0
        impacts = [_describe_impact(self._hardest, origin_ns)] if self._hardest else []
        if self.incidents:
            return Conclusion("fault", "; ".join([self._describe_fault(), *impacts]))
        if concerns := [*impacts, *self._verdict_concerns(), *self._other_concerns(origin_ns)]:
            return Conclusion("look", "; ".join(concerns))
        if not any(self.verdicts[verdict] for verdict in JUDGED):
            return Conclusion("not enough data", f"no window of running, {self.verdicts['idle']} idle")
        if not self._has_judged_orders:
            return Conclusion("not enough data", "it is too short for the shaft's orders")
        return Conclusion("fine", self._describe_health())

    def _add_result(self, result: Result) -> None:
        self.verdicts[result.verdict] += 1
        self._coverage.add_result(result)
        self._first = self._first or result
        self._last = result
        if not self.worst or (result.score or 0) >= (self.worst.score or 0):
            self.worst = result
        example = self._examples.get(result.verdict)
        if not example or evidence_rank(result) >= evidence_rank(example):
            self._examples[result.verdict] = result
        if result.impact and (not self._hardest or result.impact.peak_ms2 > self._hardest.impact.peak_ms2):
            self._hardest = _TimedImpact(result.impact, result.start_ns)
        if result.rising:
            self._last_rising = result
        if result.glitches:
            self._glitched_windows += 1
        if result.verdict in JUDGED and not result.too_short:
            self._has_judged_orders = True

    def _describe_fault(self) -> str:
        worst = max(self.incidents.values(), key=lambda incident: (incident.level == "danger", incident.peak_score))
        words = f"{worst.level}: {self._examples['fault'].reason}"
        if worst.diagnosis:
            words += f"; classified as {worst.diagnosis.label}"
            if worst.diagnosis.confidence:
                words += f" ({worst.diagnosis.confidence:.0%})"
        return words

    def _describe_health(self) -> str:
        words = f"{self.verdicts['normal']} windows normal"
        for verdict, count in self.verdicts.most_common():
            if verdict != "normal":
                words += f", {count} {verdict}"
        if remark := self._examples["normal"].reason:
            words += f"; {remark}"
        return words

    def _verdict_concerns(self) -> Iterator[str]:
        """Yield a sentence for each verdict that came too often to be called fine."""
        active_windows = self.verdicts.total() - self.verdicts["idle"]
        for verdict in _CONCERNING_VERDICTS:
            count = self.verdicts[verdict]
            may_be_chance = verdict == "unfamiliar" or (verdict == "changed" and not self.notices)
            tolerated_windows = _CHANCE_SHARE * active_windows if may_be_chance else 0
            if count > tolerated_windows:
                reason = self._examples[verdict].reason or "no baseline"
                yield f"{verdict} in {count} of {active_windows} windows: {reason}"

    def _other_concerns(self, origin_ns: int) -> Iterator[str]:
        """Yield a sentence for each thing that needs a look although no verdict shows it."""
        if self._last_rising and not self.verdicts["fault"]:
            at_s = (self._last_rising.start_ns - origin_ns) / NS_PER_S
            yield f"over a limit at {at_s:.0f} s, though not for long enough to be a fault"
        if self._last and self._last.gravity_ratio and not self.verdicts["sensor_fault"]:
            yield f"as the recording ends, gravity reads {self._last.gravity_ratio:g} times its baseline"
        if self._glitched_windows > _CHANCE_SHARE * self.verdicts.total():
            yield f"{self._glitched_windows} windows have single wild reads, which were left out"
        if not self._rests:
            yield from self._coverage.concerns(origin_ns)


def _describe_impact(timed: _TimedImpact, origin_ns: int) -> str:
    impact = timed.impact
    at_s = (timed.window_start_ns - origin_ns) / NS_PER_S + impact.after_s
    peak = f"{impact.peak_ms2:.0f} m/s² ({impact.peak_ms2 / GRAVITY_MS2:.0f} g)"
    return f"a hard impact at {at_s:.2f} s, with a peak of {peak} on axis {impact.axis}"
