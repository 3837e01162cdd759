"""Examines a stream now and then, and keeps the findings that last."""

from collections import defaultdict
from collections.abc import Callable

import msgspec

from judder.machines.fleet import Machines
from judder.machines.parts import Parts
from judder.messages.conditions import RPM
from judder.messages.findings import Fault, Finding, MachineView
from judder.windowing.lane import RawWindow
from judder_models.kinematics.snapshot import Snapshot, is_examinable

_REST_S = 50.0  # of samples between two snapshots that agree, which makes about one a minute
_GROWTH_RATIO = 1.25  # nothing says when a burst ends, so a first snapshot is examined whenever it has grown by this
_ABSENT_SNAPSHOTS = 3  # as long as the one that last showed a fault, after which that no longer stands


class _Standing(msgspec.Struct):
    finding: Finding
    credit_s: float  # of examined samples, for which it may be absent


class Watch(msgspec.Struct):
    """The state of one sensor's present, or of its late logs. A fault stands once two examinations in a row show it."""

    snapshot: Snapshot | None = None
    examined_s: float = 0.0  # of the snapshot
    is_first: bool = True  # the snapshot begins its stretch
    rest_s: float = 0.0  # that is left until the next snapshot
    is_running: bool = False  # the latest examination could say something
    last_seen: list[Fault] = []  # by that examination
    standing: list[_Standing] = []

    def describe(self, raw: RawWindow, parts: Parts) -> None:
        """Take a sensor's next window, and give it its `machine`."""
        if not is_examinable(raw, parts):
            self.snapshot = None
            self.is_running = False
            self.rest_s = 0.0
        elif self.rest_s > 0 and raw.window.follows:
            self.rest_s -= raw.window.duration_s / 2
        else:
            self._gather(raw, parts)
        findings = [standing.finding for standing in self.standing] if self.is_running else None
        attach_machine(raw, parts, findings)

    def essentials(self) -> "Watch":
        """Return a copy without the samples."""
        return msgspec.structs.replace(self, snapshot=None)

    def _gather(self, raw: RawWindow, parts: Parts) -> None:
        if self.snapshot and self.snapshot.is_continued_by(raw):
            self.snapshot.add(raw)
        else:
            self.snapshot = Snapshot.starting_with(raw)
            self.examined_s = 0.0
            self.rest_s = 0.0
            self.is_first = not raw.window.follows or not self.is_running

        is_full = not self.snapshot.has_room_for(raw)
        if is_full or (self.is_first and self.snapshot.duration_s >= _GROWTH_RATIO * self.examined_s):
            self._examine(self.snapshot, parts, is_full=is_full)
        if is_full:
            self.snapshot = None
            is_settled = set(self.last_seen) == {standing.finding.fault for standing in self.standing}
            self.rest_s = _REST_S if is_settled and self.is_running else 0.0

    def _examine(self, snapshot: Snapshot, parts: Parts, *, is_full: bool) -> None:
        new_s = snapshot.duration_s - self.examined_s
        self.examined_s = snapshot.duration_s
        examination = snapshot.examine(parts)
        if examination is None:
            self.is_running = self.is_running and not is_full  # a short one may just have too few turns
            return
        self.is_running = True
        standing = {one.finding.fault: _Standing(one.finding, one.credit_s - new_s) for one in self.standing}
        for finding in examination.findings:
            if finding.fault in standing or finding.fault in self.last_seen:
                standing[finding.fault] = _Standing(finding, _ABSENT_SNAPSHOTS * snapshot.duration_s)
        self.standing = [one for one in standing.values() if one.credit_s > 0]
        self.last_seen = [finding.fault for finding in examination.findings]


class Watches(msgspec.Struct):
    """Keeps what a sensor's late logs show apart from its present."""

    present: Watch = msgspec.field(default_factory=Watch)
    past: Watch = msgspec.field(default_factory=Watch)

    def describe(self, raw: RawWindow, parts: Parts) -> None:
        """Take the sensor's next window, and give it its `machine`."""
        watch = self.past if raw.window.timing == "late" else self.present
        watch.describe(raw, parts)

    def essentials(self) -> "Watches":
        """Return a copy without the samples."""
        return Watches(self.present.essentials(), self.past.essentials())


def attach_machine(raw: RawWindow, parts: Parts, findings: list[Finding] | None = None) -> None:
    """Give a window its `machine`. With no bundle to know the speed from, the nameplate's becomes its `rpm`."""
    raw.window.machine = MachineView(parts.machine, parts.zones_mm_s, findings)
    if parts.rpm and not parts.is_aircraft and raw.profile is None:
        raw.window.conditions.setdefault(RPM, parts.rpm)


def describer_for(machines: Machines) -> Callable[[RawWindow], None]:
    """Return what gives the windows of any sensors their machines, from a fresh start."""
    watches: dict[str, Watches] = defaultdict(Watches)

    def describe(raw: RawWindow) -> None:
        if parts := machines.parts_of(raw.window.sensor):
            watches[raw.window.sensor].describe(raw, parts)

    return describe
