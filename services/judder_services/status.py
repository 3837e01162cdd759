"""The latest word on a sensor. The scorer keeps it with its state; metrics and the console show it."""

import msgspec

from judder.archive.frames import matches
from judder.messages.results import Result, Verdict
from judder_services.settings import Settings

INCIDENT_HOLD_S = 300  # a closed incident is still shown for this long, so that no scrape can miss it
_SILENT_PAUSES = 3
_ESTABLISHED_S = 600
_CONCERNS = ("sensor_fault", "changed", "unfamiliar", "no_model")
_CONCERN_SHOWN, _CONCERN_MOST = 3, 20


class Status(msgspec.Struct):
    """Times are the scorer's own, so a sensor's wrong clock cannot hide its silence."""

    first_seen_s: float
    seen_s: float
    verdict: Verdict = "no_model"
    score: float | None = None
    novelty: float | None = None
    reason: str | None = None
    alarm: bool = False
    pauses_s: tuple[float, ...] = ()  # the last few between deliveries
    incident: tuple[str, str] | None = None  # the latest one's id, and its reason as it opened
    alarm_seen_s: float = 0.0
    leaning: tuple[str, str] | None = None  # the verdict other than normal or fault that prevails, and its first reason
    lean: int = 0

    def note(self, result: Result, now_s: float) -> None:
        if now_s - self.seen_s > 0.25:
            self.pauses_s = (*self.pauses_s[-2:], now_s - self.seen_s)
        self.seen_s, self.verdict, self.reason, self.alarm = now_s, result.verdict, result.reason, result.alarm
        self.score, self.novelty = result.score, result.novelty
        if result.incident:
            self.alarm_seen_s = now_s
            if not self.incident or self.incident[0] != result.incident:
                self.incident = result.incident, result.reason or ""
        # A vote, so that a sensor that is at fault most of the time does not flicker out of its alert.
        if result.verdict in _CONCERNS and (not self.leaning or not self.lean or self.leaning[0] == result.verdict):
            self.leaning = self.leaning if self.lean else (result.verdict, result.reason or "there is no baseline")
            self.lean = min(self.lean + 1, _CONCERN_MOST)
        elif result.verdict != "idle" or (self.leaning and self.leaning[0] == "sensor_fault"):
            self.lean = max(self.lean - 1, 0)

    @property
    def concern(self) -> tuple[str, str] | None:
        return self.leaning if self.lean >= _CONCERN_SHOWN else None

    def recent_incident(self, now_s: float) -> tuple[str, str] | None:
        return self.incident if self.alarm or now_s - self.alarm_seen_s < INCIDENT_HOLD_S else None

    def shown_verdict(self, now_s: float, settings: Settings) -> str:
        """A sensor that sends a burst each hour is not silent in between; one long outage does not set its pace."""
        cadence_s = sorted(self.pauses_s)[(len(self.pauses_s) - 1) // 2] if self.pauses_s else 0
        return (
            "silent" if now_s - self.seen_s > max(settings.silent_after_s, _SILENT_PAUSES * cadence_s) else self.verdict
        )

    def is_expected(self, sensor: str, settings: Settings) -> bool:
        """Unless the settings say, a sensor is expected if it has reported for a while and was not last seen idle."""
        for patterns, expected in (settings.intermittent_sensors, False), (settings.expected_sensors, True):
            if patterns and matches(sensor, patterns.replace(" ", "").split(",")):
                return expected
        established = self.seen_s - self.first_seen_s >= _ESTABLISHED_S and len(self.pauses_s) >= _SILENT_PAUSES
        return established and self.verdict != "idle"
