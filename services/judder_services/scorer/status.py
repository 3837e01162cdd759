"""The latest word on a sensor. The scorer keeps it with its state; metrics and the console show it.

All times are Unix seconds by the scorer's own clock, so a sensor's wrong clock cannot hide its silence.
"""

from statistics import median_low
from typing import NamedTuple

import msgspec

from judder.archive.frames import matches
from judder.messages.results import AlarmLevel, Result, Verdict
from judder_services.runtime.settings import Settings

HOLD_S = 300  # an incident, a notice or an impact is shown for this long after it, so that no scrape can miss it
_PAUSE_S = 10  # a shorter break is the spacing of frames, or of the scorer's batches
_KEPT_PAUSES = 5  # the median of five is moved by three outages in a row, and not by two
_HABIT_PAUSES = 3  # after this many, their median is taken for the sensor's habit
_SILENT_PAUSES = 3  # usual pauses without a window, after which a sensor is silent
_ESTABLISHED_S = 600  # of reporting, after which a sensor is expected; without a pause, it is a stream
_CONCERNS = ("sensor_fault", "changed", "unfamiliar", "no_model")
_VOTES_TO_SHOW = 3  # a concern's lead, in windows, from which it is shown; one knock touches two
_MOST_VOTES = 20  # its lead is capped, so that it ends within this many sound windows


class EpisodeLabel(NamedTuple):
    """What metrics and the console show of an incident or a notice."""

    id: str
    reason: str


class Concern(NamedTuple):
    """A verdict that wants attention and is no fault, with the reason that it first had."""

    verdict: str
    reason: str


class Status(msgspec.Struct):
    """`note` takes each result of the sensor's present. The other methods say what to show at a given time."""

    first_seen_s: float
    seen_s: float
    # The latest result
    verdict: Verdict = "no_model"
    score: float | None = None
    novelty: float | None = None
    reason: str | None = None
    alarm: bool = False
    # Its habit of sending
    pauses_s: tuple[float, ...] = ()  # the last few between deliveries; zeros while it streams
    paused_s: float | None = None  # when the last one ended
    # The latest incident
    incident: EpisodeLabel | None = None  # with its reason as it reached its level
    level: AlarmLevel = "warning"
    alarm_seen_s: float = 0.0
    # The latest notice
    notice: EpisodeLabel | None = None  # with its reason as it opened
    notice_is_open: bool = False
    notice_seen_s: float = 0.0
    # The hardest recent impact
    impact_ms2: float = 0.0
    impact_seen_s: float = 0.0
    # The concern that most recent windows have, and by how many votes it leads
    leading_concern: Concern | None = msgspec.field(default=None, name="leaning")
    votes: int = msgspec.field(default=0, name="lean")

    def note(self, result: Result, now_s: float) -> None:
        """Take a result that was scored at this time."""
        self._note_pause(now_s)
        self.seen_s = now_s
        self.verdict = result.verdict
        self.score = result.score
        self.novelty = result.novelty
        self.reason = result.reason
        self.alarm = result.alarm
        self._note_incident(result, now_s)
        self._note_notice(result, now_s)
        self._note_impact(result, now_s)
        self._vote(result)

    @property
    def concern(self) -> Concern | None:
        """The concern that prevails, if one does."""
        return self.leading_concern if self.votes >= _VOTES_TO_SHOW else None

    def recent_incident(self, now_s: float) -> EpisodeLabel | None:
        """Return the incident that is open, or that was within `HOLD_S`."""
        is_recent = self.alarm or now_s - self.alarm_seen_s < HOLD_S
        return self.incident if is_recent else None

    def recent_notice(self, now_s: float) -> EpisodeLabel | None:
        """Return the notice that is open, or that was within `HOLD_S`."""
        is_recent = self.notice_is_open or now_s - self.notice_seen_s < HOLD_S
        return self.notice if is_recent else None

    def recent_impact_ms2(self, now_s: float) -> float:
        """Return the peak of the hardest impact within `HOLD_S`, or 0."""
        return self.impact_ms2 if now_s - self.impact_seen_s < HOLD_S else 0.0

    def shown_verdict(self, now_s: float, settings: Settings) -> str:
        """Return the latest verdict, or `silent`. A sensor that sends a burst each hour is not silent in between."""
        has_habit = len(self.pauses_s) > 1  # one pause alone may have been an outage
        usual_pause_s = median_low(self.pauses_s) if has_habit else 0.0
        return "silent" if self._is_silent(now_s, usual_pause_s, settings) else self.verdict

    def is_overdue(self, now_s: float, sensor: str, settings: Settings) -> bool:
        """Say whether its silence should page. Until its habit is known, its longest pause may be the usual one."""
        has_habit = len(self.pauses_s) >= _HABIT_PAUSES
        usual_pause_s = median_low(self.pauses_s) if has_habit else max(self.pauses_s, default=0.0)
        return self._is_silent(now_s, usual_pause_s, settings) and self.is_expected(sensor, settings)

    def is_expected(self, sensor: str, settings: Settings) -> bool:
        """Unless the settings say, a sensor is expected if it has reported for a while and was not last seen idle."""
        if _is_listed(sensor, settings.intermittent_sensors):
            return False
        if _is_listed(sensor, settings.expected_sensors):
            return True
        return self.seen_s - self.first_seen_s >= _ESTABLISHED_S and self.verdict != "idle"

    def _is_silent(self, now_s: float, usual_pause_s: float, settings: Settings) -> bool:
        return now_s - self.seen_s > max(settings.silent_after_s, _SILENT_PAUSES * usual_pause_s)

    def _note_pause(self, now_s: float) -> None:
        """A stream's outages are not its habit: it takes three in a row, with no long run between, to change that."""
        pause_s = now_s - self.seen_s
        if pause_s > _PAUSE_S:
            self.pauses_s = (*self.pauses_s, pause_s)[-_KEPT_PAUSES:]
        if pause_s > _PAUSE_S or self.paused_s is None:
            self.paused_s = now_s
        if now_s - self.paused_s >= _ESTABLISHED_S:
            self.pauses_s = (0.0,) * _KEPT_PAUSES

    def _note_incident(self, result: Result, now_s: float) -> None:
        """A reason is a label in Prometheus, where each new one pages anew. So it changes only with the id or level."""
        if not result.incident or not result.level:
            return
        self.alarm_seen_s = now_s
        if not self.incident or self.incident.id != result.incident or self.level != result.level:
            self.incident = EpisodeLabel(result.incident, result.reason or "")
            self.level = result.level

    def _note_notice(self, result: Result, now_s: float) -> None:
        self.notice_is_open = result.notice is not None
        if not result.notice:
            return
        self.notice_seen_s = now_s
        if not self.notice or self.notice.id != result.notice:
            self.notice = EpisodeLabel(result.notice, result.reason or "")

    def _note_impact(self, result: Result, now_s: float) -> None:
        if result.impact:
            self.impact_ms2 = max(result.impact.peak_ms2, self.recent_impact_ms2(now_s))
            self.impact_seen_s = now_s

    def _vote(self, result: Result) -> None:
        """A majority vote (Boyer and Moore), so that a concern which holds most of the time does not flicker."""
        leader = self.leading_concern.verdict if self.leading_concern else None
        is_concern = result.verdict in _CONCERNS
        if is_concern and self.votes == 0:
            self.leading_concern = Concern(result.verdict, result.reason or "there is no baseline")
            self.votes = 1
        elif is_concern and result.verdict == leader:
            self.votes = min(self.votes + 1, _MOST_VOTES)
        elif result.verdict != "idle" or leader == "sensor_fault":  # an idle window shows only that the sensor works
            self.votes = max(self.votes - 1, 0)


def _is_listed(sensor: str, patterns: str) -> bool:
    """`patterns` are separated by commas."""
    return bool(patterns) and matches(sensor, patterns.replace(" ", "").split(","))
