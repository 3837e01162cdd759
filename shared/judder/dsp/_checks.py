"""What every transform asks of its input."""

import numpy as np
from numpy.typing import ArrayLike

from judder.arrays import Floats
from judder.errors import InputError


def as_signals(windows: ArrayLike, *, at_least: int) -> Floats:
    """Return `windows` as contiguous float32, or say why it cannot be transformed."""
    signals = np.ascontiguousarray(windows, dtype=np.float32)
    if signals.shape[-1] < at_least:
        raise InputError(f"windows need at least {at_least} samples along the last axis, got shape {signals.shape}")
    if not np.isfinite(signals).all():
        raise InputError("windows hold NaN or infinite samples")
    return signals
