"""The latest word on a sensor. The scorer keeps it with its state; metrics and the console show it."""

from statistics import median_low

import msgspec

from judder.archive.frames import matches
from judder.messages.results import AlarmLevel, Result, Verdict
from judder_services.runtime.settings import Settings

STATE_VERSION = 2  # of the scorer's states, which hold a status
HOLD_S = 300  # an incident, a notice or an impact is shown for this long after it, so that no scrape can miss it
_SILENT_PAUSES = 3
_PAUSE_S = 10  # a shorter break is the spacing of frames, or of the scorer's batches
_KEPT_PAUSES = 5
_ESTABLISHED_S = 600  # of reporting, after which a sensor is expected; without a pause, it is a stream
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
    pauses_s: tuple[float, ...] = ()  # the last few between deliveries; zeros while it streams
    paused_s: float | None = None  # when the last one ended
    incident: tuple[str, str] | None = None  # the latest one's id, and its reason as it reached its level
    level: AlarmLevel = "warning"  # of that incident
    alarm_seen_s: float = 0.0
    notice: tuple[str, str] | None = None  # the latest one's id, and its reason as it opened
    notice_is_open: bool = False
    notice_seen_s: float = 0.0
    impact_ms2: float = 0.0  # the hardest recent one
    impact_seen_s: float = 0.0
    leaning: tuple[str, str] | None = None  # the verdict other than normal or fault that prevails, and its first reason
    lean: int = 0

    def note(self, result: Result, now_s: float) -> None:
        self._note_pause(now_s)
        self.seen_s, self.verdict, self.reason, self.alarm = now_s, result.verdict, result.reason, result.alarm
        self.score, self.novelty = result.score, result.novelty
        self._note_events(result, now_s)
        # A vote, so that a sensor that is at fault most of the time does not flicker out of its alert.
        if result.verdict in _CONCERNS and (not self.leaning or not self.lean or self.leaning[0] == result.verdict):
            self.leaning = self.leaning if self.lean else (result.verdict, result.reason or "there is no baseline")
            self.lean = min(self.lean + 1, _CONCERN_MOST)
        elif result.verdict != "idle" or (self.leaning and self.leaning[0] == "sensor_fault"):
            self.lean = max(self.lean - 1, 0)

    def _note_pause(self, now_s: float) -> None:
        """A stream's outages are not its habit: it takes three in a row, with no long run between, to change that."""
        pause_s = now_s - self.seen_s
        if pause_s > _PAUSE_S:
            self.pauses_s = (*self.pauses_s[1 - _KEPT_PAUSES :], pause_s)
        if pause_s > _PAUSE_S or self.paused_s is None:
            self.paused_s = now_s
        if now_s - self.paused_s >= _ESTABLISHED_S:
            self.pauses_s = (0.0,) * _KEPT_PAUSES

    def _note_events(self, result: Result, now_s: float) -> None:
        """Reasons are labels in Prometheus, where each new one pages anew. So they change only with the id or level."""
        if result.incident and result.level:
            self.alarm_seen_s = now_s
            if not self.incident or (self.incident[0], self.level) != (result.incident, result.level):
                self.incident = (result.incident, result.reason or "")
                self.level = result.level
        self.notice_is_open = result.notice is not None
        if result.notice:
            self.notice_seen_s = now_s
            if not self.notice or self.notice[0] != result.notice:
                self.notice = (result.notice, result.reason or "")
        if result.impact:
            self.impact_ms2 = max(result.impact.peak_ms2, self.recent_impact_ms2(now_s))
            self.impact_seen_s = now_s

    @property
    def concern(self) -> tuple[str, str] | None:
        return self.leaning if self.lean >= _CONCERN_SHOWN else None

    def recent_incident(self, now_s: float) -> tuple[str, str] | None:
        return self.incident if self.alarm or now_s - self.alarm_seen_s < HOLD_S else None

    def recent_notice(self, now_s: float) -> tuple[str, str] | None:
        return self.notice if self.notice_is_open or now_s - self.notice_seen_s < HOLD_S else None

    def recent_impact_ms2(self, now_s: float) -> float:
        return self.impact_ms2 if now_s - self.impact_seen_s < HOLD_S else 0.0

    def shown_verdict(self, now_s: float, settings: Settings) -> str:
        """A sensor that sends a burst each hour is not silent in between. One pause alone may have been an outage."""
        usual_s = median_low(self.pauses_s) if len(self.pauses_s) > 1 else 0.0
        return "silent" if self._is_silent(now_s, usual_s, settings) else self.verdict

    def is_overdue(self, now_s: float, sensor: str, settings: Settings) -> bool:
        """Say whether its silence should page. Until its habit is known, its longest pause may be the usual one."""
        is_habit_known = len(self.pauses_s) >= _SILENT_PAUSES
        usual_s = median_low(self.pauses_s) if is_habit_known else max(self.pauses_s, default=0.0)
        return self._is_silent(now_s, usual_s, settings) and self.is_expected(sensor, settings)

    def is_expected(self, sensor: str, settings: Settings) -> bool:
        """Unless the settings say, a sensor is expected if it has reported for a while and was not last seen idle."""
        for patterns, expected in (settings.intermittent_sensors, False), (settings.expected_sensors, True):
            if patterns and matches(sensor, patterns.replace(" ", "").split(",")):
                return expected
        return self.seen_s - self.first_seen_s >= _ESTABLISHED_S and self.verdict != "idle"

    def _is_silent(self, now_s: float, usual_pause_s: float, settings: Settings) -> bool:
        return now_s - self.seen_s > max(settings.silent_after_s, _SILENT_PAUSES * usual_pause_s)
