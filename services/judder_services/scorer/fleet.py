"""Each sensor's status as Prometheus series. A series goes when its partition does."""

import time
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import get_args

from prometheus_client import Counter as CounterMetric
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from typing_extensions import override

from judder.messages.results import Incident, Result, Verdict
from judder_services.runtime.settings import Settings
from judder_services.scorer.status import Status

_WINDOWS = CounterMetric("judder_windows", "Windows scored, by verdict.", ["verdict"])
_OPENED = CounterMetric("judder_incidents_opened", "Incidents opened, replays and late logs aside.")


class _Gauges:
    """The series of one scrape."""

    def __init__(self) -> None:
        self.all: list[GaugeMetricFamily] = []
        self.score = self._add("score", "Evidence that the machine is worse; 1 is the limit.")
        self.novelty = self._add("novelty", "Distance from the baseline; 1 is the limit.")
        self.verdict = self._add("verdict", "1 for the latest verdict, or for silent.", "verdict")
        self.alarm = self._add("alarm", "1 while an incident is open.")
        self.last_seen = self._add("last_seen_timestamp_seconds", "When a window was last scored.")
        self.incident = self._add(
            "incident", "1 while an incident is open, and for five minutes after.", "incident", "reason", "level"
        )
        self.notice = self._add("notice", "1 while a notice is open, and for five minutes after.", "notice", "reason")
        self.impact = self._add("impact_ms2", "The peak of a hard impact, for five minutes after it.")
        self.concern = self._add(
            "concern", "1 while sensor_fault, changed, unfamiliar or no_model prevails.", "verdict", "reason"
        )
        self.overdue = self._add("overdue_seconds", "For how long a sensor that is expected to report has been silent.")

    def _add(self, name: str, text: str, *labels: str) -> GaugeMetricFamily:
        gauge = GaugeMetricFamily(f"judder_{name}", text, labels=["sensor", *labels])
        self.all.append(gauge)
        return gauge


class Fleet(Collector):
    """The sensors of this scorer's partitions. Past `max_sensor_series`, a sensor shows only in trouble."""

    def __init__(self, settings: Settings) -> None:
        self.statuses: dict[str, Status] = {}
        self._settings = settings
        for verdict in get_args(Verdict):
            _WINDOWS.labels(verdict)  # exports a zero, so that Prometheus sees the first increase

    def show(self, sensor: str, status: Status | None) -> None:
        """Export a sensor's status, which may change in place. None takes its series away."""
        if status:
            self.statuses[sensor] = status
        else:
            self.statuses.pop(sensor, None)

    def has_alert_for(self, sensor: str) -> bool:
        """Say whether to forget this sensor, which has long been silent, would end an alert."""
        status = self.statuses.get(sensor)
        if status is None:
            return False
        return status.alarm or status.notice_is_open or status.is_expected(sensor, self._settings)

    def count(self, results: Sequence[Result], incidents: Sequence[Incident]) -> None:
        """Add a batch to the counters."""
        for verdict, count in Counter(result.verdict for result in results).items():
            _WINDOWS.labels(verdict).inc(count)
        for incident in incidents:
            if incident.revision == 0 and not incident.replay and not incident.late:
                _OPENED.inc()

    @override
    def collect(self) -> Iterable[GaugeMetricFamily]:
        now_s = time.time()
        statuses = self.statuses.copy()  # the worker's thread changes it
        verdicts = {sensor: status.shown_verdict(now_s, self._settings) for sensor, status in statuses.items()}
        # Under the cap, alarms come first and the silent last, so ids that were used once cannot crowd out the others.
        ranked = sorted(statuses, key=lambda sensor: (not statuses[sensor].alarm, verdicts[sensor] == "silent", sensor))
        gauges = _Gauges()
        for rank, sensor in enumerate(ranked):
            status = statuses[sensor]
            is_under_cap = rank < self._settings.max_sensor_series
            self._add_trouble(gauges, sensor, status, now_s)
            if verdicts[sensor] != "silent":
                _add_concern(gauges, sensor, status, is_under_cap=is_under_cap)
            if is_under_cap:
                _add_latest(gauges, sensor, status, verdicts[sensor])
        known = GaugeMetricFamily("judder_sensors", "Sensors known to this scorer, with series or not.", len(statuses))
        return [*gauges.all, known]

    def _add_trouble(self, gauges: _Gauges, sensor: str, status: Status, now_s: float) -> None:
        if incident := status.recent_incident(now_s):
            gauges.incident.add_metric([sensor, incident.id, incident.reason, status.level], 1)
        if notice := status.recent_notice(now_s):
            gauges.notice.add_metric([sensor, notice.id, notice.reason], 1)
        if impact_ms2 := status.recent_impact_ms2(now_s):
            gauges.impact.add_metric([sensor], impact_ms2)
        if status.is_overdue(now_s, sensor, self._settings):
            gauges.overdue.add_metric([sensor], now_s - status.seen_s)


def _add_concern(gauges: _Gauges, sensor: str, status: Status, *, is_under_cap: bool) -> None:
    concern = status.concern
    if concern and (is_under_cap or concern.verdict == "sensor_fault"):
        gauges.concern.add_metric([sensor, concern.verdict, concern.reason], 1)


def _add_latest(gauges: _Gauges, sensor: str, status: Status, shown_verdict: str) -> None:
    if shown_verdict != "silent":  # an old score must not look like a present one
        if status.score is not None:
            gauges.score.add_metric([sensor], status.score)
        if status.novelty is not None:
            gauges.novelty.add_metric([sensor], status.novelty)
    gauges.verdict.add_metric([sensor, shown_verdict], 1)
    gauges.alarm.add_metric([sensor], status.alarm)
    gauges.last_seen.add_metric([sensor], status.seen_s)
