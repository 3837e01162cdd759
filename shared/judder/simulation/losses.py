"""Samples that a sensor took and that never arrived. `first_sample` and the clock skip them."""

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame


def lose_at_random(frame: Frame, share: float, *, seed: int = 0) -> list[Frame]:
    """Return the unbroken runs that are left when each sample is lost with a chance of `share`, from 0 to 1.

    The losses depend on the frame's `first_sample` too, so one seed serves all frames of a recording.
    """
    if not 0 <= share <= 1:
        raise InputError(f"the share of lost samples must be from 0 to 1, not {share:g}")
    rng = np.random.default_rng([seed, frame.first_sample])
    is_lost = rng.random(frame.length) < share
    return _remaining_runs(frame, is_lost)


def lose_regularly(frame: Frame, *, from_s: float = 0.0, to_s: float = np.inf, one_in: int = 16) -> list[Frame]:
    """Return the runs that are left when one sample in `one_in` is lost, as a busy PX4 logger does for seconds on end.

    `from_s` and `to_s` count from the frame's start. The pattern follows the sensor's own count of samples, so it
    carries on from one frame to the next.
    """
    if one_in < 2:
        raise InputError(f"losing one sample in {one_in} leaves nothing")
    indices = np.arange(frame.length)
    times_s = indices / frame.rate_hz
    is_logger_busy = (from_s <= times_s) & (times_s < to_s)
    is_last_of_group = (frame.first_sample + indices + 1) % one_in == 0
    return _remaining_runs(frame, is_logger_busy & is_last_of_group)


def _remaining_runs(frame: Frame, is_lost: Array) -> list[Frame]:
    # With a lost sample imagined beyond each end, the changes alternate between the start and the stop of a run.
    changes = np.flatnonzero(np.diff(is_lost, prepend=True, append=True))
    return [frame.cut(start, stop) for start, stop in changes.reshape(-1, 2).tolist()]
