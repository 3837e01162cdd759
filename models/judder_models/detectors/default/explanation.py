"""Puts a fault into figures and words. The rise is always that of the band which is named, on the axis named.

A cause is named only where the evidence singles one out, and nothing speaks against it.
"""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.envelope import LOWEST_LINE_BIN
from judder.dsp.spectra import peak_offset
from judder.dsp.velocity import Band, lowest_vibration_hz
from judder.dsp.vibration import motion_cutoff_hz
from judder.messages.features import Features
from judder.messages.results import Evidence
from judder_models.measures.indicators import (
    FIRST_ORDER,
    FLOOR,
    HARMONICS,
    KURTOSIS,
    MODULATION,
    OVERALL,
    VELOCITY,
    Indicator,
    Table,
)
from judder_models.measures.subject import ORDERS, Subject

_STANDS_OUT_DB = 5.0  # an order stands out from what rose by this much less, or by less than half as much
_CLEAR_LINE = 5.0  # times the median around it, which the highest of a thousand bins of noise does not reach
_LINE_SURROUNDINGS_BINS = 32
_SPEED_ERROR = 0.015
_STRONG_SHARE = 0.7  # of the strongest line
_MOST_LINES = 12
_ABOUT_DB = 1.5
_LOWEST_RING_HZ = 500.0  # of a bearing's housing
_OFF_AN_ORDER = 0.1  # of the shaft speed: impacts closer to a whole order may be a rub or a loose part


class Case(NamedTuple):
    """A window that is a fault. The arrays are `(indicators, axes + 1)`."""

    item: Features
    subject: Subject
    table: Table
    rises_db: Floats  # over the usual level; NaN where there is none
    scores: Floats
    live: Array
    shaft_hz: float | None
    knows_shaft: bool  # the baseline does, even if this window does not show it

    def is_over(self, indicator: Indicator) -> bool:
        return bool(self.scores[self.table.row(indicator)].max() > 1)

    def rise_db(self, indicator: Indicator) -> float:
        """Of all axes together, or the live one that rose most. Minus infinity if it is not known."""
        rises_db = self.rises_db[self.table.row(indicator)]
        return float(np.fmax.reduce(rises_db[-1:] if self.live.all() else rises_db[:-1][self.live], initial=-np.inf))

    def greatest(self, candidates: list[Indicator]) -> Indicator:
        """Return the candidate that rose most, or the overall level if none was measured."""
        return max((i for i in candidates if self.rise_db(i) > -np.inf), key=self.rise_db, default=OVERALL)

    @property
    def bands(self) -> list[Indicator]:
        return [indicator for indicator in self.table.indicators if indicator.band_hz]

    @property
    def orders(self) -> list[Indicator]:
        return [indicator for indicator in self.table.indicators if indicator.order]


def explain(case: Case) -> Evidence:
    """The more telling explanations are tried first."""
    impacts = _repeating_impacts(case)
    if impacts and impacts.cause:
        return impacts
    return _shaft_order(case) or impacts or _plain_rise(case)


def _repeating_impacts(case: Case) -> Evidence | None:
    """The envelope is deeper than it was; or a band in which housings ring has risen, and pulses off the orders."""
    ringing = [band for band in case.bands if band.band_hz and band.band_hz[0] >= _LOWEST_RING_HZ]
    is_deeper = case.is_over(MODULATION)
    if not is_deeper and not any(map(case.is_over, ringing)):
        return None
    evidence = _level_of(case.greatest(ringing), case, MODULATION.words)
    shaft_hz = case.shaft_hz
    impacts_hz = _impacts_hz(case.item, evidence.axis, shaft_hz)
    if impacts_hz:
        evidence.impacts_hz = round(impacts_hz, 1)
        evidence.order = round(impacts_hz / shaft_hz, 2) if shaft_hz else None
    is_off_orders = impacts_hz and shaft_hz and _is_off_orders(np.array(impacts_hz / shaft_hz))
    if is_off_orders or (is_deeper and impacts_hz and not shaft_hz and not case.knows_shaft):
        evidence.cause = "a bearing or gear defect"
    return evidence if is_deeper or evidence.cause else None


def _impacts_hz(item: Features, axis: str, shaft_hz: float | None) -> float | None:
    """Return how often impacts repeat, if the envelope has lines that stand clear of chance.

    It is the strongest line, or a strong one of which that is a harmonic. An inner race also swells once in each
    turn, so a line that is off the orders comes first.
    """
    envelope = item.long_view and item.long_view.envelope
    if not envelope:
        return None
    depths = envelope.amplitudes[item.window.axes.index(axis)]
    bins = np.arange(LOWEST_LINE_BIN, len(depths) - 1)
    is_crest = (depths[bins] > depths[bins - 1]) & (depths[bins] >= depths[bins + 1])
    bins = bins[is_crest & (depths[bins] > _STRONG_SHARE**2 * depths[bins].max(initial=0))]
    bins = bins[np.argsort(-depths[bins])[:_MOST_LINES]]
    around = [np.median(depths[max(0, k - _LINE_SURROUNDINGS_BINS) : k + _LINE_SURROUNDINGS_BINS]) for k in bins]
    bins = bins[depths[bins] > _CLEAR_LINE * np.array(around)]
    if not len(bins):
        return None
    lines_hz = np.array([k + peak_offset(*depths[k - 1 : k + 2].tolist()) for k in bins]) * envelope.bin_hz
    preferred = _is_off_orders(lines_hz / shaft_hz) if shaft_hz else np.zeros(len(bins), bool)
    heights = np.where(preferred | ~preferred.any(), depths[bins], 0)
    strongest_hz = lines_hz[heights.argmax()]
    multiples = np.maximum(1, np.round(strongest_hz / lines_hz))
    divides_it = np.abs(multiples * lines_hz - strongest_hz) < _SPEED_ERROR * strongest_hz
    return float(lines_hz[divides_it & (heights >= _STRONG_SHARE * heights.max())].min())


def _is_off_orders(orders: Array) -> Array:
    """An error in the speed moves a high order further than a low one."""
    return np.asarray(np.abs(orders - orders.round()) > np.maximum(_OFF_AN_ORDER, _SPEED_ERROR * orders))


def _shaft_order(case: Case) -> Evidence | None:
    first, *higher = case.orders
    harmonic = case.greatest(higher)
    by_first = (case.is_over(FIRST_ORDER) or _lifts_a_band(case, first)) and _stands_out(case, first)
    by_harmonic = (case.is_over(HARMONICS) or _lifts_a_band(case, harmonic)) and _stands_out(case, harmonic)
    if by_harmonic and not (by_first and case.rise_db(first) >= case.rise_db(harmonic)):
        evidence = _level_of(harmonic, case, HARMONICS.words)
        # With only one harmonic in the band, it may be the shaft itself, and what was taken for that a resonance.
        if _is_alone(case, harmonic) and case.rise_db(higher[1]) > -np.inf:
            evidence.cause = "misalignment or looseness"
        return evidence
    if by_first:
        evidence = _level_of(first, case, FIRST_ORDER.words)
        if _is_alone(case, first) and _leads(case, first, higher):
            evidence.cause = "imbalance"
        return evidence
    return None


def _lifts_a_band(case: Case, order: Indicator) -> bool:
    """Say whether an order lies in a band that is over its limit, and rose about as much as that did."""
    hz = (order.order or 0) * (case.shaft_hz or 0)
    around = [band for band in case.bands if band.band_hz and band.band_hz[0] <= hz < band.band_hz[1]]
    return any(case.is_over(band) and case.rise_db(order) > case.rise_db(band) - _ABOUT_DB for band in around)


def _leads(case: Case, first: Indicator, higher: list[Indicator]) -> bool:
    """Imbalance raises the first order more than any other, and far more than most."""
    rises_db = [case.rise_db(order) for order in higher]
    return max(rises_db) < case.rise_db(first) and _rose_less(float(np.median(rises_db)), case.rise_db(first))


def _rose_less(other_db: float, rise_db: float) -> bool:
    return other_db < max(rise_db / 2, rise_db - _STANDS_OUT_DB)


def _stands_out(case: Case, order: Indicator) -> bool:
    """An order is the story if the floor rose less, and no band that is over its limit rose far more."""
    rise_db = case.rise_db(order)
    rivals = [band for band in case.bands if case.is_over(band) and case.rise_db(band) > rise_db + _STANDS_OUT_DB]
    return order.order is not None and _rose_less(case.rise_db(FLOOR), rise_db) and not rivals


def _is_alone(case: Case, order: Indicator) -> bool:
    """The rotor's own faults show at its orders. Impacts, or as large a rise far above them, point elsewhere."""
    reach_hz = (ORDERS + 0.5) * (case.shaft_hz or 0)
    far_above = [band for band in case.bands if band.band_hz and band.band_hz[0] > reach_hz and case.is_over(band)]
    has_impacts = case.is_over(KURTOSIS) or case.is_over(MODULATION)
    return not has_impacts and all(_rose_less(case.rise_db(band), case.rise_db(order)) for band in far_above)


def _plain_rise(case: Case) -> Evidence:
    bands = [band for band in case.bands if case.is_over(band)]
    band = case.greatest(bands)
    if case.is_over(FLOOR) and not (bands and _rose_less(case.rise_db(FLOOR), case.rise_db(band))):
        return _level_of(case.greatest([OVERALL, *case.bands]), case, FLOOR.words)
    if bands:
        return _level_of(band, case, band.words)
    for total in OVERALL, VELOCITY:
        if case.is_over(total) and case.rise_db(total) > -np.inf:
            return _level_of(total, case, total.words)
    worst = case.table.indicators[int(case.scores.max(axis=1).argmax())]
    orders = case.orders[:1] if worst is FIRST_ORDER else case.orders[1:]
    level = case.greatest(orders if worst.turns else case.bands)
    return _level_of(level, case, worst.words if level.order else f"{worst.words}, with vibration")


def _level_of(level: Indicator, case: Case, words: str) -> Evidence:
    """Describe an indicator that is the level in a band, on the live axis on which it rose most."""
    rises_db = np.where(case.live, np.nan_to_num(case.rises_db[case.table.row(level), :-1], nan=0.0), -np.inf)
    axis = int(rises_db.argmax())
    low_hz, high_hz = _band_of(level, case)
    return Evidence(
        indicator=words,
        axis=case.subject.axes[axis],
        band_hz=(round(low_hz, 1), round(high_hz, 1)),
        order=level.order,
        rise_db=round(float(rises_db[axis]), 1),
        cause=None,
    )


def _band_of(level: Indicator, case: Case) -> Band:
    subject = case.subject
    if level.order and subject.shaft_hz:
        low_hz, high_hz = subject.order_bands_hz[level.order - 1].tolist()
        return low_hz, high_hz
    if level is VELOCITY and subject.velocity_band_hz:
        return subject.velocity_band_hz
    lowest_hz = motion_cutoff_hz(lowest_vibration_hz(case.item.window.given_shaft_hz), 2 * subject.top_hz)
    low_hz, high_hz = level.band_hz or (lowest_hz, subject.top_hz)
    return low_hz, min(high_hz, subject.top_hz)
