"""The last seconds of a stretch, kept at a low rate, for windows too short to resolve the shaft.

Half-overlapped Hann windows add up to the signal itself (overlap-add). So each window is tapered, cut down to the band
below about 1.3 kHz, and added to those before it. The envelope is treated alike. That keeps seconds of a 50 kHz sensor
in a few tens of kilobytes, and each window still sees only the past.
"""

from functools import lru_cache

import msgspec
import numpy as np
import scipy.fft

from judder.arrays import Array, Floats
from judder.dsp.envelope import HIGHEST_LINE_HZ
from judder.dsp.spectra import hann
from judder.dsp.vibration import holds_knock, measure_vibration
from judder.messages.features import LongView, Spectrum, Window

_KEPT_RATE_HZ = 2560  # holds 1 kHz with room to spare
_HANN_SINE_GAIN = 4  # under a Hann taper, a sine of amplitude 1 gives a bin of a quarter of the number of samples
_LEAST_ENVELOPE_MS2 = 1e-20  # only keeps a dead axis from dividing by zero


class Lookback(msgspec.Struct):
    """The sum of the latest tapered windows of one stretch. Its last half window still tapers off."""

    signals: Floats | None = None  # (axes, n) in m/s², then as many rows again for the envelopes, if there are any
    piece_samples: int = 0  # of one window, at the kept rate
    index: int = 0  # the number of the last window in its stretch
    from_the_start: bool = True  # nothing has been dropped, so its first half window tapers too

    def extend(
        self, window: Window, transform: Array, envelope_transform: Array | None, *, number: int, span_s: float
    ) -> LongView:
        """Add the window with this number in its stretch, and return the spectra of up to the last `span_s` seconds.

        Both transforms are `(axes, bins)`: the `rfft` of the window's tapered samples, and that of their envelope.
        """
        half_piece_samples = min(window.samples // 2, round(_KEPT_RATE_HZ * window.duration_s / 2))
        piece_samples = 2 * half_piece_samples
        piece = scipy.fft.irfft(transform, piece_samples) * np.float32(piece_samples / window.samples)
        if envelope_transform is not None:
            piece = np.concatenate([piece, scipy.fft.irfft(envelope_transform, piece_samples)])
        kept_halves = max(2, round(2 * span_s / window.duration_s))
        signals = self._overlap_add(piece, number, most_samples=kept_halves * half_piece_samples)
        return self._analyse(signals, axes=len(transform), rate_hz=piece_samples / window.duration_s)

    def _overlap_add(self, piece: Floats, number: int, *, most_samples: int) -> Floats:
        """Return the new sum. It starts afresh if the piece is not the next one, or has another shape."""
        rows, piece_samples = piece.shape
        half = piece_samples // 2
        earlier = self.signals
        is_next = number == self.index + 1 and piece_samples == self.piece_samples
        if earlier is not None and is_next and len(earlier) == rows:
            joined = np.concatenate([earlier, piece[:, half:]], axis=1)
            joined[:, -2 * half : -half] += piece[:, :half]
        else:
            joined = piece
            self.from_the_start = True
        if joined.shape[1] > most_samples:
            self.from_the_start = False
        self.signals = np.ascontiguousarray(joined[:, -most_samples:])
        self.piece_samples = piece_samples
        self.index = number
        return self.signals

    def _analyse(self, signals: Floats, *, axes: int, rate_hz: float) -> LongView:
        """Exchange the taper that the sum has for one long Hann taper, and transform it."""
        samples = signals.shape[1]
        taper = _taper_of_sum(samples, self.piece_samples, self.from_the_start)
        means = signals.sum(axis=1, keepdims=True) / taper.sum()
        centred = signals - means * taper
        transform = scipy.fft.rfft(centred * (hann(samples) / taper))
        bin_hz = rate_hz / samples
        bins = int(np.ceil(HIGHEST_LINE_HZ / bin_hz)) + 1
        amplitudes = np.abs(transform[:, :bins]) * np.float32(_HANN_SINE_GAIN / samples)
        envelope = None
        if len(signals) > axes:
            envelope = Spectrum(bin_hz, amplitudes[axes:] / np.maximum(means[axes:], _LEAST_ENVELOPE_MS2))
        # With only a window or two, the taper would pass for a knock. The window's own figures tell then.
        knocked = samples > 2 * self.piece_samples and holds_knock(measure_vibration(centred[:axes]))
        return LongView(Spectrum(bin_hz, amplitudes[:axes]), envelope, knocked)


@lru_cache(maxsize=128)
def _taper_of_sum(samples: int, piece_samples: int, from_the_start: bool) -> Floats:
    """Return the weight that each sample of the sum already has. It is nowhere below one long Hann taper."""
    half = piece_samples // 2
    taper = np.ones(samples, np.float32)
    taper[-half:] = hann(piece_samples)[half:]
    if from_the_start:
        taper[:half] = hann(piece_samples)[:half]
    return taper
