"""Explicit vectors for kernels whose loops LLVM does not vectorise by itself.

A vector is 64 bytes: 16 float32, 16 int32 or 8 float64. The operations are LLVM's portable
ones, so a processor with narrower registers runs each as two or four instructions. Vectors take
``+ - * / & |`` and comparisons, and a scalar on the right stands for itself in every lane.
Nothing checks bounds: an array needs a whole vector of room from the index on.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

BYTES = 64
LANES = 16  # of float32 or int32

_FLOAT32_EXPONENT_BIAS = 127
_FLOAT32_MANTISSA_BITS = 23


class Vector(types.Type):
    """The numba type of a vector. Comparisons give vectors of booleans, called masks."""

    def __init__(self, dtype: Any, lanes: int | None = None) -> None:
        self.dtype = dtype
        self.lanes = lanes or 8 * BYTES // dtype.bitwidth
        super().__init__(f"Vector({self.dtype}, {self.lanes})")


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """Return zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + BYTES, np.uint8)
    return np.ndarray(shape, dtype, buffer=raw, offset=-raw.ctypes.data % BYTES)


def _address(context: Any, builder: Any, signature: Any, args: Any, vector: Vector) -> Any:
    """Emit a pointer to the vector at ``array[index]``, which are the first two `args`."""
    array_type, index_type = signature.args[:2]
    if isinstance(index_type, types.BaseTuple):
        typed_indices = list(zip(cgutils.unpack_tuple(builder, args[1]), index_type, strict=True))
    else:
        typed_indices = [(args[1], index_type)]
    indices = [context.cast(builder, index, kind, types.intp) for index, kind in typed_indices]
    array = context.make_array(array_type)(context, builder, args[0])
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(pointer, context.get_value_type(vector).as_pointer())


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, vector: Vector) -> Any:
    """Emit `value`, whose numba type is `kind`, as a vector. A scalar fills every lane."""
    if isinstance(kind, Vector):
        return value
    blank = ir.Constant(context.get_value_type(vector), ir.Undefined)
    lane = context.cast(builder, value, kind, vector.dtype)
    in_first_lane = builder.insert_element(blank, lane, ir.IntType(32)(0))
    all_from_first_lane = ir.VectorType(ir.IntType(32), vector.lanes)(None)
    return builder.shuffle_vector(in_first_lane, blank, all_from_first_lane)


def _call(builder: Any, name: str, vector: Vector, result: Any, args: Any, **flags: Any) -> Any:
    """Emit a call of LLVM's intrinsic `name` for this type of vector, as in llvm.fmuladd.v16f32."""
    letter = "f" if isinstance(vector.dtype, types.Float) else "i"
    full_name = f"llvm.{name}.v{vector.lanes}{letter}{vector.dtype.bitwidth}"
    function_type = ir.FunctionType(result, [arg.type for arg in args])
    function = cgutils.get_or_insert_function(builder.module, function_type, full_name)
    return builder.call(function, args, **flags)


def _define_load_and_spread(lanes: int | None) -> tuple[Any, Any]:
    """Return the two ways to make a vector of this many lanes. None means as many as fit."""

    @intrinsic
    def load(_: Any, array: Any, index: Any) -> Any:
        """Return the vector that starts at ``array[index]``."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = _address(context, builder, signature, args, signature.return_type)
            return builder.load(address, align=4)

        return Vector(array.dtype, lanes)(array, index), emit

    @intrinsic
    def spread(_: Any, scalar: Any) -> Any:
        """Return a vector with `scalar` in every lane."""

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return _as_vector(context, builder, args[0], scalar, signature.return_type)

        return Vector(scalar, lanes)(scalar), emit

    return load, spread


load, spread = _define_load_and_spread(None)
# 16 lanes even of float64, for kernels that take either float.
load16, spread16 = _define_load_and_spread(LANES)


@intrinsic
def store(_: Any, array: Any, index: Any, vector: Any) -> Any:
    """Write a vector from ``array[index]`` on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, vector), align=4)

    return types.none(array, index, Vector(array.dtype, vector.lanes)), emit


@intrinsic
def prefetch(_: Any, array: Any, index: Any) -> Any:
    """Start to bring the vector at ``array[index]`` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, Vector(array.dtype))
        # LLVM's codes for: to be read, kept in all levels of the cache, data and not code.
        hints = map(ir.IntType(32), (0, 3, 1))
        operands = builder.bitcast(address, cgutils.voidptr_t), *hints
        kind = ir.FunctionType(ir.VoidType(), [operand.type for operand in operands])
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), operands
        )

    return types.none(array, index), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """Return ``a * b + c``, fused where the processor can."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor = _as_vector(context, builder, args[1], b, a)
        return _call(builder, "fmuladd", a, args[0].type, [args[0], factor, args[2]])

    return a(a, b, c), emit


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """Return the larger float of each lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        other = _as_vector(context, builder, args[1], b, a)
        return builder.select(builder.fcmp_ordered(">", args[0], other), args[0], other)

    return a(a, b), emit


@intrinsic
def select(_: Any, mask: Any, a: Any, b: Any) -> Any:
    """Return `a` in the lanes where `mask` is true, and `b` in the others."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(*args)

    return a(mask, a, a), emit


@intrinsic
def power_of_two(_: Any, vector: Any) -> Any:
    """Return 2 to the power of the integer in the low bits of each float32, from -126 to 127."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        integers = ir.VectorType(ir.IntType(32), vector.lanes)
        bias = integers([_FLOAT32_EXPONENT_BIAS] * vector.lanes)
        shift = integers([_FLOAT32_MANTISSA_BITS] * vector.lanes)
        exponent = builder.add(builder.bitcast(args[0], integers), bias)
        return builder.bitcast(builder.shl(exponent, shift), args[0].type)

    return vector(vector), emit


@intrinsic
def total(_: Any, vector: Any) -> Any:
    """Return the sum of a vector of floats."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lane = args[0].type.element
        return _call(
            builder, "vector.reduce.fadd", vector, lane, [lane(0), *args], fastmath=["reassoc"]
        )

    return vector.dtype(vector), emit


@intrinsic
def count(_: Any, mask: Any) -> Any:
    """Return the number of true lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.bitcast(args[0], ir.IntType(mask.lanes))
        return builder.ctpop(builder.zext(bits, ir.IntType(64)))

    return types.int64(mask), emit


@intrinsic
def store_where(_: Any, array: Any, index: Any, vector: Any, mask: Any) -> Any:
    """Write the lanes where `mask` is true from ``array[index]`` on, without gaps.

    The rest of a whole vector's room may be overwritten with anything.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        address = _address(context, builder, signature, args, vector)
        values, chosen = args[2:]
        # vector.compress is the faster, but LLVM 20 and 22 compile it wrongly for ARM with SVE,
        # and into misaligned stores for vectors of more than 64 bytes.
        is_x86 = context.codegen().magic_tuple()[0].startswith("x86_64")
        if is_x86 and vector == Vector(vector.dtype):
            name = "experimental.vector.compress"
            packed = _call(builder, name, vector, values.type, [values, chosen, values])
            builder.store(packed, address, align=4)
        else:
            first = builder.bitcast(address, values.type.element.as_pointer())
            _call(builder, "masked.compressstore", vector, ir.VoidType(), [values, first, chosen])

    return types.none(array, index, vector, mask), emit


def _define_operator(function: Callable[..., Any], on_floats: str, on_integers: str) -> None:
    """Give vectors an operator, from the name of an instruction or the sign of a comparison."""
    compares = not on_floats.isidentifier()

    @type_callable(function)
    def result_type(context: Any) -> Any:
        def typer(a: Any, b: Any) -> Vector | None:
            if isinstance(a, Vector):
                return Vector(types.boolean, a.lanes) if compares else a
            return None

        return typer

    @lower_builtin(function, Vector, types.Any)
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector, kind = signature.args
        operands = args[0], _as_vector(context, builder, args[1], kind, vector)
        floats = isinstance(vector.dtype, types.Float)
        name = on_floats if floats else on_integers
        if compares:
            return (builder.fcmp_ordered if floats else builder.icmp_signed)(name, *operands)
        return getattr(builder, name)(*operands)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.iadd, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "sdiv")
_define_operator(operator.and_, "and_", "and_")
_define_operator(operator.or_, "or_", "or_")
_define_operator(operator.le, "<=", "<=")
_define_operator(operator.gt, ">", ">")
_define_operator(operator.ne, "!=", "!=")
