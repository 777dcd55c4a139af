"""The inner products of a few candidates with a tile of targets, compared while in registers.

BLAS would write the products to memory only for us to read them once, and it runs on threads of its
own, which can be limited only for the whole process. The loop is the micro-kernel of Goto and van
de Geijn, "Anatomy of high-performance matrix multiplication" (2008).
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from ...constants import TILE
from ..runtime.simd import INDEX, spread

PRODUCT_ROWS = 6


def _lanes(context: Any) -> int:
    """Targets at once: the sums fill 24 of AVX-512's 32 registers, or else 12 of AVX2's 16."""
    return TILE if "+avx512f" in context.codegen().magic_tuple()[2] else 16


@intrinsic
def mark_products(
    typing: Any,
    candidates: Any,
    candidate_bars: Any,
    first: Any,
    tiles: Any,
    target_bars: Any,
    tile: Any,
    masks: Any,
) -> Any:
    """Set bit j of `masks[i]` where `candidate[first + i] . target[j]` exceeds both their bars."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        points, point_bars, strips, strip_bars, out = (
            context.make_array(signature.args[place])(context, builder, args[place])
            for place in (0, 1, 3, 4, 6)
        )
        lanes, dimensions = _lanes(context), builder.extract_value(points.shape, 1)
        vector = ir.VectorType(ir.FloatType(), lanes)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        def entry(array: Any, line: Any, length: Any, place: Any) -> Any:
            return builder.gep(array.data, [builder.add(builder.mul(line, length), place)])

        def load_vector(address: Any) -> Any:
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=4)

        rows = [builder.add(args[2], INDEX(row)) for row in range(PRODUCT_ROWS)]
        sums = [cgutils.alloca_once(builder, vector) for _ in rows]
        found = [INDEX(0) for _ in rows]
        for shift in map(INDEX, range(0, TILE, lanes)):
            for own in sums:
                builder.store(ir.Constant(vector, None), own)
            with cgutils.for_range(builder, dimensions) as axis:
                line = builder.add(builder.mul(args[5], dimensions), axis.index)
                targets = load_vector(entry(strips, line, INDEX(TILE), shift))
                for row, own in zip(rows, sums, strict=True):
                    x = spread(
                        builder, builder.load(entry(points, row, dimensions, axis.index)), lanes
                    )
                    builder.store(builder.call(multiply_add, [x, targets, builder.load(own)]), own)
            bars = load_vector(entry(strip_bars, args[5], INDEX(TILE), shift))
            for place, (row, own) in enumerate(zip(rows, sums, strict=True)):
                own_bar = spread(builder, builder.load(builder.gep(point_bars.data, [row])), lanes)
                is_above = builder.fcmp_ordered(">", builder.load(own), builder.fadd(bars, own_bar))
                mask = builder.zext(builder.bitcast(is_above, ir.IntType(lanes)), INDEX)
                found[place] = builder.or_(found[place], builder.shl(mask, shift))
        for place, mask in enumerate(found):
            builder.store(mask, builder.gep(out.data, [INDEX(place)]))

    arguments = candidates, candidate_bars, types.int64, tiles, target_bars, types.int64, masks
    return types.void(*arguments), generate
