"""Faults of a sensor's bus and driver: single wild reads, and a buffer that is sent again."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel

_LEAP_RATIO = 4.0  # a wild read leaps this many times further than any sample near it moves
_NEAR_SAMPLES = 8
_GRAVITY_SHOWS_MS2 = 5.0  # with a mean this large, a read of zero on every axis is no chance
_PRINT_SAMPLES = 32
_PRINT_VALUES = 12  # with fewer different values, a coarse sensor could repeat the samples by chance
_HASH_PRIME = 1_099_511_628_211  # FNV-1a's


@kernel
def mend_glitches(samples: Floats) -> int:
    """Replace each single wild read in `(axes, n)` by its neighbours' mean, in place. Return how many there were.

    A real knock rings on, or lasts for more than one sample, and is left alone.
    """
    axes, count = samples.shape
    if count < 2 * _NEAR_SAMPLES:
        return 0
    mended = np.zeros(count, np.bool_)
    if axes > 1 and max([abs(_total(samples[axis])) for axis in range(axes)]) > _GRAVITY_SHOWS_MS2 * count:
        _mend_zero_reads(samples, mended)
    for axis in range(axes):
        _mend_leaps(samples[axis], mended)
    return int(mended.sum())


@kernel
def _total(values: Floats) -> float:
    """numba's own sum takes one value at a time."""
    total = np.float32(0)
    for t in range(len(values)):
        total += values[t]
    return float(total)


@kernel
def _neighbours(t: int, count: int) -> tuple[int, int]:
    """At either end, the one neighbour serves as both."""
    return (t - 1 if t else 1), (t + 1 if t + 1 < count else t - 1)


@kernel
def _mend_zero_reads(samples: Floats, mended: Array) -> None:
    for t in range(samples.shape[1]):
        if samples[0, t] == 0 and not samples[:, t].any():
            before, after = _neighbours(t, samples.shape[1])
            if samples[:, before].any() and samples[:, after].any():
                samples[:, t] = (samples[:, before] + samples[:, after]) / 2
                mended[t] = True


@kernel
def _mend_leaps(signal: Floats, mended: Array) -> None:
    count = len(signal)
    moves = np.abs(signal[1:] - signal[:-1])
    # Where most samples do not move at all, as on a coarse sensor, one step is no leap.
    least_leap = _LEAP_RATIO * _total(moves) / max(1, int(np.count_nonzero(moves)))
    for t in range(count):
        if not moves[min(t, count - 2)] > least_leap:
            continue
        before, after = _neighbours(t, count)
        over_before = signal[t] - signal[before]
        over_after = signal[t] - signal[after]
        leap = min(abs(over_before), abs(over_after)) if over_before * over_after > 0 else 0.0
        nearby = 0.0
        for k in range(max(0, t - 1 - _NEAR_SAMPLES), min(count - 1, t + 1 + _NEAR_SAMPLES)):
            if k != t - 1 and k != t:
                nearby = max(nearby, moves[k])
        if leap > max(least_leap, _LEAP_RATIO * nearby):
            signal[t] = (signal[before] + signal[after]) / 2
            mended[t] = True


@kernel
def fingerprint(samples: Floats) -> tuple[int, bool]:
    """Return a hash of `(axes, n)` around its crest, or 0, and whether those samples come again later in it.

    Noise makes sure that a working sensor never gives the same samples twice. The crest finds the same ones in any
    window that holds them.
    """
    last_start = samples.shape[1] - _PRINT_SAMPLES
    if last_start < 1:
        return 0, False
    for signal in samples:
        crest = int(signal[:last_start].argmax())
        if len(np.unique(signal[crest : crest + _PRINT_SAMPLES])) >= _PRINT_VALUES:
            break
    else:
        return 0, False
    taken = np.ascontiguousarray(samples[:, crest : crest + _PRINT_SAMPLES])
    digest = 0
    for bits in taken.view(np.int32).ravel():
        digest = (digest ^ int(bits)) * _HASH_PRIME
    for t in range(crest + 1, last_start + 1):
        if signal[t] == signal[crest] and np.array_equal(samples[:, t : t + _PRINT_SAMPLES], taken):
            return digest, True
    return digest, False
