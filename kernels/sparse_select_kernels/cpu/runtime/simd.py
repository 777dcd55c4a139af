"""Explicit float64 vectors for kernels, as portable LLVM IR.

Numba's vectoriser handles neither float maxima nor short rows, and the order of its sums depends
on the processor. Vectors support + - * / and comparisons, with each other and with scalars.
`access` moves them to and from arrays.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 4
WIDE_LANES = 8
WHOLE, MAGNITUDE = -1, 2**63 - 1

DOUBLE, INDEX, LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
Vec = Any  # What kernels annotate a vector with.


class Vector(types.Type):
    def __init__(self, lanes: int, is_mask: bool = False) -> None:
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.IntType(1) if is_mask else DOUBLE, lanes)
        super().__init__(name=f"{'mask' if is_mask else 'vector'}{lanes}")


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


def _lanes(*kinds: Any) -> int:
    return next(kind.lanes for kind in kinds if isinstance(kind, Vector))


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    lanes = _lanes(signature.return_type)
    return [
        value
        if isinstance(kind, Vector)
        else spread(builder, context.cast(builder, value, kind, types.float64), lanes)
        for kind, value in zip(signature.args, args, strict=True)
    ]


def _define_operator(symbols: list[Any], emit: Callable[..., Any], gives_mask: bool) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba copies the signature.
        is_vector = isinstance(left, Vector) or isinstance(right, Vector)
        return Vector(_lanes(left, right), gives_mask) if is_vector else None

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
        return Vector(_lanes(a, b))(a, b), lambda context, builder, signature, args: emit(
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
        return builder.extract_element(value, LANE(0))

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
    return Vector(mask.lanes)(
        mask, chosen, other
    ), lambda context, builder, signature, args: builder.select(
        *_as_vectors(context, builder, signature, args)
    )


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """The mask as an integer whose lowest bit is lane 0."""
    return types.int64(mask), lambda context, builder, signature, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(mask.lanes)), INDEX
    )


@intrinsic
def set_bits(typing: Any, mask: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, args: builder.ctpop(args[0])


@intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    return Vector(LANES)(scalar), lambda *call: _as_vectors(*call)[0]


@intrinsic
def splat_wide(typing: Any, scalar: Any) -> Any:
    return Vector(WIDE_LANES)(scalar), lambda *call: _as_vectors(*call)[0]


@intrinsic
def masked_bits(typing: Any, vector: Any, mask: Any) -> Any:
    """Each lane's bits, and the integer `mask`: `MAGNITUDE` drops the sign and `WHOLE` nothing."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        masks = spread(builder, args[1], vector.lanes)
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
    name = f"llvm.copysign.v{sign.type.count}f64"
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


def _transpose(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    lines = cgutils.unpack_tuple(builder, args[0])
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
    return context.make_tuple(builder, signature.return_type, lines)


@intrinsic
def transposed(typing: Any, vectors: Any) -> Any:
    """The transpose of a tuple with as many vectors as each has lanes."""
    return vectors(vectors), _transpose
