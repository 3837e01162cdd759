"""How much worse the machine is: its indicators against their limits. The network has no part in this."""

import math

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features, Vibration
from judder.messages.results import Evidence
from judder.windowing.profile import Profile
from judder_models.detection.activity import is_knocked, is_steady, level_db
from judder_models.detection.default.baseline import Baseline
from judder_models.detection.default.conditions import Point
from judder_models.detection.default.explanation import Case, explain
from judder_models.detection.default.knots import interpolate
from judder_models.detection.default.lasting import HISTORY_WINDOWS, lasting_rises, scores_of
from judder_models.detection.default.limits import Limit
from judder_models.detection.health import Health
from judder_models.detection.incidents import URGENT_SCORE
from judder_models.detection.indicators import KURTOSIS, OVERALL, table_at
from judder_models.detection.observations import Finding, Memory
from judder_models.detection.subject import Subject

_ROUGH_EXTRA_DB = 6.0  # of margin, where only the overall level of a few uneven samples is known
_LONE_WINDOW_EXTRA_DB = 3.0  # limits are learnt on medians of five, and one window's lines scatter more
_GUESS_ERROR = 2.0  # a guessed sample is off by up to this many times the signal's power


class Severity:
    def __init__(self, profile: Profile, baseline: Baseline) -> None:
        self._profile = profile
        self._conditions = baseline.conditions
        self._limits = baseline.limits
        self._table = table_at(profile.rate_hz)
        self._any_knock = self._table.mask(lambda indicator: indicator is KURTOSIS)
        self._smearable = self._table.accelerations & ~self._table.robust

    def judge(self, item: Features, health: Health, point: Point, memory: Memory) -> Finding:
        """Return a finding with no novelty. `point` spans the conditions that still bear on this window."""
        has_orders = self._conditions.resolves_orders(item) and not health.rough
        shaft_hz = point.shaft_hz if has_orders else None
        subject = Subject(item, self._profile.axes, self._profile.rate_hz, shaft_hz, spread=self._conditions.spread)
        powers = self._table.powers(subject)
        limit = self._limits.at(self._table, self._conditions, point.low, point.high)
        certain = self._certain(powers, item, subject, health, limit)
        history_db = _remember(self._table.decibels(certain) - limit.healthy_max_db, item, memory)
        if health.rough:
            limit.margin_db[:] += _ROUGH_EXTRA_DB
        elif len(history_db) == 1:
            limit.margin_db[~self._table.robust] += _LONE_WINDOW_EXTRA_DB

        live = np.array(health.live)
        now = self._scores(history_db[-1], limit, live)
        lasting_db = lasting_rises(history_db, np.array(memory.knocked), self._table.robust, self._any_knock)
        scores = self._scores(lasting_db, limit, live)
        highest_now = float(now.max())
        steady = is_steady(item) or self._fills_burst(item, health, limit)
        if highest_now >= URGENT_SCORE and steady:  # so large a rise need not wait for the median
            scores = np.maximum(scores, now)
        score = float(scores.max())
        rounded_hz = round(point.shaft_hz, 2) if point.shaft_hz else None
        finding = Finding(score or None, None, shaft_hz=rounded_hz, is_amplitude=True, is_steady=steady, powers=powers)
        if score <= 1:
            memory.evidence = None
            is_second = highest_now > 1 and not memory.knocked[-1] and self._was_over(now, history_db, limit, live)
            return finding._replace(rising=is_second or highest_now >= URGENT_SCORE)

        over = scores > 1
        if memory.evidence is None or (now[over] > 1).any():  # the median may outlast the rise itself
            memory.evidence = self._evidence(item, subject, powers, point, scores, live)
        first = (history_db[:, over] > limit.margin_db[over]).any(axis=1).argmax()
        return finding._replace(reason=str(memory.evidence), evidence=memory.evidence, onset_ns=memory.starts_ns[first])

    def share_below(self, top_hz: float, value: float) -> float:
        """Return the share of the healthy machine's power that lies below a frequency; 0 if that is not known."""
        usual_db = interpolate(self._limits.usual_db, self._conditions.knots, value)[:, -1]
        below = self._table.mask(lambda indicator: bool(indicator.band_hz and indicator.band_hz[1] <= top_hz))
        total = np.nansum(10 ** (usual_db[self._table.bands] / 10))
        return float(np.nansum(10 ** (usual_db[below] / 10)) / total) if total else 0.0

    def _scores(self, rises_db: Floats, limit: Limit, live: Array) -> Floats:
        return scores_of(rises_db, limit.margin_db, live, self._table.turning, self._table.shapes)

    def _fills_burst(self, item: Features, health: Health, limit: Limit) -> bool:
        """A badly worn bearing strikes hard, and is never steady. But even between its strikes it is over the limit."""
        if item.window.follows or health.problem:
            return False
        row = self._table.row(OVERALL)
        return bool(level_db(item, Vibration.QUIETEST_RMS) > limit.healthy_max_db[row, -1] + limit.margin_db[row, -1])

    def _was_over(self, now: Floats, history_db: Floats, limit: Limit, live: Array) -> bool:
        """Say whether an indicator that is over its limit now was so in the window before."""
        return len(history_db) > 1 and bool((np.minimum(now, self._scores(history_db[-2], limit, live)) > 1).any())

    def _certain(self, powers: Array, item: Features, subject: Subject, health: Health, limit: Limit) -> Array:
        """Return the indicators less all that the sensor's trouble could have added to them."""
        if not (item.mended_share or health.rough or health.gravity_ratio > 1) and subject.is_full_band:
            return powers
        table = self._table
        certain = powers.copy()
        # The error of guessed samples may land anywhere in the spectrum. So may what a slower sensor folds down.
        stray = _GUESS_ERROR * item.mended_share * np.square(subject.vibration[:, Vibration.RMS])
        if not subject.is_full_band:
            folded = table.mask(lambda indicator: bool(indicator.band_hz and indicator.band_hz[1] > subject.top_hz))
            stray = stray + np.nansum(10 ** (limit.healthy_max_db[folded, :-1] / 10), axis=0)
        certain[self._smearable] -= stray
        if health.rough:
            certain[~table.robust] = np.nan
        # A wrong scale and a hard turn both make the machine seem louder by as much as gravity does.
        certain[~table.shapes] /= math.pow(max(1.0, health.gravity_ratio), 2)
        return certain

    def _evidence(
        self, item: Features, subject: Subject, powers: Array, point: Point, scores: Floats, live: Array
    ) -> Evidence:
        value = (point.low + point.high) / 2 if point.value is None else point.value
        usual_db = interpolate(self._limits.usual_db, self._conditions.knots, value)
        rises_db = self._table.decibels(powers) - usual_db
        knows_shaft = self._conditions.knows_shaft
        return explain(Case(item, subject, self._table, rises_db, scores, live, point.shaft_hz, knows_shaft))


def _remember(rises_db: Floats, item: Features, memory: Memory) -> Floats:
    """Add a window to the history, and return that. One of other indicators, from another release, starts afresh."""
    earlier = memory.rises_db
    if earlier is None or earlier.shape[1:] != rises_db.shape:
        earlier = np.empty((0, *rises_db.shape), np.float32)
    memory.rises_db = np.concatenate([earlier[1 - HISTORY_WINDOWS :], rises_db[None]])
    windows = len(memory.rises_db)
    memory.knocked = [*memory.knocked, is_knocked(item)][-windows:]
    memory.starts_ns = [*memory.starts_ns, item.window.start_ns][-windows:]
    return memory.rises_db
