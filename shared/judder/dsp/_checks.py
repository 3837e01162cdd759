"""The checks that the public transforms make on their input."""

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Floats
from judder.errors import InputError


def as_signals(windows: ArrayLike, *, min_samples: int) -> Floats:
    """Return `(..., samples)` as contiguous float32. Raise `InputError` if it is too short or not finite."""
    signals = np.ascontiguousarray(windows, dtype=np.float32)
    if signals.shape[-1] < min_samples:
        raise InputError(f"windows need at least {min_samples} samples along the last axis, got shape {signals.shape}")
    if not np.isfinite(signals).all():
        raise InputError("windows hold NaN or infinite samples")
    return signals
