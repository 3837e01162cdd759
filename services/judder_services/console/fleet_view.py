"""What the console knows of the fleet, in bounded memory."""

from collections import defaultdict, deque
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from judder.messages.results import Incident
from judder_services.runtime.settings import Settings
from judder_services.scorer.status import Status

_TREND_POINTS = 300  # for each sensor: about three minutes of a stream
_MOST_INCIDENTS = 2000  # each keeps a trend of its own; the archive has the older ones
_URGENCY = ("fault", "sensor_fault", "silent", "changed", "unfamiliar", "no_model", "normal", "idle")


class TrendPoint(msgspec.Struct, gc=False):
    """The part of a result that a trend needs."""

    sensor: str
    start_ns: int
    score: float | None
    novelty: float | None
    late: bool = False
    replay: bool = False


class SensorRow(NamedTuple):
    """One line of the overview."""

    sensor: str
    status: Status
    verdict: str  # as it is shown, so it may be `silent`


class FleetView:
    """One thread changes it. Readers copy a collection before they go through it, which the GIL makes atomic."""

    def __init__(self) -> None:
        self.statuses: dict[str, Status] = {}  # by sensor
        self.incidents: dict[str, Incident] = {}  # by id, the oldest first
        self._trends: dict[str, deque[TrendPoint]] = defaultdict(lambda: deque(maxlen=_TREND_POINTS))
        self._lead_ups: dict[str, list[TrendPoint]] = {}  # for each incident, its sensor's trend as it opened

    def set_status(self, sensor: str, status: Status | None) -> None:
        """Replace a sensor's status. None forgets the sensor."""
        if status:
            self.statuses[sensor] = status
        else:
            self.statuses.pop(sensor, None)
            self._trends.pop(sensor, None)

    def add_points(self, points: Iterable[TrendPoint]) -> None:
        """Extend the trends with those results that are about the present."""
        for point in points:
            if not point.replay and not point.late:
                self._trends[point.sensor].append(point)

    def add_incident(self, incident: Incident) -> None:
        """Take an incident, unless it is replayed or a later message of it is known."""
        known = self.incidents.get(incident.id)
        if incident.replay or (known and known.progress > incident.progress):
            return
        self.incidents[incident.id] = incident
        self._lead_ups.setdefault(incident.id, list(self._trends[incident.sensor]))
        if len(self.incidents) > _MOST_INCIDENTS:
            self._drop_an_incident()

    def ranked(self, now_s: float, settings: Settings) -> list[SensorRow]:
        """Return every sensor, the most urgent first."""
        rows = [
            SensorRow(sensor, status, status.shown_verdict(now_s, settings))
            for sensor, status in self.statuses.copy().items()
        ]
        return sorted(rows, key=_urgency)

    def incidents_of(self, sensor: str) -> list[Incident]:
        """Return a sensor's incidents, the latest first."""
        return [incident for incident in reversed(self.incidents.copy().values()) if incident.sensor == sensor]

    def trend(self, sensor: str, incident: Incident | None) -> list[TrendPoint]:
        """Return the latest points and, for an incident, those that led up to it, in order of time."""
        lead_up = self._lead_ups.get(incident.id, []) if incident else []
        latest = self._trends.get(sensor, deque()).copy()
        by_time = {point.start_ns: point for point in [*lead_up, *latest]}
        return [by_time[start_ns] for start_ns in sorted(by_time)]

    def _drop_an_incident(self) -> None:
        """Drop the oldest that is closed or, if all are open, the oldest."""
        dropped = min(self.incidents.values(), key=lambda incident: incident.state == "open")
        del self.incidents[dropped.id]
        del self._lead_ups[dropped.id]


def _urgency(row: SensorRow) -> tuple[bool, int, float, str]:
    score = row.status.score or 0
    return not row.status.alarm, _URGENCY.index(row.verdict), -score, row.sensor
