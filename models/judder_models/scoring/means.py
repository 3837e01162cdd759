"""Means that take one window at a time, for a reading. They are part of the scorer's stored state."""

import math

import msgspec
import numpy as np

from judder.arrays import Floats
from judder.messages.features import Spectrum
from judder.messages.readings import Lines

_SIGNIFICANT_DIGITS = 5  # finer than any accelerometer is calibrated, and it keeps the JSON short
_FAINTEST_POWER = 1e-20  # -200 dB, for an axis that holds nothing


def rounded(value: float) -> float:
    """Round a figure of a reading to a fixed number of significant digits."""
    return float(f"{value:.{_SIGNIFICANT_DIGITS}g}")


class Mean(msgspec.Struct):
    """The mean of a number that some windows lack."""

    total: float = 0.0
    count: int = 0

    def add(self, value: float | None) -> None:
        """Count the value, unless it is None."""
        if value is not None:
            self.total += value
            self.count += 1

    @property
    def value(self) -> float | None:
        """The rounded mean, or None if nothing was counted."""
        return rounded(self.total / self.count) if self.count else None


class MeanSpectrum(msgspec.Struct):
    """The mean power of the finest spectra that have come, as in Welch's method."""

    bin_hz: float = math.inf
    powers: Floats | None = None  # (axes, bins): the sum of the squared amplitudes
    count: int = 0

    def add(self, spectrum: Spectrum | None) -> None:
        """Count a spectrum of the same resolution. A finer one starts the mean afresh, and any other is left out."""
        if spectrum is None:
            return
        amplitudes = spectrum.amplitudes
        if self.powers is not None and spectrum.bin_hz == self.bin_hz and amplitudes.shape == self.powers.shape:
            self.powers += np.square(amplitudes)
            self.count += 1
        elif spectrum.bin_hz < self.bin_hz:
            self.bin_hz = spectrum.bin_hz
            self.powers = np.square(amplitudes)
            self.count = 1

    def as_spectrum(self) -> Spectrum | None:
        """Return the RMS amplitude of each bin, or None if nothing was counted."""
        if self.powers is None:
            return None
        return Spectrum(self.bin_hz, np.sqrt(self.powers / self.count))

    def as_lines(self) -> Lines | None:
        """Return the mean as a reading carries it, in tenths of a dB, or None if nothing was counted."""
        if self.powers is None:
            return None
        levels_db = 10 * np.log10(self.powers.astype(float) / self.count + _FAINTEST_POWER)
        return Lines(round(self.bin_hz, 6), levels_db.round(1).tolist())
