"""Artificial anomalies: patches of noise, limited in time and in frequency."""

from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.signal.windows import tukey

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.messages.frames import Frame

_MIN_SAMPLES = 8  # fewer have too few bins to make up a band
_FADE_SHARE = 0.1  # of a patch, both ends together: a sudden start would click outside its band


@dataclass(frozen=True)
class Anomaly:
    """One patch of noise. Times count from the start of the frame."""

    from_s: float
    to_s: float
    low_hz: float
    high_hz: float
    strength_db: float  # by how much it raises the power in its band, on each axis


def place(
    rng: np.random.Generator,
    within_s: tuple[float, float],
    band_hz: tuple[float, float],
    length_s: float,
    strength_db: float,
    count: int,
) -> list[Anomaly]:
    """Cut the span `within_s` into `count` equal slots, and put one anomaly at a random time in each.

    Raise `InputError` if a slot is shorter than `length_s`.
    """
    from_s, to_s = within_s
    low_hz, high_hz = band_hz
    slot_s = (to_s - from_s) / count
    if slot_s < length_s:
        raise InputError(f"{count} anomalies of {length_s:g} s do not fit into {slot_s * count:g} s")
    slot_starts_s = from_s + slot_s * np.arange(count)
    starts_s = slot_starts_s + rng.uniform(0, slot_s - length_s, count)
    return [Anomaly(start_s, start_s + length_s, low_hz, high_hz, strength_db) for start_s in starts_s.tolist()]


def inject(frame: Frame, anomalies: list[Anomaly], rng: np.random.Generator) -> Frame:
    """Return a copy of the frame with the anomalies added, one after another.

    Raise `InputError` for one that reaches above half the rate, or is too short or too narrow to hold a bin.
    """
    samples = frame.samples.copy()
    for anomaly in anomalies:
        start = round(anomaly.from_s * frame.rate_hz)
        stop = round(anomaly.to_s * frame.rate_hz)
        piece = samples[:, start:stop]
        piece += _noise_for(piece, anomaly, frame.rate_hz, rng)
    return msgspec.structs.replace(frame, samples=samples)


def _noise_for(piece: Floats, anomaly: Anomaly, rate_hz: float, rng: np.random.Generator) -> Array:
    """Return the noise that raises the anomaly's band in `piece` by its strength. Both are `(axes, samples)`."""
    samples = piece.shape[1]
    frequencies_hz = np.fft.rfftfreq(max(2, samples), 1 / rate_hz)
    is_in_band = (frequencies_hz >= anomaly.low_hz) & (frequencies_hz <= anomaly.high_hz)
    if anomaly.high_hz > rate_hz / 2 or samples < _MIN_SAMPLES or not is_in_band.any():
        raise InputError(
            f"{anomaly.low_hz:g} to {anomaly.high_hz:g} Hz is too high or too narrow for this rate and length"
        )
    power_ratio = 10 ** (anomaly.strength_db / 10)
    added_density = _band_density(piece, is_in_band) * (power_ratio - 1)
    white_spectrum = np.fft.rfft(rng.standard_normal(piece.shape))
    band_noise = np.fft.irfft(np.where(is_in_band, white_spectrum, 0), samples)
    return np.asarray(np.sqrt(added_density) * band_noise * tukey(samples, _FADE_SHARE))


def _band_density(piece: Floats, is_in_band: Array) -> Array:
    """Return `(axes, 1)`: the variance of white noise that would have the same power in the band as `piece` has."""
    taper = np.hanning(piece.shape[1])
    centred = piece - piece.mean(axis=1, keepdims=True)
    powers = np.abs(np.fft.rfft(centred * taper)[:, is_in_band]) ** 2
    return np.asarray(powers.mean(axis=1, keepdims=True) / (taper**2).sum())
