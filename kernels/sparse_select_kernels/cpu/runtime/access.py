"""Move vectors to and from C-ordered arrays, by flat index. Nothing here checks bounds."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...records import Array
from .jit import inlined
from .runs import NEIGHBOURS, Run, address
from .simd import (
    DOUBLE,
    INDEX,
    LANE,
    LANES,
    NATIVE_BYTES,
    WIDE_LANES,
    Vector,
    native_vector,
    spread,
    transpose,
)


def _load(vector: Vector, array: Any) -> Any:
    return vector(array, types.int64), lambda context, builder, _, args: builder.load(
        address(context, builder, array, args[0], args[1], vector.lanes), align=4
    )


@intrinsic
def load(typing: Any, array: Any, index: Any) -> Any:
    return _load(Vector(LANES), array)


@intrinsic
def load_wide(typing: Any, array: Any, index: Any) -> Any:
    """The array's native vector, which for float64 is a wide one."""
    return _load(native_vector(array), array)


@intrinsic
def load_repeated(typing: Any, array: Any, index: Any) -> Any:
    """One entry in every lane of a wide vector, without Numba's test for a negative index."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(array)(context, builder, args[0]).data
        return spread(builder, builder.load(builder.gep(data, [args[1]])), WIDE_LANES)

    return Vector(WIDE_LANES)(array, types.int64), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        place = address(context, builder, array, args[0], args[1], vector.lanes)
        builder.store(args[2], place, align=4)

    return types.void(array, types.int64, vector), generate


@intrinsic
def gather(typing: Any, array: Any, indices: Any, start: Any) -> Any:
    """`array[indices[start:start + LANES]]`, by scalar loads, which beat most gather units."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        values = context.make_array(array)(context, builder, args[0]).data
        places = context.make_array(indices)(context, builder, args[1]).data
        result = ir.Constant(signature.return_type.llvm, ir.Undefined)
        for lane in range(LANES):
            place = builder.load(builder.gep(places, [builder.add(args[2], INDEX(lane))]))
            value = builder.load(builder.gep(values, [builder.zext(place, INDEX)]))
            result = builder.insert_element(result, value, LANE(lane))
        return result

    return Vector(LANES)(array, indices, types.int64), generate


@intrinsic
def load_costs(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:column + LANES]`, with +inf past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = builder.extract_value(
            context.make_array(matrix)(context, builder, args[0]).shape, 1
        )
        start, left = builder.add(builder.mul(args[1], width), args[2]), builder.sub(width, args[2])
        run = Run(context, builder, matrix, args[0], LANES, start, left, NEIGHBOURS)
        return run.load(DOUBLE(float("inf")), Vector(LANES))

    return Vector(LANES)(matrix, types.int64, types.int64), generate


def _load_padded(vector: Vector, array: Any) -> Any:
    signature = vector(array, types.int64, types.int64, types.float64)
    return signature, lambda context, builder, _, args: Run(
        context, builder, array, args[0], vector.lanes, args[1], args[2], NEIGHBOURS
    ).load(args[3], vector)


@intrinsic
def load_padded(typing: Any, array: Any, start: Any, count: Any, padding: Any) -> Any:
    """A wide vector of up to `count` neighbours, and then `padding`."""
    return _load_padded(Vector(WIDE_LANES), array)


@intrinsic
def load_native(typing: Any, array: Any, start: Any, count: Any, padding: Any) -> Any:
    """The same, as the array's native vector."""
    return _load_padded(native_vector(array), array)


@intrinsic
def load_beside(typing: Any, other: Any, array: Any, start: Any, count: Any, padding: Any) -> Any:
    """The same, in float64, with as many lanes as the native vector of `other`."""
    vector = Vector(native_vector(other).lanes)
    signature, generate = _load_padded(vector, array)
    return vector(other, *signature.args), lambda context, builder, _, args: generate(
        context, builder, signature, args[1:]
    )


@intrinsic
def load_spaced(typing: Any, array: Any, start: Any, count: Any, stride: Any) -> Any:
    """A wide vector of up to `count` entries `stride` apart, and then zeros."""
    signature = Vector(WIDE_LANES)(array, types.int64, types.int64, types.int64)
    return signature, lambda context, builder, _, args: Run(
        context, builder, array, args[0], WIDE_LANES, *args[1:]
    ).load(DOUBLE(0.0), Vector(WIDE_LANES))


@intrinsic
def store_spaced(typing: Any, array: Any, start: Any, count: Any, stride: Any, vector: Any) -> Any:
    """Store up to `count` lanes, `stride` apart, in the array's own precision."""
    signature = types.void(array, types.int64, types.int64, types.int64, vector)
    return signature, lambda context, builder, _, args: Run(
        context, builder, array, args[0], vector.lanes, *args[1:4]
    ).store(args[4])


@intrinsic
def store_some(typing: Any, array: Any, start: Any, count: Any, vector: Any) -> Any:
    """Store up to `count` lanes as neighbours, in the array's own precision."""
    signature = types.void(array, types.int64, types.int64, vector)
    return signature, lambda context, builder, _, args: Run(
        context, builder, array, args[0], vector.lanes, args[1], args[2], NEIGHBOURS
    ).store(args[3])


@intrinsic
def square_into_tile(
    typing: Any, x: Any, start: Any, stride: Any, rows: Any, columns: Any, tile: Any, place: Any
) -> Any:
    """Transpose `rows` x `columns` entries into native vectors of `tile`, from `place` on.

    A whole square is written, in which the last row is repeated and missing columns are zero.
    """
    vector = native_vector(tile)

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        lines, first = [], args[1]
        for row in range(vector.lanes):
            run = Run(context, builder, x, args[0], vector.lanes, first, args[4], NEIGHBOURS)
            lines.append(run.load(DOUBLE(0.0), vector))
            has_more = builder.icmp_signed("<", INDEX(row + 1), args[3])
            first = builder.select(has_more, builder.add(first, args[2]), first)
        target = address(context, builder, tile, args[5], args[6], vector.lanes)
        for column, line in enumerate(transpose(builder, lines)):
            builder.store(line, builder.gep(target, [INDEX(column)]), align=4)

    return types.void(x, *[types.int64] * 4, tile, types.int64), generate


@intrinsic
def square_from_tile(
    typing: Any, out: Any, start: Any, stride: Any, rows: Any, columns: Any, tile: Any, place: Any
) -> Any:
    """The reverse of `square_into_tile`, which writes only the `rows` x `columns` entries."""
    lanes = native_vector(tile).lanes

    def generate(context: Any, builder: Any, _: Any, args: Any) -> None:
        source = address(context, builder, tile, args[5], args[6], lanes)
        lines = [builder.load(builder.gep(source, [INDEX(k)]), align=4) for k in range(lanes)]
        for row, line in enumerate(transpose(builder, lines)):
            with builder.if_then(builder.icmp_signed("<", INDEX(row), args[3]), likely=True):
                first = builder.add(args[1], builder.mul(INDEX(row), args[2]))
                Run(context, builder, out, args[0], lanes, first, args[4], NEIGHBOURS).store(line)

    return types.void(out, *[types.int64] * 4, tile, types.int64), generate


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start fetching an entry's cache line. An index past the end is harmless."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        entry = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, LANE, LANE, LANE])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(
            function, [builder.bitcast(entry, cgutils.voidptr_t), LANE(0), LANE(2), LANE(1)]
        )

    return types.void(array, types.int64), generate


@intrinsic
def clear(typing: Any, array: Any, start: Any, stop: Any) -> Any:
    """Zero a range by memset, which unlike plain stores need not read the memory first."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        first = builder.gep(context.make_array(array)(context, builder, args[0]).data, [args[1]])
        size = builder.mul(builder.sub(args[2], args[1]), INDEX(array.dtype.bitwidth // 8))
        cgutils.memset(builder, first, size, 0)

    return types.void(array, types.int64, types.int64), generate


@inlined
def first_aligned(scratch: Array) -> int:
    """The first entry that starts a cache line."""
    return int(-np.int64(scratch.ctypes.data) % NATIVE_BYTES) // scratch.itemsize
