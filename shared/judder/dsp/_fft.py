"""Sixteen inverse FFTs at once, one to a SIMD lane: Stockham passes of radix 2, 3, 4 and 5, and any other prime.

A buffer has the shape `(points, 2, LANES)`: for each point the real parts, then the imaginary parts.
"""

from typing import Any

import numpy as np

from judder.arrays import Array, Floats
from judder.dsp._lanes import load, store
from judder.dsp.jit import kernel

Pair = tuple[Any, Any]


def unit_roots(points: int) -> Array:
    """Return the table that `inverse_fft` needs for transforms of this size."""
    return np.exp(2j * np.pi * np.arange(points) / points).astype(np.complex64)


@kernel
def get(buffer: Floats, point: int) -> Pair:
    return load(buffer, 2 * point), load(buffer, 2 * point + 1)


@kernel
def put(buffer: Floats, point: int, value: Pair) -> None:
    store(buffer, 2 * point, value[0])
    store(buffer, 2 * point + 1, value[1])


@kernel
def times(value: Pair, factor: complex) -> Pair:
    return value[0] * factor.real - value[1] * factor.imag, value[0] * factor.imag + value[1] * factor.real


@kernel
def plus(a: Pair, b: Pair, weight: float = 1.0) -> Pair:
    return a[0] + b[0] * weight, a[1] + b[1] * weight


@kernel
def _plus_i(a: Pair, b: Pair, weight: float) -> Pair:
    return a[0] - b[1] * weight, a[1] + b[0] * weight


@kernel
def _pass(source: Floats, target: Floats, roots: Array, radix: int, stride: int) -> None:
    span = len(roots) // radix
    for base in range(0, span, stride):
        for q in range(stride):
            at, to = base + q, radix * base + q
            a, b = get(source, at), get(source, at + span)
            if radix == 4:
                c, d = get(source, at + 2 * span), get(source, at + 3 * span)
                ac, bd, a_c, b_d = plus(a, c), plus(b, d), plus(a, c, -1.0), plus(b, d, -1.0)
                put(target, to, plus(ac, bd))
                put(target, to + stride, times(_plus_i(a_c, b_d, 1.0), roots[base]))
                put(target, to + 2 * stride, times(plus(ac, bd, -1.0), roots[2 * base]))
                put(target, to + 3 * stride, times(_plus_i(a_c, b_d, -1.0), roots[3 * base]))
            elif radix == 2:
                put(target, to, plus(a, b))
                put(target, to + stride, times(plus(a, b, -1.0), roots[base]))
            elif radix == 3:
                c = get(source, at + 2 * span)
                bc, b_c, sine = plus(b, c), plus(b, c, -1.0), roots[span].imag
                middle = plus(a, bc, -0.5)
                put(target, to, plus(a, bc))
                put(target, to + stride, times(_plus_i(middle, b_c, sine), roots[base]))
                put(target, to + 2 * stride, times(_plus_i(middle, b_c, -sine), roots[2 * base]))
            elif radix == 5:
                c, d, e = get(source, at + 2 * span), get(source, at + 3 * span), get(source, at + 4 * span)
                be, cd, b_e, c_d = plus(b, e), plus(c, d), plus(b, e, -1.0), plus(c, d, -1.0)
                put(target, to, plus(plus(a, be), cd))
                for k in (1, 2):
                    first, second = roots[k * span], roots[2 * k * span]
                    even = plus(plus(a, be, first.real), cd, second.real)
                    odd = plus((b_e[0] * first.imag, b_e[1] * first.imag), c_d, second.imag)
                    put(target, to + k * stride, times(_plus_i(even, odd, 1.0), roots[k * base]))
                    put(target, to + (5 - k) * stride, times(_plus_i(even, odd, -1.0), roots[(5 - k) * base]))
            else:
                for k in range(radix):
                    total = a
                    for j in range(1, radix):
                        total = plus(total, times(get(source, at + j * span), roots[j * k % radix * span]))
                    put(target, to + k * stride, times(total, roots[k * base]))


@kernel
def inverse_fft(buffer: Floats, spare: Floats, roots: Array) -> Floats:
    """Transform the first `len(roots)` points of `buffer`, unscaled. Return whichever buffer holds the result."""
    left, stride = len(roots), 1
    while left > 1:
        radix = 4 if left % 4 == 0 else 2
        while left % radix:
            radix += 1
        _pass(buffer, spare, roots, radix, stride)
        buffer, spare = spare, buffer
        left //= radix
        stride *= radix
    return buffer
