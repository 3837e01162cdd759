"""How much worse the machine is: its indicators against their limits. The network has no part in this.

Rises, limits and scores are `(indicators, channels)`. The window's score is the highest of them.
"""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.messages.features import Features
from judder.window_figures import Vibration
from judder.windowing.profile import Profile
from judder_models.detectors.default.baseline import Baseline
from judder_models.detectors.default.conditions import OperatingPoint
from judder_models.detectors.default.corrections import corrected_powers
from judder_models.detectors.default.explanation import explain
from judder_models.detectors.default.faulty_window import FaultyWindow
from judder_models.detectors.default.history import extend_history, sustained_rises
from judder_models.detectors.default.limits import Limit
from judder_models.detectors.default.setpoints import interpolate
from judder_models.detectors.interface import Finding, Memory
from judder_models.measures.activity import is_steady, level_db
from judder_models.measures.health import Health
from judder_models.measures.indicator_table import ALL_AXES, table_at
from judder_models.measures.indicators import KURTOSIS, OVERALL
from judder_models.measures.measurements import Measurements
from judder_models.measures.tally import URGENT_SCORE

_UNEVEN_EXTRA_DB = 6.0  # of margin, where only the overall level of a few uneven samples is known
_LONE_WINDOW_EXTRA_DB = 3.0  # of margin: limits are learnt on medians of five, and one window's lines scatter more
_MOST_SHAPE_SCORE = 1.5  # the waveform's shape can warn; only its size can be dangerous
_LOWEST_RISE_MARGINS = -4.0  # keeps the score of a very quiet machine above zero, which stands for no score
_MOST_EXCESS_DB = 200  # over the limit; keeps the score within a float32


class _Scores(NamedTuple):
    """The scores of one window."""

    counted: Floats  # of the rises that are sustained, or too large to wait for that
    latest: Floats  # of this window by itself
    is_over_twice: bool  # one indicator is over its limit in this window and the one before, and neither is knocked
    is_steady: bool  # what rose fills the whole window


class Severity:
    """Gives windows their score against one baseline."""

    def __init__(self, profile: Profile, baseline: Baseline) -> None:
        self._profile = profile
        self._conditions = baseline.conditions
        self._limits = baseline.limits
        self._table = table_at(profile.rate_hz)
        self._is_impulsive = self._table.mask(lambda indicator: indicator is KURTOSIS)

    def judge(self, item: Features, health: Health, point: OperatingPoint, memory: Memory) -> Finding:
        """Return a finding with no novelty, and update the memory. `point` spans all conditions that bear on it."""
        table = self._table
        has_orders = self._conditions.resolves_orders(item) and not health.is_uneven
        window = self._measure(item, point.shaft_hz if has_orders else None)
        powers = table.powers(window)
        limit = self._limits.at(point, self._conditions, table)
        corrected = corrected_powers(powers, limit.healthy_max_db, table=table, window=window, health=health)
        history_db = extend_history(memory, item, table.decibels(corrected) - limit.healthy_max_db)
        self._widen_margins(limit, health, is_first_window=len(history_db) == 1)
        scores = self._score_history(item, health, history_db, limit, memory)
        memory.steady = scores.is_steady

        score = float(scores.counted.max())
        finding = Finding(
            score=score or None,
            novelty=None,
            shaft_hz=round(point.shaft_hz, 2) if point.shaft_hz else None,
            is_amplitude=True,
            is_steady=scores.is_steady,
            is_too_short=self._conditions.knows_shaft and not has_orders,
            is_rising=scores.is_over_twice and score <= 1,
            powers=powers,
        )
        if score <= 1:
            memory.evidence = None
            return finding

        # The median may outlast the rise itself. The evidence is then that of the last window which showed the rise.
        is_over = scores.counted > 1
        if memory.evidence is None or (scores.latest[is_over] > 1).any():
            faulty = FaultyWindow(
                measurements=window,
                table=table,
                rises_db=table.decibels(powers) - self._usual_db(point),
                scores=scores.counted,
                live=np.array(health.live),
                shaft_hz=point.shaft_hz,
                baseline_knows_shaft=self._conditions.knows_shaft,
            )
            memory.evidence = explain(faulty)
        showed_the_rise = (history_db[:, is_over] > limit.margin_db[is_over]).any(axis=1)
        onset_ns = memory.starts_ns[showed_the_rise.argmax()]
        return finding._replace(reason=str(memory.evidence), evidence=memory.evidence, onset_ns=onset_ns)

    def _measure(self, item: Features, shaft_hz: float | None) -> Measurements:
        return Measurements(
            item,
            axes=self._profile.axes,
            rate_hz=self._profile.rate_hz,
            shaft_hz=shaft_hz,
            spread_share=self._conditions.spread_share,
        )

    def _usual_db(self, point: OperatingPoint) -> Floats:
        value = (point.low + point.high) / 2 if point.value is None else point.value
        return interpolate(self._limits.usual_db, self._conditions.setpoints, value)

    def _widen_margins(self, limit: Limit, health: Health, *, is_first_window: bool) -> None:
        """Allow for figures that scatter more than those which the margins were learnt from."""
        if health.is_uneven:
            limit.margin_db[:] += _UNEVEN_EXTRA_DB
        elif is_first_window:
            limit.margin_db[~self._table.is_robust] += _LONE_WINDOW_EXTRA_DB

    def _score_history(
        self, item: Features, health: Health, history_db: Floats, limit: Limit, memory: Memory
    ) -> _Scores:
        """Score the history's last window. `memory.steady` must still be that of the window before it."""
        table = self._table
        live = np.array(health.live)
        sustained_db = sustained_rises(history_db, np.array(memory.knocked), table.is_robust, self._is_impulsive)
        counted = self._score_rises(sustained_db, limit, live)
        latest = self._score_rises(history_db[-1], limit, live)
        steady = (not memory.knocked[-1] and is_steady(item)) or self._fills_burst(item, health, limit)
        if not latest.max() > 1:
            return _Scores(counted, latest, is_over_twice=False, is_steady=steady)

        in_both = np.zeros_like(latest)  # the lower of this window's score and that of the one before
        if len(history_db) > 1:
            in_both = np.minimum(latest, self._score_rises(history_db[-2], limit, live))
        is_over_twice = bool(in_both.max() > 1) and not any(memory.knocked[-2:])

        # A large, steady rise need not wait for the median. A stream must show it twice; a burst cannot.
        if item.window.follows:
            sudden = in_both
            is_reliable = steady and memory.steady
        else:
            sudden = latest
            is_reliable = steady
        if is_reliable and sudden.max() >= URGENT_SCORE:
            counted = np.maximum(counted, sudden)
        return _Scores(counted, latest, is_over_twice=is_over_twice, is_steady=steady)

    def _score_rises(self, rises_db: Floats, limit: Limit, live: Array) -> Floats:
        return _scores_of(rises_db, limit.margin_db, live, self._table.is_rotating, self._table.is_shape)

    def _fills_burst(self, item: Features, health: Health, limit: Limit) -> bool:
        """Say whether this is a burst's first window, and even its quietest part is over the overall limit.

        A badly worn bearing strikes hard, and so is never steady. Unlike a knock, it is loud between its strikes too.
        """
        if item.window.follows or health.problem:
            return False
        row = self._table.row(OVERALL)
        limit_db = limit.healthy_max_db[row, ALL_AXES] + limit.margin_db[row, ALL_AXES]
        return bool(level_db(item, Vibration.QUIETEST_RMS) > limit_db)


@kernel
def _scores_of(rises_db: Floats, margins_db: Floats, live: Array, is_rotating: Array, is_shape: Array) -> Floats:
    """Return each rise's score, or 0 where it does not count. `live` is `(axes,)`.

    A score is 0.5 at the healthy level and 1 at the limit. Beyond that it is the amplitude in multiples of the limit's.
    """
    rows, channels = rises_db.shape
    all_live = live.all()
    scores = np.zeros((rows, channels), np.float32)
    for row in range(rows):
        # A rotating force moves between the axes with the mounting, so one axis counts only if their sum is unknown.
        single_axes_count = not (is_rotating[row] and all_live)
        for channel in range(channels):
            is_all_axes = channel == channels - 1
            counts = all_live if is_all_axes else live[channel] and single_axes_count
            rise_db = rises_db[row, channel]
            margin_db = margins_db[row, channel]
            if not (counts and np.isfinite(rise_db) and np.isfinite(margin_db)):
                continue
            if rise_db <= margin_db:
                scores[row, channel] = 2 ** (max(rise_db / margin_db, _LOWEST_RISE_MARGINS) - 1)
            else:
                ratio = 10 ** (min(rise_db - margin_db, _MOST_EXCESS_DB) / 20)
                scores[row, channel] = min(ratio, _MOST_SHAPE_SCORE) if is_shape[row] else ratio
    return scores
