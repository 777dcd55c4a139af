"""Each target's nearest candidate, up to rounding. Callers measure the distance to it afresh."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...constants import TILE
from ...records import Array
from ..runtime.access import load_wide, store
from ..runtime.jit import hot_kernel
from ..runtime.simd import WIDE_LANES, bits, maximum, minimum, smallest, splat_wide, where
from .products import PRODUCT_ROWS, keep_best
from .screens import axis_term


@hot_kernel
def nearest_by_products(
    candidates: Array, halves: Array, tiles: Array, best: Array, places: Array
) -> None:
    """The nearest has the highest `candidate . target - |candidate|^2 / 2`."""
    for tile in range(len(tiles)):
        for first in range(0, len(candidates), PRODUCT_ROWS):
            keep_best(candidates, halves, first, tiles, tile, best, places)


@hot_kernel
def nearest_by_boxes(
    axes: Array,
    count: int,
    tiles: Array,
    lows: Array,
    highs: Array,
    first: int,
    last: int,
    squared: bool,
    scratch: Array,
    places: Array,
) -> None:
    """For the tiles `first` to `last`. `axes` has `count` candidates as its columns, then padding.

    A candidate is skipped if a tile's box is further from it than all of the box is from another.
    """
    dimensions, padded = axes.shape
    for tile in range(first, last):
        enough = splat_wide(np.inf)
        for i in range(0, padded, WIDE_LANES):
            least = most = splat_wide(0.0)
            for axis in range(dimensions):
                x = load_wide(axes, axis * padded + i)
                below, above = lows[axis, tile] - x, x - highs[axis, tile]
                least += axis_term(maximum(maximum(below, above), 0.0), squared)
                most += axis_term(minimum(below, above), squared)
            store(scratch, i, least)
            enough = minimum(most, enough)
        reach = smallest(enough)
        for at in range(0, TILE, WIDE_LANES):
            store(scratch, padded + at, splat_wide(np.inf))
        for start in range(0, padded, WIDE_LANES):
            near = bits(load_wide(scratch, start) <= reach)
            while near:
                i = min(start + trailing_zeros(near), count - 1)
                near &= near - 1
                for at in range(0, TILE, WIDE_LANES):
                    cost = splat_wide(0.0)
                    for axis in range(dimensions):
                        x = load_wide(tiles, (tile * dimensions + axis) * TILE + at)
                        cost += axis_term(x - axes[axis, i], squared)
                    best = load_wide(scratch, padded + at)
                    winners = load_wide(places, tile * TILE + at)
                    store(places, tile * TILE + at, where(cost < best, i, winners))
                    store(scratch, padded + at, minimum(cost, best))
