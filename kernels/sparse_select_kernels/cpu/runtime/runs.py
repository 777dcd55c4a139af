"""The LLVM IR that moves a vector to or from entries of an array, some of which may not exist."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from .simd import (
    INDEX,
    LANE,
    Vector,
    convert,
    spread,
)


def address(context: Any, builder: Any, kind: Any, array: Any, index: Any, lanes: int) -> Any:
    element = builder.gep(context.make_array(kind)(context, builder, array).data, [index])
    vector = ir.VectorType(context.get_data_type(kind.dtype), lanes)
    return builder.bitcast(element, vector.as_pointer())


NEIGHBOURS = INDEX(1)  # A stride that is known while compiling.


class Run:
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
        self._whole = address(context, builder, kind, array, start, lanes)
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
            if self._stride is NEIGHBOURS:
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
            if self._stride is NEIGHBOURS:
                self._masked("store", ir.VoidType(), value, self._whole, LANE(4), self._mask())
                return
            builder.store(value, spare)
            self._copy(spare, is_load=False)

        self._move(lambda: builder.store(value, self._whole, align=4), spaced, short)
