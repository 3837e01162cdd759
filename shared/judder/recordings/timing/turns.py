"""Finds sensors that take turns under each timestamp, with no column to say so."""

import numpy as np

from judder.arrays import Array, Floats
from judder.errors import InputError
from judder.recordings.timing.steps import batch_starts
from judder.recordings.timing.wander import EVEN_ADVICE

_MOST_SENSORS = 8  # more rows to a stamp are a batch of one sensor
_FEWEST_STAMPS = 200  # from which two rows' levels are known to within a fifth
_LEAST_REGULAR_SHARE = 0.95  # of the stamps have the same number of rows
_LEAST_LEVEL_RATIO = 1.5  # between two places under a stamp; one sensor's samples do not know their place
_LEAST_OFFSET_SIGMAS = 1  # likewise for their means


def refuse_sensors_in_turns(times_ns: Array, axes: Floats) -> None:
    """Raise an `InputError` if `(axes, n)` samples differ by their place among the rows that share a stamp."""
    if np.count_nonzero(np.diff(times_ns[: _MOST_SENSORS + 1])) == _MOST_SENSORS:
        return
    starts = batch_starts(times_ns)
    sizes = np.diff(starts)
    if len(sizes) < _FEWEST_STAMPS:
        return
    count = int(np.median(sizes))
    if not 1 < count <= _MOST_SENSORS or np.mean(sizes == count) < _LEAST_REGULAR_SHARE:
        return
    samples = axes[:, starts[:-1][sizes == count] + np.arange(count)[:, None]]  # (axes, places, stamps)
    # From quantiles, since one knock lands in one place.
    lows, middles, highs = np.quantile(np.nan_to_num(samples).astype(float), [0.16, 0.5, 0.84], axis=2)
    sigmas = (highs - lows) / 2
    is_measured = sigmas.min(axis=1) > 0
    differ_in_level = sigmas.max(axis=1) > _LEAST_LEVEL_RATIO * sigmas.min(axis=1)
    differ_in_offset = np.ptp(middles, axis=1) > _LEAST_OFFSET_SIGMAS * sigmas.max(axis=1)
    if (is_measured & (differ_in_level | differ_in_offset)).any():
        raise InputError(
            f"each timestamp has {count} rows that differ as several sensors or devices do, and no column says which "
            f"is which; add a column called device or, {EVEN_ADVICE}"
        )
