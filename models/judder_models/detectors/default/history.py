"""The rises of a sensor's latest windows, and which of them are sustained.

A rise is in dB over the healthy level. One window's rises are `(indicators, channels)`, and a history is
`(windows, indicators, channels)`, oldest first.
"""

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp.jit import kernel
from judder.messages.features import Features
from judder_models.detectors.interface import Memory
from judder_models.measures.activity import is_knocked
from judder_models.measures.indicator_table import ALL_AXES
from judder_models.measures.tally import weight_of

MEDIAN_WINDOWS = 5  # an indicator counts by its median over this many, of which a knock touches only two
_HISTORY_WINDOWS = 6  # knocks that touch this many in a row are the machine's own
_RING_DOWN_DB = 3.0  # by which the ringing after a knock falls from window to window, even on a soft mount


def extend_history(memory: Memory, item: Features, rises_db: Floats) -> Floats:
    """Add a window's rises to the memory, and return the history that ends with them."""
    earlier_db = memory.rises_db
    if earlier_db is None or earlier_db.shape[1:] != rises_db.shape:  # another release may have had other indicators
        earlier_db = np.empty((0, *rises_db.shape), np.float32)
    history_db = np.concatenate([earlier_db[1 - _HISTORY_WINDOWS :], rises_db[None]])
    windows = len(history_db)
    has_knock = is_knocked(item) or _rings_down(history_db, item, memory)
    memory.rises_db = history_db
    memory.knocked = [*memory.knocked, has_knock][-windows:]
    memory.starts_ns = [*memory.starts_ns, item.window.start_ns][-windows:]
    return history_db


def _rings_down(history_db: Floats, item: Features, memory: Memory) -> bool:
    """Say whether the window before this one had a knock, and what rose most in it is dying away."""
    if len(history_db) < 2 or not item.window.follows or not memory.knocked[-1]:
        return False
    before_db, now_db = np.nan_to_num(history_db[-2:, :, ALL_AXES], nan=-np.inf)
    row = before_db.argmax()
    return bool(0 < now_db[row] < before_db[row] - _RING_DOWN_DB * weight_of(item.window))


@kernel
def sustained_rises(history_db: Floats, knocked: Array, is_robust: Array, is_impulsive: Array) -> Floats:
    """Return the `(indicators, channels)` rises that have lasted. Each is the higher of two figures.

    - The median of the last five windows. A `knocked` one shows no rise, unless the indicator `is_robust`.
    - The least of all six, knocked or not. Until there are six, it shows no rise.

    An indicator that `is_impulsive` soars with any knock, however slight, and has only the second figure.
    """
    windows, rows, channels = history_db.shape
    sustained_db = np.empty((rows, channels), np.float32)
    recent_db = np.empty(min(windows, MEDIAN_WINDOWS), np.float32)
    for row in range(rows):
        for channel in range(channels):
            least_db = np.float32(np.inf if windows == _HISTORY_WINDOWS else 0)
            for window in range(windows):
                rise_db = history_db[window, row, channel]
                if np.isnan(rise_db):
                    rise_db = -np.inf
                least_db = min(least_db, rise_db)
                age = windows - 1 - window
                if age < len(recent_db):
                    is_spoilt = knocked[window] and not is_robust[row]
                    recent_db[age] = -np.inf if is_spoilt else rise_db
            if is_impulsive[row]:
                sustained_db[row, channel] = least_db
            else:
                sustained_db[row, channel] = np.maximum(least_db, _lower_median(recent_db))
    return sustained_db


@kernel
def _lower_median(values: Floats) -> float:
    """Return the middle value, or the lower of the two. For so few values, counting needs no copy and no sort."""
    for value in values:
        below = 0
        above = 0
        for other in values:
            if other < value:
                below += 1
            if other > value:
                above += 1
        if below <= (len(values) - 1) // 2 and above <= len(values) // 2:
            break
    return float(value)
