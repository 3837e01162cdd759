"""Level figures and line spectra of raw windows."""

from functools import lru_cache

import numpy as np
import scipy.fft

from judder.arrays import Floats
from judder.dsp.jit import kernel
from judder.messages.features import Level
from judder.messages.frames import LARGEST_VALUE

HANN_BANDWIDTH = 1.5  # bins: summing a line spectrum's squares counts each line's power this many times
OCTAVES = 5
_FIGURES = len(Level)
_PIECES = 8


def measure(windows: Floats, *, rate_hz: float) -> tuple[Floats, Floats, Floats]:
    """For `(n, axes, samples)`, return the `Level` figures, the centred samples and their line spectrum.

    In the spectrum a sine of amplitude A reads A. An axis with a sample that is not finite comes back as zeros.
    """
    samples = windows.shape[-1]
    levels = np.zeros((*windows.shape[:-1], _FIGURES), np.float32)
    centred = np.zeros(windows.shape, np.float32)
    _measure(windows.reshape(-1, samples), levels.reshape(-1, _FIGURES), centred.reshape(-1, samples))
    spectrum = line_spectrum(centred)
    levels[..., Level.VELOCITY_RMS] = velocity_rms(spectrum, samples, rate_hz)
    return levels, centred, spectrum


def line_spectrum(centred: Floats) -> Floats:
    spectrum: Floats = np.abs(scipy.fft.rfft(centred * _taper(centred.shape[-1]), overwrite_x=True))
    return spectrum


def velocity_rms(spectrum: Floats, samples: int, rate_hz: float) -> Floats:
    """In mm/s, over `velocity_band`."""
    return np.asarray(np.sqrt(np.einsum("...k,...k,k", spectrum, spectrum, _weights(samples, rate_hz))))


def octave_rms(spectrum: Floats) -> Floats:
    """Map `(n, axes, bins)` to `(n, OCTAVES)`: the RMS of all axes in each of the top octaves, lowest first."""
    power, bins = np.einsum("nak,nak->nk", spectrum, spectrum), spectrum.shape[-1]
    starts = np.minimum(((bins - 1) >> np.arange(OCTAVES, 0, -1)) + 1, bins - 1)
    return np.asarray(np.sqrt(np.add.reduceat(power, starts, axis=1) / (2 * HANN_BANDWIDTH)))


def velocity_band(samples: int, rate_hz: float) -> tuple[float, float] | None:
    """Return the part of the customary 10 to 1000 Hz that a window of this length and rate can measure."""
    low, high = max(10.0, 3 * rate_hz / samples), min(1000.0, rate_hz / 2)
    return (round(low, 1), round(high, 1)) if low < high else None


@lru_cache(maxsize=64)
def _taper(samples: int) -> Floats:
    taper = np.hanning(samples + 1)[:-1] + 1e-12
    return np.asarray(2 * taper / taper.sum(), np.float32)


@lru_cache(maxsize=64)
def _weights(samples: int, rate_hz: float) -> Floats:
    hz = np.fft.rfftfreq(samples, 1 / rate_hz)
    low, high = velocity_band(samples, rate_hz) or (np.inf, 0)
    mm_per_s = 1000 / (2 * np.pi * np.maximum(hz, low))
    return np.where((hz >= low) & (hz <= high), mm_per_s**2 / 2 / HANN_BANDWIDTH, 0).astype(np.float32)


@kernel
def _measure(signals: Floats, levels: Floats, centred: Floats) -> None:
    samples = signals.shape[1]
    pieces = np.empty(min(_PIECES, samples))
    for i, signal in enumerate(signals):
        out, level = centred[i], levels[i]
        total, bad = 0.0, 0
        for t in range(samples):
            total += signal[t]
            bad += not abs(signal[t]) < LARGEST_VALUE
        if bad:
            level[Level.NOT_FINITE.value] = bad / samples
            continue
        mean, low, high = np.float32(total / samples), signal[0], signal[0]
        held = run = 1
        for t in range(1, samples):
            low, high = min(low, signal[t]), max(high, signal[t])
            run = run + 1 if signal[t] == signal[t - 1] else 1
            held = max(held, run)
        second = fourth = 0.0
        extremes = 0
        for t in range(samples):
            out[t] = signal[t] - mean
            square = float(out[t]) * float(out[t])
            second, fourth = second + square, fourth + square * square
            extremes += (signal[t] == low) | (signal[t] == high)
        for p in range(len(pieces)):
            piece, energy = out[p * samples // len(pieces) : (p + 1) * samples // len(pieces)], 0.0
            for t in range(len(piece)):
                energy += piece[t] * piece[t]
            pieces[p] = np.sqrt(energy / len(piece))
        pieces.sort()
        level[Level.MEAN.value] = mean
        level[Level.RMS.value] = np.sqrt(second / samples)
        level[Level.PEAK.value] = max(high - mean, mean - low)
        level[Level.KURTOSIS.value] = fourth * samples / second**2 if second else 0
        level[Level.QUIETEST_RMS.value] = pieces[0]
        level[Level.MEDIAN_RMS.value] = pieces[(len(pieces) - 1) // 2]
        level[Level.LOUDEST_RMS.value] = pieces[-1]
        level[Level.HELD.value] = held / samples
        level[Level.CLIPPED.value] = max(extremes - 2, 0) / samples
