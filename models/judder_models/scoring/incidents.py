"""Persistence and hysteresis: from faulty windows to one incident, and its level."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from judder.messages.results import JUDGED, AlarmLevel, Evidence, Incident, Result
from judder_models.measures.tally import URGENT_SCORE, Starts, Tally

OPEN_WINDOWS = 4  # a knock touches two
CLOSE_WINDOWS = 12
CLOSE_SCORE = 0.8
DANGER_SCORE = 3.0  # times the limit's amplitude: with the least margins, 12 to 16 dB over healthy running
_CAUSE_RANK = 1.4  # within 3 dB of the worst window, one that shows the cause tells more
_RESEND_RATIO = 2.0  # by which the worst score must grow for the stored evidence to be out of date


class Weighing(NamedTuple):
    """What one window adds to the case for an incident."""

    windows: float = 1.0  # see `weight_of`
    onset_ns: int | None = None  # if the fault showed before this window
    severity: float = 1.0  # its score, where that is a ratio of amplitudes
    is_steady: bool = False  # the rise fills the whole window, as no knock does
    is_doubtful: bool = False  # the window may be from before the open incident
    follows: bool = True  # it continues the window before


class Persistence(msgspec.Struct):
    """One sensor's state. It counts only windows in which the machine was judged, however far apart they lie."""

    faults: Tally = msgspec.field(default_factory=Tally)
    dangers: Tally = msgspec.field(default_factory=Tally)
    starts: Starts = msgspec.field(default_factory=Starts)
    incident: Incident | None = None
    sent_score: float = 0.0  # the incident's peak when it was last sent
    sent_cause: bool = False  # one of its messages has named a cause
    evidence_rank: float = 0.0  # of the window that its `reason` and `evidence` are from
    last_fault_ns: int = 0
    calm_windows: float = 0.0
    is_unbroken: bool = False  # the stream of the last fault goes on, so it may show its end whatever its clock

    def step(self, result: Result, weighing: Weighing) -> Incident | None:
        """Set the result's `alarm`, `incident` and `level`. Return the incident if it opens, worsens or closes here."""
        self.is_unbroken = result.verdict == "fault" or (self.is_unbroken and weighing.follows)
        change = self._count(result, weighing) if result.verdict in JUDGED else None
        if self.incident:
            result.alarm = True
            result.incident = self.incident.id
            result.level = self.incident.level
        return change

    def close(self) -> Incident | None:
        closed = self.incident
        self.incident = None
        self.faults = Tally()
        self.dangers = Tally()
        return closed and closed.closed_at(self.last_fault_ns)

    def _count(self, result: Result, weighing: Weighing) -> Incident | None:
        if self.incident and result.verdict != "fault" and weighing.is_doubtful and not self.is_unbroken:
            return None
        is_calm = (result.score or 0.0) < CLOSE_SCORE
        self.calm_windows = self.calm_windows + weighing.windows if is_calm else 0.0
        if result.verdict != "fault":
            self.faults.remove(weighing.windows)
            self.dangers.remove(weighing.windows)
            return self.close() if self.incident and self.calm_windows >= CLOSE_WINDOWS else None

        self.last_fault_ns = result.end_ns
        onset_ns = result.start_ns if weighing.onset_ns is None else weighing.onset_ns
        counts_as = weighing.windows * _urgency(weighing)
        self.faults.add(counts_as, onset_ns)
        if weighing.severity >= DANGER_SCORE or result.zone == "D":
            self.dangers.add(counts_as, onset_ns)
        else:
            self.dangers.remove(weighing.windows)
        level: AlarmLevel = "danger" if self.dangers.windows >= OPEN_WINDOWS else "warning"
        if self.incident:
            return self._update(self.incident, result, level)
        return self._open(result, level) if self.faults.windows >= OPEN_WINDOWS else None

    def _open(self, result: Result, level: AlarmLevel) -> Incident:
        start_ns = self.starts.unused(self.faults.since_ns)
        opened = Incident(
            id=f"{result.sensor}-{start_ns // 10**6}",
            sensor=result.sensor,
            state="open",
            level=level,
            start_ns=start_ns,
            opened_ns=result.end_ns,
            peak_score=0.0,
            reason="",
            model=result.model,
            late=result.late,
            replay=result.replay,
            overwrite=result.overwrite,
        )
        self.evidence_rank = 0.0
        self.sent_cause = False
        return self._sent(self._with_evidence(opened, result))

    def _update(self, incident: Incident, result: Result, level: AlarmLevel) -> Incident | None:
        incident = self._with_evidence(incident, result)
        escalates = level == "danger" and incident.level != "danger"
        has_grown = incident.peak_score >= _RESEND_RATIO * self.sent_score
        if not (escalates or has_grown or (_names_cause(incident.evidence) and not self.sent_cause)):
            return None
        if escalates:
            incident.level = level
        incident.revision += 1
        return self._sent(incident)

    def _with_evidence(self, incident: Incident, result: Result) -> Incident:
        """Make a copy the open incident, since one that was sent must stay as it was."""
        score = result.score or 0.0
        incident = replace(incident, latest_score=score, latest_reason=result.reason, latest_evidence=result.evidence)
        incident.peak_score = max(incident.peak_score, score)
        rank = evidence_rank(result)
        if rank > self.evidence_rank:
            self.evidence_rank = rank
            incident.reason = result.reason or ""
            incident.evidence = result.evidence
        self.incident = incident
        return incident

    def _sent(self, incident: Incident) -> Incident:
        self.sent_score = incident.peak_score
        self.sent_cause |= _names_cause(incident.evidence)
        return incident


def evidence_rank(result: Result) -> float:
    """Of several windows, the one that ranks highest tells most."""
    return (result.score or 0.0) * (_CAUSE_RANK if _names_cause(result.evidence) else 1)


def _names_cause(evidence: Evidence | None) -> bool:
    return evidence is not None and evidence.cause is not None


def _urgency(weighing: Weighing) -> float:
    """The larger a steady rise, the less it has to last: at the danger level, one window is enough."""
    if not weighing.is_steady:
        return 1.0
    return OPEN_WINDOWS if weighing.severity >= DANGER_SCORE else 2.0 if weighing.severity >= URGENT_SCORE else 1.0
