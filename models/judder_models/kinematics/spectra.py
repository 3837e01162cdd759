"""Spectra over orders of the shaft: of a signal itself, and of the envelopes of its bands."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import scipy.fft

from judder.arrays import Array

PADDING = 4  # bins for each that a spectrum resolves, so that a line's top is sampled
_LINE_BINS = 2 * PADDING  # either side of a line's top, under a Hann taper
_FLOOR_BINS = 48 * PADDING  # over which the floor is a median; lines fill only a small part of that many
_LOWEST_RING_HZ = 400.0  # below it lie the shaft's own lines, and no housing that rings
_BAND_COUNTS = (1, 2, 4, 8)  # into which the range above that is split in turn, as in a kurtogram
_WHITENING_HZ = 30.0  # over which a spectrum is levelled; a resonance is wider, and a tone narrower
_TRACKING_OVERSAMPLING = 6  # leaves room for the highest speed, and for straight lines between samples
_TINY = 1e-30  # keeps a silent signal from dividing by zero


class Turning(NamedTuple):
    """How the shaft turns during a snapshot."""

    mean_hz: float
    turns: Array | None = None  # (samples,), rising from 0; None if its speed is constant


class OrderSpectrum(NamedTuple):
    """A spectrum whose bins are orders of the shaft."""

    amplitudes: Array  # (bins,); a sine of amplitude A reads A
    heights_db: Array  # (bins,), over the floor around each
    bin_orders: float

    @property
    def top_order(self) -> float:
        """The highest order that it holds."""
        return (len(self.amplitudes) - 1) * self.bin_orders

    @property
    def line_orders(self) -> float:
        """How far a line reaches to either side of its top."""
        return _LINE_BINS * self.bin_orders

    def peak_bin(self, order: float, slack_orders: float = 0.0) -> int:
        """Return the bin of the highest point within a slack, and half a line, of an order below `top_order`."""
        reach_orders = slack_orders + self.line_orders / 4
        first = max(0, round((order - reach_orders) / self.bin_orders))
        return first + int(self.amplitudes[first : round((order + reach_orders) / self.bin_orders) + 1].argmax())

    def heights_at(self, orders: Array) -> Array:
        """Return the height at each of some orders, or 0 beyond the top."""
        return self._at(self.heights_db, orders)

    def amplitudes_at(self, orders: Array) -> Array:
        """Return the amplitude at each of some orders, or 0 beyond the top."""
        return self._at(self.amplitudes, orders)

    def _at(self, values: Array, orders: Array) -> Array:
        bins = np.rint(orders / self.bin_orders).astype(int)
        is_inside = (bins >= 0) & (bins < len(values))
        return np.where(is_inside, values[np.where(is_inside, bins, 0)], 0.0)


class Envelope(NamedTuple):
    """The spectrum of how strongly one band vibrates over time, in shares of its mean strength."""

    spectrum: OrderSpectrum
    band_hz: tuple[float, float]
    axis: str


def order_spectrum(signal: Array, duration_s: float, turning: Turning, *, top_order: float) -> OrderSpectrum:
    """Transform `(n,)` values that span this time evenly. A speed that varies has them spaced in angle first."""
    wanted_bins = top_order * duration_s * turning.mean_hz + _FLOOR_BINS
    signal = _thinned(signal, round(2 * wanted_bins * (1 if turning.turns is None else _TRACKING_OVERSAMPLING)))
    if turning.turns is not None:
        signal = _even_in_angle(signal, turning.turns)
    taper = np.hanning(len(signal)).astype(np.float32)
    size = scipy.fft.next_fast_len(PADDING * len(signal), real=True)
    bin_orders = len(signal) / size / (duration_s * turning.mean_hz)
    bins = round(top_order / bin_orders) + _FLOOR_BINS
    amplitudes = np.abs(scipy.fft.rfft((signal - signal.mean()) * taper, size)[:bins]) * (2 / taper.sum())
    heights_db = 20 * np.log10((amplitudes + _TINY) / (_running_median(amplitudes, _FLOOR_BINS) + _TINY))
    return OrderSpectrum(amplitudes, heights_db, bin_orders)


def envelopes(signal: Array, axis: str, rate_hz: float, turning: Turning, *, top_order: float) -> Iterator[Envelope]:
    """Yield the envelope spectra of `(n,)` samples: of bands of several widths, and of the whole less its tones.

    Which band a defect rings is not known beforehand, so each is tried. One must be as wide as the orders sought.
    """
    duration_s = len(signal) / rate_hz
    transform = scipy.fft.rfft(signal - signal.mean())
    first_bin = round(_LOWEST_RING_HZ * duration_s)
    ringing = transform[first_bin:]
    least_bins = top_order * turning.mean_hz * duration_s / 2
    if len(ringing) < least_bins:
        return
    magnitudes = np.abs(ringing)
    floor = _running_median(magnitudes, max(3, round(_WHITENING_HZ * duration_s)))
    whitened = ringing / (np.maximum(magnitudes, floor) + _TINY)

    for count in _BAND_COUNTS:
        width = len(ringing) // count
        if width < least_bins:
            break
        for source in (ringing, whitened) if count == 1 else (ringing,):
            for start in range(0, len(ringing) - width + 1, max(1, width // 2)):
                # Positive frequencies alone give the analytic signal, whose magnitude is the envelope.
                size = scipy.fft.next_fast_len(2 * width)
                envelope = np.abs(scipy.fft.ifft(source[start : start + width], size))
                band_hz = (round((first_bin + start) / duration_s), round((first_bin + start + width) / duration_s))
                envelope /= envelope.mean() + _TINY
                yield Envelope(order_spectrum(envelope, duration_s, turning, top_order=top_order), band_hz, axis)


def _thinned(signal: Array, least_samples: int) -> Array:
    """Resample `(n,)` values to about this many, if that is fewer, which makes the padded transform far cheaper."""
    samples = scipy.fft.next_fast_len(least_samples, real=True)
    if samples >= len(signal):
        return signal
    return np.asarray(scipy.fft.irfft(scipy.fft.rfft(signal, norm="forward"), samples, norm="forward"))


def _even_in_angle(signal: Array, turns: Array) -> Array:
    places = np.interp(np.linspace(0, turns[-1], len(signal)), turns, np.linspace(0, len(signal) - 1, len(turns)))
    return np.asarray(np.interp(places, np.arange(len(signal)), signal), np.float32)


def _running_median(values: Array, width: int) -> Array:
    """Take the median of each stretch of `(n,)` values, and draw straight lines between those."""
    stretches = max(1, len(values) // width)
    width = len(values) // stretches
    medians = np.median(values[: stretches * width].reshape(stretches, width), axis=1)
    return np.asarray(np.interp(np.arange(len(values)), (np.arange(stretches) + 0.5) * width, medians))
