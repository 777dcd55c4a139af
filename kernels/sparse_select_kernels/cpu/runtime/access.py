"""Move vectors to and from C-ordered arrays, by flat index. Nothing here checks bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...records import Array
from .jit import inlined
from .simd import (
    DOUBLE,
    INDEX,
    LANE,
    LANES,
    NATIVE_BYTES,
    WIDE_LANES,
    Vector,
    convert,
    native_vector,
    spread,
    transpose,
)


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(element, vector.as_pointer())


def _load(vector: Vector, array: Any) -> Any:
    return vector(array, types.int64), lambda context, builder, _, args: builder.load(
        _address(context, builder, array, args[0], args[1], vector.lanes), align=4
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
        address = _address(context, builder, array, args[0], args[1], vector.lanes)
        builder.store(args[2], address, align=4)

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


_NEIGHBOURS = INDEX(1)  # A stride that is known while compiling.


class _Run:
    """Entries of a float32 or float64 array, `stride` apart, of which only `count` exist."""

    def __init__(
        self,
        context: Any,
        builder: Any,
        kind: Any,
        array: Any,
        lanes: int,
        start: Any,
        count: Any,
        stride: Any,
    ) -> None:
        self._builder, self._lanes, self._count, self._stride = builder, lanes, count, stride
        self._whole = _address(context, builder, kind, array, start, lanes)
        self._first = builder.gep(context.make_array(kind)(context, builder, array).data, [start])
        self._stored = ir.VectorType(context.get_data_type(kind.dtype), lanes)

    def _move(
        self, packed: Callable[[], Any], spaced: Callable[[], Any], short: Callable[[], Any]
    ) -> None:
        """Emit the three cases. The short one is a loop, so that LLVM cannot hoist its work."""
        builder = self._builder
        is_full = builder.icmp_signed(">=", self._count, INDEX(self._lanes))
        with builder.if_else(is_full, likely=True) as (full, partial):
            with full, builder.if_else(builder.icmp_signed("==", self._stride, INDEX(1))) as ways:
                for way, emit in zip(ways, (packed, spaced), strict=True):
                    with way:
                        emit()
            with partial:
                short()

    def _scratch(self) -> Any:
        with self._builder.goto_entry_block():  # Numba's own helper would clear it at each use.
            return self._builder.alloca(self._stored)

    def _entry(self, lane: Any) -> Any:
        return self._builder.gep(self._first, [self._builder.mul(lane, self._stride)])

    def _mask(self) -> Any:
        lanes = ir.Constant(ir.VectorType(INDEX, self._lanes), list(range(self._lanes)))
        return self._builder.icmp_signed(
            "<", lanes, spread(self._builder, self._count, self._lanes)
        )

    def _masked(self, verb: str, result: Any, *arguments: Any) -> Any:
        name = f"llvm.masked.{verb}.v{self._lanes}{self._stored.element.intrinsic_name}.p0"
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self._builder.module, kind, name)
        return self._builder.call(function, arguments)

    def _copy(self, vector: Any, is_load: bool) -> None:
        builder = self._builder
        lanes = builder.bitcast(vector, self._stored.element.as_pointer())
        with cgutils.for_range(builder, self._count) as loop:
            places = self._entry(loop.index), builder.gep(lanes, [loop.index])
            source, target = places if is_load else places[::-1]
            builder.store(builder.load(source), target)

    def load(self, padding: Any, wanted: Vector) -> Any:
        builder = self._builder
        result, spare = (self._scratch() for _ in range(2))

        def spaced() -> None:
            value = ir.Constant(self._stored, ir.Undefined)
            for lane in range(self._lanes):
                value = builder.insert_element(
                    value, builder.load(self._entry(INDEX(lane))), LANE(lane)
                )
            builder.store(value, result)

        def short() -> None:
            fills = convert(builder, spread(builder, padding, self._lanes), self._stored)
            if self._stride is _NEIGHBOURS:
                arguments = self._whole, LANE(4), self._mask(), fills
                builder.store(self._masked("load", self._stored, *arguments), result)
                return
            builder.store(fills, spare)
            self._copy(spare, is_load=True)
            builder.store(builder.load(spare), result)

        self._move(lambda: builder.store(builder.load(self._whole, align=4), result), spaced, short)
        return convert(builder, builder.load(result), wanted.llvm)

    def store(self, value: Any) -> None:
        builder = self._builder
        value = convert(builder, value, self._stored)
        spare = self._scratch()

        def spaced() -> None:
            for lane in range(self._lanes):
                builder.store(builder.extract_element(value, LANE(lane)), self._entry(INDEX(lane)))

        def short() -> None:
            if self._stride is _NEIGHBOURS:
                self._masked("store", ir.VoidType(), value, self._whole, LANE(4), self._mask())
                return
            builder.store(value, spare)
            self._copy(spare, is_load=False)

        self._move(lambda: builder.store(value, self._whole, align=4), spaced, short)


@intrinsic
def load_costs(typing: Any, matrix: Any, row: Any, column: Any) -> Any:
    """`matrix[row, column:column + LANES]`, with +inf past the end of the row."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        width = builder.extract_value(
            context.make_array(matrix)(context, builder, args[0]).shape, 1
        )
        start, left = builder.add(builder.mul(args[1], width), args[2]), builder.sub(width, args[2])
        run = _Run(context, builder, matrix, args[0], LANES, start, left, _NEIGHBOURS)
        return run.load(DOUBLE(float("inf")), Vector(LANES))

    return Vector(LANES)(matrix, types.int64, types.int64), generate


def _load_padded(vector: Vector, array: Any) -> Any:
    signature = vector(array, types.int64, types.int64, types.float64)
    return signature, lambda context, builder, _, args: _Run(
        context, builder, array, args[0], vector.lanes, args[1], args[2], _NEIGHBOURS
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
    return signature, lambda context, builder, _, args: _Run(
        context, builder, array, args[0], WIDE_LANES, *args[1:]
    ).load(DOUBLE(0.0), Vector(WIDE_LANES))


@intrinsic
def store_spaced(typing: Any, array: Any, start: Any, count: Any, stride: Any, vector: Any) -> Any:
    """Store up to `count` lanes, `stride` apart, in the array's own precision."""
    signature = types.void(array, types.int64, types.int64, types.int64, vector)
    return signature, lambda context, builder, _, args: _Run(
        context, builder, array, args[0], vector.lanes, *args[1:4]
    ).store(args[4])


@intrinsic
def store_some(typing: Any, array: Any, start: Any, count: Any, vector: Any) -> Any:
    """Store up to `count` lanes as neighbours, in the array's own precision."""
    signature = types.void(array, types.int64, types.int64, vector)
    return signature, lambda context, builder, _, args: _Run(
        context, builder, array, args[0], vector.lanes, args[1], args[2], _NEIGHBOURS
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
            run = _Run(context, builder, x, args[0], vector.lanes, first, args[4], _NEIGHBOURS)
            lines.append(run.load(DOUBLE(0.0), vector))
            has_more = builder.icmp_signed("<", INDEX(row + 1), args[3])
            first = builder.select(has_more, builder.add(first, args[2]), first)
        target = _address(context, builder, tile, args[5], args[6], vector.lanes)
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
        source = _address(context, builder, tile, args[5], args[6], lanes)
        lines = [builder.load(builder.gep(source, [INDEX(k)]), align=4) for k in range(lanes)]
        for row, line in enumerate(transpose(builder, lines)):
            with builder.if_then(builder.icmp_signed("<", INDEX(row), args[3]), likely=True):
                first = builder.add(args[1], builder.mul(INDEX(row), args[2]))
                _Run(context, builder, out, args[0], lanes, first, args[4], _NEIGHBOURS).store(line)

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


def _without_owners(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        array.meminfo = cgutils.get_null_value(array.meminfo.type)
        return array._getvalue()
    fields = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
    return context.make_tuple(
        builder, kind, [_without_owners(context, builder, *f) for f in fields]
    )


@intrinsic
def uncounted(typing: Any, arrays: Any) -> Any:
    """A kernel's own arguments, as arrays whose references Numba does not count.

    Counting is atomic, and happens in each subroutine that allocates. The kernel's caller keeps
    these arrays alive, which nothing would do for any others.
    """
    return arrays(arrays), lambda context, builder, _, args: _without_owners(
        context, builder, arrays, args[0]
    )


@inlined
def first_aligned(scratch: Array) -> int:
    """The first entry that starts a cache line."""
    return int(-np.int64(scratch.ctypes.data) % NATIVE_BYTES) // scratch.itemsize
