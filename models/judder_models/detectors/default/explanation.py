"""Puts a fault into figures and words. The rise is always that of the band which is named, on the axis named.

A cause is named only where the evidence singles one out, and nothing speaks against it. The rules are the usual ones
of vibration analysis: imbalance shows at 1x, misalignment and looseness at its harmonics, and a bearing's defect in the
envelope.
"""

import numpy as np

from judder.messages.results import Evidence
from judder_models.detectors.default.faulty_window import FaultyWindow
from judder_models.detectors.default.impact_rate import impact_rate_hz, is_off_orders
from judder_models.measures.indicators import (
    FIRST_ORDER,
    FLOOR,
    HARMONICS,
    KURTOSIS,
    MODULATION,
    OVERALL,
    VELOCITY,
    Indicator,
)
from judder_models.measures.measurements import ORDERS

_FAR_LESS_DB = 5.0  # between two rises, for one to stand out; trades wrong causes against faults with none
_ABOUT_EQUAL_DB = 1.5  # an order that fills a band rises by this nearly as much as the band does
_LOWEST_RING_HZ = 500.0  # at which a bearing's housing rings when it is struck
_BEYOND_ORDERS = ORDERS + 0.5  # times the shaft's speed: a band that starts higher holds none of the measured orders


def explain(window: FaultyWindow) -> Evidence:
    """Return the most specific explanation that fits. The last, a plain rise, always does."""
    impacts = _repeating_impacts(window)
    if impacts and impacts.cause:
        return impacts
    return _shaft_order(window) or impacts or _plain_rise(window)


def _repeating_impacts(window: FaultyWindow) -> Evidence | None:
    """This fits if the envelope is deeper than it was, or if a high band has risen and pulses off the orders."""
    ringing_bands = [band for band in window.bands if band.low_hz >= _LOWEST_RING_HZ]
    is_deeper = window.is_over(MODULATION)
    if not is_deeper and not any(map(window.is_over, ringing_bands)):
        return None

    evidence = window.evidence_from(window.most_risen(ringing_bands), MODULATION.words)
    shaft_hz = window.shaft_hz
    if impacts_hz := impact_rate_hz(window.measurements.features, evidence.axis, shaft_hz):
        evidence.impacts_hz = round(impacts_hz, 1)
        if shaft_hz:
            evidence.order = round(impacts_hz / shaft_hz, 2)
            is_defect = bool(is_off_orders(np.array(impacts_hz / shaft_hz)))
        else:
            is_defect = is_deeper and not window.baseline_knows_shaft
        if is_defect:
            evidence.cause = "a bearing or gear defect"
    return evidence if is_deeper or evidence.cause else None


def _shaft_order(window: FaultyWindow) -> Evidence | None:
    """This fits if the first order or a harmonic has risen, and stands out from the rest of the spectrum."""
    first, *harmonics = window.orders
    harmonic = window.most_risen(harmonics)
    first_fits = _is_at_fault(window, first, judged_by=FIRST_ORDER)
    harmonic_fits = _is_at_fault(window, harmonic, judged_by=HARMONICS)
    first_fits_better = first_fits and window.rise_db(first) >= window.rise_db(harmonic)

    if harmonic_fits and not first_fits_better:
        evidence = window.evidence_from(harmonic, HARMONICS.words)
        # If 3x is beyond the band, the line taken for 2x may be the shaft itself, and that taken for 1x a resonance.
        third = harmonics[1]
        if _nothing_points_elsewhere(window, harmonic) and window.is_measured(third):
            evidence.cause = "misalignment or looseness"
        return evidence
    if first_fits:
        evidence = window.evidence_from(first, FIRST_ORDER.words)
        if _nothing_points_elsewhere(window, first) and _leads_harmonics(window, first, harmonics):
            evidence.cause = "imbalance"
        return evidence
    return None


def _plain_rise(window: FaultyWindow) -> Evidence:
    """Name what rose, with no cause: the floor, a band, a total, or else whichever indicator scores highest."""
    bands_over = [band for band in window.bands if window.is_over(band)]
    band = window.most_risen(bands_over)
    band_stands_out = bool(bands_over) and _is_far_less(window.rise_db(FLOOR), window.rise_db(band))
    if window.is_over(FLOOR) and not band_stands_out:
        return window.evidence_from(window.most_risen([OVERALL, *window.bands]), FLOOR.words)
    if bands_over:
        return window.evidence_from(band, band.words)
    for total in OVERALL, VELOCITY:
        if window.is_over(total) and window.is_measured(total):
            return window.evidence_from(total, total.words)

    # The other indicators are not the level in one band, so the figures are those of a level that goes with them.
    worst = window.worst
    level = window.most_risen(_levels_behind(window, worst))
    words = worst.words if level.order else f"{worst.words}, with vibration"
    return window.evidence_from(level, words)


def _levels_behind(window: FaultyWindow, indicator: Indicator) -> list[Indicator]:
    first, *harmonics = window.orders
    if indicator is FIRST_ORDER:
        return [first]
    return harmonics if indicator.is_rotating else window.bands


def _is_at_fault(window: FaultyWindow, order: Indicator, *, judged_by: Indicator) -> bool:
    """Say whether one order explains the fault. It has no limit of its own, and is `judged_by` another indicator."""
    is_over = window.is_over(judged_by) or _lifts_a_band(window, order)
    return is_over and _stands_out(window, order)


def _lifts_a_band(window: FaultyWindow, order: Indicator) -> bool:
    """Say whether an order lies in a band that is over its limit, and rose about as much as that band did."""
    if not order.order or not window.shaft_hz:
        return False
    order_hz = order.order * window.shaft_hz
    for band in window.bands:
        if band.low_hz <= order_hz < band.high_hz:
            return window.is_over(band) and window.rise_db(order) > window.rise_db(band) - _ABOUT_EQUAL_DB
    return False


def _stands_out(window: FaultyWindow, order: Indicator) -> bool:
    """Say whether the floor rose far less than an order, and no band that is over its limit rose far more."""
    if order.order is None:  # the overall level stands in where no order was measured
        return False
    rise_db = window.rise_db(order)
    is_outdone = any(window.is_over(band) and window.rise_db(band) > rise_db + _FAR_LESS_DB for band in window.bands)
    return _is_far_less(window.rise_db(FLOOR), rise_db) and not is_outdone


def _leads_harmonics(window: FaultyWindow, first: Indicator, harmonics: list[Indicator]) -> bool:
    """Say whether the first order rose more than any other, and far more than most, as it does with imbalance."""
    first_db = window.rise_db(first)
    harmonics_db = [window.rise_db(harmonic) for harmonic in harmonics]
    return max(harmonics_db) < first_db and _is_far_less(float(np.median(harmonics_db)), first_db)


def _nothing_points_elsewhere(window: FaultyWindow, order: Indicator) -> bool:
    """A rotor's own faults show at its orders. Impacts, or as large a rise far above them, have another cause."""
    if window.is_over(KURTOSIS) or window.is_over(MODULATION):
        return False
    beyond_orders_hz = _BEYOND_ORDERS * (window.shaft_hz or 0)
    high_bands_over = [band for band in window.bands if band.low_hz > beyond_orders_hz and window.is_over(band)]
    return all(_is_far_less(window.rise_db(band), window.rise_db(order)) for band in high_bands_over)


def _is_far_less(other_db: float, rise_db: float) -> bool:
    """Say whether another rise is under half of this one in dB, or at least `_FAR_LESS_DB` under it."""
    return other_db < max(rise_db / 2, rise_db - _FAR_LESS_DB)
