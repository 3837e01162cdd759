"""Artificial anomalies: patches of noise, limited in time and in frequency."""

from dataclasses import dataclass

import msgspec
import numpy as np
from scipy.signal.windows import tukey

from judder.errors import InputError
from judder.messages.frames import Frame


@dataclass(frozen=True)
class Anomaly:
    from_s: float  # from the frame's start
    to_s: float
    low_hz: float
    high_hz: float
    strength_db: float  # by how much it raises its band, on each axis


def place(
    rng: np.random.Generator,
    within_s: tuple[float, float],
    band_hz: tuple[float, float],
    length_s: float,
    strength_db: float,
    count: int,
) -> list[Anomaly]:
    """Put `count` anomalies at random times, each in its own share of the span."""
    share_s = (within_s[1] - within_s[0]) / count
    if share_s < length_s:
        raise InputError(f"{count} anomalies of {length_s:g} s do not fit into {share_s * count:g} s")
    starts = within_s[0] + share_s * np.arange(count) + rng.uniform(0, share_s - length_s, count)
    return [Anomaly(start, start + length_s, *band_hz, strength_db) for start in starts.tolist()]


def inject(frame: Frame, anomalies: list[Anomaly], rng: np.random.Generator) -> Frame:
    samples = frame.samples.copy()
    for anomaly in anomalies:
        piece = samples[:, round(anomaly.from_s * frame.rate_hz) : round(anomaly.to_s * frame.rate_hz)]
        hz = np.fft.rfftfreq(max(2, piece.shape[1]), 1 / frame.rate_hz)
        band = (hz >= anomaly.low_hz) & (hz <= anomaly.high_hz)
        if anomaly.high_hz > frame.rate_hz / 2 or piece.shape[1] < 8 or not band.any():
            raise InputError(
                f"{anomaly.low_hz:g} to {anomaly.high_hz:g} Hz is too high or too narrow for this rate and length"
            )
        taper = np.hanning(piece.shape[1])
        spectrum = np.fft.rfft((piece - piece.mean(axis=1, keepdims=True)) * taper)
        density = (np.abs(spectrum[:, band]) ** 2).mean(axis=1, keepdims=True) / (taper**2).sum()
        noise = np.fft.irfft(np.fft.rfft(rng.standard_normal(piece.shape)) * band, piece.shape[1])
        piece += np.sqrt(density * (10 ** (anomaly.strength_db / 10) - 1)) * noise * tukey(piece.shape[1], 0.1)
    return msgspec.structs.replace(frame, samples=samples)
