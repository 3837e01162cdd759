"""Judges windows against a baseline, one after another."""

import math
from collections.abc import Sequence

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features, Level, Window
from judder.messages.results import Evidence
from judder.windowing.profile import Profile
from judder_models.detection.activity import IDLE_DB, level_db
from judder_models.detection.default import shaft, weighing
from judder_models.detection.default.calibration import calibrate
from judder_models.detection.default.conditions import Conditions, Point
from judder_models.detection.default.explanation import describe_change, explain
from judder_models.detection.default.indicators import Indicator, indicators
from judder_models.detection.default.novelty import RECENT_SHARE
from judder_models.detection.observations import Calibration, Division, Finding, Memory, Observations, too_slow

GROSS_DB = 12.0  # four times the loudest healthy amplitude is a fault at any condition
_STOPPING_WINDOWS = 4


class DefaultDetector:
    @staticmethod
    def calibrate(healthy: Observations, division: Division, sensitivity: float) -> Calibration:
        return calibrate(healthy, division, sensitivity)

    def __init__(self, profile: Profile, baseline: dict[str, Array]) -> None:
        self._profile, self._baseline = profile, baseline
        self._conditions = Conditions.from_arrays(baseline, profile)
        self._knots = self._conditions.knots
        self._usual_residuals = baseline["residuals"] @ baseline["whitening"]
        steps = np.linalg.norm(np.diff(self._usual_residuals, axis=0), axis=1)
        self._novelty_between_knots = np.pad(steps, 1, "edge").tolist() if len(steps) else [0.0, 0.0]

    def assess(self, observed: Observations, memories: Sequence[Memory]) -> list[Finding]:
        whitened = observed.residual.reshape(len(memories), -1) @ self._baseline["whitening"]
        return list(map(self._judge, observed.features, whitened, observed.live, memories))

    def usual_bands_db(self, window: Window) -> Floats:
        return self._usual_db(window.conditions.get(self._conditions.kind))

    def _usual_db(self, value: float | None) -> Floats:
        bands: Floats = self._baseline["bands_db"]
        return bands.mean(axis=0) if value is None else weighing.interpolate(bands, self._knots, value)

    def _judge(self, item: Features, residual: Floats, live: Array, memory: Memory) -> Finding:
        spectrum, whole = item.arrays["spectrum"].astype(np.float32), all(live.tolist())
        point = self._conditions.locate(item.window, spectrum)
        values = indicators(spectrum, *_inputs(item), point.shaft_bin)
        # Speed lags behind throttle, so the last window's condition counts too.
        low, high, off = memory["condition"].tolist() if item.window.follows and memory else (point.low, point.high, 0)
        given = self._conditions.kind in item.window.conditions
        off = off + 1 if given and point.low <= 0 else 0
        memory["condition"] = np.array([point.low, point.high, off])
        idle = 0 < off <= _STOPPING_WINDOWS or (whole and self._is_quiet(item, point.low if given else None))
        if finding := Finding(None, None, "idle") if idle else self._unfamiliar(item, point, values, live):
            for name in "rises", "starts", "deviation":
                memory.pop(name, None)
            return finding

        limits = self._baseline["tops"], self._baseline["margins"], self._knots
        tops, margins = weighing.limits_between(*limits, min(low, point.low), max(high, point.high))
        history = memory["rises"].copy() if "rises" in memory else np.empty((0, *values.shape), np.float32)
        history, rises, ratios, worst = weighing.weigh(history, values - tops, margins, live)
        memory["rises"] = history
        memory["starts"] = np.array([*memory.get("starts", ()), item.window.start_ns][-len(history) :])
        novelty = self._novelty(residual, point, memory) if whole else None
        shaft_hz = round(point.shaft_bin * self._conditions.bin_hz, 2) or None
        if worst <= 1:
            changed = novelty is not None and novelty > 1
            reason = describe_change(item, self._profile, self._usual_db(point.value)) if changed else None
            return Finding(2 ** (worst - 1), novelty, reason=reason, shaft_hz=shaft_hz)
        evidence = explain(item, self._profile, point.shaft_bin, ratios, rises, self._usual_db(point.value), live)
        onset_ns = int(memory["starts"][((history > margins) & (ratios > 1)).any(axis=(1, 2)).argmax()])
        return Finding(worst, novelty, "running", str(evidence), evidence, shaft_hz, onset_ns)

    def _is_quiet(self, item: Features, value: float | None) -> bool:
        quiet_db = self._baseline["quiet_db"]
        usual_db = (
            quiet_db.min() if value is None else quiet_db[max(0, int(self._knots.searchsorted(value, "right")) - 1)]
        )
        return bool(level_db(item, Level.QUIETEST_RMS) < usual_db - IDLE_DB)

    def _unfamiliar(self, item: Features, point: Point, values: Floats, live: Array) -> Finding | None:
        conditions, allowance_db, reason = self._conditions, GROSS_DB, too_slow(item, self._profile)
        if point.value is not None and not conditions.covers(point.value):
            low, high = conditions.covered
            reason = f"{conditions.kind} {point.value:.4g} is outside the baseline's {low:.4g} to {high:.4g}"
            allowance_db += 40 * math.log10(max(1, point.value / high))  # forces grow with the square of speed
        if not reason:
            return None
        rises = values[Indicator.OVERALL] - self._baseline["tops"][:, Indicator.OVERALL].max(axis=0)
        axis = int(np.where(live, rises[:-1], -np.inf).argmax())
        ratio = float(rises[-1 if all(live) else axis]) / allowance_db
        if ratio <= 1:
            return Finding(2 ** (ratio - 1), None, "unfamiliar", reason)
        band = 0.0, min(item.window.rate_hz, self._profile.rate_hz) / 2
        evidence = Evidence(
            "overall vibration", self._profile.axes[axis], band, None, round(float(rises[axis]), 1), None
        )
        return Finding(ratio, None, "unfamiliar", f"{evidence}; {reason}", evidence)

    def _novelty(self, residual: Floats, point: Point, memory: Memory) -> float:
        if point.value is None:
            candidates = residual - self._usual_residuals
            deviation = candidates[(candidates**2).sum(axis=1).argmin()]
        else:
            # Far from any knot, the baseline is known only as well as its neighbours agree.
            doubt = self._novelty_between_knots[self._knots.searchsorted(point.value)]
            deviation = residual - weighing.interpolate(self._usual_residuals, self._knots, point.value)
            deviation /= math.hypot(1, doubt * weighing.remoteness(self._knots, point.value, 0.0))
        mean = memory["deviation"] = RECENT_SHARE * deviation + (1 - RECENT_SHARE) * memory.get("deviation", 0)
        return math.sqrt(mean @ mean)


def warm_up(item: Features) -> None:
    """Compile the kernels, given any whole window."""
    spectrum, knots = item.arrays["spectrum"].astype(np.float32), np.ones(1)
    values = indicators(spectrum, *_inputs(item), shaft.search(shaft.contour(spectrum)))
    tops, margins = weighing.limits_between(values[None], values[None], knots, 0.0, 0.0)
    weighing.weigh(values[None], tops, margins, np.ones(len(spectrum), bool))
    weighing.interpolate(spectrum, knots, weighing.remoteness(knots, 0.0, 0.0))


def _inputs(item: Features) -> tuple[Floats, Floats]:
    """Arrays off a topic are read-only, for which numba would compile the kernel a second time."""
    return item.arrays["band_levels"].astype(np.float32), item.arrays["envelope"].astype(np.float32)
