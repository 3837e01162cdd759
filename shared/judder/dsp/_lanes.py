"""A numba value of 16 float32 lanes with + - * /, which LLVM maps onto whatever SIMD unit the CPU has.

The auto-vectoriser gives up on FFT butterflies, because it cannot prove that their many reads and writes do not
overlap. So the FFT is written on this type, with an independent transform in each lane.

The intrinsics here can be called only from a kernel. numba calls each with the *types* of its arguments. It returns
the signature of the call, and a function `generate` that emits the LLVM instructions for it.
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

LANES = 16  # of float32 fill one cache line, and one AVX-512 register
_CACHE_LINE_BYTES = 64  # on x86-64 and on most ARM cores
_FLOAT_BYTES = 4  # of a float32, and so the only alignment that any array is sure to have
_MANTISSA_BITS = 23  # of an IEEE 754 float32
_ONE_AS_BITS = 0x3F800000  # the float32 1.0
_ROOT_HALF_AS_BITS = 0x3F3504F3  # the float32 nearest to sqrt(0.5)

_LLVM_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_LLVM_INTEGERS = ir.VectorType(ir.IntType(32), LANES)  # as wide as the floats, to work on their bits

Lanes = Any  # for annotations: such a value exists only in compiled code
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = intrinsic  # numba's decorator has no annotations


class _LanesType(types.Type):  # type: ignore[misc]
    """The type that numba infers for a value of lanes."""


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    """Tells numba to hold a value of lanes in one LLVM vector."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LLVM_FLOATS)


_LANES_TYPE = _LanesType(name="lanes")


def aligned_zeros(*shape: int) -> Floats:
    """Return zeros of shape `(*shape, LANES)` in which no row straddles two cache lines."""
    size = int(np.prod(shape)) * LANES
    block = np.zeros(size + LANES, np.float32)
    bytes_to_next_line = -block.ctypes.data % _CACHE_LINE_BYTES
    start = bytes_to_next_line // _FLOAT_BYTES
    return block[start : start + size].reshape(*shape, LANES)


@_intrinsic
def load(_: Any, array: Any, row: Any) -> Any:
    """Read the `row`-th run of 16 values of a C-contiguous float32 array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array_value, row_value = arguments
        pointer = _first_row(context, builder, array_value, array)
        return builder.load(builder.gep(pointer, [row_value]), align=_FLOAT_BYTES)

    return _LANES_TYPE(array, types.intp), generate


@_intrinsic
def store(_: Any, array: Any, row: Any, value: Any) -> Any:
    """Write the `row`-th run of 16 values of a C-contiguous float32 array. Bounds are not checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array_value, row_value, lanes = arguments
        pointer = _first_row(context, builder, array_value, array)
        builder.store(lanes, builder.gep(pointer, [row_value]), align=_FLOAT_BYTES)

    return types.void(array, types.intp, _LANES_TYPE), generate


@_intrinsic
def broadcast(_: Any, number: Any) -> Any:
    """Put one number in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (number_value,) = arguments
        return _as_lanes(context, builder, number_value, number)

    return _LANES_TYPE(number), generate


@_intrinsic
def sqrt(_: Any, value: Any) -> Any:
    """Take the square root of each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call_llvm(builder, "sqrt", arguments)

    return _LANES_TYPE(_LANES_TYPE), generate


@_intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    """Return `left * right + addend`, with one rounding where the CPU can. Each may be lanes or a number.

    In `a * b + c * d`, the compiler may fuse either product with the sum, and the two ways round differently. This
    makes the choice for it.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _all_as_lanes(context, builder, arguments, signature)
        return _call_llvm(builder, "fmuladd", operands)

    return _LANES_TYPE(left, right, addend), generate


@_intrinsic
def nearest_power_of_two(_: Any, value: Any) -> Any:
    """Return `(e, 2**-e)` such that the positive `value * 2**-e` lies within a factor of sqrt(2) from 1."""
    pair_type = types.UniTuple(_LANES_TYPE, 2)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        (lanes,) = arguments
        # Read as an integer, a positive float grows by 2**23 with each doubling. So this counts doublings of sqrt(0.5).
        bits = builder.bitcast(lanes, _LLVM_INTEGERS)
        bits_above_root_half = builder.sub(bits, _integers(_ROOT_HALF_AS_BITS))
        exponent = builder.ashr(bits_above_root_half, _integers(_MANTISSA_BITS))
        # In the same way, this halves 1.0 as many times.
        inverse_bits = builder.sub(_integers(_ONE_AS_BITS), builder.shl(exponent, _integers(_MANTISSA_BITS)))
        inverse = builder.bitcast(inverse_bits, _LLVM_FLOATS)
        return context.make_tuple(builder, pair_type, [builder.sitofp(exponent, _LLVM_FLOATS), inverse])

    return pair_type(_LANES_TYPE), generate


def _first_row(context: Any, builder: Any, array: Any, array_type: Any) -> Any:
    """Emit a pointer to an array's data that advances by 16 values at a time."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(data, _LLVM_FLOATS.as_pointer())


def _as_lanes(context: Any, builder: Any, value: Any, value_type: Any) -> Any:
    """Emit `value` itself if it is lanes already, or else the number as a float32 in every lane."""
    if value_type == _LANES_TYPE:
        return value
    number = context.cast(builder, value, value_type, types.float32)
    in_first_lane = builder.insert_element(ir.Constant(_LLVM_FLOATS, None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(in_first_lane, in_first_lane, _integers(0))


def _all_as_lanes(context: Any, builder: Any, arguments: Any, signature: Any) -> list[Any]:
    values_and_types = zip(arguments, signature.args, strict=True)
    return [_as_lanes(context, builder, value, value_type) for value, value_type in values_and_types]


def _call_llvm(builder: Any, name: str, operands: Any) -> Any:
    """Emit a call of one of LLVM's built-in functions from lanes to lanes."""
    function_type = ir.FunctionType(_LLVM_FLOATS, [_LLVM_FLOATS] * len(operands))
    function = cgutils.get_or_insert_function(builder.module, function_type, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, operands)


def _integers(number: int) -> Any:
    return ir.Constant(_LLVM_INTEGERS, [number] * LANES)


def _define_operator(python_operator: Any, llvm_instruction: str) -> None:
    """Let kernels use an operator between two values of lanes, or between one and a number."""

    @_intrinsic
    def apply(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            left_lanes, right_lanes = _all_as_lanes(context, builder, arguments, signature)
            # "contract" lets a product fuse with a sum. Unlike a kernel's other arithmetic, this is never reordered.
            return getattr(builder, llvm_instruction)(left_lanes, right_lanes, flags=["contract"])

        return _LANES_TYPE(left, right), generate

    def implementation(left: Any, right: Any) -> Any:
        return apply(left, right)

    def choose_implementation(left: Any, right: Any) -> Any:
        return implementation if _LANES_TYPE in (left, right) else None

    overload(python_operator)(choose_implementation)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")
