"""Which rises last, and the score that follows from them. Arrays end in `(indicators, axes + 1)`."""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel

LASTING_WINDOWS = 5  # an indicator counts by its median over this many
HISTORY_WINDOWS = 6  # knocks that touch this many in a row are the machine's own
_MOST_SHAPE_SCORE = 1.5  # the waveform's shape can warn; only its size can be dangerous
_LEAST_SHARE = -4.0  # of a margin, which keeps the score of a very quiet machine above zero


@kernel
def lasting_rises(history_db: Floats, knocked: Array, robust: Array, any_knock: Array) -> Floats:
    """Map the rises of the latest windows, oldest first, to those that last.

    That is the median of five, in which a `knocked` window shows no rise unless the indicator is `robust`; or the
    least of six, knocked or not. The indicators marked in `any_knock` soar with any knock, and have only the latter.
    """
    windows, rows, channels = history_db.shape
    lasting = np.empty((rows, channels), np.float32)
    recent = np.empty(min(windows, LASTING_WINDOWS), np.float32)
    for row in range(rows):
        for channel in range(channels):
            least = np.float32(np.inf if windows == HISTORY_WINDOWS else 0)
            for window in range(windows):
                rise = history_db[window, row, channel]
                if np.isnan(rise):
                    rise = -np.inf
                least = min(least, rise)
                if window >= windows - len(recent):
                    recent[windows - 1 - window] = -np.inf if knocked[window] and not robust[row] else rise
            lasting[row, channel] = least if any_knock[row] else np.maximum(least, _lower_median(recent))
    return lasting


@kernel
def _lower_median(values: Floats) -> float:
    for value in values:
        below = above = 0
        for other in values:
            below += other < value
            above += other > value
        if below <= (len(values) - 1) // 2 and above <= len(values) // 2:
            break
    return float(value)


@kernel
def scores_of(rises_db: Floats, margins_db: Floats, live: Array, turning: Array, shapes: Array) -> Floats:
    """Return each indicator's score, or 0 where it does not count.

    It is 0.5 at the healthy level and 1 at the limit. Beyond that it is the amplitude in multiples of the limit's.
    """
    rows, channels = rises_db.shape
    all_live = live.all()
    scores = np.zeros((rows, channels), np.float32)
    for row in range(rows):
        for channel in range(channels):
            rise = rises_db[row, channel]
            margin = margins_db[row, channel]
            counts = all_live if channel == channels - 1 else live[channel] and not (turning[row] and all_live)
            if not (counts and np.isfinite(rise) and np.isfinite(margin)):
                continue
            if rise <= margin:
                scores[row, channel] = 2 ** (max(rise / margin, _LEAST_SHARE) - 1)
            else:
                ratio = 10 ** (min(rise - margin, 200) / 20)
                scores[row, channel] = min(ratio, _MOST_SHAPE_SCORE) if shapes[row] else ratio
    return scores
