"""The latest word on each sensor, as Prometheus series. A series goes when its partition does."""

import heapq
import time
from collections import Counter as Tally
from collections.abc import Iterator, Sequence
from typing import get_args

import msgspec
from prometheus_client import Counter
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from judder.messages.results import Incident, Result, Verdict
from judder_services.settings import Settings

_SILENT_PAUSES = 3
_WINDOWS = Counter("judder_windows", "Windows scored, by verdict.", ["verdict"])
_OPENED = Counter("judder_incidents_opened", "Incidents opened, replays aside.")


class Status(msgspec.Struct):
    """Times are the scorer's own, so a sensor's wrong clock cannot hide its silence."""

    verdict: Verdict
    score: float | None
    novelty: float | None
    alarm: bool
    seen_s: float
    pauses_s: tuple[float, ...] = ()  # the last few between deliveries

    @classmethod
    def after(cls, previous: "Status | None", result: Result, now_s: float) -> "Status":
        pauses = previous.pauses_s if previous else ()
        if previous and now_s - previous.seen_s > 0.25:
            pauses = (*pauses[-2:], now_s - previous.seen_s)
        return cls(result.verdict, result.score, result.novelty, result.alarm, now_s, pauses)

    def is_silent(self, now_s: float, at_least_s: float) -> bool:
        """A sensor that sends a burst each hour is not silent in between; one long outage does not set its pace."""
        cadence_s = sorted(self.pauses_s)[(len(self.pauses_s) - 1) // 2] if self.pauses_s else 0
        return now_s - self.seen_s > max(at_least_s, _SILENT_PAUSES * cadence_s)


class Fleet(Collector):
    def __init__(self, settings: Settings) -> None:
        self.statuses: dict[str, Status] = {}
        self._settings = settings
        for verdict in get_args(Verdict):
            _WINDOWS.labels(verdict)

    def count(self, results: Sequence[Result], incidents: Sequence[Incident]) -> None:
        for verdict, count in Tally(result.verdict for result in results).items():
            _WINDOWS.labels(verdict).inc(count)
        _OPENED.inc(sum(incident.state == "open" and not incident.replay for incident in incidents))

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now_s, statuses = time.time(), self.statuses.copy()
        score = GaugeMetricFamily(
            "judder_score", "Evidence that the machine is worse; 1 is the limit.", labels=["sensor"]
        )
        novelty = GaugeMetricFamily("judder_novelty", "Distance from the baseline; 1 is the limit.", labels=["sensor"])
        verdict = GaugeMetricFamily(
            "judder_verdict", "1 for the latest verdict, or for silent.", labels=["sensor", "verdict"]
        )
        alarm = GaugeMetricFamily("judder_alarm", "1 while an incident is open.", labels=["sensor"])
        seen = GaugeMetricFamily(
            "judder_last_seen_timestamp_seconds", "When a window was last scored.", labels=["sensor"]
        )
        shown = heapq.nsmallest(self._settings.max_sensor_series, statuses, key=lambda s: (not statuses[s].alarm, s))
        for sensor in shown:
            status = statuses[sensor]
            silent = status.is_silent(now_s, self._settings.silent_after_s)
            for family, value in (score, status.score), (novelty, status.novelty):
                if value is not None and not silent:
                    family.add_metric([sensor], value)
            verdict.add_metric([sensor, "silent" if silent else status.verdict], 1)
            alarm.add_metric([sensor], status.alarm)
            seen.add_metric([sensor], status.seen_s)
        yield from (score, novelty, verdict, alarm, seen)
        yield GaugeMetricFamily("judder_sensors", "Sensors known to this scorer, with series or not.", len(statuses))
