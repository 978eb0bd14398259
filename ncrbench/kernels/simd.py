"""Vectors that stay in registers. LLVM splits them to suit the processor, so they run anywhere.

numba vectorises a loop over an array, but keeps no vector from one pass of an outer loop to the next.
Arithmetic here is rounded exactly as it is for single numbers; only `multiply_add` and `total` are not.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.extending import intrinsic, models, overload, register_model

WIDTH = 8  # doubles in a cache line, and in the widest registers
_ALIGNMENT = 64


class Vector(types.Type):
    def __init__(self, element: Any, width: int) -> None:
        self.element, self.width = element, width
        super().__init__(f"Vector({element}, {width})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Vector) -> None:
        super().__init__(manager, kind, ir.VectorType(manager.lookup(kind.element).get_value_type(), kind.width))


def aligned_zeros(*shape: int, dtype: Any = np.float64) -> Any:
    """A vector that straddles two cache lines takes twice as long to load or store."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    space = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -space.ctypes.data % _ALIGNMENT
    return space[start : start + size].view(dtype).reshape(shape)


def _address(context: Any, builder: Any, signature: Any, args: Any, kind: Vector) -> Any:
    array = context.make_array(signature.args[0])(context, builder, args[0])
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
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
        return builder.load(
            _address(context, builder, signature, args, kind), align=1, typ=context.get_value_type(kind)
        )

    return kind(array, at, width), build


@intrinsic
def store(_: Any, array: Any, at: Any, vector: Any) -> Any:
    _require_contiguous(array)
    if array.dtype != vector.element or not array.mutable:
        raise TypingError(f"a {vector} cannot be stored in {array}")

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=1)

    return types.void(array, at, vector), build


@intrinsic
def like(_: Any, vector: Any, value: Any) -> Any:
    """A vector of the same kind, with one value in every lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
        one = builder.insert_element(empty, context.cast(builder, args[1], value, vector.element), cgutils.int32_t(0))
        return builder.shuffle_vector(one, empty, ir.Constant(ir.VectorType(cgutils.int32_t, vector.width), None))

    return vector(vector, value), build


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


def _call(builder: Any, name: str, result: Any, args: Any, **options: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in args])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{args[-1].type.count}f64")
    return builder.call(function, args, **options)


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    return a(a, b, c), lambda _, builder, __, args: _call(builder, "fmuladd", args[0].type, args)


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        start = ir.Constant(ir.DoubleType(), -0.0)
        return _call(builder, "vector.reduce.fadd", start.type, [start, args[0]], fastmath=["reassoc"])

    return types.float64(vector), build


def _define(operation: Callable[..., Any], instruction: str, compares: bool = False) -> None:
    @intrinsic
    def apply(_: Any, a: Any, b: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            is_float = isinstance(a.element, types.Float)
            if compares:
                return (builder.fcmp_ordered if is_float else builder.icmp_unsigned)(instruction, *args)
            return getattr(builder, "f" * is_float + instruction)(*args)

        return (Vector(types.boolean, a.width) if compares else a)(a, b), build

    @overload(operation, jit_options={"forceinline": True})
    def on_vectors(a, b):  # type: ignore[no-untyped-def]  # numba wants the signature of the lambdas
        if isinstance(a, Vector):
            return (lambda a, b: apply(a, b)) if a == b else (lambda a, b: apply(a, like(a, b)))
        return None


for _operation, _instruction in {
    "add": "add",
    "sub": "sub",
    "mul": "mul",
    "truediv": "div",
    "and_": "and_",
    "or_": "or_",
}.items():
    _define(getattr(operator, _operation), _instruction)
for _operation, _instruction in {"eq": "==", "gt": ">", "ge": ">="}.items():
    _define(getattr(operator, _operation), _instruction, compares=True)
