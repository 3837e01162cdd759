"""How much worse the machine is: its indicators against their limits. The network has no part in this."""

import numpy as np

from judder.arrays import Array, Floats
from judder.messages.features import Features
from judder.messages.results import Evidence
from judder.window_figures import Vibration
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.conditions import Point
from judder_models.detectors.default.doubts import beyond_doubt
from judder_models.detectors.default.explanation import Case, explain
from judder_models.detectors.default.knots import interpolate
from judder_models.detectors.default.lasting import HISTORY_WINDOWS, lasting_rises, scores_of
from judder_models.detectors.default.limits import Limit
from judder_models.detectors.interface import Finding, Memory
from judder_models.measures.activity import is_knocked, is_steady, level_db
from judder_models.measures.health import Health
from judder_models.measures.indicators import KURTOSIS, OVERALL, table_at
from judder_models.measures.subject import Subject
from judder_models.measures.tally import URGENT_SCORE, weight_of

_ROUGH_EXTRA_DB = 6.0  # of margin, where only the overall level of a few uneven samples is known
_LONE_WINDOW_EXTRA_DB = 3.0  # limits are learnt on medians of five, and one window's lines scatter more
_RINGS_DOWN_DB = 3.0  # by which the ringing after a knock falls from window to window, even on a soft mount


class Severity:
    def __init__(self, profile: Profile, baseline: Baseline) -> None:
        self._profile = profile
        self._conditions = baseline.conditions
        self._limits = baseline.limits
        self._table = table_at(profile.rate_hz)
        self._any_knock = self._table.mask(lambda indicator: indicator is KURTOSIS)

    def judge(self, item: Features, health: Health, point: Point, memory: Memory) -> Finding:
        """Return a finding with no novelty. `point` spans the conditions that still bear on this window."""
        has_orders = self._conditions.resolves_orders(item) and not health.rough
        shaft_hz = point.shaft_hz if has_orders else None
        subject = Subject(item, self._profile.axes, self._profile.rate_hz, shaft_hz, spread=self._conditions.spread)
        powers = self._table.powers(subject)
        limit = self._limits.at(self._table, self._conditions, point.low, point.high)
        certain = beyond_doubt(powers, limit.healthy_max_db, self._table, item, subject, health)
        history_db = _remember(self._table.decibels(certain) - limit.healthy_max_db, item, memory)
        if health.rough:
            limit.margin_db[:] += _ROUGH_EXTRA_DB
        elif len(history_db) == 1:
            limit.margin_db[~self._table.robust] += _LONE_WINDOW_EXTRA_DB

        live = np.array(health.live)
        now = self._scores(history_db[-1], limit, live)
        lasting_db = lasting_rises(history_db, np.array(memory.knocked), self._table.robust, self._any_knock)
        scores = self._scores(lasting_db, limit, live)
        steady = (not memory.knocked[-1] and is_steady(item)) or self._fills_burst(item, health, limit)
        twice = 0.0
        if now.max() > 1:
            both = np.minimum(now, self._scores(history_db[-2], limit, live)) if len(history_db) > 1 else 0 * now
            twice = 0.0 if any(memory.knocked[-2:]) else float(both.max())
            # So large a rise need not wait for the median. In a stream, two windows can be had; in a burst, not.
            sudden = both * memory.steady if item.window.follows else now
            if steady and sudden.max() >= URGENT_SCORE:
                scores = np.maximum(scores, sudden)
        memory.steady = steady
        score = float(scores.max())
        rounded_hz = round(point.shaft_hz, 2) if point.shaft_hz else None
        finding = Finding(
            score=score or None,
            novelty=None,
            shaft_hz=rounded_hz,
            is_amplitude=True,
            is_steady=steady,
            too_short=self._conditions.knows_shaft and not has_orders,
            powers=powers,
        )
        if score <= 1:
            memory.evidence = None
            return finding._replace(rising=twice > 1)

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
    memory.knocked = [*memory.knocked, is_knocked(item) or _rings_down(memory.rises_db, item, memory)][-windows:]
    memory.starts_ns = [*memory.starts_ns, item.window.start_ns][-windows:]
    return memory.rises_db


def _rings_down(history_db: Floats, item: Features, memory: Memory) -> bool:
    """Say whether the last window had a knock, and what rose most in it is now dying away."""
    if len(history_db) < 2 or not item.window.follows or not memory.knocked[-1]:
        return False
    before_db, now_db = np.nan_to_num(history_db[-2:, :, -1], nan=-np.inf)
    row = before_db.argmax()
    return bool(0 < now_db[row] < before_db[row] - _RINGS_DOWN_DB * weight_of(item.window))
