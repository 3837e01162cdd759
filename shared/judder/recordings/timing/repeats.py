"""Drops rows that a logger wrote twice."""

import numpy as np

from judder.recordings.timing.rough_period import rough_period
from judder.recordings.timing.rows import TimedRows

_MOST_REPEATED_SHARE = 0.3  # of the stamps; with more, the rows are taken to be stamped coarsely or in batches
_MAKING_UP_PERIODS = 1.5  # half way from an ordinary step to one that holds the period of the repeated stamp too


def without_repeats(block: TimedRows) -> TimedRows:
    """Return the block less the rows that were logged twice.

    On a steady clock, a repeated stamp has one of two causes. If the step before or after it is two periods long, the
    row is a sample of its own that got its neighbour's stamp, and it is kept. Otherwise the row was written twice.
    On a clock that is not steady the two cannot be told apart, and all rows are kept.
    """
    steps_ns = np.diff(block.times_ns)
    zero_steps = np.flatnonzero(steps_ns == 0)
    if not 0 < len(zero_steps) < _MOST_REPEATED_SHARE * len(steps_ns):
        return block

    moving_steps = np.flatnonzero(steps_ns)
    distinct_times_ns = block.times_ns[np.append(0, moving_steps + 1)]
    rough = rough_period(distinct_times_ns)
    if not rough.is_steady:
        return block

    places = np.searchsorted(moving_steps, zero_steps)
    step_before_ns = steps_ns[moving_steps[np.maximum(places - 1, 0)]]
    step_after_ns = steps_ns[moving_steps[np.minimum(places, len(moving_steps) - 1)]]
    is_written_twice = np.maximum(step_before_ns, step_after_ns) < _MAKING_UP_PERIODS * rough.period_ns
    dropped_rows = zero_steps[is_written_twice] + 1
    return TimedRows(np.delete(block.times_ns, dropped_rows), np.delete(block.rows, dropped_rows, axis=1))
