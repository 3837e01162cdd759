"""Persistence and hysteresis: from faulty windows to one incident, and its level."""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from judder.messages.results import JUDGED, AlarmLevel, Evidence, Incident, Result
from judder_models.measures.tally import URGENT_SCORE, Tally, UniqueStarts, episode_id

_OPEN_WINDOWS = 4  # twice the two that a knock touches
_CLOSE_WINDOWS = 12  # about eight seconds, so that a fault which comes and goes stays one incident
_CALM_SCORE = 0.8  # clearly under the limit, so that a score which hovers around it does not close its incident
_DANGER_SCORE = 3.0  # times the limit's amplitude: with the least margins, 12 to 16 dB over healthy running
_URGENT_WEIGHT = 2.0  # so that two steady windows at `URGENT_SCORE` open an incident
_CAUSE_RANK_RATIO = 1.4  # within 3 dB of the worst window, one that shows the cause is the more useful
_RESEND_RATIO = 2.0  # by which the worst score must grow for the evidence that was sent to be out of date


class Weighing(NamedTuple):
    """How much one window counts towards opening, worsening or closing an incident."""

    windows: float = 1.0  # see `weight_of`
    onset_ns: int | None = None  # if the fault showed before this window
    severity: float = 1.0  # its score, where that is a ratio of amplitudes
    is_steady: bool = False  # the rise fills the whole window, as no knock does
    is_doubtful: bool = False  # the window may be from before the open incident
    follows: bool = True  # it continues the window before

    @property
    def fault_windows(self) -> float:
        """What it counts as if it is a fault. The larger a steady rise, the less it has to last."""
        if self.is_steady and self.severity >= _DANGER_SCORE:
            return self.windows * _OPEN_WINDOWS
        if self.is_steady and self.severity >= URGENT_SCORE:
            return self.windows * _URGENT_WEIGHT
        return self.windows


class Persistence(msgspec.Struct):
    """One sensor's incident, and the count towards one. It is part of the scorer's stored state.

    It counts only windows in which the machine was judged, however far apart they lie.
    """

    faults: Tally = msgspec.field(default_factory=Tally)
    dangers: Tally = msgspec.field(default_factory=Tally)  # of the faults at the level of danger
    starts: UniqueStarts = msgspec.field(default_factory=UniqueStarts)
    incident: Incident | None = None  # the open one
    sent_score: float = 0.0  # the incident's peak when it was last sent
    sent_cause: bool = False  # one of its messages has named a cause
    evidence_rank: float = 0.0  # of the window that its `reason` and `evidence` are from
    last_fault_ns: int = 0  # the end of the last faulty window
    calm_windows: float = 0.0  # in a row
    is_unbroken: bool = False  # the stream of the last fault goes on, so it may close the incident whatever its clock

    def step(self, result: Result, weighing: Weighing) -> Incident | None:
        """Set the result's `alarm`, `incident` and `level`. Return the incident if it opens, worsens or closes here."""
        is_fault = result.verdict == "fault"
        self.is_unbroken = is_fault or (self.is_unbroken and weighing.follows)
        may_be_older = self.incident is not None and weighing.is_doubtful and not self.is_unbroken
        message = None
        if result.verdict in JUDGED and not may_be_older:
            is_calm = (result.score or 0.0) < _CALM_SCORE
            self.calm_windows = self.calm_windows + weighing.windows if is_calm else 0.0
            message = self._count_fault(result, weighing) if is_fault else self._count_healthy(weighing)
        if self.incident:
            result.alarm = True
            result.incident = self.incident.id
            result.level = self.incident.level
        return message

    def close(self) -> Incident | None:
        """Start counting afresh. Return the last message of the open incident, or None if there is none."""
        incident = self.incident
        self.incident = None
        self.faults = Tally()
        self.dangers = Tally()
        return incident.closed_at(self.last_fault_ns) if incident else None

    def _count_healthy(self, weighing: Weighing) -> Incident | None:
        self.faults.remove(weighing.windows)
        self.dangers.remove(weighing.windows)
        if self.incident and self.calm_windows >= _CLOSE_WINDOWS:
            return self.close()
        return None

    def _count_fault(self, result: Result, weighing: Weighing) -> Incident | None:
        self.last_fault_ns = result.end_ns
        onset_ns = result.start_ns if weighing.onset_ns is None else weighing.onset_ns
        self.faults.add(weighing.fault_windows, onset_ns)
        if weighing.severity >= _DANGER_SCORE or result.zone == "D":
            self.dangers.add(weighing.fault_windows, onset_ns)
        else:
            self.dangers.remove(weighing.windows)

        level: AlarmLevel = "danger" if self.dangers.windows >= _OPEN_WINDOWS else "warning"
        if self.incident:
            return self._update(self.incident, result, level)
        if self.faults.windows >= _OPEN_WINDOWS:
            return self._open(result, level)
        return None

    def _open(self, result: Result, level: AlarmLevel) -> Incident:
        start_ns = self.starts.claim(self.faults.since_ns)
        blank = Incident(
            id=episode_id(result.sensor, start_ns),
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
        incident = self._record_fault(blank, result)
        self._record_sent(incident)
        return incident

    def _update(self, previous: Incident, result: Result, level: AlarmLevel) -> Incident | None:
        """Add a fault to the open incident. Return the incident only if it has changed enough to be sent again."""
        incident = self._record_fault(previous, result)
        escalates = level == "danger" and incident.level != "danger"
        has_grown = incident.peak_score >= _RESEND_RATIO * self.sent_score
        has_first_cause = _names_cause(incident.evidence) and not self.sent_cause
        if not (escalates or has_grown or has_first_cause):
            return None
        if escalates:
            incident.level = level
        incident.revision += 1
        self._record_sent(incident)
        return incident

    def _record_fault(self, previous: Incident, result: Result) -> Incident:
        """Make a copy with this window's evidence the open incident. A message that was sent must stay as it was."""
        score = result.score or 0.0
        incident = replace(
            previous,
            peak_score=max(previous.peak_score, score),
            latest_score=score,
            latest_reason=result.reason,
            latest_evidence=result.evidence,
        )
        rank = evidence_rank(result)
        if rank > self.evidence_rank:
            self.evidence_rank = rank
            incident.reason = result.reason or ""
            incident.evidence = result.evidence
        self.incident = incident
        return incident

    def _record_sent(self, incident: Incident) -> None:
        self.sent_score = incident.peak_score
        self.sent_cause = self.sent_cause or _names_cause(incident.evidence)


def evidence_rank(result: Result) -> float:
    """Return a number by which to choose the window that describes a fault best: its score, and more with a cause."""
    score = result.score or 0.0
    return score * _CAUSE_RANK_RATIO if _names_cause(result.evidence) else score


def _names_cause(evidence: Evidence | None) -> bool:
    return evidence is not None and evidence.cause is not None
