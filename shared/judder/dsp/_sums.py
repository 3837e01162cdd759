"""Sums for kernels. These loops are vectorised, while numba's own `sum` takes one value at a time."""

import numpy as np

from judder.arrays import Floats
from judder.dsp.jit import kernel


@kernel
def float64_sum(values: Floats) -> float:
    """Return the sum of `(n,)`, precise enough for a mean that is to be removed from a faint signal."""
    total = 0.0
    for t in range(len(values)):
        total += values[t]
    return total


@kernel
def float32_sum(values: Floats) -> float:
    """Return the sum of `(n,)`. This is quicker, and precise enough to compare with a threshold."""
    total = np.float32(0)
    for t in range(len(values)):
        total += values[t]
    return float(total)
