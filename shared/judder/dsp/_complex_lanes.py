"""Complex arithmetic on 16 lanes at once, for use inside kernels.

A *buffer* is float32 of shape `(points, 2, LANES)`: for each point the real parts, then the imaginary parts.
"""

from typing import NamedTuple

from judder.arrays import Floats
from judder.dsp._lanes import Lanes, load, multiply_add, sqrt, store
from judder.dsp.jit import kernel


class ComplexLanes(NamedTuple):
    """One complex number in each lane."""

    real: Lanes
    imag: Lanes


@kernel
def load_point(buffer: Floats, point: int) -> ComplexLanes:
    """Read one point of a buffer. Bounds are not checked."""
    return ComplexLanes(load(buffer, 2 * point), load(buffer, 2 * point + 1))


@kernel
def store_point(buffer: Floats, point: int, value: ComplexLanes) -> None:
    """Write one point of a buffer. Bounds are not checked."""
    store(buffer, 2 * point, value.real)
    store(buffer, 2 * point + 1, value.imag)


@kernel
def plus(a: ComplexLanes, b: ComplexLanes) -> ComplexLanes:
    """Return a + b."""
    return ComplexLanes(a.real + b.real, a.imag + b.imag)


@kernel
def minus(a: ComplexLanes, b: ComplexLanes) -> ComplexLanes:
    """Return a - b."""
    return ComplexLanes(a.real - b.real, a.imag - b.imag)


@kernel
def plus_i(a: ComplexLanes, b: ComplexLanes) -> ComplexLanes:
    """Return a + ib."""
    return ComplexLanes(a.real - b.imag, a.imag + b.real)


@kernel
def minus_i(a: ComplexLanes, b: ComplexLanes) -> ComplexLanes:
    """Return a - ib."""
    return ComplexLanes(a.real + b.imag, a.imag - b.real)


@kernel
def scaled(value: ComplexLanes, factor: float) -> ComplexLanes:
    """Multiply every lane by one real number."""
    return ComplexLanes(value.real * factor, value.imag * factor)


@kernel
def times(value: ComplexLanes, factor: complex) -> ComplexLanes:
    """Multiply every lane by one complex number."""
    real = value.real * factor.real - value.imag * factor.imag
    imag = multiply_add(value.imag, factor.real, value.real * factor.imag)
    return ComplexLanes(real, imag)


@kernel
def magnitude(value: ComplexLanes) -> Lanes:
    """Return the absolute value of each lane."""
    return sqrt(value.real * value.real + value.imag * value.imag)
