"""The spectrogram: the magnitude of the short-time Fourier transform (STFT).

Segments are real, so one complex FFT transforms two: one as its real part, and one as its imaginary part. The FFT is
an inverse one, which for real input gives the conjugate of the spectrum, and so the same magnitudes.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array, Floats
from judder.dsp._checks import as_signals
from judder.dsp._complex_lanes import ComplexLanes, load_point, magnitude
from judder.dsp._fft import inverse_fft, unit_roots
from judder.dsp._lanes import LANES, aligned_zeros, store
from judder.dsp._sums import float64_sum
from judder.dsp.jit import kernel
from judder.errors import InputError

_SEGMENTS_PER_FFT = 2 * LANES  # two in each lane


class _Plan(NamedTuple):
    """What the kernel needs to know of the segments."""

    hop_samples: int
    taper: Floats  # (segment_samples,): a periodic Hann taper whose sum is 1
    roots: Array  # for the FFT


def spectrogram(windows: ArrayLike, *, segment_samples: int = 128, hop_samples: int | None = None) -> Floats:
    """Map `(..., samples)` to `(..., segment_samples // 2 + 1, segments)`: the amplitude of each Hann-tapered segment.

    Row k is at `k / segment_samples` of the sample rate, and a sine of amplitude A on a row gives A there. Each
    segment has its own mean removed, and none reaches past the window. The default hop is half a segment.

    Raise `InputError` for samples that are not finite, or for fewer than fill one segment.

    >>> spectrogram(np.zeros((3, 1024))).shape
    (3, 65, 15)
    """
    if hop_samples is None:
        hop_samples = segment_samples // 2
    if segment_samples < 2 or hop_samples < 1:
        raise InputError(
            f"segments need 2 samples or more and a hop of 1 or more, got {segment_samples} and {hop_samples}"
        )
    signals = as_signals(windows, min_samples=segment_samples)
    *batch_shape, samples = signals.shape
    rows = segment_samples // 2 + 1
    segments = (samples - segment_samples) // hop_samples + 1

    signals = signals.reshape(-1, samples)
    images = np.empty((len(signals), rows, segments), np.float32)
    buffer, spare = aligned_zeros(2, segment_samples, 2)
    _fill_amplitudes(images, signals, _plan(segment_samples, hop_samples), buffer, spare)
    return images.reshape(*batch_shape, rows, segments)


@lru_cache(maxsize=32)
def _plan(segment_samples: int, hop_samples: int) -> _Plan:
    taper = np.hanning(segment_samples + 1)[:-1]
    unit_taper = (taper / taper.sum()).astype(np.float32)
    return _Plan(hop_samples, unit_taper, unit_roots(segment_samples))


@kernel
def _fill_amplitudes(images: Floats, signals: Floats, plan: _Plan, buffer: Floats, spare: Floats) -> None:
    """Fill `(n, rows, segments)` from `(n, samples)`. The buffers are scratch space.

    The segments of all signals are numbered in one sequence, and each FFT takes the next 32, one in each *slot*.
    """
    _, rows, segments = images.shape
    segment_samples = len(plan.taper)
    all_segments = len(signals) * segments
    slots = buffer.reshape(segment_samples, _SEGMENTS_PER_FFT)
    amplitudes = np.empty((rows, _SEGMENTS_PER_FFT), np.float32)
    for first in range(0, all_segments, _SEGMENTS_PER_FFT):
        used_slots = min(_SEGMENTS_PER_FFT, all_segments - first)
        if used_slots < _SEGMENTS_PER_FFT:
            slots[:] = 0
        for slot in range(used_slots):
            i, segment = divmod(first + slot, segments)
            start = segment * plan.hop_samples
            piece = signals[i, start : start + segment_samples]
            mean = np.float32(float64_sum(piece) / segment_samples)
            for t in range(segment_samples):
                slots[t, slot] = (piece[t] - mean) * plan.taper[t]

        transform = inverse_fft(buffer, spare, plan.roots)
        _separate_pairs(amplitudes, transform, segment_samples)

        for slot in range(used_slots):
            i, segment = divmod(first + slot, segments)
            for row in range(rows):
                images[i, row, segment] = amplitudes[row, slot]


@kernel
def _separate_pairs(amplitudes: Floats, transform: Floats, points: int) -> None:
    """Fill `(rows, 2 * LANES)` with the amplitudes of the segments in the real parts, then of those in the imaginary.

    If Z is the transform of x + iy, then 2|X[k]| = |Z[k] + conj(Z[-k])| and 2|Y[k]| = |Z[k] - conj(Z[-k])|.
    """
    for k in range(len(amplitudes)):
        point = load_point(transform, k)
        mirror = load_point(transform, points - k if k > 0 else 0)
        of_real_part = ComplexLanes(point.real + mirror.real, point.imag - mirror.imag)
        of_imaginary_part = ComplexLanes(point.real - mirror.real, point.imag + mirror.imag)
        store(amplitudes, 2 * k, magnitude(of_real_part))
        store(amplitudes, 2 * k + 1, magnitude(of_imaginary_part))
