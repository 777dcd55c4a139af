"""Explicit vectors for kernels, as portable LLVM IR.

Numba's vectoriser handles neither float maxima nor short rows, and the order of its sums depends
on the processor. Vectors support + - * / and comparisons, with each other and with scalars,
which take the vector's precision. `access` moves them to and from arrays.

A vector holds `LANES` float64 values, and a wide one `WIDE_LANES`. An array's native vector is as
many bytes as a wide one, in the array's own precision: 8 of float64, or 16 of float32.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .jit import inlined

LANES = 4
WIDE_LANES = 8
NATIVE_BYTES = 64
WHOLE, MAGNITUDE = -1, 2**63 - 1

DOUBLE, INDEX, LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
_ELEMENTS = {types.float64: DOUBLE, types.float32: ir.FloatType(), types.boolean: ir.IntType(1)}
Vec = Any  # What kernels annotate a vector with.


@inlined
def whole_vectors(count: int, lanes: int) -> int:
    """`count`, rounded up to a multiple of `lanes`."""
    return (count + lanes - 1) // lanes * lanes


class Vector(types.Type):
    def __init__(self, lanes: int, dtype: types.Type = types.float64) -> None:
        self.lanes, self.dtype = lanes, dtype
        self.llvm = ir.VectorType(_ELEMENTS[dtype], lanes)
        super().__init__(name=f"vector{lanes}_{dtype}")


def native_vector(array: types.Array) -> Vector:
    return Vector(8 * NATIVE_BYTES // array.dtype.bitwidth, array.dtype)


@register_model(Vector)
class VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _lane_order(order: Any) -> ir.Constant:
    return ir.Constant(ir.VectorType(LANE, len(order)), list(order))


def spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, LANE(0))
    return builder.shuffle_vector(first, empty, _lane_order([0] * lanes))


def convert(builder: Any, vector: Any, wanted: ir.VectorType) -> Any:
    """The same lanes in another precision."""
    if vector.type == wanted:
        return vector
    return (builder.fpext if wanted.element == DOUBLE else builder.fptrunc)(vector, wanted)


def _first_vector(*kinds: Any) -> Vector:
    return next(kind for kind in kinds if isinstance(kind, Vector))


def _as_vector(context: Any, builder: Any, value: Any, kind: Any, wanted: Vector) -> Any:
    if isinstance(kind, Vector):
        return convert(builder, value, wanted.llvm)
    return spread(builder, context.cast(builder, value, kind, wanted.dtype), wanted.lanes)


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    """The two operands, both like the first of them that is a vector."""
    wanted = _first_vector(*signature.args)
    return [
        _as_vector(context, builder, value, kind, wanted)
        for kind, value in zip(signature.args, args, strict=True)
    ]


def _define_operator(symbols: list[Any], emit: Callable[..., Any], gives_mask: bool) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba copies the signature.
        if not isinstance(left, Vector) and not isinstance(right, Vector):
            return None
        vector = _first_vector(left, right)
        return Vector(vector.lanes, types.boolean) if gives_mask else vector

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, args))

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
            lower_builtin(symbol, *kinds)(lower)


def _arithmetic(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, name)(a, b, flags=("contract",))


def _comparison(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.fcmp_ordered(name, a, b)


def _extreme(name: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(name, a, b), a, b)


_define_operator([operator.add, operator.iadd], _arithmetic("fadd"), False)
_define_operator([operator.sub, operator.isub], _arithmetic("fsub"), False)
_define_operator([operator.mul, operator.imul], _arithmetic("fmul"), False)
_define_operator([operator.truediv], _arithmetic("fdiv"), False)
_define_operator([operator.lt], _comparison("<"), True)
_define_operator([operator.gt], _comparison(">"), True)
_define_operator([operator.le], _comparison("<="), True)


def _lanewise(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def lanewise(typing: Any, a: Any, b: Any) -> Any:
        return _first_vector(a, b)(a, b), lambda context, builder, signature, args: emit(
            builder, *_as_vectors(context, builder, signature, args)
        )

    return lanewise


def _reduction(emit: Callable[..., Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        value = args[0]
        while (half := value.type.count // 2) > 0:
            halves = range(half), range(half, 2 * half)
            parts = [builder.shuffle_vector(value, value, _lane_order(order)) for order in halves]
            value = emit(builder, *parts)
        first = builder.extract_element(value, LANE(0))
        return context.cast(builder, first, signature.args[0].dtype, types.float64)

    @intrinsic
    def reduction(typing: Any, vector: Any) -> Any:
        return types.float64(vector), generate

    return reduction


# Both give their second argument where the first is NaN.
maximum = _lanewise(_extreme(">"))
minimum = _lanewise(_extreme("<"))
total = _reduction(_arithmetic("fadd"))
largest = _reduction(_extreme(">"))
smallest = _reduction(_extreme("<"))


@intrinsic
def where(typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    """Between two scalars, the result is in float64."""
    result = _first_vector(chosen, other, Vector(mask.lanes))

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.select(
            args[0],
            _as_vector(context, builder, args[1], chosen, result),
            _as_vector(context, builder, args[2], other, result),
        )

    return result(mask, chosen, other), generate


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """The mask as an integer whose lowest bit is lane 0."""
    return types.int64(mask), lambda context, builder, signature, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(mask.lanes)), INDEX
    )


@intrinsic
def set_bits(typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


def _conversion(wanted: Vector, *arguments: Any) -> Any:
    """An intrinsic's signature and code, where the last argument becomes a `wanted` vector."""
    return wanted(*arguments), lambda context, builder, _, args: _as_vector(
        context, builder, args[-1], arguments[-1], wanted
    )


@intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    return _conversion(Vector(LANES), scalar)


@intrinsic
def splat_wide(typing: Any, scalar: Any) -> Any:
    return _conversion(Vector(WIDE_LANES), scalar)


@intrinsic
def native(typing: Any, array: Any, value: Any) -> Any:
    """A scalar, or a vector of as many lanes, as the array's native vector."""
    return _conversion(native_vector(array), array, value)


@intrinsic
def in_float64(typing: Any, vector: Any) -> Any:
    return _conversion(Vector(vector.lanes), vector)


@intrinsic
def lanes_of(typing: Any, array: Any) -> Any:
    """The lanes of the array's native vector, as a constant."""
    return types.int64(array), lambda *_: INDEX(native_vector(array).lanes)


@intrinsic
def masked_bits(typing: Any, vector: Any, mask: Any) -> Any:
    """Each lane's bits, and the integer `mask`: `MAGNITUDE` drops the sign and `WHOLE` nothing."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = vector.dtype.bitwidth
        leading = builder.trunc(builder.ashr(args[1], INDEX(64 - width)), ir.IntType(width))
        masks = spread(builder, leading, vector.lanes)
        return builder.bitcast(
            builder.and_(builder.bitcast(args[0], masks.type), masks), vector.llvm
        )

    return vector(vector, types.int64), generate


def _add_common_bits(builder: Any, counts: Any, one: Any, other: Any) -> Any:
    words = ir.VectorType(INDEX, counts.type.count)
    kind, name = ir.FunctionType(words, [words]), f"llvm.ctpop.v{words.count}i64"
    common = builder.and_(builder.bitcast(one, words), builder.bitcast(other, words))
    common = builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [common])
    return builder.bitcast(builder.add(builder.bitcast(counts, words), common), counts.type)


@intrinsic
def add_common_bits(typing: Any, counts: Any, one: Any, other: Any) -> Any:
    """Add how many bits two vectors share in each lane. The lanes of `counts` hold integers."""
    return counts(counts, one, other), lambda _, builder, __, args: _add_common_bits(builder, *args)


@intrinsic
def counts_as_numbers(typing: Any, counts: Any) -> Any:
    return counts(counts), lambda _, builder, __, args: builder.sitofp(
        builder.bitcast(args[0], ir.VectorType(INDEX, counts.lanes)), counts.llvm
    )


def _copy_sign(builder: Any, magnitude: Any, sign: Any) -> Any:
    kind = ir.FunctionType(sign.type, [sign.type] * 2)
    name = f"llvm.copysign.v{sign.type.count}{sign.type.element.intrinsic_name}"
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, name), [magnitude, sign]
    )


copy_sign = _lanewise(_copy_sign)


@intrinsic
def square_root(typing: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind, name = ir.FunctionType(vector.llvm, [vector.llvm]), f"llvm.sqrt.v{vector.lanes}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return vector(vector), generate


def transpose(builder: Any, lines: list[Any]) -> list[Any]:
    """Emit the transpose of as many vectors as each has lanes."""
    count, size = len(lines), 1
    while size < count:  # Swap the off-diagonal blocks of this size.
        low = [lane if not lane & size else count + lane - size for lane in range(count)]
        high = [lane + size if not lane & size else count + lane for lane in range(count)]
        lines = [
            builder.shuffle_vector(
                lines[i & ~size], lines[i | size], _lane_order(high if i & size else low)
            )
            for i in range(count)
        ]
        size *= 2
    return lines
