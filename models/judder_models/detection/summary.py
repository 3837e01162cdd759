"""One word, and its reason, for a whole recording."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from judder.messages.results import JUDGED, Impact, Incident, Notice, Result
from judder.recordings.units import GRAVITY_MS2

Word = Literal["fault", "look", "not enough data", "fine"]
_LOOK_SHARE = 0.1  # of the running windows that may be changed or unfamiliar by chance
_LEAST_GAP_S = 2.0  # a dropout of a few samples costs the windows around it, which is nearly this much
_BURSTS_PAUSED_SHARE = 1 / 3  # a sensor that sends bursts pauses for at least this much of its time


class _Pauses:
    """The times between windows for which there is no result."""

    def __init__(self) -> None:
        self.count = 0
        self.total_s = 0.0
        self.longest_s = 0.0
        self.longest_from_ns = 0

    def add(self, from_ns: int, to_ns: int) -> None:
        seconds = (to_ns - from_ns) / 1e9
        if seconds <= 0:
            return
        self.count += 1
        self.total_s += seconds
        if seconds > self.longest_s:
            self.longest_s = seconds
            self.longest_from_ns = from_ns

    def has_gap(self, recorded_s: float) -> bool:
        """Regular pauses between bursts are no gap, but one of three times their length is."""
        if self.longest_s < _LEAST_GAP_S:
            return False
        if self.count < 2 or self.total_s < _BURSTS_PAUSED_SHARE * recorded_s:
            return True
        return self.longest_s > 3 * (self.total_s - self.longest_s) / (self.count - 1)


class Summary:
    """Takes results batch by batch, in constant memory. A machine that works in cycles `rests` between its windows."""

    def __init__(self, *, rests: bool = False) -> None:
        self.verdicts: Counter[str] = Counter()
        self.incidents: dict[str, Incident] = {}
        self.notices: dict[str, Notice] = {}
        self.worst: Result | None = None
        self._rests = rests
        self._examples: dict[str, Result] = {}  # of each verdict, the window with the highest score
        self._first: Result | None = None
        self._last: Result | None = None
        self._hardest: tuple[Result, Impact] | None = None
        self._glitched_windows = 0
        self._pauses = _Pauses()

    def add(self, results: Iterable[Result], incidents: Iterable[Incident], notices: Iterable[Notice]) -> None:
        self.incidents |= {incident.id: incident for incident in incidents}
        self.notices |= {notice.id: notice for notice in notices}
        for result in results:
            self._add(result)
        self.worst = max(self._examples.values(), key=lambda result: result.score or 0, default=None)

    def _add(self, result: Result) -> None:
        self.verdicts[result.verdict] += 1
        if (result.score or 0) >= (self._examples.setdefault(result.verdict, result).score or 0):
            self._examples[result.verdict] = result
        if result.impact and not (self._hardest and self._hardest[1].peak_ms2 >= result.impact.peak_ms2):
            self._hardest = (result, result.impact)
        if self._last and not self._rests:
            self._pauses.add(self._last.end_ns, result.start_ns)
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
        if self._last and self._last.rising:
            yield "the last window is over a limit, and the recording ends before that could last"
        if self._glitched_windows > _LOOK_SHARE * self.verdicts.total():
            yield f"{self._glitched_windows} windows have single wild reads, which were left out"
        if self._first and self._last and self._pauses.has_gap((self._last.end_ns - self._first.start_ns) / 1e9):
            from_s = (self._pauses.longest_from_ns - origin_ns) / 1e9
            yield f"a gap of {self._pauses.longest_s:.0f} s after {from_s:.0f} s was not judged"
