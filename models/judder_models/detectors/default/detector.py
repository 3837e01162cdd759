"""Judges one sensor's windows against a baseline: is the machine running, is it worse, and is it different?"""

from copy import copy

from typing_extensions import override

from judder.arrays import Floats
from judder.messages.features import Features, Window
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.conditions import OperatingPoint
from judder_models.detectors.default.learning.calibration import calibrate
from judder_models.detectors.default.limits import EXTRAPOLATION_RATIO
from judder_models.detectors.default.running import RunningCheck
from judder_models.detectors.default.severity import Severity
from judder_models.detectors.interface import (
    Calibration,
    Detector,
    Division,
    Finding,
    Memory,
    Misfit,
    Observations,
    rate_shortfall,
)
from judder_models.measures.activity import is_knocked
from judder_models.measures.health import Health

_SLOWEST_RATE_SHARE = 0.2  # of the baseline's: a slower sensor sees too little of the band to call a machine normal
_NOVELTY_RANGE_RATIO = 1.03  # any further beyond the baseline's conditions, the usual residual is not known
_NOVELTY_FADE_SHARE = 0.9  # what is left of the last novelty after each window that cannot confirm it
_MOST_SWING_SHARE = 0.2  # of its value: a condition that moves by more within one window smears every line
_MOST_MENDED_SHARE = 0.005  # of a window's samples, for its novelty; more guesses fill the valleys of its scalogram


class DefaultDetector(Detector[Baseline]):
    """Its score comes from physical indicators alone, and its novelty from the autoencoder's residual."""

    baseline_type = Baseline

    def __init__(self, profile: Profile, baseline: Baseline) -> None:
        super().__init__(profile, baseline)
        self._conditions = baseline.conditions
        self._running = RunningCheck(profile, baseline)
        self._severity = Severity(profile, baseline)

    @staticmethod
    @override
    def calibrate(healthy: Observations, division: Division, *, sensitivity: float) -> Calibration[Baseline]:
        return calibrate(healthy, division, sensitivity=sensitivity)

    @override
    def assess(self, item: Features, health: Health, misfit: Misfit | None, memory: Memory) -> Finding:
        point = self._conditions.locate(item, is_uneven=health.is_uneven)
        spanned_point = _spanning_last_window(point, item.window, memory)
        memory.condition_range = (point.low, point.high)
        if finding := self._running.finding_if_still(item, health, point, memory):
            memory.forget_running()
            return finding

        finding = self._severity.judge(item, health, spanned_point, memory)
        if unfamiliar := self._why_unfamiliar(item, point, finding):
            reason = f"{finding.reason}; {unfamiliar}" if finding.is_fault else unfamiliar
            return finding._replace(state="unfamiliar", reason=reason)
        if shortfall := rate_shortfall(item, self.profile):
            return finding._replace(remark=f"judged on part of the band: {shortfall}")
        if misfit is None or not self.baseline.novelty.counts_any_axis:
            return finding

        novelty = self._measure_novelty(item, health, misfit, point, memory)
        if novelty > 1 and not finding.is_fault:
            reason = self.baseline.novelty.describe_change(item, self.profile, point.value, memory)
            return finding._replace(novelty=novelty, reason=reason)
        memory.change_db = None
        return finding._replace(novelty=novelty)

    @override
    def usual_bands_db(self, window: Window) -> Floats:
        return self.baseline.novelty.usual_bands_db(window.conditions.get(self._conditions.kind))

    def _why_unfamiliar(self, item: Features, point: OperatingPoint, finding: Finding) -> str | None:
        """Say why the window cannot be called normal, if it cannot. It can still be a fault."""
        conditions = self._conditions
        if point.value is not None and not conditions.covers(point.value, within_ratio=EXTRAPOLATION_RATIO):
            covered = f"{conditions.lowest:.4g} to {conditions.highest:.4g}"
            return f"{conditions.kind} {point.value:.4g} is far outside the baseline's {covered}"
        rate_hz = item.window.rate_hz
        is_far_too_slow = rate_hz < _SLOWEST_RATE_SHARE * self.profile.rate_hz
        misses_the_shaft = rate_hz / 2 < (point.shaft_hz or 0)
        shortfall = rate_shortfall(item, self.profile)
        if shortfall and (is_far_too_slow or misses_the_shaft):
            return shortfall
        return "nothing could be measured" if finding.score is None else None

    def _measure_novelty(
        self, item: Features, health: Health, misfit: Misfit, point: OperatingPoint, memory: Memory
    ) -> float:
        """Return the novelty. A window that cannot be compared is `changed` only if those before it were."""
        novelty = self.baseline.novelty
        if self._is_comparable(item, health, point):
            memory.novelty = novelty.measure(misfit.residual, point.value, memory)
        else:
            measured = novelty.measure(misfit.residual, point.value, copy(memory))  # it stays out of the running mean
            memory.novelty = min(measured, max(1.0, _NOVELTY_FADE_SHARE * memory.novelty))
        return memory.novelty

    def _is_comparable(self, item: Features, health: Health, point: OperatingPoint) -> bool:
        """Say whether a difference in the scalogram could not be due to the sensor, a knock or the condition."""
        if health.problem or not health.has_true_scale or item.mended_share > _MOST_MENDED_SHARE or is_knocked(item):
            return False
        if point.value is None:
            return True
        is_covered = self._conditions.covers(point.value, within_ratio=_NOVELTY_RANGE_RATIO)
        is_constant = point.high - point.low <= _MOST_SWING_SHARE * point.value
        return is_covered and is_constant


def _spanning_last_window(point: OperatingPoint, window: Window, memory: Memory) -> OperatingPoint:
    """Widen a point by the condition of the window before it, since speed lags behind throttle."""
    if not window.follows or not memory.condition_range:
        return point
    last_low, last_high = memory.condition_range
    return point._replace(low=min(last_low, point.low), high=max(last_high, point.high))
