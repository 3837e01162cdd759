"""Signal processing on batches of windows. Time is the last axis, and accelerations are in m/s².

The transforms that users call are exported here. The other modules measure the figures that the pipeline judges.
"""

from judder.dsp.cwt import row_frequencies, scalogram
from judder.dsp.resampling import resample
from judder.dsp.stft import spectrogram

__all__ = ["resample", "row_frequencies", "scalogram", "spectrogram"]
