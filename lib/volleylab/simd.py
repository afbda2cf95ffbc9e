"""Explicit vectors for Numba kernels: 16 lanes that LLVM maps to AVX-512, AVX2 or NEON.

Inside a kernel, ``load`` and ``splat`` make vectors; ``+ - * / & | ^ << >>`` and comparisons work lane by
lane, with a scalar on either side taking the vector's type. Nothing checks bounds.

Numba's cache does not notice edits to this file: delete ``lib/**/*.nb?`` after changing it.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.extending import models, overload, register_jitable, register_model

LANES = 16
intrinsic: Any = extending.intrinsic  # Numba's stub counts the typing context among a call's arguments.


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), LANES))


def _spread(context: Any, builder: Any, value: Any, given: Any, vector: Vector) -> Any:
    """``value`` if it is a vector already, else the scalar in every lane."""
    if isinstance(given, Vector):
        return value
    empty = ir.Constant(context.get_value_type(vector), ir.Undefined)
    first = builder.insert_element(
        empty, context.cast(builder, value, given, vector.dtype), ir.IntType(32)(0)
    )
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(ir.IntType(32), LANES), None))


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    array = signature.args[0]
    data = context.make_array(array)(context, builder, args[0]).data
    offset = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.bitcast(
        builder.gep(data, [offset]), context.get_value_type(Vector(array.dtype)).as_pointer()
    )


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Call the LLVM intrinsic ``name``."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


@intrinsic
def load(typer: Any, array: Any, offset: Any) -> Any:
    """The 16 elements from flat ``offset`` of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args), align=1)

    return (Vector(array.dtype)(array, offset), build) if array.layout == "C" else None


@intrinsic
def store(typer: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write 16 elements from flat ``offset`` of a contiguous array."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=1)

    fits = array.layout == "C" and array.dtype == vector.dtype
    return (types.void(array, offset, vector), build) if fits else None


@intrinsic
def prefetch(typer: Any, array: Any, offset: Any) -> Any:
    """Start to bring flat ``offset`` of an array into the cache. An offset beyond the array does no harm."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, args), cgutils.voidptr_t)
        for_reading, nearly_nearest, as_data = map(ir.IntType(32), (0, 2, 1))
        call_llvm(builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, nearly_nearest, as_data)

    return types.void(array, offset), build


@intrinsic
def watch(typer: Any, array: Any) -> Any:
    """The first element of an int64 array that another thread changes, read afresh each time."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.load_atomic(context.make_array(array)(context, builder, args[0]).data, "acquire", 8)

    return types.int64(array), build


@intrinsic
def splat(typer: Any, scalar: Any) -> Any:
    """A scalar in every lane."""
    vector = Vector(types.unliteral(scalar))
    return vector(scalar), lambda context, builder, _, args: _spread(
        context, builder, args[0], scalar, vector
    )


@intrinsic
def fma(typer: Any, a: Any, b: Any, c: Any) -> Any:
    """``a * b + c`` on float lanes, fused where the processor can."""
    vector = next(given for given in (a, b, c) if isinstance(given, Vector))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = [_spread(context, builder, *pair, vector) for pair in zip(args, signature.args, strict=True)]
        return call_llvm(builder, f"llvm.fmuladd.v{LANES}f{vector.dtype.bitwidth}", lanes[0].type, *lanes)

    return vector(a, b, c), build


@intrinsic
def where(typer: Any, mask: Any, a: Any, b: Any) -> Any:
    """``a`` in the lanes where ``mask`` holds, else ``b``. At least one of the two is a vector."""
    vector = a if isinstance(a, Vector) else b

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.select(
            args[0],
            _spread(context, builder, args[1], a, vector),
            _spread(context, builder, args[2], b, vector),
        )

    return vector(mask, a, b), build


@intrinsic
def bits(typer: Any, mask: Any) -> Any:
    """A comparison's lanes as an integer, with lane 0 in the lowest bit."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return builder.zext(builder.bitcast(args[0], ir.IntType(LANES)), ir.IntType(64))

    return types.int64(mask), build


@intrinsic
def count_ones(typer: Any, word: Any) -> Any:
    """The number of bits that are set in a 64-bit integer."""
    return types.int64(word), lambda context, builder, _, args: builder.ctpop(args[0])


def _operator(function: Callable[..., Any], on_floats: str | None, on_integers: str | None) -> None:
    """Give vectors an operator: an LLVM instruction for each kind of lane, or a comparison's sign."""

    @intrinsic
    def apply(typer: Any, a: Any, b: Any) -> Any:
        vector = a if isinstance(a, Vector) else b
        floats = isinstance(vector.dtype, types.Float)
        name = on_floats if floats else on_integers
        if name is None:
            return None
        compares = not name[0].isalpha()

        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            lanes = (
                _spread(context, builder, args[0], a, vector),
                _spread(context, builder, args[1], b, vector),
            )
            if not compares:
                return getattr(builder, name)(*lanes)
            if floats:
                return builder.fcmp_ordered(name, *lanes)
            return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(name, *lanes)

        return (Vector(types.boolean) if compares else vector)(a, b), build

    def resolve(a, b):  # type: ignore[no-untyped-def]  # Numba wants the lambda's very signature.
        return (lambda a, b: apply(a, b)) if isinstance(a, Vector) or isinstance(b, Vector) else None

    overload(function)(resolve)
    if in_place := getattr(operator, "i" + function.__name__.rstrip("_"), None):
        overload(in_place)(resolve)


_operator(operator.add, "fadd", "add")
_operator(operator.sub, "fsub", "sub")
_operator(operator.mul, "fmul", "mul")
_operator(operator.truediv, "fdiv", None)
_operator(operator.and_, None, "and_")
_operator(operator.or_, None, "or_")
_operator(operator.xor, None, "xor")
_operator(operator.lshift, None, "shl")
_operator(operator.rshift, None, "lshr")
_operator(operator.lt, "<", "<")
_operator(operator.le, "<=", "<=")
_operator(operator.gt, ">", ">")
_operator(operator.ge, ">=", ">=")
_operator(operator.eq, "==", "==")


def _without_nan(call: Any) -> Any:
    """Promise LLVM that no lane is NaN, which makes a minimum or maximum one instruction."""
    call.fastmath.add("nnan")
    call.fastmath.add("nsz")
    return call


def _extreme(name: str) -> Any:
    @intrinsic
    def extreme(typer: Any, a: Any, b: Any) -> Any:
        """Lane by lane, on floats. A lane with a NaN in it is undefined."""

        def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
            lanes = args[0], _spread(context, builder, args[1], b, a)
            return _without_nan(
                call_llvm(builder, f"llvm.{name}.v{LANES}f{a.dtype.bitwidth}", args[0].type, *lanes)
            )

        return a(a, b), build

    return extreme


minimum, maximum = _extreme("minnum"), _extreme("maxnum")


@intrinsic
def least(typer: Any, vector: Any) -> Any:
    """The smallest of float32 lanes, none of which may be NaN."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return _without_nan(
            call_llvm(builder, f"llvm.vector.reduce.fmin.v{LANES}f32", ir.FloatType(), args[0])
        )

    return types.float32(vector), build


@intrinsic
def load_some(typer: Any, array: Any, offset: Any, count: Any, fill: Any) -> Any:
    """Like ``load``, but only the first ``count`` elements are read; the other lanes hold ``fill``."""
    vector = Vector(array.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        lanes = ir.Constant(ir.VectorType(ir.IntType(32), LANES), list(range(LANES)))
        mask = builder.icmp_signed("<", lanes, _spread(context, builder, args[2], count, Vector(types.int32)))
        rest = _spread(context, builder, args[3], fill, vector)
        name = f"llvm.masked.load.v{LANES}{array.dtype.name[0]}{array.dtype.bitwidth}.p0"
        return call_llvm(
            builder,
            name,
            rest.type,
            _address(context, builder, signature, args),
            ir.IntType(32)(1),
            mask,
            rest,
        )

    return (vector(array, offset, count, fill), build) if array.layout == "C" else None


@intrinsic
def convert(typer: Any, vector: Any, dtype: Any) -> Any:
    """Unsigned or float lanes as lanes of a float type that is at least as wide, such as ``np.float32``."""
    result = Vector(dtype.dtype)

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        widen = builder.fpext if isinstance(vector.dtype, types.Float) else builder.uitofp
        return widen(args[0], context.get_value_type(result))

    return result(vector, dtype), build


def shuffle(builder: Any, a: Any, b: Any, lanes: Any) -> Any:
    """The chosen ``lanes`` of the LLVM vectors ``a`` and ``b``, laid end to end."""
    picks = list(lanes)
    return builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(ir.IntType(32), len(picks)), picks))


@intrinsic
def total(typer: Any, vector: Any) -> Any:
    """The sum of float lanes, in an order that is the same on every processor."""

    def build(context: Any, builder: Any, _: Any, args: Any) -> Any:
        lanes = args[0]
        while half := lanes.type.count // 2:
            lanes = builder.fadd(*(shuffle(builder, lanes, lanes, range(i, i + half)) for i in (0, half)))
        return builder.extract_element(lanes, ir.IntType(32)(0))

    return vector.dtype(vector), build


@intrinsic
def transpose(typer: Any, array: Any, offset: Any, pitch: Any) -> Any:
    """As a tuple of vectors, the columns of the 16x16 block at ``offset`` whose rows are ``pitch`` apart."""
    result = types.UniTuple(Vector(array.dtype), LANES)
    half = LANES // 2

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (builder.add(args[1], builder.mul(args[2], args[2].type(i))) for i in range(LANES))
        rows = [builder.load(_address(context, builder, signature, (args[0], at)), align=1) for at in starts]
        zips = [[start + i // 2 + i % 2 * LANES for i in range(LANES)] for start in (0, half)]
        for _ in range(half.bit_length()):
            rows = [shuffle(builder, rows[i], rows[i + half], lanes) for i in range(half) for lanes in zips]
        return context.make_tuple(builder, result, rows)

    return result(array, types.intp, types.intp), build


@register_jitable
def aligned(count: int, dtype: Any) -> Any:
    """A flat array of zeros on a 64-byte boundary, where no vector straddles two cache lines."""
    room = np.zeros(count + 64, dtype)
    skip = (64 - np.int64(room.ctypes.data) % 64) // room.itemsize
    return room[skip : skip + count]
