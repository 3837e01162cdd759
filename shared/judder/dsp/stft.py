"""The short-time Fourier spectrogram, 32 segments to one pass of the lane FFT."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Array, Floats
from judder.dsp._checks import as_signals
from judder.dsp._fft import get, inverse_fft, put, unit_roots
from judder.dsp._lanes import LANES, aligned, sqrt
from judder.dsp.jit import kernel
from judder.errors import InputError


def spectrogram(windows: ArrayLike, *, segment_samples: int = 128, hop_samples: int | None = None) -> Floats:
    """Map `(..., samples)` to `(..., segment_samples // 2 + 1, segments)`: the amplitude of each Hann-tapered segment.

    Row k is at `k / segment_samples` of the sample rate, and a sine of amplitude A on a row gives A there. Each
    segment has its own mean removed and none reaches past the window. The default hop is half a segment.
    """
    hop = segment_samples // 2 if hop_samples is None else hop_samples
    if segment_samples < 2 or hop < 1:
        raise InputError(f"segments need 2 samples or more and a hop of 1 or more, got {segment_samples} and {hop}")
    signals = as_signals(windows, at_least=segment_samples)
    flat = signals.reshape(-1, signals.shape[-1])
    shape = segment_samples // 2 + 1, (flat.shape[1] - segment_samples) // hop + 1
    out = np.empty((len(flat), *shape), np.float32)
    buffers = aligned(2, segment_samples, 2)
    _fill_amplitudes(flat, hop, *_plan(segment_samples), buffers[0], buffers[1], out)
    return out.reshape(*signals.shape[:-1], *shape)


@lru_cache(maxsize=32)
def _plan(samples: int) -> tuple[Floats, Array]:
    taper = np.hanning(samples + 1)[:-1]
    return (taper / taper.sum()).astype(np.float32), unit_roots(samples)


@kernel
def _fill_amplitudes(
    signals: Floats, hop: int, taper: Floats, roots: Array, buffer: Floats, spare: Floats, out: Floats
) -> None:
    samples, (_, rows, segments) = len(taper), out.shape
    amplitudes = np.empty((rows, 2 * LANES), np.float32)
    slots = buffer.reshape(samples, 2 * LANES)
    for first in range(0, len(signals) * segments, 2 * LANES):
        # Real segments ride in pairs, as the real and the imaginary part of one complex transform.
        count = min(2 * LANES, len(signals) * segments - first)
        if count < 2 * LANES:
            slots[:] = 0
        for slot in range(count):
            i, segment = divmod(first + slot, segments)
            piece = signals[i, segment * hop : segment * hop + samples]
            total = 0.0
            for t in range(samples):
                total += piece[t]
            mean = np.float32(total / samples)
            for t in range(samples):
                slots[t, slot] = (piece[t] - mean) * taper[t]
        wave = inverse_fft(buffer, spare, roots)
        for k in range(rows):
            (a, b), (c, d) = get(wave, k), get(wave, samples - k if k else 0)
            put(
                amplitudes,
                k,
                (sqrt((a + c) * (a + c) + (b - d) * (b - d)), sqrt((a - c) * (a - c) + (b + d) * (b + d))),
            )
        for slot in range(count):
            i, segment = divmod(first + slot, segments)
            for k in range(rows):
                out[i, k, segment] = amplitudes[k, slot]
