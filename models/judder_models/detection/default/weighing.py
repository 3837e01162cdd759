"""Holds a window's indicators against the limits at its condition, and against the windows before it."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder_models.detection.default.indicators import Indicator
from judder_models.detection.default.limits import LASTING_WINDOWS

_HISTORY = 6
_BETWEEN_KNOTS_DB = 4.0
_IGNORED = -4.0


@kernel
def _neighbours(knots: Array, value: float) -> tuple[int, int, float]:
    upper = min(int(np.searchsorted(knots, value)), len(knots) - 1)
    lower = max(upper - 1, 0)
    return lower, upper, min(max((value - knots[lower]) / max(knots[upper] - knots[lower], 1e-9), 0.0), 1.0)


@kernel
def interpolate(table: Floats, knots: Array, value: float) -> Floats:
    lower, upper, share = _neighbours(knots, value)
    between: Floats = table[lower] + np.float32(share) * (table[upper] - table[lower])
    return between


@kernel
def remoteness(knots: Array, value: float, near: float) -> float:
    """From 0 within `near` of a knot to 1 at a tenth, where a resonance could hide; both as shares of the highest."""
    distance = np.abs(knots - value).min() / max(knots[-1], 1e-9)
    return min(1.0, max(0.0, float(distance) - near) / (0.1 - near))


@kernel
def limits_between(tops: Floats, margins: Floats, knots: Array, low: float, high: float) -> tuple[Floats, Floats]:
    """Return the highest healthy level anywhere between `low` and `high`, and the margin above it."""
    top = np.maximum(interpolate(tops, knots, low), interpolate(tops, knots, high))
    margin = np.maximum(interpolate(margins, knots, low), interpolate(margins, knots, high))
    for k in range(len(knots)):
        if low <= knots[k] <= high:
            top, margin = np.maximum(top, tops[k]), np.maximum(margin, margins[k])
    lower, upper, _ = _neighbours(knots, (low + high) / 2)
    doubt = np.float32(remoteness(knots, (low + high) / 2, 0.03))
    louder = np.maximum(top, np.maximum(tops[lower], tops[upper]))
    return top + doubt * (louder - top), margin + doubt * np.float32(_BETWEEN_KNOTS_DB)


@kernel
def weigh(history: Floats, rises: Floats, margins: Floats, live: Array) -> tuple[Floats, Floats, Floats, float]:
    """Extend the history. Return it, the rises that last, their shares of the margins, and the worst share.

    What lasts is the median of five windows; for kurtosis, which one knock sends soaring, the least of six.
    """
    history = np.concatenate((history[max(0, len(history) + 1 - _HISTORY) :], rises.reshape(1, *rises.shape)))
    lasting, ratios = np.empty_like(rises), np.empty_like(rises)
    total = len(live)
    for indicator in range(len(rises)):
        for channel in range(total + 1):
            recent = history[:, indicator, channel]
            if indicator == Indicator.KURTOSIS.value:
                rise = recent.min() if len(recent) == _HISTORY else min(recent.min(), 0)
            else:
                rise = _lower_median(recent[-LASTING_WINDOWS:])
            # A shaft's force turns, and how the axes share it is up to the mounting: one axis counts only if it must.
            is_order = indicator <= Indicator.HIGHER_ORDERS.value
            counts = live.all() if channel == total else live[channel] and not (is_order and live.all())
            lasting[indicator, channel] = rise
            ratios[indicator, channel] = max(rise / margins[indicator, channel], _IGNORED) if counts else _IGNORED
    return history, lasting, ratios, float(ratios.max())


@kernel
def _lower_median(values: Floats) -> float:
    for value in values:
        below = above = 0
        for other in values:
            below, above = below + (other < value), above + (other > value)
        if below <= (len(values) - 1) // 2 and above <= len(values) // 2:
            break
    return float(value)
