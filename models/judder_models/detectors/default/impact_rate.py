"""How often impacts repeat, by envelope analysis. A bearing's defect strikes at a rate that is no whole order."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.envelope import LOWEST_LINE_BIN
from judder.dsp.spectra import peak_offset
from judder.messages.features import Features

_CLEAR_LINE_RATIO = 5.0  # times the median around it, which the highest of a thousand bins of noise does not reach
_SURROUNDINGS_BINS = 32  # either side of a line: far wider than the line, so that it does not lift their median
_SPEED_ERROR_SHARE = 0.015  # of a shaft's speed or a line's frequency, as they are read off a spectrum
_STRONG_SHARE = 0.7  # of the strongest line's depth, which is within 3 dB of it
_MOST_LINES = 12  # bounds the work on an envelope that is only noise
_LEAST_OFFSET_ORDERS = 0.1  # impacts closer to a whole order may be a rub or a loose part


def impact_rate_hz(item: Features, axis: str, shaft_hz: float | None) -> float | None:
    """Return how often impacts repeat on this axis, or None if its envelope has no line that stands clear of chance.

    It is the strongest line, or a strong one of which that is a harmonic. An inner race also swells once in each
    turn, so a line that is off the orders comes first.
    """
    envelope = item.long_view.envelope if item.long_view else None
    if not envelope:
        return None
    depths = envelope.amplitudes[item.window.axes.index(axis)]
    line_bins = _clear_line_bins(depths)
    if not len(line_bins):
        return None
    lines_hz = np.array([k + peak_offset(*depths[k - 1 : k + 2].tolist()) for k in line_bins]) * envelope.bin_hz
    line_depths = depths[line_bins]
    if shaft_hz:
        is_off = is_off_orders(lines_hz / shaft_hz)
        if is_off.any():
            line_depths = np.where(is_off, line_depths, 0)
    return _fundamental_hz(lines_hz, line_depths)


def is_off_orders(orders: Array) -> Array:
    """Mark the orders that are clearly not whole. An error in the shaft's speed moves a high order further."""
    least_offsets = np.maximum(_LEAST_OFFSET_ORDERS, _SPEED_ERROR_SHARE * orders)
    return np.asarray(np.abs(orders - orders.round()) > least_offsets)


def _clear_line_bins(depths: Floats) -> Array:
    """Return the bins of the strong lines in a `(bins,)` envelope spectrum that stand clear of their surroundings."""
    bins = np.arange(LOWEST_LINE_BIN, len(depths) - 1)
    is_crest = (depths[bins] > depths[bins - 1]) & (depths[bins] >= depths[bins + 1])
    is_strong = depths[bins] > _STRONG_SHARE**2 * depths[bins].max(initial=0)
    crests = bins[is_crest & is_strong]
    highest = crests[np.argsort(-depths[crests])[:_MOST_LINES]]
    surroundings = [np.median(depths[max(0, k - _SURROUNDINGS_BINS) : k + _SURROUNDINGS_BINS]) for k in highest]
    return np.asarray(highest[depths[highest] > _CLEAR_LINE_RATIO * np.array(surroundings)])


def _fundamental_hz(lines_hz: Array, depths: Array) -> float:
    """Return the lowest strong line of which the strongest is a whole multiple. That may be the strongest itself."""
    strongest_hz = lines_hz[depths.argmax()]
    multiples = np.maximum(1, np.round(strongest_hz / lines_hz))
    divides_strongest = np.abs(multiples * lines_hz - strongest_hz) < _SPEED_ERROR_SHARE * strongest_hz
    is_strong = depths >= _STRONG_SHARE * depths.max()
    return float(lines_hz[divides_strongest & is_strong].min())
