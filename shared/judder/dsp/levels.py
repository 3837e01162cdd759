"""Level figures of raw windows: how large the samples are, and the marks that a sensor's trouble leaves on them."""

import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.units import LARGEST_VALUE
from judder.window_figures import Level

_FIGURES = len(Level)
_PILE_UP = 3.0  # a clean tone lingers at its crest too, but at most 2.4 times as long as one step below it
_FEWEST_CLIPPED = 5  # samples
_FEWEST_STEPS = 8  # a signal that spans fewer of the sensor's steps piles up without clipping
_LEAST_WRAP_MS2 = 18.0  # the narrowest accelerometers span -1 g to 1 g, so -1 count reads as nearly 2 g
_LEAST_LEAPS = 16


def measure_levels(windows: Floats) -> tuple[Floats, Floats]:
    """For `(n, axes, samples)`, return `(n, axes, Level)` with no velocity yet, and the samples less their mean.

    An axis with a sample that is not finite comes back as zeros.
    """
    samples = windows.shape[-1]
    levels = np.zeros((*windows.shape[:-1], _FIGURES), np.float32)
    centred = np.zeros(windows.shape, np.float32)
    _measure(windows.reshape(-1, samples), levels.reshape(-1, _FIGURES), centred.reshape(-1, samples))
    return levels, centred


@kernel
def _measure(signals: Floats, levels: Floats, centred: Floats) -> None:
    samples = signals.shape[1]
    for i, signal in enumerate(signals):
        level = levels[i]
        total = 0.0
        not_finite = 0
        for t in range(samples):
            total += signal[t]
            not_finite += not abs(signal[t]) < LARGEST_VALUE
        if not_finite:
            level[Level.NOT_FINITE.value] = not_finite / samples
            continue

        mean = np.float32(total / samples)
        out = centred[i]
        energy = 0.0
        for t in range(samples):
            out[t] = signal[t] - mean
            energy += out[t] * out[t]
        lowest_at, highest_at, held, step = _walk(signal)
        low = signal[lowest_at]
        high = signal[highest_at]
        level[Level.MEAN.value] = mean
        level[Level.RMS.value] = np.sqrt(energy / samples)
        level[Level.PEAK.value] = max(high - mean, mean - low)
        level[Level.PEAK_AT.value] = (highest_at if high - mean > mean - low else lowest_at) / samples
        level[Level.STEP.value] = step
        level[Level.HELD.value] = held / samples
        level[Level.UNCHANGED.value] = np.count_nonzero(signal[1:] == signal[:-1]) / samples
        if high - low > _FEWEST_STEPS * step:
            level[Level.CLIPPED.value] = (_piled_on(signal, low, step) + _piled_on(signal, high, step)) / samples
        level[Level.WRAPPED.value] = _is_wrapped(signal, low, high)


@kernel
def _walk(signal: Floats) -> tuple[int, int, int, float]:
    """Return where the lowest and the highest value lie, the longest run of one value, and the smallest change."""
    lowest_at = highest_at = 0
    low = high = signal[0]
    held = run = 1
    step = np.float32(np.inf)
    for t in range(1, len(signal)):
        if signal[t] < low:
            low = signal[t]
            lowest_at = t
        if signal[t] > high:
            high = signal[t]
            highest_at = t
        change = abs(signal[t] - signal[t - 1])
        step = min(step, change if change else step)
        run = 1 if change else run + 1
        held = max(held, run)
    return lowest_at, highest_at, held, float(step) if high > low else 0.0


@kernel
def _piled_on(signal: Floats, extreme: float, step: float) -> int:
    """Return how many samples repeat an extreme value, if far more lie on it than one step inside it."""
    reach = np.float32(1.5 * step)
    on = near = 0
    for t in range(len(signal)):
        on += signal[t] == extreme
        near += abs(signal[t] - extreme) < reach
    inside = near - on + 1  # the one allows for chance among few samples
    return on - 1 if on > max(_PILE_UP * inside, _FEWEST_CLIPPED) else 0


@kernel
def _is_wrapped(signal: Floats, low: float, high: float) -> bool:
    """Read as unsigned, a signal that crosses zero comes right down to it, leaps to the top, and avoids the middle.

    Where that begins in mid-window, there are negative values too. Then it must leap more often than a blow does.
    """
    if high < max(_LEAST_WRAP_MS2, -8 * low):
        return False
    highest_below = low
    leaps = 0
    for t in range(len(signal)):
        if 3 / 8 * high < signal[t] < 5 / 8 * high:
            return False
        if signal[t] < high / 2:
            highest_below = max(highest_below, signal[t])
            leaps += t > 0 and signal[t - 1] > high / 2
    return bool(4 * low < highest_below) and (low >= 0 or leaps >= _LEAST_LEAPS)
