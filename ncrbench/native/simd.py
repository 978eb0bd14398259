"""Vectors of numbers for kernels, which stay in the processor's registers.

numba can vectorise a loop over an array, but writes each vector back to memory between the passes of an outer loop.
LLVM splits these vectors to suit the processor, and their results have the same bits on all. The exception is
`multiply_add`, which rounds once, but twice on an old processor without fused multiply-add (FMA).
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ncrbench.native.compiling import part

WIDTH = 8  # doubles in a cache line, and in the widest registers
LANES = 32  # users or items that a kernel takes side by side
_ALIGNMENT = 64
# Where a kernel depends on this, it changes how many sums are kept side by side, and never the order of one.
HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
FEW_LANES = LANES if HAS_AVX512 else WIDTH  # so few that half a dozen sums for each fit in the registers


class Vector(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Vector({element}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.width))


def in_a_line(precision: Any) -> int:
    """How many numbers of this type fill a cache line."""
    return _ALIGNMENT // np.dtype(precision).itemsize


def _aligned(allocate: Callable[..., Any], shape: tuple[int, ...], dtype: Any) -> Any:
    """A vector that straddles two cache lines takes twice as long to load or store."""
    space = allocate(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, space, -space.ctypes.data % _ALIGNMENT)


def aligned_zeros(*shape: int, dtype: Any = np.float64) -> Any:
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(*shape: int, dtype: Any = np.float64) -> Any:
    return _aligned(np.empty, shape, dtype)


def _address(context: Any, builder: Any, kinds: Any, args: Any, kind: Vector) -> Any:
    """`args` start with the array and the position, and `kinds` are their types."""
    array = context.make_array(kinds[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], kinds[1], types.intp)
    if context.enable_boundscheck:
        for position in (offset, builder.add(offset, offset.type(kind.width - 1))):
            with cgutils.if_unlikely(builder, builder.icmp_unsigned(">=", position, array.nitems)):
                context.call_conv.return_user_exc(builder, IndexError, ("a vector is out of bounds",))
    return builder.bitcast(builder.gep(array.data, [offset]), context.get_value_type(kind).as_pointer())


def _require_contiguous(array: Any) -> None:
    if array.layout != "C":
        raise TypingError(f"a vector needs a C-contiguous array, not {array}")


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """`width` neighbouring values of a contiguous array, from flat position `at`."""
    _require_contiguous(array)
    kind = Vector(array.dtype, width.literal_value)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature.args, args, kind)
        return builder.load(address, align=1, typ=context.get_value_type(kind))

    return kind(array, at, width), build


@intrinsic(prefer_literal=True)
def on_stack(_: Any, size: Any) -> Any:
    """An array of doubles that lasts for one call, and that the compiler is free to keep in registers."""
    kind, length = types.Array(types.float64, 1, "C"), size.literal_value

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array, data = context.make_array(kind)(context, builder), cgutils.alloca_once(builder, ir.DoubleType(), length)
        shape, strides = [cgutils.intp_t(length)], [cgutils.intp_t(8)]
        context.populate_array(array, data=data, shape=shape, strides=strides, itemsize=8, meminfo=None)
        return array._getvalue()

    return kind(size), build


@intrinsic(prefer_literal=True)
def zero_vector(_: Any, width: Any) -> Any:
    kind = Vector(types.float64, width.literal_value)
    return kind(width), lambda context, *_: ir.Constant(context.get_value_type(kind), None)


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    """The reverse of `load`."""
    _require_contiguous(array)
    if array.dtype != vector.element or not array.mutable:
        raise TypingError(f"a {vector} cannot be stored in {array}")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature.args, args, vector), align=1)

    return types.void(array, at, vector), build


@intrinsic
def prefetch(_: Any, array: Any, at: Any) -> Any:
    """Start to fetch the value at flat position `at` into the processor's cache."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, signature.args, args, Vector(array.dtype, 1))
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        to_read_and_keep_as_data = map(cgutils.int32_t, (0, 3, 1))
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *to_read_and_keep_as_data])

    return types.void(array, at), build


@intrinsic
def like(_: Any, vector: Any, value: Any) -> Any:
    """A vector of the same kind, with one value in every lane."""
    return vector(vector, value), lambda context, builder, _, args: _spread(context, builder, vector, args[1], value)


@intrinsic
def flags(_: Any, bits: Any) -> Any:
    """An unsigned integer as a vector of its bits."""
    kind = Vector(types.boolean, bits.bitwidth)
    return kind(bits), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(kind))


@intrinsic
def bits_of(_: Any, mask: Any) -> Any:
    """The reverse of `flags`."""
    kind = types.Integer.from_bitwidth(mask.width, signed=False)
    return kind(mask), lambda context, builder, _, args: builder.bitcast(args[0], context.get_value_type(kind))


@intrinsic
def where(_: Any, mask: Any, chosen: Any, other: Any) -> Any:
    return chosen(mask, chosen, other), lambda _, builder, __, args: builder.select(*args)


@intrinsic
def masked(_: Any, numbers: Any, mask: Any) -> Any:
    """The doubles where a vector of integers has -1, and zeros where it has 0. That is quicker than `where`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = ir.VectorType(ir.IntType(64), numbers.width)
        return builder.bitcast(builder.and_(builder.bitcast(args[0], bits), builder.sext(args[1], bits)), args[0].type)

    return numbers(numbers, mask), build


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c, for three numbers of one precision, or three vectors of them."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 3)
        suffix = f"v{a.width}f{a.element.bitwidth}" if isinstance(a, Vector) else f"f{a.bitwidth}"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.{suffix}"), args)

    return a(a, b, c), build


@intrinsic
def larger(_: Any, a: Any, b: Any) -> Any:
    """Lane by lane, for two vectors of doubles. A number is larger than NaN. It is quicker than `where`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type] * 2)
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.maxnum.v{a.width}f64"), args)

    return a(a, b), build


@intrinsic
def as_floats(_: Any, counts: Any) -> Any:
    kind = Vector(types.float64, counts.width)
    return kind(counts), lambda context, builder, _, args: builder.uitofp(args[0], context.get_value_type(kind))


@intrinsic
def widened(_: Any, numbers: Any) -> Any:
    """From 16 bits to 32."""
    kind = Vector(types.uint32, numbers.width)
    return kind(numbers), lambda context, builder, _, args: builder.zext(args[0], context.get_value_type(kind))


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """The sum of a vector's values, in a fixed order: its halves are added until one value is left."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums = args[0]
        while (half := sums.type.count // 2) > 0:
            places = (ir.Constant(ir.VectorType(cgutils.int32_t, half), [*range(at, at + half)]) for at in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, one) for one in places))
        return builder.extract_element(sums, cgutils.int32_t(0))

    return vector.element(vector), build


@intrinsic(prefer_literal=True)
def totals(_: Any, vector: Any, step: Any) -> Any:
    """In each lane, the sum of the values that lie a multiple of `step` lanes away. `step` is a power of two."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        sums, distance = args[0], vector.width
        while (distance := distance // 2) >= step.literal_value:
            places = ir.Constant(
                ir.VectorType(cgutils.int32_t, vector.width), [at ^ distance for at in range(vector.width)]
            )
            sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, places))
        return sums

    return vector(vector, step), build


@part(forceinline=True)
def dot(a: Any, b: Any) -> float:
    """The dot product of two contiguous arrays (n,), summed in a fixed order."""
    in_vectors = len(a) // WIDTH * WIDTH
    sums = other_sums = zero_vector(WIDTH)  # they take turns, so that no addition waits for the one before
    for at in range(0, in_vectors, WIDTH):
        sums, other_sums = other_sums, sums + load(a, at, WIDTH) * load(b, at, WIDTH)
    result = total(sums + other_sums)
    for at in range(in_vectors, len(a)):
        result += a[at] * b[at]
    return result


def _spread(context: Any, builder: Any, kind: Vector, value: Any, of_type: Any) -> Any:
    empty = ir.Constant(context.get_value_type(kind), ir.Undefined)
    one = builder.insert_element(empty, context.cast(builder, value, of_type, kind.element), cgutils.int32_t(0))
    return builder.shuffle_vector(one, empty, ir.Constant(ir.VectorType(cgutils.int32_t, kind.width), None))


def _define(operation: Callable[..., Any], instruction: str, compares: bool = False) -> None:
    """Between two vectors of one kind, or a vector and a number."""

    @type_callable(operation)
    def typing(_: Any) -> Any:
        def result(a: Any, b: Any) -> Any:
            if not isinstance(a, Vector) or (isinstance(b, Vector) and a != b):
                return None
            return Vector(types.boolean, a.width) if compares else a

        return result

    @lower_builtin(operation, Vector, Vector)
    @lower_builtin(operation, Vector, types.Number)
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (kind, other), (a, b) = signature.args, args
        if other != kind:
            b = _spread(context, builder, kind, b, other)
        if isinstance(kind.element, types.Float):
            return builder.fcmp_ordered(instruction, a, b) if compares else getattr(builder, f"f{instruction}")(a, b)
        if not compares:
            return getattr(builder, instruction)(a, b)
        return (builder.icmp_signed if kind.element.signed else builder.icmp_unsigned)(instruction, a, b)


for _operation in ("add", "sub", "mul", "and_", "or_", "xor"):
    _define(getattr(operator, _operation), _operation)
_define(operator.truediv, "div")
_define(operator.rshift, "lshr")
for _operation, _instruction in {"eq": "==", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _operation), _instruction, compares=True)
