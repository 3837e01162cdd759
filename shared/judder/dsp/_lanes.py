"""A numba value of 16 float32 lanes with + - * /, which LLVM maps onto whatever SIMD unit the CPU has.

The auto-vectoriser gives up on FFT butterflies, whose many streams it cannot prove to be apart.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from judder.arrays import Floats

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic


class _LanesType(types.Type):  # type: ignore[misc]
    pass


class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _FLOATS)


register_model(_LanesType)(_LanesModel)
_lanes = _LanesType(name="lanes")


def aligned(*shape: int) -> Floats:
    """Return zeros of shape `(*shape, LANES)` in which no row straddles two cache lines."""
    size = int(np.prod(shape)) * LANES
    block = np.zeros(size + LANES, np.float32)
    skip = -block.ctypes.data % 64 // 4
    return block[skip : skip + size].reshape(*shape, LANES)


def _row_pointer(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _FLOATS.as_pointer()), [arguments[1]])


def _widen(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _lanes:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_FLOATS, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INTEGERS, None))


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Read the `row`-th run of 16 values of a C-contiguous float32 array."""
    return _lanes(array, types.intp), lambda c, b, s, a: b.load(_row_pointer(c, b, s, a), align=4)


@_intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write the `row`-th run of 16 values of a C-contiguous float32 array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row_pointer(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, _lanes), generate


@_intrinsic
def splat(_: Any, number: Any) -> Any:
    """Put one number in every lane."""
    return _lanes(number), lambda c, b, s, a: _widen(c, b, a[0], number)


@_intrinsic
def sqrt(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS])
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{LANES}f32"), arguments)

    return _lanes(_lanes), generate


@_intrinsic
def nearest_power_of_two(_: Any, value: Any) -> Any:
    """Return `(e, 2**-e)` such that the positive `value * 2**-e` lies within a factor of sqrt(2) from 1."""
    pair = types.UniTuple(_lanes, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        root_half, one, mantissa_bits = (ir.Constant(_INTEGERS, [n] * LANES) for n in (0x3F3504F3, 0x3F800000, 23))
        exponent = builder.ashr(builder.sub(builder.bitcast(arguments[0], _INTEGERS), root_half), mantissa_bits)
        inverse = builder.bitcast(builder.sub(one, builder.shl(exponent, mantissa_bits)), _FLOATS)
        return context.make_tuple(builder, pair, [builder.sitofp(exponent, _FLOATS), inverse])

    return pair(_lanes), generate


def _define(symbol: Any, instruction: str) -> None:
    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            operands = (_widen(context, builder, *pair) for pair in zip(arguments, signature.args, strict=True))
            return getattr(builder, instruction)(*operands, flags=["contract"])

        return _lanes(left, right), generate

    overload(symbol)(lambda left, right: (lambda left, right: apply(left, right)) if _lanes in (left, right) else None)


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
