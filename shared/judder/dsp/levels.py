"""Level figures of raw windows: how large the samples are, and the signs of a faulty sensor among them."""

from typing import NamedTuple

import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.units import LARGEST_VALUE
from judder.window_figures import Level

_FIGURES = len(Level)

# Clipping piles samples on the highest or the lowest value.
_PILE_UP_RATIO = 3.0  # a clean tone lingers at its crest too, but at most 2.4 times as long as one step below it
_CHANCE_PILE_SAMPLES = 5  # a pile of no more than this is put down to chance
_MIN_CLIPPED_SPAN_STEPS = 8  # a signal that spans fewer of the sensor's steps piles up without clipping
_NEXT_VALUE_STEPS = 1.5  # takes in the next value, however it was rounded, and not the one after

# Signed counts that are read as unsigned wrap around: the negative ones appear at the top of the range.
_MIN_WRAPPED_TOP_MS2 = 18.0  # the narrowest accelerometers span -1 g to 1 g, so -1 count reads as nearly 2 g
_MIN_TOP_TO_DEPTH_RATIO = 8  # the top is the whole range, which dwarfs any negative values from before the wrapping
_EMPTY_FROM_SHARE = 3 / 8  # of the top: the middle stands for full scale, which a wrapped signal stays clear of
_EMPTY_TO_SHARE = 5 / 8  # likewise
_NEAR_ZERO_RATIO = 4  # a signal that crosses zero has values within a quarter of its positive amplitude from zero
_MIN_WRAPS = 16  # vibration crosses zero all through a window, and a blow reaches the top only a few times


class _Scan(NamedTuple):
    """What one pass over a signal finds."""

    lowest_at: int  # the first sample with the lowest value
    highest_at: int  # the first sample with the highest value
    held_samples: int  # the longest run of one value
    step_ms2: float  # the smallest change between two samples, or 0 if there is none


def measure_levels(windows: Floats) -> tuple[Floats, Floats]:
    """For `(n, axes, samples)` in m/s², return the levels `(n, axes, len(Level))` and the samples less their mean.

    The velocity is left at 0. If an axis has a sample that is not finite, its samples come back as zeros, and so do
    all its levels but `NOT_FINITE`.
    """
    *batch_shape, samples = windows.shape
    levels = np.zeros((*batch_shape, _FIGURES), np.float32)
    centred = np.zeros(windows.shape, np.float32)
    _measure(windows.reshape(-1, samples), levels.reshape(-1, _FIGURES), centred.reshape(-1, samples))
    return levels, centred


@kernel
def _measure(signals: Floats, levels: Floats, centred: Floats) -> None:
    """From `(n, samples)`, fill `levels` and `centred`, which hold zeros."""
    samples = signals.shape[1]
    for i, signal in enumerate(signals):
        level = levels[i]
        total = 0.0
        not_finite = 0
        for t in range(samples):
            total += signal[t]
            not_finite += 0 if abs(signal[t]) < LARGEST_VALUE else 1
        if not_finite:
            level[Level.NOT_FINITE.value] = not_finite / samples
            continue

        mean = np.float32(total / samples)
        deviations = centred[i]
        squares = 0.0
        for t in range(samples):
            deviations[t] = signal[t] - mean
            squares += deviations[t] * deviations[t]
        level[Level.MEAN.value] = mean
        level[Level.RMS.value] = np.sqrt(squares / samples)
        _measure_extremes_and_steps(signal, mean, level)


@kernel
def _measure_extremes_and_steps(signal: Floats, mean: np.float32, level: Floats) -> None:
    """Fill the levels that come from comparing the samples of a finite signal."""
    samples = len(signal)
    scan = _scan(signal)
    low = signal[scan.lowest_at]
    high = signal[scan.highest_at]
    peak_at = scan.highest_at if high - mean > mean - low else scan.lowest_at
    level[Level.PEAK.value] = max(high - mean, mean - low)
    level[Level.PEAK_AT.value] = peak_at / samples
    level[Level.STEP.value] = scan.step_ms2
    level[Level.HELD.value] = scan.held_samples / samples
    level[Level.UNCHANGED.value] = np.count_nonzero(signal[1:] == signal[:-1]) / samples
    if high - low > _MIN_CLIPPED_SPAN_STEPS * scan.step_ms2:
        clipped = _count_clipped(signal, low, scan.step_ms2) + _count_clipped(signal, high, scan.step_ms2)
        level[Level.CLIPPED.value] = clipped / samples
    if _is_wrapped(signal, low, high):
        level[Level.WRAPPED.value] = 1


@kernel
def _scan(signal: Floats) -> _Scan:
    low = signal[0]
    lowest_at = 0
    high = signal[0]
    highest_at = 0
    run_samples = 1
    held_samples = 1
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
        run_samples = 1 if change else run_samples + 1
        held_samples = max(held_samples, run_samples)
    step_ms2 = float(step) if high > low else 0.0
    return _Scan(lowest_at, highest_at, held_samples, step_ms2)


@kernel
def _count_clipped(signal: Floats, extreme: float, step_ms2: float) -> int:
    """Return how many samples repeat an extreme value, or 0 unless far more lie on it than one step inside it."""
    reach = np.float32(_NEXT_VALUE_STEPS * step_ms2)
    on_extreme = 0
    within_reach = 0
    for t in range(len(signal)):
        on_extreme += 1 if signal[t] == extreme else 0
        within_reach += 1 if abs(signal[t] - extreme) < reach else 0
    one_step_inside = within_reach - on_extreme + 1  # the 1 allows for chance among few samples
    if on_extreme > max(_PILE_UP_RATIO * one_step_inside, _CHANCE_PILE_SAMPLES):
        return on_extreme - 1
    return 0


@kernel
def _is_wrapped(signal: Floats, low: float, high: float) -> bool:
    """Say whether a signal whose extremes are `low` and `high` looks like signed counts that were read as unsigned.

    Such a signal comes right down to zero, jumps to the top, and avoids the middle. If the wrapping begins within the
    window, there are negative values too. Then it must jump more often than a blow would.
    """
    if high < max(_MIN_WRAPPED_TOP_MS2, -_MIN_TOP_TO_DEPTH_RATIO * low):
        return False
    middle = high / 2
    highest_unwrapped = low
    wraps = 0
    for t in range(len(signal)):
        if _EMPTY_FROM_SHARE * high < signal[t] < _EMPTY_TO_SHARE * high:
            return False
        if signal[t] < middle:
            highest_unwrapped = max(highest_unwrapped, signal[t])
            if t > 0 and signal[t - 1] > middle:
                wraps += 1
    comes_down_to_zero = _NEAR_ZERO_RATIO * low < highest_unwrapped
    return comes_down_to_zero and (low >= 0 or wraps >= _MIN_WRAPS)
