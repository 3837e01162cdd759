"""The scalogram and the spectrogram beside other libraries, each taken from raw windows to the finished image."""

from timing import compare  # isort: skip

import fcwt
import numpy as np
import pywt
import scipy.signal
import ssqueezepy
import torch

from judder.dsp import row_frequencies, scalogram, spectrogram


def finisher(samples):
    """Magnitude, column means and logarithm in the cheapest order: one matrix product, then 96 logarithms a row."""
    column = np.arange(samples) * 96 // samples
    pooling = ((column[:, None] == np.arange(96)) / np.bincount(column)).astype(np.float32)
    return lambda wave: np.log1p(np.abs(wave) @ pooling)


def scalograms(rate_hz, samples):
    hz, finish = row_frequencies(rate_hz=rate_hz), finisher(samples)
    scales = rate_hz / hz

    def centred(batch):
        return (batch - batch.mean(axis=-1, keepdims=True)).reshape(-1, samples)

    def with_pywavelets(batch):
        return finish(pywt.cwt(centred(batch), scales, "cmor1.5-1.0", method="fft")[0])

    wavelet = ssqueezepy.Wavelet(("morlet", {"mu": 5.44, "dtype": "float32"}))
    ssq_scales = (scales * 5.44 / (2 * np.pi))[::-1].astype(np.float32)

    def with_ssqueezepy(batch):
        return [
            finish(ssqueezepy.cwt(axes, wavelet, scales=ssq_scales)[0]) for axes in np.split(centred(batch), len(batch))
        ]

    morlet = fcwt.Morlet(0.866)
    fcwt_scales = fcwt.Scales(morlet, fcwt.FCWT_LOGSCALES, int(rate_hz), float(hz[0]), float(hz[-1]), 48)
    engine, wave = fcwt.FCWT(morlet, 1, False, True), np.zeros((48, samples), np.complex64)

    def with_fcwt(batch, _keep_alive=morlet):
        images = []
        for signal in centred(batch):
            engine.cwt(signal, fcwt_scales, wave)
            images.append(finish(wave))
        return images

    return {
        "judder": lambda batch: scalogram(batch, rate_hz=rate_hz),
        "fCWT": with_fcwt,
        "ssqueezepy": with_ssqueezepy,
        "PyWavelets": with_pywavelets,
    }


def spectrograms(segment):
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
