"""One word, and its reason, for a whole recording."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

from judder.messages.results import JUDGED, Incident, Result
from judder_models.detection.incidents import OPEN_FAULTS

Word = Literal["fault", "look", "not enough data", "fine"]
_LOOK_SHARE = 0.1


class Summary:
    """Takes results batch by batch, in constant memory."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.incidents: dict[str, Incident] = {}
        self.worst: Result | None = None
        self._examples: dict[str, Result] = {}

    def add(self, results: Sequence[Result], incidents: Sequence[Incident]) -> None:
        self.incidents |= {incident.id: incident for incident in incidents}
        for result in results:
            self.verdicts[result.verdict] += 1
            if (result.score or 0) >= (self._examples.setdefault(result.verdict, result).score or 0):
                self._examples[result.verdict] = result
        self.worst = max(self._examples.values(), key=lambda result: result.score or 0, default=None)

    def conclude(self) -> tuple[Word, str]:
        """A fault that persisted anywhere decides, however long and calm the rest was."""
        if self.incidents:
            named = max(self.incidents.values(), key=lambda incident: incident.peak_score).diagnosis
            confidence = f" ({named.confidence:.0%})" if named and named.confidence else ""
            return "fault", f"{self._examples['fault'].reason}" + (
                f"; classified as {named.label}{confidence}" if named else ""
            )
        active = self.verdicts.total() - self.verdicts["idle"]
        for verdict in "fault", "sensor_fault", "no_model", "unfamiliar", "changed":
            if (count := self.verdicts[verdict]) > _LOOK_SHARE * active:
                return (
                    "look",
                    f"{verdict} in {count} of {active} windows: {self._examples[verdict].reason or 'no baseline'}",
                )
        if (judged := sum(self.verdicts[verdict] for verdict in JUDGED)) < OPEN_FAULTS:
            return (
                "not enough data",
                f"{judged} windows of running, {self.verdicts['idle']} idle; a fault needs {OPEN_FAULTS}",
            )
        others = "".join(f", {n} {verdict}" for verdict, n in self.verdicts.most_common() if verdict != "normal")
        return "fine", f"{self.verdicts['normal']} windows normal{others}"
