"""Samples that a sensor took and that never arrived. `first_sample` and the clock skip them."""

import numpy as np

from judder.arrays import Array
from judder.errors import InputError
from judder.messages.frames import Frame


def lose_at_random(frame: Frame, share: float, *, seed: int = 0) -> list[Frame]:
    """Return the unbroken runs that are left when each sample is lost with a chance of `share`."""
    if not 0 <= share <= 1:
        raise InputError(f"the share of lost samples must be from 0 to 1, not {share:g}")
    rng = np.random.default_rng([seed, frame.first_sample])
    return _runs(frame, rng.random(frame.length) >= share)


def lose_regularly(frame: Frame, *, from_s: float = 0.0, to_s: float = np.inf, one_in: int = 16) -> list[Frame]:
    """Return the runs that are left when one sample in `one_in` is lost, as a busy PX4 logger does for seconds on end.

    `from_s` and `to_s` count from the frame's start.
    """
    if one_in < 2:
        raise InputError(f"losing one sample in {one_in} leaves nothing")
    numbers = np.arange(frame.length)
    busy = (from_s <= numbers / frame.rate_hz) & (numbers / frame.rate_hz < to_s)
    due = (frame.first_sample + numbers + 1) % one_in == 0
    return _runs(frame, ~(busy & due))


def _runs(frame: Frame, kept: Array) -> list[Frame]:
    edges = np.flatnonzero(np.diff(kept, prepend=False, append=False))
    return [frame.cut(start, stop) for start, stop in edges.reshape(-1, 2).tolist()]
