"""Each sensor's status as Prometheus series. A series goes when its partition does."""

import time
from collections import Counter as Tally
from collections.abc import Iterable, Sequence
from typing import get_args

from prometheus_client import Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from judder.messages.results import Incident, Result, Verdict
from judder_services.runtime.settings import Settings
from judder_services.scorer.status import Status

_WINDOWS = Counter("judder_windows", "Windows scored, by verdict.", ["verdict"])
_OPENED = Counter("judder_incidents_opened", "Incidents opened, replays and late logs aside.")
_SERIES: dict[str, tuple[str, list[str]]] = {
    "score": ("Evidence that the machine is worse; 1 is the limit.", []),
    "novelty": ("Distance from the baseline; 1 is the limit.", []),
    "verdict": ("1 for the latest verdict, or for silent.", ["verdict"]),
    "alarm": ("1 while an incident is open.", []),
    "last_seen_timestamp_seconds": ("When a window was last scored.", []),
    "incident": ("1 while an incident is open, and for five minutes after.", ["incident", "reason", "level"]),
    "notice": ("1 while a notice is open, and for five minutes after.", ["notice", "reason"]),
    "impact_ms2": ("The peak of a hard impact, for five minutes after it.", []),
    "concern": ("1 while sensor_fault, changed, unfamiliar or no_model prevails.", ["verdict", "reason"]),
    "overdue_seconds": ("For how long a sensor that is expected to report has been silent.", []),
}


class Fleet(Collector):
    def __init__(self, settings: Settings) -> None:
        self.statuses: dict[str, Status] = {}
        self._settings = settings
        for verdict in get_args(Verdict):
            _WINDOWS.labels(verdict)

    def show(self, sensor: str, status: Status | None) -> None:
        if status:
            self.statuses[sensor] = status
        else:
            self.statuses.pop(sensor, None)

    def is_wanted(self, sensor: str) -> bool:
        """Say whether to forget this sensor would end an alert."""
        status = self.statuses.get(sensor)
        if status is None:
            return False
        return status.alarm or status.notice_is_open or status.is_expected(sensor, self._settings)

    def count(self, results: Sequence[Result], incidents: Sequence[Incident]) -> None:
        for verdict, count in Tally(result.verdict for result in results).items():
            _WINDOWS.labels(verdict).inc(count)
        _OPENED.inc(sum(not (incident.revision or incident.replay or incident.late) for incident in incidents))

    def collect(self) -> Iterable[GaugeMetricFamily]:
        now_s, settings, statuses = time.time(), self._settings, self.statuses.copy()
        series = {
            name: GaugeMetricFamily(f"judder_{name}", text, labels=["sensor", *labels])
            for name, (text, labels) in _SERIES.items()
        }
        verdicts = {sensor: status.shown_verdict(now_s, settings) for sensor, status in statuses.items()}
        # Under the cap, alarms come first and the silent last, so ids that were used once cannot crowd out the living.
        ranked = sorted(statuses, key=lambda sensor: (not statuses[sensor].alarm, verdicts[sensor] == "silent", sensor))
        for rank, sensor in enumerate(ranked):
            status = statuses[sensor]
            verdict = verdicts[sensor]
            capped = rank >= settings.max_sensor_series
            if incident := status.recent_incident(now_s):
                series["incident"].add_metric([sensor, *incident, status.level], 1)
            if notice := status.recent_notice(now_s):
                series["notice"].add_metric([sensor, *notice], 1)
            if impact_ms2 := status.recent_impact_ms2(now_s):
                series["impact_ms2"].add_metric([sensor], impact_ms2)
            if status.is_overdue(now_s, sensor, settings):
                series["overdue_seconds"].add_metric([sensor], now_s - status.seen_s)
            if verdict != "silent" and (concern := status.concern) and not (capped and concern[0] != "sensor_fault"):
                series["concern"].add_metric([sensor, *concern], 1)
            if capped:
                continue
            for name, value in ("score", status.score), ("novelty", status.novelty):
                if value is not None and verdict != "silent":
                    series[name].add_metric([sensor], value)
            series["verdict"].add_metric([sensor, verdict], 1)
            series["alarm"].add_metric([sensor], status.alarm)
            series["last_seen_timestamp_seconds"].add_metric([sensor], status.seen_s)
        known = GaugeMetricFamily("judder_sensors", "Sensors known to this scorer, with series or not.", len(statuses))
        return [*series.values(), known]
