"""The inner products of a few candidates with a tile of targets, compared while in registers.

BLAS would write the products to memory only for us to read them once, and it runs on threads of its
own, which can be limited only for the whole process. The loop is the micro-kernel of Goto and van
de Geijn, "Anatomy of high-performance matrix multiplication" (2008).
"""

from collections.abc import Iterator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...constants import TILE
from ..runtime.simd import INDEX, LANE, spread

PRODUCT_ROWS = 6


def _lanes(context: Any) -> int:
    """Targets at once: the sums fill 24 of AVX-512's 32 registers, or else 12 of AVX2's 16."""
    return TILE if "+avx512f" in context.codegen().magic_tuple()[2] else 16


class _Block:
    """Emits the products of `PRODUCT_ROWS` candidates with a tile, and what uses them."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self._builder, self._lanes, self._tile = builder, _lanes(context), args[4]
        self._points, self._bars, self._tiles, *self.others = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, args, strict=True)
            if isinstance(kind, types.Array)
        )
        self.rows = [builder.add(args[2], INDEX(row)) for row in range(PRODUCT_ROWS)]

    def vector_at(self, array: Any, index: Any) -> Any:
        address = self._builder.gep(array.data, [index])
        kind = ir.VectorType(array.data.type.pointee, self._lanes)
        return self._builder.bitcast(address, kind.as_pointer())

    def spread(self, scalar: Any) -> Any:
        return spread(self._builder, scalar, self._lanes)

    def bar_of(self, row: Any) -> Any:
        return self.spread(self._builder.load(self._builder.gep(self._bars.data, [row])))

    def products(self) -> Iterator[tuple[Any, Any, list[Any]]]:
        """For each vector of targets: its place in the tile and among all, and each row's sums."""
        builder, vector = self._builder, ir.VectorType(ir.FloatType(), self._lanes)
        kind, name = ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{self._lanes}f32"
        multiply_add = cgutils.get_or_insert_function(builder.module, kind, name)
        dimensions = builder.extract_value(self._points.shape, 1)
        sums = [cgutils.alloca_once(builder, vector) for _ in self.rows]

        def index(line: Any, length: Any, place: Any) -> Any:
            return builder.add(builder.mul(line, length), place)

        for shift in map(INDEX, range(0, TILE, self._lanes)):
            for own in sums:
                builder.store(ir.Constant(vector, None), own)
            with cgutils.for_range(builder, dimensions) as axis:
                at = index(index(self._tile, dimensions, axis.index), INDEX(TILE), shift)
                targets = builder.load(self.vector_at(self._tiles, at), align=4)
                for row, own in zip(self.rows, sums, strict=True):
                    x = builder.gep(self._points.data, [index(row, dimensions, axis.index)])
                    terms = [self.spread(builder.load(x)), targets, builder.load(own)]
                    builder.store(builder.call(multiply_add, terms), own)
            yield shift, index(self._tile, INDEX(TILE), shift), list(map(builder.load, sums))


@intrinsic
def mark_products(
    typing: Any,
    points: Any,
    bars: Any,
    first: Any,
    tiles: Any,
    tile: Any,
    target_bars: Any,
    masks: Any,
) -> Any:
    """Set bit j of `masks[i]` where `points[first + i] . target[j]` exceeds both their bars."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        block, found = _Block(context, builder, signature, args), [INDEX(0)] * PRODUCT_ROWS
        for shift, at, sums in block.products():
            column_bars = builder.load(block.vector_at(block.others[0], at), align=4)
            for place, (row, own) in enumerate(zip(block.rows, sums, strict=True)):
                is_above = builder.fcmp_ordered(
                    ">", own, builder.fadd(column_bars, block.bar_of(row))
                )
                mask = builder.zext(builder.bitcast(is_above, ir.IntType(own.type.count)), INDEX)
                found[place] = builder.or_(found[place], builder.shl(mask, shift))
        for place, mask in enumerate(found):
            builder.store(mask, builder.gep(block.others[1].data, [INDEX(place)]))

    return types.void(points, bars, types.int64, tiles, types.int64, target_bars, masks), generate


@intrinsic
def keep_best(
    typing: Any, points: Any, bars: Any, first: Any, tiles: Any, tile: Any, best: Any, places: Any
) -> Any:
    """Where `points[i] . target[j] - bars[i]` beats `best[j]`, write it there and i in `places`."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        block = _Block(context, builder, signature, args)
        for _, at, sums in block.products():
            addresses = [block.vector_at(array, at) for array in block.others]
            highest, winners = (builder.load(address, align=4) for address in addresses)
            for row, own in zip(block.rows, sums, strict=True):
                score = builder.fsub(own, block.bar_of(row))
                wins = builder.fcmp_ordered(">", score, highest)
                highest = builder.select(wins, score, highest)
                winners = builder.select(wins, block.spread(builder.trunc(row, LANE)), winners)
            for value, address in zip((highest, winners), addresses, strict=True):
                builder.store(value, address, align=4)

    return types.void(points, bars, types.int64, tiles, types.int64, best, places), generate
