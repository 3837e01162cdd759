"""Sixteen inverse FFTs at once, one in each SIMD lane, by the mixed-radix Stockham algorithm.

There is one *pass* for each factor of the size, which is that pass's *radix*. A pass reads one buffer and writes the
other, so the result needs no reordering. It consists of *butterflies*: inverse DFTs of `radix` points, named a, b, c
and so on, whose k-th output is then multiplied by the k-th power of a root of unity, the *twiddle factor*.

Buffers have the layout that `_complex_lanes` describes.
"""

from typing import NamedTuple

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp._complex_lanes import ComplexLanes, load_point, minus, minus_i, plus, plus_i, scaled, store_point, times
from judder.dsp._lanes import multiply_add
from judder.dsp.jit import kernel


class _Butterfly(NamedTuple):
    """Where one butterfly reads and writes. Positions and steps count points."""

    source: Floats
    first_input: int
    input_step: int  # the size over the radix, so `roots[input_step]` is the butterfly's own root of unity
    target: Floats
    first_output: int
    output_step: int
    roots: Array
    twiddle: int  # the index of its twiddle factor in `roots`


def unit_roots(points: int) -> Array:
    """Return `exp(2πik / points)` for each k, as complex64: the table that `inverse_fft` needs for this size."""
    return np.exp(2j * np.pi * np.arange(points) / points).astype(np.complex64)


@kernel
def inverse_fft(buffer: Floats, spare: Floats, roots: Array) -> Floats:
    """Transform the first `len(roots)` points of `buffer`, without dividing by their number.

    Both buffers are overwritten. Return the one that holds the result.
    """
    unfactored = len(roots)
    stride = 1
    while unfactored > 1:
        radix = _next_radix(unfactored)
        _run_pass(buffer, spare, roots, radix, stride)
        buffer, spare = spare, buffer
        unfactored //= radix
        stride *= radix
    return buffer


@kernel
def _next_radix(size: int) -> int:
    """Return 4 if it divides `size`, as one such pass does the work of two of radix 2. Else return the least factor."""
    if size % 4 == 0:
        return 4
    radix = 2
    while size % radix != 0:
        radix += 1
    return radix


@kernel
def _run_pass(source: Floats, target: Floats, roots: Array, radix: int, stride: int) -> None:
    """Run all butterflies of one pass. `stride` is the product of the radices of the passes before it."""
    butterflies = len(roots) // radix
    for group_start in range(0, butterflies, stride):
        for offset in range(stride):
            butterfly = _Butterfly(
                source=source,
                first_input=group_start + offset,
                input_step=butterflies,
                target=target,
                first_output=radix * group_start + offset,
                output_step=stride,
                roots=roots,
                twiddle=group_start,
            )
            if radix == 4:
                _radix_4(butterfly)
            elif radix == 2:
                _radix_2(butterfly)
            elif radix == 3:
                _radix_3(butterfly)
            elif radix == 5:
                _radix_5(butterfly)
            else:
                _any_radix(butterfly, radix)


@kernel
def _radix_2(butterfly: _Butterfly) -> None:
    a = _read(butterfly, 0)
    b = _read(butterfly, 1)
    _write_first(butterfly, plus(a, b))
    _write_last(butterfly, 1, minus(a, b))


@kernel
def _radix_3(butterfly: _Butterfly) -> None:
    """The cube roots of unity are 1 and -1/2 ± i sin(120°)."""
    a = _read(butterfly, 0)
    b = _read(butterfly, 1)
    c = _read(butterfly, 2)
    b_plus_c = plus(b, c)
    b_minus_c = minus(b, c)
    sine = butterfly.roots[butterfly.input_step].imag
    cosine_part = plus(a, scaled(b_plus_c, -0.5))
    _write_first(butterfly, plus(a, b_plus_c))
    _write(butterfly, 1, plus_i(cosine_part, scaled(b_minus_c, sine)))
    _write_last(butterfly, 2, plus_i(cosine_part, scaled(b_minus_c, -sine)))


@kernel
def _radix_4(butterfly: _Butterfly) -> None:
    """The fourth roots of unity are ±1 and ±i, so sums and differences are enough."""
    a = _read(butterfly, 0)
    b = _read(butterfly, 1)
    c = _read(butterfly, 2)
    d = _read(butterfly, 3)
    a_plus_c = plus(a, c)
    b_plus_d = plus(b, d)
    a_minus_c = minus(a, c)
    b_minus_d = minus(b, d)
    _write_first(butterfly, plus(a_plus_c, b_plus_d))
    _write(butterfly, 1, plus_i(a_minus_c, b_minus_d))
    _write(butterfly, 2, minus(a_plus_c, b_plus_d))
    _write_last(butterfly, 3, minus_i(a_minus_c, b_minus_d))


@kernel
def _radix_5(butterfly: _Butterfly) -> None:
    """Outputs k and 5 - k use conjugate roots, so they differ only in the sign of the part that the sines give."""
    a = _read(butterfly, 0)
    b = _read(butterfly, 1)
    c = _read(butterfly, 2)
    d = _read(butterfly, 3)
    e = _read(butterfly, 4)
    b_plus_e = plus(b, e)
    c_plus_d = plus(c, d)
    b_minus_e = minus(b, e)
    c_minus_d = minus(c, d)
    _write_first(butterfly, plus(plus(a, b_plus_e), c_plus_d))

    root = butterfly.roots[butterfly.input_step]
    root_2 = butterfly.roots[2 * butterfly.input_step]
    cosine_part = plus(plus(a, scaled(b_plus_e, root.real)), scaled(c_plus_d, root_2.real))
    sine_part = plus(scaled(b_minus_e, root.imag), scaled(c_minus_d, root_2.imag))
    _write(butterfly, 1, plus_i(cosine_part, sine_part))
    _write(butterfly, 4, minus_i(cosine_part, sine_part))

    root_4 = butterfly.roots[4 * butterfly.input_step]
    cosine_part = plus(plus(a, scaled(b_plus_e, root_2.real)), scaled(c_plus_d, root_4.real))
    sine_part = plus(scaled(b_minus_e, root_2.imag), scaled(c_minus_d, root_4.imag))
    _write(butterfly, 2, plus_i(cosine_part, sine_part))
    _write_last(butterfly, 3, minus_i(cosine_part, sine_part))


@kernel
def _any_radix(butterfly: _Butterfly, radix: int) -> None:
    """The inverse DFT by its definition, for primes above 5. Its cost grows with the square of the radix."""
    first = _read(butterfly, 0)
    for k in range(radix):
        total = first
        for j in range(1, radix):
            root = butterfly.roots[(j * k % radix) * butterfly.input_step]
            total = plus(total, times(_read(butterfly, j), root))
        _write(butterfly, k, total)


@kernel
def _read(butterfly: _Butterfly, k: int) -> ComplexLanes:
    return load_point(butterfly.source, butterfly.first_input + k * butterfly.input_step)


@kernel
def _write(butterfly: _Butterfly, k: int, value: ComplexLanes) -> None:
    """Store output k, times the k-th power of the twiddle factor."""
    twiddled = times(value, butterfly.roots[k * butterfly.twiddle])
    store_point(butterfly.target, butterfly.first_output + k * butterfly.output_step, twiddled)


@kernel
def _write_first(butterfly: _Butterfly, value: ComplexLanes) -> None:
    """Store output 0, which needs no multiplication."""
    store_point(butterfly.target, butterfly.first_output, value)


@kernel
def _write_last(butterfly: _Butterfly, k: int, value: ComplexLanes) -> None:
    """Do as `_write` does, but fuse the other product of the imaginary part with the sum.

    This changes only the last bit, and neither way is better. But a bundle's id depends on every bit of its training
    images, and this is the rounding with which bundles have been trained.
    """
    factor = butterfly.roots[k * butterfly.twiddle]
    real = value.real * factor.real - value.imag * factor.imag
    imag = multiply_add(value.real, factor.imag, value.imag * factor.real)
    store_point(butterfly.target, butterfly.first_output + k * butterfly.output_step, ComplexLanes(real, imag))
