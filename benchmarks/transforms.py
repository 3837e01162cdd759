"""The scalogram and the spectrogram beside other libraries, each taken from raw windows to the finished image."""

from timing import compare  # isort: skip

import numpy as np
import scipy.signal
import torch
from libraries import with_fcwt, with_pywavelets, with_ssqueezepy

from judder.dsp import scalogram, spectrogram


def scalograms(rate_hz, samples):
    """Return each library's scalogram, judder's first."""
    return {
        "judder": lambda batch: scalogram(batch, rate_hz=rate_hz),
        "fCWT": with_fcwt(rate_hz, samples),
        "ssqueezepy": with_ssqueezepy(rate_hz, samples),
        "PyWavelets": with_pywavelets(rate_hz, samples),
    }


def spectrograms(segment):
    """Return each library's spectrogram, judder's first."""
    taper = torch.hann_window(segment)
    options = {"window": "hann", "nperseg": segment, "noverlap": segment // 2, "mode": "magnitude"}

    def with_torch(batch):
        signals = torch.from_numpy(batch).flatten(0, 1)
        return torch.stft(signals, segment, segment // 2, window=taper, center=False, return_complex=True).abs()

    return {
        "judder": lambda batch: spectrogram(batch, segment_samples=segment),
        "torch.stft": with_torch,
        "scipy.signal": lambda batch: scipy.signal.spectrogram(batch, **options),
    }


def main():
    rng = np.random.default_rng()
    for rate_hz, samples, axes in (800, 1024, 3), (200, 256, 3), (25600, 2560, 2):
        for count in 64, 1:
            batch = rng.normal(size=(count, axes, samples)).astype(np.float32)
            compare(f"Scalogram, {count} x {axes} x {samples} at {rate_hz} Hz", scalograms(rate_hz, samples), batch)
    for samples, segment in (1024, 128), (40960, 1024):
        for count in 64, 1:
            batch = rng.normal(size=(count, 3, samples)).astype(np.float32)
            compare(f"Spectrogram, {count} x 3 x {samples}, segments of {segment}", spectrograms(segment), batch)


if __name__ == "__main__":
    main()
