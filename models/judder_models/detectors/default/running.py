"""Whether a machine runs, as its condition and its baseline's quietest level say."""

import math

import numpy as np

from judder.messages.features import Features, Window
from judder.window_figures import Vibration
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.conditions import OperatingPoint
from judder_models.detectors.default.limits import EXTRAPOLATION_RATIO, FORCE_DB_PER_DECADE
from judder_models.detectors.default.setpoints import interpolate, neighbours
from judder_models.detectors.interface import IDLE, Finding, Memory, rate_shortfall
from judder_models.measures.activity import IDLE_DB, level_db
from judder_models.measures.health import Health
from judder_models.measures.indicator_table import ALL_AXES, table_at

_COASTING_WINDOWS = 4  # for which a machine still shakes after it is switched off
_SPIN_UP_S = 1.5  # within which a machine that is told to run starts to shake
_LEAST_POWER_SHARE = 1e-3  # that a slower sensor is taken to see; keeps the level finite if the share is not known


class RunningCheck:
    """Finds the windows that are not to be scored, because the machine stands still or the sensor does not feel it."""

    def __init__(self, profile: Profile, baseline: Baseline) -> None:
        self._profile = profile
        self._baseline = baseline
        self._conditions = baseline.conditions
        self._table = table_at(profile.rate_hz)

    def finding_if_still(self, item: Features, health: Health, point: OperatingPoint, memory: Memory) -> Finding | None:
        """Return an `idle` or a `sensor_fault` finding, or None for a machine that runs. It updates the memory."""
        given_low = point.low if self._conditions.kind in item.window.conditions else None
        is_switched_off = given_low is not None and given_low <= 0
        memory.off_windows = memory.off_windows + 1 if is_switched_off else 0
        # After coasting, only the level decides: a machine that still shakes then does run, whatever it is told.
        if 0 < memory.off_windows <= _COASTING_WINDOWS:
            memory.silent_s = 0.0
            return IDLE
        if not all(health.live):  # the level of fewer axes cannot be compared with the baseline's
            return None

        is_silent = given_low is not None and self._is_silent(item, given_low)
        memory.silent_s = memory.silent_s + _added_s(item.window) if is_silent else 0.0
        if memory.silent_s > _SPIN_UP_S:
            told = f"{self._conditions.kind} is {point.low:.4g}"
            return Finding(None, None, "sensor_fault", f"no vibration while {told}: it may have come off the machine")
        if level_db(item, Vibration.QUIETEST_RMS) < self._quietest_running_db(item, given_low) - IDLE_DB:
            return IDLE
        return None

    def _is_silent(self, item: Features, value: float) -> bool:
        """Say whether the sensor feels next to nothing, at a throttle or rpm at which the machine must shake."""
        if value < self._conditions.lowest / EXTRAPOLATION_RATIO:
            return False
        # A resonance at one speed need not be there at the next, so the quietest slower setpoint counts.
        expected_db = self._quietest_running_db(item, value, or_slower=True)
        share_of_slowest = min(1.0, value / self._conditions.setpoints[0])
        expected_db += FORCE_DB_PER_DECADE * math.log10(share_of_slowest)
        return level_db(item, Vibration.LOUDEST_RMS) < expected_db - IDLE_DB

    def _quietest_running_db(self, item: Features, value: float | None, *, or_slower: bool = False) -> float:
        """Return the quietest that the running machine gets in the window's band, at this value or, if None, at any."""
        setpoints = self._conditions.setpoints
        levels_db = self._baseline.quiet_db
        if value is None:
            setpoint = len(setpoints) - 1
            quietest_db = float(levels_db.min())
        else:
            setpoint, _, _ = neighbours(setpoints, value)
            quietest_db = float(levels_db[: setpoint + 1].min() if or_slower else levels_db[setpoint])
        if rate_shortfall(item, self._profile):
            share = self._power_share_below(item.window.rate_hz / 2, setpoints[setpoint])
            quietest_db += 10 * math.log10(max(share, _LEAST_POWER_SHARE))
        return quietest_db

    def _power_share_below(self, top_hz: float, value: float) -> float:
        """Return the share of the healthy machine's power that lies below a frequency, or 0 if that is not known."""
        usual_db = interpolate(self._baseline.limits.usual_db, self._conditions.setpoints, value)[:, ALL_AXES]
        total_power = np.nansum(10 ** (usual_db[self._table.is_band] / 10))
        if not total_power:
            return 0.0
        is_below = self._table.mask(lambda indicator: indicator.high_hz <= top_hz)
        return float(np.nansum(10 ** (usual_db[is_below] / 10)) / total_power)


def _added_s(window: Window) -> float:
    """Return how much time a window adds. However short a sensor's bursts are, three of them outlast the spin-up."""
    if window.follows:
        return window.duration_s / 2
    return max(window.duration_s, _SPIN_UP_S / 2)
