"""Faults of a sensor's bus and driver: wild reads, and a buffer that is sent again.

A *wild read* is a sample that the sensor never felt: zero on every axis, a read at full scale, or a single spike.
"""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp._sums import float32_sum
from judder.dsp.jit import kernel

# A wild read jumps this many times further than the signal moves. A lower ratio would take crests of noise for one.
_JUMP_RATIO = 4.0
_NEAR_SAMPLES = 8  # on each side of a spike: a real knock still rings this long, and a wild read does not
_MIN_GRAVITY_MS2 = 5.0  # about half a g: with a mean this large, a read of zero on every axis is no chance
_MAX_ZERO_RUN_SHARE = 1 / 8  # of a window; a longer run is a dead sensor, not a lost buffer
_MAX_FULL_SCALE_RUN_SAMPLES = 2  # a longer run at full scale is a blow that clipped

_FINGERPRINT_SAMPLES = 32  # few, so that overlapping windows are likely to hold all of them
_MIN_FINGERPRINT_VALUES = 12  # with fewer different values, a coarse sensor could repeat so few samples by chance
_TAIL_SAMPLES = 128  # the end of a window, which `repeats_itself` looks for earlier in it
_MIN_TAIL_VALUES = 6  # fewer than for a fingerprint, because more samples must agree
_FNV_PRIME = 1_099_511_628_211  # of the 64-bit FNV-1a hash


@kernel
def mend_glitches(samples: Floats) -> int:
    """Interpolate across the wild reads in `(axes, n)` in m/s², in place. Return at how many times there was one.

    A real knock rings on, and is left alone.
    """
    axes, count = samples.shape
    if count < 2 * _NEAR_SAMPLES:
        return 0
    is_mended = np.zeros(count, np.bool_)
    if axes > 1 and _shows_gravity(samples):
        _mend_zero_reads(samples, is_mended)
    for axis in range(axes):
        _mend_full_scale_reads(samples[axis], is_mended)
        _mend_spikes(samples[axis], is_mended)
    return int(np.count_nonzero(is_mended))


@kernel
def _shows_gravity(samples: Floats) -> bool:
    axes, count = samples.shape
    largest_total = max([abs(float32_sum(samples[axis])) for axis in range(axes)])
    return bool(largest_total > _MIN_GRAVITY_MS2 * count)


@kernel
def _mend_zero_reads(samples: Floats, is_mended: Array) -> None:
    """Mend the times at which every axis of `(axes, n)` reads exactly zero."""
    axes, count = samples.shape
    is_zero = samples[0] == 0
    for axis in range(1, axes):
        is_zero &= samples[axis] == 0
    if not is_zero.any():
        return
    max_run_samples = int(_MAX_ZERO_RUN_SHARE * count)
    for axis in range(axes):
        _bridge(samples[axis], is_zero, max_run_samples, is_mended)


@kernel
def _mend_full_scale_reads(signal: Floats, is_mended: Array) -> None:
    """Mend the highest or the lowest value if it lies far from all others.

    Reads at full scale all have one value. A signal that clips has that value too, but passes through those between.
    """
    low = signal[0]
    high = signal[0]
    for t in range(len(signal)):
        low = min(low, signal[t])
        high = max(high, signal[t])
    inner_low = high
    inner_high = low
    for t in range(len(signal)):
        is_inner = (signal[t] > low) & (signal[t] < high)  # `and` would branch, and keep the loop from vectorising
        inner_low = min(inner_low, signal[t] if is_inner else high)
        inner_high = max(inner_high, signal[t] if is_inner else low)
    min_gap = _JUMP_RATIO * (inner_high - inner_low)
    is_high_wild = min_gap > 0 and high - inner_high > min_gap
    is_low_wild = min_gap > 0 and inner_low - low > min_gap
    if is_high_wild or is_low_wild:
        is_wild = ((signal == high) & is_high_wild) | ((signal == low) & is_low_wild)
        _bridge(signal, is_wild, _MAX_FULL_SCALE_RUN_SAMPLES, is_mended)


@kernel
def _mend_spikes(signal: Floats, is_mended: Array) -> None:
    """Mend each single sample that juts out far more than the signal moves, both on average and nearby."""
    count = len(signal)
    moves = np.abs(signal[1:] - signal[:-1])  # moves[t] leads from sample t to the next
    # The mean leaves out the samples that do not move. On a coarse sensor most do not, and one step is no spike.
    moving_samples = max(1, int(np.count_nonzero(moves)))
    min_height = _JUMP_RATIO * float32_sum(moves) / moving_samples
    for t in range(count):
        if not moves[min(t, count - 2)] > min_height:
            continue
        # At either end, the one neighbour serves as both.
        before = signal[t - 1 if t > 0 else t + 1]
        after = signal[t + 1 if t + 1 < count else t - 1]
        juts_out = (signal[t] - before) * (signal[t] - after) > 0
        height = min(abs(signal[t] - before), abs(signal[t] - after)) if juts_out else 0.0
        if height > max(min_height, _JUMP_RATIO * _largest_move_near(moves, t)):
            signal[t] = (before + after) / 2
            is_mended[t] = True


@kernel
def _largest_move_near(moves: Floats, t: int) -> float:
    """Return the largest move around sample `t`, other than the two that lead to it and away from it."""
    start = max(0, t - 1 - _NEAR_SAMPLES)
    stop = min(len(moves), t + 1 + _NEAR_SAMPLES)
    largest = 0.0
    for k in range(start, stop):
        if k != t - 1 and k != t:
            largest = max(largest, moves[k])
    return largest


@kernel
def _bridge(signal: Floats, is_wild: Array, max_run_samples: int, is_mended: Array) -> None:
    """Draw a straight line across each run of wild samples that is short enough, and mark it in `is_mended`."""
    start = 0
    while start < len(signal):
        stop = start
        while stop < len(signal) and is_wild[stop]:
            stop += 1
        if 0 < stop - start <= max_run_samples:
            # At either end of the signal, the line is level with its one neighbour.
            before = signal[start - 1] if start > 0 else signal[stop]
            after = signal[stop] if stop < len(signal) else before
            for t in range(start, stop):
                signal[t] = before + (after - before) * (t + 1 - start) / (stop + 1 - start)
                is_mended[t] = True
        start = stop + 1


@kernel
def fingerprint(samples: Floats) -> int:
    """Return a hash of a few samples of `(axes, n)` from its crest on, or 0 if they vary too little to be unique.

    Noise makes sure that a working sensor never gives the same samples twice. Starting at the crest finds the same
    samples again in any window that holds them.
    """
    axes, count = samples.shape
    latest_start = count - _FINGERPRINT_SAMPLES
    if latest_start <= 0:
        return 0
    for axis in range(axes):
        crest = int(samples[axis, :latest_start].argmax())
        piece = samples[:, crest : crest + _FINGERPRINT_SAMPLES]
        if len(np.unique(piece[axis])) >= _MIN_FINGERPRINT_VALUES:
            return _hash(piece)
    return 0


@kernel
def _hash(samples: Floats) -> int:
    """Hash the samples' bits in the manner of FNV-1a, but 32 at a time. The product wraps around at 64 bits."""
    digest = 0
    for bits in np.ascontiguousarray(samples).view(np.int32).ravel():
        digest = (digest ^ int(bits)) * _FNV_PRIME
    return digest


@kernel
def repeats_itself(samples: Floats) -> bool:
    """Say whether the last samples of `(axes, n)` have come before in it on every axis, and too varied for chance."""
    axes, count = samples.shape
    tail_start = count - min(_TAIL_SAMPLES, count // 2)
    tail = samples[:, tail_start:]
    first_axis = samples[0]
    for start in range(tail_start - 1, -1, -1):
        # The first comparison is a quick way to rule out nearly every start.
        if first_axis[start] == tail[0, 0] and _occurs_at(samples, tail, start):
            distinct_values = max([len(np.unique(tail[axis])) for axis in range(axes)])
            return distinct_values >= _MIN_TAIL_VALUES
    return False


@kernel
def _occurs_at(samples: Floats, piece: Floats, start: int) -> bool:
    axes, count = piece.shape
    for t in range(count):
        for axis in range(axes):
            if samples[axis, start + t] != piece[axis, t]:
                return False
    return True
