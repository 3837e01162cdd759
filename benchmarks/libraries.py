"""The scalogram as other libraries make it, from raw windows `(n, axes, samples)` to `(n * axes, 48, 96)`."""

import numpy as np

from judder.dsp import row_frequencies


def _finisher(samples):
    """Magnitude, column means and logarithm in the cheapest order: one matrix product, then 96 logarithms a row."""
    column = np.arange(samples) * 96 // samples
    pooling = ((column[:, None] == np.arange(96)) / np.bincount(column)).astype(np.float32)
    return lambda wave: np.log1p(np.abs(wave) @ pooling)


def _signals(batch):
    return (batch - batch.mean(axis=-1, keepdims=True)).reshape(-1, batch.shape[-1])


def with_pywavelets(rate_hz, samples):
    """Return the transform by PyWavelets' FFT method."""
    import pywt

    scales = rate_hz / row_frequencies(rate_hz=rate_hz)
    finish = _finisher(samples)
    return lambda batch: finish(pywt.cwt(_signals(batch), scales, "cmor1.5-1.0", method="fft")[0]).swapaxes(0, 1)


def with_ssqueezepy(rate_hz, samples):
    """Return the transform by ssqueezepy, a window at a time."""
    import ssqueezepy

    wavelet = ssqueezepy.Wavelet(("morlet", {"mu": 5.44, "dtype": "float32"}))
    finish = _finisher(samples)
    scales = (rate_hz / row_frequencies(rate_hz=rate_hz) * 5.44 / (2 * np.pi))[::-1].astype(np.float32)
    return lambda batch: np.concatenate([finish(ssqueezepy.cwt(_signals(w), wavelet, scales=scales)[0]) for w in batch])


def with_fcwt(rate_hz, samples):
    """Return the transform by fCWT, a signal at a time. It needs FFTW."""
    import fcwt

    hz = row_frequencies(rate_hz=rate_hz)
    finish = _finisher(samples)
    morlet = fcwt.Morlet(0.866)
    scales = fcwt.Scales(morlet, fcwt.FCWT_LOGSCALES, int(rate_hz), float(hz[0]), float(hz[-1]), 48)
    engine = fcwt.FCWT(morlet, 1, False, True)
    wave = np.zeros((48, samples), np.complex64)

    def transform(batch, _keep_alive=morlet):
        images = np.empty((batch.shape[0] * batch.shape[1], 48, 96), np.float32)
        for signal, image in zip(_signals(batch), images, strict=True):
            engine.cwt(signal, scales, wave)
            image[:] = finish(wave)
        return images

    return transform
