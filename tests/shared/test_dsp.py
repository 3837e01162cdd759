import numpy as np
import pytest
import pywt
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from judder.dsp import resample, row_frequencies, scalogram, spectrogram
from judder.errors import InputError


def exact_scalogram(signal, rate_hz, columns=96, **row_options):
    """The definition in float64: the Morlet filter bank on a window padded eightfold, on a dense grid."""
    samples = len(signal)
    per_column = 8 * max(4, samples // columns)
    spectrum = np.fft.rfft(signal.astype(float) - signal.mean(dtype=float), 8 * samples)
    spectrum[-1] /= 2
    hz = np.fft.rfftfreq(8 * samples, 1 / rate_hz)
    centres_hz = row_frequencies(rate_hz=rate_hz, **row_options)
    bank = 2 * np.exp(-1.5 * np.pi**2 * (hz / centres_hz[:, None] - 1) ** 2)
    points = columns * per_column
    shift = np.exp(2j * np.pi * hz / rate_hz * (samples / points / 2 - 0.5))
    wave = np.fft.ifft(bank * spectrum * shift, 8 * points)[:, :points] * points / samples
    return np.log1p(np.abs(wave)).reshape(len(bank), columns, per_column).mean(axis=2)


def relative_error(ours, exact, axis=None):
    return np.linalg.norm(ours - exact, axis=axis) / np.linalg.norm(exact, axis=axis)


def vibration(seed, samples, level=1.0):
    rng = np.random.default_rng(seed)
    t = np.arange(samples)
    tones = sum(rng.uniform(0.3, 2) * np.sin(2 * np.pi * rng.uniform(0.02, 0.35) * t + k) for k in range(3))
    knock = np.where(t == rng.integers(samples), 6.0, 0.0)
    return (level * (tones + knock + rng.normal(size=samples) + 9.81)).astype(np.float32)


def sine(hz, rate_hz=800, samples=1024, amplitude=1.0):
    return (amplitude * np.sin(2 * np.pi * hz * np.arange(samples) / rate_hz)).astype(np.float32)


@pytest.mark.parametrize(("rate_hz", "samples"), [(800, 1024), (200, 256), (200, 200), (100, 127), (25600, 2560)])
@pytest.mark.parametrize("level", [1e-4, 1, 3000])
def test_scalogram_is_within_one_percent_of_its_definition(rate_hz, samples, level):
    signal = vibration(samples, samples, level)
    ours = scalogram(signal, rate_hz=rate_hz)
    exact = exact_scalogram(signal, rate_hz)
    assert relative_error(ours, exact) < 0.005
    if level <= 1:  # the logarithm of a loud signal magnifies the odd null
        assert relative_error(ours, exact, axis=1).max() < 0.01


@given(st.integers(64, 700), st.integers(1, 40), st.integers(1, 70))
def test_any_size_and_band_follow_the_definition(samples, rows, columns):
    signal = vibration(rows, samples)
    options = {"rate_hz": 800, "band_hz": (25, 250), "rows": rows, "columns": columns}
    assert relative_error(scalogram(signal, **options), exact_scalogram(signal, **options)) < 0.01


@pytest.mark.parametrize("row", [0, 15, 16, 31, 40, 47])
def test_a_sine_gives_its_amplitude_on_its_row(row):
    image = scalogram(sine(np.geomspace(10, 300, 48)[row], amplitude=2.5)[None, None], rate_hz=800)
    assert (image.shape, image.dtype) == ((1, 1, 48, 96), np.float32)
    assert image[0, 0, :, 48].argmax() == row
    np.testing.assert_allclose(np.expm1(image[0, 0, row, 30:66]), 2.5, rtol=0.005)


def test_scalogram_agrees_with_pywavelets():
    signal = vibration(0, 1152)
    hz = row_frequencies(rate_hz=800)
    scales = 800 / hz
    wave, _ = pywt.cwt(signal.astype(float) - signal.mean(), scales, "cmor1.5-1.0", precision=16)
    # PyWavelets scales by energy, and integrates over each sample, which droops by a sinc towards Nyquist.
    magnitude = np.abs(wave) * (2 / np.sqrt(scales) / np.sinc(hz / 800))[:, None]
    theirs = np.log1p(magnitude).reshape(48, 96, 12).mean(axis=2)
    assert relative_error(scalogram(signal, rate_hz=800), theirs) < 0.04


def test_gravity_does_not_show():
    assert scalogram(np.full(1024, 9.81), rate_hz=800).max() < 1e-6


def test_a_knock_at_the_end_does_not_wrap_round_to_the_start():
    signal = np.zeros(1024)
    signal[-1] = 1
    image = scalogram(signal, rate_hz=800)
    assert image[:, :8].max() < 0.003 * image.max()
    assert (image[:, 0] < 0.02 * image[:, -1]).all()


def test_a_window_does_not_depend_on_its_batch():
    batch = np.stack([vibration(seed, 1024) for seed in range(120)]).reshape(40, 3, 1024)
    np.testing.assert_allclose(scalogram(batch, rate_hz=800)[37:38], scalogram(batch[37:38], rate_hz=800), atol=1e-6)
    assert scalogram(batch[:0], rate_hz=800).shape == (0, 3, 48, 96)


@pytest.mark.parametrize(
    ("signal", "options", "cause"),
    [
        (np.full(64, np.nan), {"rate_hz": 800}, "NaN"),
        (np.zeros(1), {"rate_hz": 800}, "at least 2"),
        (np.zeros(64), {"rate_hz": 0}, "band"),
        (np.zeros(64), {"rate_hz": 200, "band_hz": (10, 300)}, "half of 200 Hz"),
    ],
)
def test_bad_input_names_its_cause(signal, options, cause):
    with pytest.raises(InputError, match=cause):
        scalogram(signal, **options)


@given(st.integers(2, 260), st.integers(1, 300))
def test_spectrogram_equals_scipy(segment, hop):
    hop = min(hop, segment)
    signals = np.stack([vibration(seed, 700) for seed in range(3)])
    options = {"nperseg": segment, "noverlap": segment - hop, "scaling": "spectrum", "mode": "magnitude"}
    _, _, theirs = scipy.signal.spectrogram(signals.astype(float), window="hann", **options)
    np.testing.assert_allclose(spectrogram(signals, segment_samples=segment, hop_samples=hop), 2 * theirs, atol=2e-5)


def test_spectrogram_gives_a_sine_its_amplitude():
    np.testing.assert_allclose(spectrogram(sine(100, amplitude=3) + 9.81)[16], 3, rtol=1e-4)


@pytest.mark.parametrize("rate_hz", [1000, 1600, 3200])
def test_resampling_keeps_the_band_and_folds_nothing_into_it(rate_hz):
    def lines(hz):
        slow = resample(sine(hz, rate_hz, round(1.28 * rate_hz)), samples=1024)
        return spectrogram(slow, segment_samples=1024)[:, 0]

    assert lines(100)[128] == pytest.approx(1, rel=0.001)
    assert lines(480).max() < 10 ** (-50 / 20)
