"""Examines all of a recording, snapshot by snapshot."""

from collections import Counter

from judder.machines.parts import Parts
from judder.messages.findings import Fault, Finding
from judder.windowing.lane import RawWindow
from judder_models.kinematics.examination import Examination
from judder_models.kinematics.snapshot import Snapshot, is_examinable

_LEAST_REMAINDER_SHARE = 0.5  # of the longest snapshot; a shorter one would add more chance than evidence
_BEYOND_CHANCE_DB = 25.0  # twice the height that noise reaches
_FEW_SNAPSHOTS = 2  # among more than this, one alone may show a fault by chance


class Snapshots:
    """Takes one recording's windows in order. `finish` must come last."""

    def __init__(self) -> None:
        self.latest: Examination | None = None
        self._snapshot: Snapshot | None = None
        self._parts = Parts()
        self._examined = 0
        self._longest_s = 0.0
        self._sightings: Counter[Fault] = Counter()
        self._clearest: dict[Fault, Finding] = {}

    def add(self, raw: RawWindow, parts: Parts) -> None:
        """Take the next window."""
        self._parts = parts
        snapshot = self._snapshot
        if not is_examinable(raw, parts):
            self._examine()
        elif snapshot and snapshot.is_continued_by(raw) and snapshot.has_room_for(raw):
            snapshot.add(raw)
        else:
            self._examine()
            self._snapshot = Snapshot.starting_with(raw)

    def finish(self) -> list[Finding]:
        """Return the clearest finding of each fault that was seen often or clearly enough."""
        self._examine()
        least_sightings = 1 if self._examined <= _FEW_SNAPSHOTS else 2
        return [
            finding
            for fault, finding in self._clearest.items()
            if self._sightings[fault] >= least_sightings or finding.height_db >= _BEYOND_CHANCE_DB
        ]

    def _examine(self) -> None:
        snapshot = self._snapshot
        self._snapshot = None
        if not snapshot or snapshot.duration_s < _LEAST_REMAINDER_SHARE * self._longest_s:
            return
        examination = snapshot.examine(self._parts)
        if not examination:
            return
        self.latest = examination
        self._examined += 1
        self._longest_s = max(self._longest_s, snapshot.duration_s)
        for finding in examination.findings:
            self._sightings[finding.fault] += 1
            if finding.height_db >= self._clearest.get(finding.fault, finding).height_db:
                self._clearest[finding.fault] = finding
