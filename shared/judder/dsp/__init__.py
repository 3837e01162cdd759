"""Signal processing on batches of windows, time last."""

from judder.dsp.cwt import row_frequencies, scalogram
from judder.dsp.resampling import resample
from judder.dsp.stft import spectrogram

__all__ = ["resample", "row_frequencies", "scalogram", "spectrogram"]
