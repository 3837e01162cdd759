"""One word, and its reason, for a whole recording."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from judder.messages.frames import Frame
from judder.messages.results import JUDGED, Impact, Incident, Notice, Result
from judder.units import GRAVITY_MS2
from judder_models.scoring.coverage import Coverage
from judder_models.scoring.incidents import evidence_rank

Word = Literal["fault", "look", "not enough data", "fine"]
_LOOK_SHARE = 0.1  # of the running windows that may be changed or unfamiliar by chance


class Summary:
    """Takes frames and their results, in constant memory. A machine that works in cycles `rests` between them."""

    def __init__(self, *, rests: bool = False) -> None:
        self.verdicts: Counter[str] = Counter()
        self.incidents: dict[str, Incident] = {}
        self.notices: dict[str, Notice] = {}
        self.worst: Result | None = None
        self._rests = rests
        self._examples: dict[str, Result] = {}  # of each verdict, the window that tells most
        self._first: Result | None = None
        self._last: Result | None = None
        self._hardest: tuple[Result, Impact] | None = None
        self._glitched_windows = 0
        self._coverage = Coverage()
        self._rising: Result | None = None
        self._has_orders = False  # a normal window was long enough for the shaft

    def watch(self, frame: Frame) -> None:
        self._coverage.watch(frame)

    def add(self, results: Iterable[Result], incidents: Iterable[Incident], notices: Iterable[Notice]) -> None:
        self.incidents |= {incident.id: incident for incident in incidents}
        self.notices |= {notice.id: notice for notice in notices}
        for result in results:
            self._add(result)

    def _add(self, result: Result) -> None:
        self.verdicts[result.verdict] += 1
        if not self.worst or (result.score or 0) >= (self.worst.score or 0):
            self.worst = result
        if evidence_rank(result) >= evidence_rank(self._examples.setdefault(result.verdict, result)):
            self._examples[result.verdict] = result
        if result.impact and not (self._hardest and self._hardest[1].peak_ms2 >= result.impact.peak_ms2):
            self._hardest = (result, result.impact)
        self._coverage.add(result)
        if result.rising:
            self._rising = result
        self._has_orders |= result.verdict in JUDGED and not result.too_short
        self._glitched_windows += result.glitches > 0
        self._first = self._first or result
        self._last = result

    def conclude(self, origin_ns: int | None = None) -> tuple[Word, str]:
        """A fault that persisted anywhere decides, however long and calm the rest was.

        Times count from `origin_ns`, or from the first window.
        """
        if origin_ns is None:
            origin_ns = self._first.start_ns if self._first else 0
        if self.incidents:
            return "fault", "; ".join([self._fault(), *self._impacts(origin_ns)])
        if concerns := [*self._impacts(origin_ns), *self._concerns(origin_ns)]:
            return "look", "; ".join(concerns)
        if not any(self.verdicts[verdict] for verdict in JUDGED):
            return "not enough data", f"no window of running, {self.verdicts['idle']} idle"
        if not self._has_orders:
            return "not enough data", "it is too short for the shaft's orders"
        others = "".join(f", {n} {verdict}" for verdict, n in self.verdicts.most_common() if verdict != "normal")
        remark = self._examples["normal"].reason
        return "fine", f"{self.verdicts['normal']} windows normal{others}" + (f"; {remark}" if remark else "")

    def _fault(self) -> str:
        worst = max(self.incidents.values(), key=lambda incident: (incident.level == "danger", incident.peak_score))
        words = f"{worst.level}: {self._examples['fault'].reason}"
        if named := worst.diagnosis:
            words += f"; classified as {named.label}" + (f" ({named.confidence:.0%})" if named.confidence else "")
        return words

    def _impacts(self, origin_ns: int) -> Iterator[str]:
        if self._hardest:
            result, impact = self._hardest
            at_s = (result.start_ns - origin_ns) / 1e9 + impact.after_s
            peak = f"{impact.peak_ms2:.0f} m/s² ({impact.peak_ms2 / GRAVITY_MS2:.0f} g)"
            yield f"a hard impact at {at_s:.2f} s, with a peak of {peak} on axis {impact.axis}"

    def _concerns(self, origin_ns: int) -> Iterator[str]:
        """Yield each thing short of an incident that needs a look, the most urgent first."""
        active = self.verdicts.total() - self.verdicts["idle"]
        for verdict in "fault", "sensor_fault", "no_model", "unfamiliar", "changed":
            count = self.verdicts[verdict]
            by_chance = verdict == "unfamiliar" or (verdict == "changed" and not self.notices)
            if count > (_LOOK_SHARE * active if by_chance else 0):
                yield f"{verdict} in {count} of {active} windows: {self._examples[verdict].reason or 'no baseline'}"
        if self._rising and not self.verdicts["fault"]:
            at_s = (self._rising.start_ns - origin_ns) / 1e9
            yield f"over a limit at {at_s:.0f} s, though not for long enough to be a fault"
        if self._last and self._last.gravity_ratio and not self.verdicts["sensor_fault"]:
            yield f"as the recording ends, gravity reads {self._last.gravity_ratio:g} times its baseline"
        if self._glitched_windows > _LOOK_SHARE * self.verdicts.total():
            yield f"{self._glitched_windows} windows have single wild reads, which were left out"
        if not self._rests:
            yield from self._coverage.concerns(origin_ns)
