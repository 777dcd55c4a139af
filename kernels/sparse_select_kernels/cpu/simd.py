"""Explicit float64 vectors for kernels, as portable LLVM IR.

Numba's vectoriser handles neither float maxima nor short rows, and the order of its sums depends
on the processor. Vectors support + - * / and comparisons, with each other and with scalars.
Loads and stores check no bounds.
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

_DOUBLE, _INDEX, _LANE = ir.DoubleType(), ir.IntType(64), ir.IntType(32)
Vec = Any  # What kernels annotate a vector with.


class _Vector(types.Type):
    def __init__(self, lanes: int, is_mask: bool = False) -> None:
        self.lanes = lanes
        self.llvm = ir.VectorType(ir.IntType(1) if is_mask else _DOUBLE, lanes)
        super().__init__(name=f"{'mask' if is_mask else 'vector'}{lanes}")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm)


def _lane_order(order: Any) -> ir.Constant:
    return ir.Constant(ir.VectorType(_LANE, len(order)), list(order))


def _spread(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, _LANE(0))
    return builder.shuffle_vector(first, empty, _lane_order([0] * lanes))


def _lanes(*kinds: Any) -> int:
    return next(kind.lanes for kind in kinds if isinstance(kind, _Vector))


def _as_vectors(context: Any, builder: Any, signature: Any, args: Any) -> list[Any]:
    lanes = _lanes(signature.return_type)
    return [
        value
        if isinstance(kind, _Vector)
        else _spread(builder, context.cast(builder, value, kind, types.float64), lanes)
        for kind, value in zip(signature.args, args, strict=True)
    ]


def _define_operator(symbols: list[Any], emit: Callable[..., Any], gives_mask: bool) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba copies the signature.
        is_vector = isinstance(left, _Vector) or isinstance(right, _Vector)
        return _Vector(_lanes(left, right), gives_mask) if is_vector else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit(builder, *_as_vectors(context, builder, signature, args))

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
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


def _lanewise(emit: Callable[..., Any]) -> Any:
    @intrinsic
    def lanewise(typing: Any, a: Any, b: Any) -> Any:
        return _Vector(_lanes(a, b))(a, b), lambda context, builder, signature, args: emit(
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
        return builder.extract_element(value, _LANE(0))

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
    return _Vector(mask.lanes)(
        mask, chosen, other
    ), lambda context, builder, signature, args: builder.select(
        *_as_vectors(context, builder, signature, args)
    )


@intrinsic
def bits(typing: Any, mask: Any) -> Any:
    """The mask as an integer whose lowest bit is lane 0."""
    return types.int64(mask), lambda context, builder, signature, args: builder.zext(
        builder.bitcast(args[0], ir.IntType(mask.lanes)), _INDEX
    )


@intrinsic
def splat(typing: Any, scalar: Any) -> Any:
    return _Vector(LANES)(scalar), lambda *call: _as_vectors(*call)[0]


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(element, vector.as_pointer())


def _loader(lanes: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, index: Any) -> Any:
        return _Vector(lanes)(
            array, types.int64
        ), lambda context, builder, signature, args: builder.load(
            _address(context, builder, array, args[0], args[1], lanes), align=8
        )

    return load


load = _loader(LANES)
load_wide = _loader(WIDE_LANES)


@intrinsic
def load_repeated(typing: Any, array: Any, index: Any) -> Any:
    """One entry in every lane of a wide vector, without Numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return _spread(builder, builder.load(builder.gep(data, [args[1]])), WIDE_LANES)

    return _Vector(WIDE_LANES)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address = _address(context, builder, array, args[0], args[1], vector.lanes)
        builder.store(args[2], address, align=8)

    return types.void(array, types.int64, vector), generate


@intrinsic
def gather(typing: Any, array: Any, indices: Any, start: Any) -> Any:
    """`array[indices[start:start + LANES]]`, by scalar loads, which beat most gather units."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = context.make_array(array)(context, builder, args[0]).data
        places = context.make_array(indices)(context, builder, args[1]).data
        result = ir.Constant(signature.return_type.llvm, ir.Undefined)
        for lane in range(LANES):
            place = builder.load(builder.gep(places, [builder.add(args[2], _INDEX(lane))]))
            value = builder.load(builder.gep(values, [builder.zext(place, _INDEX)]))
            result = builder.insert_element(result, value, _LANE(lane))
        return result

    return _Vector(LANES)(array, indices, types.int64), generate


@intrinsic
def load_costs(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:column + LANES]` in float64, with +inf past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(matrix)(context, builder, args[0])
        width = builder.extract_value(array.shape, 1)
        start = builder.add(builder.mul(args[1], width), args[2])
        left = builder.sub(width, args[2])
        address = _address(context, builder, matrix, args[0], start, LANES)
        vector = ir.VectorType(context.get_data_type(matrix.dtype), LANES)
        result = cgutils.alloca_once(builder, vector)
        is_whole = builder.icmp_signed(">=", left, _INDEX(LANES))
        with builder.if_else(is_whole, likely=True) as (whole, partial):
            with whole:
                builder.store(builder.load(address, align=4), result)
            with partial:
                builder.store(ir.Constant(vector, [float("inf")] * LANES), result)
                for lane in range(LANES - 1):
                    with builder.if_then(builder.icmp_signed(">", left, _INDEX(lane))):
                        place = builder.gep(array.data, [builder.add(start, _INDEX(lane))])
                        loaded = builder.load(result), builder.load(place), _LANE(lane)
                        builder.store(builder.insert_element(*loaded), result)
        value = builder.load(result)
        is_double = matrix.dtype == types.float64
        return value if is_double else builder.fpext(value, signature.return_type.llvm)

    return _Vector(LANES)(matrix, types.int64, types.int64), generate
