"""The threshold search with one slice in each vector lane.

A group is as many slices as a native vector has lanes. They lie interleaved in a tile: first a
vector for each entry, and then two for each block of entries, with its maxima and its sums.
"""

import numpy as np

from ...constants import SIMPLEX
from ...records import Array
from ..runtime.access import load_beside, load_wide, store
from ..runtime.jit import inlined
from ..runtime.simd import (
    WHOLE,
    Vec,
    bits,
    lanes_of,
    masked_bits,
    maximum,
    minimum,
    native,
    where,
    whole_vectors,
)
from .shrink import height_bits
from .threshold import DENSE, SHRINK, add_gaps, huge, is_coarse, largest_mass

BLOCK = 16
_FEW = 4  # With no more entries above its threshold, a slice's depth is no guess for the next.


@inlined
def _summaries(length: int, lanes: int) -> tuple[int, int]:
    """Where in a group the blocks' maxima start, and where their sums do."""
    room = whole_vectors(length, BLOCK)
    return room * lanes, (room + room // BLOCK) * lanes


@inlined
def group_room(length: int, lanes: int) -> int:
    """An odd number of vectors, so that groups do not compete for the same sets of the cache."""
    tops, sums = _summaries(length, lanes)
    return (2 * sums - tops) | lanes


@inlined
def measure_block(kind: int, tile: Array, start: int, length: int, first: int) -> None:
    """Summarise the entries from `first` on, in the group at `start`."""
    lanes = lanes_of(tile)
    top, norm = native(tile, -np.inf), native(tile, 0.0)
    for k in range(first, min(first + BLOCK, length)):
        height = masked_bits(load_wide(tile, start + k * lanes), height_bits(kind))
        top, norm = maximum(height, top), norm + maximum(0.0, height)  # This order keeps a NaN.
    tops, sums = _summaries(length, lanes)
    store(tile, start + tops + first // BLOCK * lanes, top)
    store(tile, start + sums + first // BLOCK * lanes, norm)


@inlined
def load_radii(tile: Array, radii: Array, first: int, count: int) -> Vec:
    """The radii of `count` slices from `first` on, out of one for all or one for each."""
    if radii.size == 1:
        return load_beside(tile, radii, 0, 0, radii[0])
    return load_beside(tile, radii, first, count, 0.0)


@inlined
def _newton_search(
    tile: Array, start: int, end: int, tops: int, heights: int,
    top: Vec, scale: Vec, mass: Vec, depth: Vec, limit: Vec, zero: Vec,
) -> tuple[Vec, Vec, Vec]:  # fmt: skip
    """`threshold.newton_search`, in each lane: the depth, the count and the shortfall.

    The blocks' maxima start at `tops`, unless that is -1.
    """
    lanes = lanes_of(tile)
    while True:
        widest, place = native(tile, -np.inf), tops
        gaps, count = mass, zero
        for block in range(start, end, BLOCK * lanes):
            if tops < 0 or bits(top * scale - load_wide(tile, place) * scale <= depth):
                block_gaps = block_count = native(tile, 0.0)
                for i in range(block, min(block + BLOCK * lanes, end), lanes):
                    gap = top * scale - masked_bits(load_wide(tile, i), heights) * scale
                    block_gaps, block_count, widest = add_gaps(
                        gap, depth, block_gaps, block_count, widest
                    )
                gaps, count = gaps + block_gaps, count + block_count
            place += lanes
        guess = depth
        depth = limit = minimum(native(tile, gaps) / count, limit)
        if not bits(widest > depth) | bits(depth > guess):
            return depth, native(tile, count), native(tile, gaps - count * depth)


@inlined
def find_thresholds(
    kind: int, tile: Array, start: int, length: int, radius: Vec, guess: Vec, zero: Vec
) -> tuple[Vec, Vec, Vec]:
    """A measured group's tops and depths, and a guess for the next group's depths.

    Sums over blocks are in the precision of `zero`.
    """
    lanes = lanes_of(tile)
    tops, sums = _summaries(length, lanes)
    tops, sums, end = start + tops, start + sums, start + length * lanes
    top, norm = native(tile, -np.inf), zero
    for place in range(0, sums - tops, lanes):
        top = maximum(load_wide(tile, tops + place), top)
        norm += load_wide(tile, sums + place)
    top = where(norm <= np.inf, top + top * 0.0, np.nan)  # NaN unless all is finite or masked.

    scale = where(radius > huge(tile), SHRINK, native(tile, 1.0))
    mass = zero + minimum(radius * scale, largest_mass(tile))
    limit = native(tile, mass)
    if length > 2 * BLOCK and bits(guess > largest_mass(tile)):
        limit = _newton_search(tile, tops, sums, -1, WHOLE, top, scale, mass, limit, limit, zero)[0]
    depth = minimum(guess, limit)
    for is_first in True, False:
        depth, count, shortfall = _newton_search(
            tile, start, end, tops, height_bits(kind), top, scale, mass, depth, limit, zero
        )
        if is_first:
            guess = where(count > max(length / DENSE, _FEW), depth, np.inf)
        repeats = is_coarse(tile, depth, count, shortfall, native(tile, mass))
        if not is_first or not bits(repeats):
            break
        top = where(repeats, maximum(np.finfo(tile.dtype).min, top - depth / scale), top)
        depth = where(repeats, 0.0, depth)

    depth = depth * where(scale < 1.0, 1 / SHRINK, scale)
    if kind != SIMPLEX:
        depth = where(radius < norm, minimum(depth, top), top)
        top, depth = where(top <= depth, 0.0, top), where(top <= depth, 0.0, depth)
    return top, depth, guess
