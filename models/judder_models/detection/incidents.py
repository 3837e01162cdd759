"""Persistence and hysteresis: from faulty windows to one incident."""

import msgspec

from judder.messages.results import JUDGED, Incident, Result

OPEN_FAULTS, OPEN_WINDOWS = 4, 6  # a knock touches two windows
CLOSE_WINDOWS, CLOSE_SCORE = 12, 0.8


class Persistence(msgspec.Struct):
    """One sensor's state. It counts only windows in which the machine was judged, however far apart they lie."""

    recent: list[int | None] = []  # for each recent window, the onset of its fault
    incident: Incident | None = None
    last_fault_ns: int = 0
    calm_windows: int = 0

    def step(self, result: Result, onset_ns: int | None = None) -> Incident | None:
        """Set the result's `alarm` and `incident`. Return the incident if it opens or closes here."""
        judged = result.verdict in JUDGED
        change = self._count(result, result.start_ns if onset_ns is None else onset_ns) if judged else None
        if self.incident:
            result.alarm, result.incident = True, self.incident.id
        return change

    def _count(self, result: Result, onset_ns: int) -> Incident | None:
        faulty, score = result.verdict == "fault", result.score or 0.0
        if faulty:
            self.last_fault_ns = result.end_ns
        if self.incident is None:
            self.recent = [*self.recent[1 - OPEN_WINDOWS :], onset_ns if faulty else None]
            starts = [start for start in self.recent if start is not None]
            return self._open(result, starts[0]) if len(starts) >= OPEN_FAULTS else None
        if faulty and score > self.incident.peak_score:
            self.incident = msgspec.structs.replace(
                self.incident, peak_score=score, reason=result.reason, evidence=result.evidence
            )
        self.calm_windows = self.calm_windows + 1 if score < CLOSE_SCORE else 0
        return self.close() if self.calm_windows >= CLOSE_WINDOWS else None

    def close(self) -> Incident | None:
        closed, self.incident = self.incident, None
        return closed and msgspec.structs.replace(closed, state="closed", end_ns=self.last_fault_ns)

    def _open(self, result: Result, start_ns: int) -> Incident:
        self.recent, self.calm_windows = [], 0
        self.incident = Incident(
            id=f"{result.sensor}-{start_ns // 10**6}",
            sensor=result.sensor,
            state="open",
            start_ns=start_ns,
            opened_ns=result.end_ns,
            peak_score=result.score or 0.0,
            reason=result.reason or "",
            evidence=result.evidence,
            model=result.model,
            replay=result.replay,
            overwrite=result.overwrite,
        )
        return self.incident
