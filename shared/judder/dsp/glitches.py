"""Faults of a sensor's bus and driver: wild reads, and a buffer that is sent again."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel

_LEAP_RATIO = 4.0  # a wild read leaps this many times further than any sample near it moves
_NEAR_SAMPLES = 8
_GRAVITY_SHOWS_MS2 = 5.0  # with a mean this large, a read of zero on every axis is no chance
_LONGEST_ZEROS = 1 / 8  # of a window; a longer run is a dead sensor, not a lost buffer
_LONGEST_RAIL_SAMPLES = 2  # a longer run at full scale is a blow that clipped
_PRINT_SAMPLES = 32
_PRINT_VALUES = 12  # with fewer different values, a coarse sensor could repeat so few samples by chance
_TAIL_SAMPLES = 128
_TAIL_VALUES = 6  # likewise, for the longer tail
_HASH_PRIME = 1_099_511_628_211  # FNV-1a's


@kernel
def mend_glitches(samples: Floats) -> int:
    """Bridge the wild reads in `(axes, n)`, in place, and return how many there were.

    They are zeros on every axis, reads at full scale, and single leaps. A real knock rings on, and is left alone.
    """
    axes, count = samples.shape
    if count < 2 * _NEAR_SAMPLES:
        return 0
    mended = np.zeros(count, np.bool_)
    if axes > 1 and max([abs(_total(samples[axis])) for axis in range(axes)]) > _GRAVITY_SHOWS_MS2 * count:
        is_zero = samples[0] == 0
        for axis in range(1, axes):
            is_zero &= samples[axis] == 0
        for axis in range(axes if is_zero.any() else 0):
            _bridge(samples[axis], is_zero, int(_LONGEST_ZEROS * count), mended)
    for axis in range(axes):
        _mend_rails(samples[axis], mended)
        _mend_leaps(samples[axis], mended)
    return int(np.count_nonzero(mended))


@kernel
def _total(values: Floats) -> float:
    """numba's own sum takes one value at a time."""
    total = np.float32(0)
    for t in range(len(values)):
        total += values[t]
    return float(total)


@kernel
def _bridge(signal: Floats, wild: Array, longest: int, mended: Array) -> None:
    """Draw a straight line across each run of `wild` samples that is short enough, and mark it as `mended`."""
    start = 0
    while start < len(signal):
        stop = start
        while stop < len(signal) and wild[stop]:
            stop += 1
        if 0 < stop - start <= longest:
            before = signal[start - 1] if start else signal[stop]
            after = signal[stop] if stop < len(signal) else before
            for t in range(start, stop):
                signal[t] = before + (after - before) * (t + 1 - start) / (stop + 1 - start)
                mended[t] = True
        start = stop + 1


@kernel
def _mend_rails(signal: Floats, mended: Array) -> None:
    """Reads at full scale all have one value, far from any other. A signal that clips passes through those between."""
    low = high = signal[0]
    for t in range(len(signal)):
        low = min(low, signal[t])
        high = max(high, signal[t])
    inner_low = high
    inner_high = low
    for t in range(len(signal)):
        is_inner = (signal[t] > low) & (signal[t] < high)
        inner_low = min(inner_low, signal[t] if is_inner else high)
        inner_high = max(inner_high, signal[t] if is_inner else low)
    reach = _LEAP_RATIO * (inner_high - inner_low)
    high_is_rail = reach > 0 and high - inner_high > reach
    low_is_rail = reach > 0 and inner_low - low > reach
    if high_is_rail or low_is_rail:
        wild = ((signal == high) & high_is_rail) | ((signal == low) & low_is_rail)
        _bridge(signal, wild, _LONGEST_RAIL_SAMPLES, mended)


@kernel
def _mend_leaps(signal: Floats, mended: Array) -> None:
    count = len(signal)
    moves = np.abs(signal[1:] - signal[:-1])
    # Where most samples do not move at all, as on a coarse sensor, one step is no leap.
    least_leap = _LEAP_RATIO * _total(moves) / max(1, int(np.count_nonzero(moves)))
    for t in range(count):
        if not moves[min(t, count - 2)] > least_leap:
            continue
        before = signal[t - 1 if t else 1]  # at either end, the one neighbour serves as both
        after = signal[t + 1 if t + 1 < count else t - 1]
        is_peak = (signal[t] - before) * (signal[t] - after) > 0
        leap = min(abs(signal[t] - before), abs(signal[t] - after)) if is_peak else 0.0
        nearby = 0.0
        for k in range(max(0, t - 1 - _NEAR_SAMPLES), min(count - 1, t + 1 + _NEAR_SAMPLES)):
            if k != t - 1 and k != t:
                nearby = max(nearby, moves[k])
        if leap > max(least_leap, _LEAP_RATIO * nearby):
            signal[t] = (before + after) / 2
            mended[t] = True


@kernel
def fingerprint(samples: Floats) -> int:
    """Return a hash of `(axes, n)` around its crest, or 0 if it is too plain to have one.

    Noise makes sure that a working sensor never gives the same samples twice. The crest finds the same ones in any
    window that holds them.
    """
    last_start = samples.shape[1] - _PRINT_SAMPLES
    for axis in range(len(samples) if last_start > 0 else 0):
        crest = int(samples[axis, :last_start].argmax())
        if len(np.unique(samples[axis, crest : crest + _PRINT_SAMPLES])) >= _PRINT_VALUES:
            digest = 0
            for bits in np.ascontiguousarray(samples[:, crest : crest + _PRINT_SAMPLES]).view(np.int32).ravel():
                digest = (digest ^ int(bits)) * _HASH_PRIME
            return digest
    return 0


@kernel
def repeats_itself(samples: Floats) -> bool:
    """Say whether the last samples of `(axes, n)` have come before in it, on every axis."""
    count = samples.shape[1]
    length = min(_TAIL_SAMPLES, count // 2)
    tail = samples[:, count - length :]
    first_axis = samples[0]
    for start in range(count - length - 1, -1, -1):
        if first_axis[start] == tail[0, 0] and _comes_at(samples, tail, start):
            return max([len(np.unique(tail[axis])) for axis in range(len(tail))]) >= _TAIL_VALUES
    return False


@kernel
def _comes_at(samples: Floats, piece: Floats, start: int) -> bool:
    for t in range(piece.shape[1]):
        for axis in range(len(piece)):
            if samples[axis, start + t] != piece[axis, t]:
                return False
    return True
