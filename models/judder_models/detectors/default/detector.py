"""Judges one sensor's windows against a baseline: is the machine running, is it worse, and is it different?"""

import math
from copy import copy

from judder.arrays import Array, Floats
from judder.messages.features import Features, Window
from judder.window_figures import Vibration
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.calibration import calibrate
from judder_models.detectors.default.conditions import Point
from judder_models.detectors.default.knots import neighbours
from judder_models.detectors.default.limits import FORCE_DB_PER_DECADE
from judder_models.detectors.default.severity import Severity
from judder_models.detectors.interface import Calibration, Division, Finding, Memory, Misfit, Observations, too_slow
from judder_models.measures.activity import IDLE_DB, is_knocked, level_db
from judder_models.measures.health import Health

_EXTENDED_RATIO = 1.5  # how far beyond the baseline's range limits are extended by physics with any confidence
_SLOWEST_RATE_SHARE = 0.2  # of the baseline's: a slower sensor sees too little of the band to call a machine normal
_STOPPING_WINDOWS = 4  # for which a machine coasts after it is switched off
_SPIN_UP_S = 1.5  # within which a machine that is told to run starts to shake
_NOVELTY_REACH = 1.03  # beyond the baseline's range, the network cannot know what to expect
_FADING = 0.9  # what is left of the last fair novelty after each window that cannot confirm it
_SWING = 0.2  # of its value: a condition that moves by more within one window smears every line
_MOST_MENDED_FOR_NOVELTY = 0.005  # of a window's samples; more guesses fill the valleys of its scalogram


class DefaultDetector:
    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        return calibrate(healthy, division, sensitivity)

    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None:
        self._profile = profile
        self._baseline = Baseline.from_arrays(baseline, profile)
        self._conditions = self._baseline.conditions
        self._severity = Severity(profile, self._baseline)

    def usual_bands_db(self, window: Window) -> Floats:
        value = window.conditions.get(self._conditions.kind)
        return self._baseline.novelty.usual_bands_db(self._conditions.knots, value)

    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        point = self._conditions.locate(item, even=not health.rough)
        # Speed lags behind throttle, so the last window's condition counts too.
        low, high = (
            memory.condition_range if item.window.follows and memory.condition_range else (point.low, point.high)
        )
        memory.condition_range = (point.low, point.high)
        if finding := self._not_running(item, health, point, memory):
            memory.forget_running()
            return finding

        spanned = point._replace(low=min(low, point.low), high=max(high, point.high))
        finding = self._severity.judge(item, health, spanned, memory)
        is_fault = (finding.score or 0) > 1
        if unfamiliar := self._unfamiliar(item, point) or (finding.score is None and "nothing could be measured"):
            reason = f"{finding.reason}; {unfamiliar}" if is_fault else unfamiliar
            return finding._replace(state="unfamiliar", reason=reason)
        if slow := too_slow(item, self._profile):
            return finding._replace(remark=f"judged on part of the band: {slow}")
        if misfit is None or not self._baseline.novelty.counts_any_axis:
            return finding
        novelty = self._novelty(item, health, misfit, point, memory)
        if novelty > 1 and not is_fault:
            reason = self._baseline.novelty.describe(item, self._profile, self._conditions.knots, point.value, memory)
            return finding._replace(novelty=novelty, reason=reason)
        memory.change_db = None
        return finding._replace(novelty=novelty)

    def _not_running(self, item: Features, health: Health, point: Point, memory: Memory) -> Finding | None:
        """Return a finding for a machine that is off, starting or stopping, or whose sensor does not feel it."""
        is_given = self._conditions.kind in item.window.conditions
        memory.off_windows = memory.off_windows + 1 if is_given and point.low <= 0 else 0
        if 0 < memory.off_windows <= _STOPPING_WINDOWS:
            memory.silent_s = 0.0
            return Finding(None, None, "idle")
        if not all(health.live):
            return None

        quiet_db = self._quiet_db(item, point.low if is_given else None)
        is_silent = is_given and self._is_silent(item, point.low)
        new_s = item.window.duration_s / 2 if item.window.follows else max(item.window.duration_s, _SPIN_UP_S / 2)
        memory.silent_s = memory.silent_s + new_s if is_silent else 0.0
        if memory.silent_s > _SPIN_UP_S:
            told = f"{self._conditions.kind} is {point.low:.4g}"
            return Finding(None, None, "sensor_fault", f"no vibration while {told}: it may have come off the machine")
        return Finding(None, None, "idle") if level_db(item, Vibration.QUIETEST_RMS) < quiet_db - IDLE_DB else None

    def _is_silent(self, item: Features, value: float) -> bool:
        """Say whether the sensor feels next to nothing, at a throttle or rpm at which the machine must shake."""
        if value < self._conditions.covered[0] / _EXTENDED_RATIO:
            return False
        # A resonance at one speed is no promise at the next, so the quietest slower knot counts.
        usual_db = self._quiet_db(item, value, or_slower=True)
        usual_db += FORCE_DB_PER_DECADE * math.log10(min(1.0, value / self._conditions.knots[0]))
        return level_db(item, Vibration.LOUDEST_RMS) < usual_db - IDLE_DB

    def _quiet_db(self, item: Features, value: float | None, *, or_slower: bool = False) -> float:
        """Return the quietest that the running machine gets at this value of its condition, in the window's band."""
        knots = self._conditions.knots
        lower = len(knots) - 1 if value is None else neighbours(knots, value)[0]
        quiet_db = self._baseline.quiet_db
        usual_db = float(quiet_db[: lower + 1].min() if or_slower or value is None else quiet_db[lower])
        if too_slow(item, self._profile):
            usual_db += 10 * math.log10(max(self._severity.share_below(item.window.rate_hz / 2, knots[lower]), 1e-3))
        return usual_db

    def _unfamiliar(self, item: Features, point: Point) -> str | None:
        """Say why the window cannot be called normal. It can still be a fault."""
        if point.value is not None and not self._covers(point.value, _EXTENDED_RATIO):
            low, high = self._conditions.covered
            return f"{self._conditions.kind} {point.value:.4g} is far outside the baseline's {low:.4g} to {high:.4g}"
        rate_hz = item.window.rate_hz
        if rate_hz < _SLOWEST_RATE_SHARE * self._profile.rate_hz or rate_hz / 2 < (point.shaft_hz or 0):
            return too_slow(item, self._profile)
        return None

    def _covers(self, value: float, ratio: float) -> bool:
        low, high = self._conditions.covered
        return low / ratio <= value <= high * ratio

    def _novelty(self, item: Features, health: Health, misfit: Misfit, point: Point, memory: Memory) -> float:
        """A difference that the sensor, a knock or the condition explains stays out of the running mean.

        It cannot make a window `changed`, unless those before it were.
        """
        is_covered = point.value is None or self._covers(point.value, _NOVELTY_REACH)
        is_sound = item.mended_share <= _MOST_MENDED_FOR_NOVELTY and health.gravity_ratio == 1 and not health.problem
        is_even = not is_knocked(item) and (point.value is None or point.high - point.low <= _SWING * point.value)
        is_fair = is_covered and is_sound and is_even
        remembered = memory if is_fair else copy(memory)
        novelty = self._baseline.novelty.measure(misfit.residual, self._conditions.knots, point.value, remembered)
        memory.novelty = novelty if is_fair else min(novelty, max(1.0, _FADING * memory.novelty))
        return memory.novelty
