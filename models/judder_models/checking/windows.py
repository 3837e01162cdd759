"""Findings from the results of a recording's windows: its velocity, its impacts, its sensor, and its baseline."""

from collections import deque
from collections.abc import Iterator

from judder.messages.findings import Finding
from judder.messages.results import Result
from judder.units import GRAVITY_MS2, NS_PER_S
from judder_models.scoring.coverage import Peak
from judder_models.scoring.scorer import Scored
from judder_models.scoring.summary import Summary

_LASTING_WINDOWS = 4  # for which a velocity must hold: twice the two that a knock touches
_ROUGH_MM_S = 7.1  # zone C or worse in every class of ISO 20816-3, so it counts where no zones are given
_CRASH_MS2 = 15 * GRAVITY_MS2  # the end of a usual autopilot's range; a hard landing stays under it
_HABIT_IMPACTS = 3  # as many as this, and in a quarter of the windows, are how the machine runs
_HABIT_SHARE = 0.25
_CHANCE_SHARE = 0.1  # of the windows, in which a sound sensor may seem to be in trouble


class WindowRecord:
    """Takes one recording's results in order, in constant memory."""

    def __init__(self) -> None:
        self.summary = Summary()
        self.roughest: Result | None = None  # the calmest window of the roughest run of them
        self._recent: deque[Result] = deque(maxlen=_LASTING_WINDOWS)
        self.highest_rms_ms2 = 0.0
        self._troubled_windows = 0
        self._impacts = 0
        self._hardest: Peak | None = None
        self._sensor_trouble: str | None = None  # the first

    def add(self, scored: Scored) -> None:
        """Take the next batch."""
        self.summary.add((), scored.incidents, scored.notices)
        self._troubled_windows += len(scored.sensor_problems)
        self._sensor_trouble = self._sensor_trouble or next(iter(scored.sensor_problems), None)
        for result in scored.results:
            self._add_result(result)

    def _add_result(self, result: Result) -> None:
        self.highest_rms_ms2 = max(self.highest_rms_ms2, *result.rms_ms2)
        if result.velocity_mm_s and result.verdict != "sensor_fault":
            self._recent.append(result)
            calmest = min(self._recent, key=_velocity_mm_s)
            is_first_run = self.summary.verdicts.total() < _LASTING_WINDOWS
            if not self.roughest or is_first_run or _velocity_mm_s(calmest) > _velocity_mm_s(self.roughest):
                self.roughest = calmest
        if impact := result.impact:
            self._impacts += 1
            peak = Peak(impact.peak_ms2, result.start_ns + round(impact.after_s * NS_PER_S))
            self._hardest = max(peak, self._hardest or peak)
        self.summary.add([result], (), ())

    def velocity_findings(self, *, has_zones: bool) -> Iterator[Finding]:
        """Judge the velocity that lasted, by its zone. Without zones, only one that no machine should have counts."""
        result = self.roughest
        if not result or not result.velocity_mm_s:
            return
        velocity_mm_s, axis = max(zip(result.velocity_mm_s, result.axes, strict=True))
        if result.zone == "D":
            meaning = "is in zone D, which does damage; stop the machine and find the cause"
        elif result.zone == "C":
            meaning = "is in zone C, which is not fit for long running; plan the work"
        elif not has_zones and velocity_mm_s >= _ROUGH_MM_S:
            meaning = "is too high for long running in any class of ISO 20816-3; give its zones, and find the cause"
        else:
            return
        yield Finding(
            fault="vibration_level",
            verdict="stop" if result.zone == "D" else "inspect",
            text=f"velocity RMS {velocity_mm_s:.1f} mm/s on axis {axis} {meaning}",
            axis=axis,
            band_hz=result.velocity_band_hz,
            velocity_mm_s=round(velocity_mm_s, 2),
        )

    def impact_findings(self, origin_ns: int, *, is_aircraft: bool) -> Iterator[Finding]:
        """Report the hardest impact, unless the machine strikes all the time."""
        peak = self.summary.coverage.missed_impact() or self._hardest
        is_habit = self._impacts >= max(_HABIT_IMPACTS, _HABIT_SHARE * self.summary.verdicts.total())
        if not peak or (is_habit and not is_aircraft):
            return
        at_s = round((peak.at_ns - origin_ns) / NS_PER_S, 2)
        is_crash = is_aircraft and peak.size_ms2 >= _CRASH_MS2
        advice = "do not fly until the frame, motors and propellers are checked" if is_crash else "look for damage"
        yield Finding(
            fault="impact",
            verdict="stop" if is_crash else "inspect",
            text=f"an impact of {peak.size_ms2 / GRAVITY_MS2:.0f} g at {at_s:.1f} s; {advice}",
            at_s=at_s,
            level_ms2=round(peak.size_ms2, 1),
        )

    def sensor_findings(self, origin_ns: int, *, is_aircraft: bool) -> Iterator[Finding]:
        """Report a sensor's trouble, and gaps. An autopilot stops its log while it is disarmed, which is no gap."""
        troubled = self._troubled_windows
        windows = self.summary.verdicts.total()
        if troubled > (_CHANCE_SHARE * windows if is_aircraft else 0):
            text = f"{self._sensor_trouble}, in {troubled} of {windows} windows; check the sensor and its logger"
            yield Finding(fault="sensor", verdict="inspect", text=text)
        if not is_aircraft:
            for gap in self.summary.coverage.gaps(origin_ns):
                yield Finding(fault="sensor", verdict="inspect", text=f"{gap}; check the sensor's link")

    def baseline_findings(self, origin_ns: int) -> Iterator[Finding]:
        """Report the worst incident, or else the strongest notice."""
        if self.summary.incidents:
            incident = max(self.summary.incidents.values(), key=lambda incident: incident.peak_score)
            at_s = round((incident.start_ns - origin_ns) / NS_PER_S, 2)
            text = f"{incident.level} from {at_s:.0f} s: {incident.reason}; find the cause before it runs again"
            yield Finding(fault="rise", verdict="stop", text=text, at_s=at_s)
        elif self.summary.notices:
            notice = max(self.summary.notices.values(), key=lambda notice: notice.peak_novelty)
            text = f"{notice.reason}; look for a new load, or a loose part or mount"
            yield Finding(fault="change", verdict="inspect", text=text)


def _velocity_mm_s(result: Result) -> float:
    return max(result.velocity_mm_s or [0.0])
