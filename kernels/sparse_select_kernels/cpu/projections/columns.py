"""Threshold projections of slices that lie side by side, as along any axis but the last.

Some neighbouring groups are copied into a tile and searched there. Their results leave the tile
while the next groups enter it, because memory serves reads and writes together almost as quickly
as either alone.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array
from ..runtime.access import first_aligned, load_native, load_wide, prefetch, store, store_some
from ..runtime.jit import hot_kernel, inlined
from ..runtime.simd import NATIVE_BYTES, in_float64, lanes_of, native, whole_vectors
from .lanes import BLOCK, find_thresholds, group_room, load_radii, measure_block
from .shrink import apply_threshold

_TILE_BYTES, _MOST_GROUPS, _FEWEST_GROUPS = 2**19, 16, 8
_VECTORS_AHEAD = 64


class _Strip(NamedTuple):
    """Neighbouring slices, by the flat index of the first one's first entry."""

    origin: int
    width: int


def tile_width(length: int, inner: int, lanes: int) -> int:
    """Slices to handle together: many, for long runs of memory, but within the cache."""
    groups = min(max(_TILE_BYTES // (NATIVE_BYTES * length), _FEWEST_GROUPS), _MOST_GROUPS)
    return min(groups * lanes, whole_vectors(inner, lanes))


@inlined
def _exchange(
    kind: int, x: Array, out: Array, tile: Array, thresholds: Array, old: _Strip, new: _Strip
) -> None:
    """Write the results of the `old` slices, and put the `new` ones in their place, measured."""
    length, inner, lanes = x.shape[1], x.shape[2], lanes_of(x)
    room, width = group_room(length, lanes), max(old.width, new.width)
    ahead = (_VECTORS_AHEAD * lanes // width + 1) * inner
    for first in range(0, length, BLOCK):
        for k in range(first, min(first + BLOCK, length)):
            target, source, place = old.origin + k * inner, new.origin + k * inner, k * lanes
            for lane in range(0, width, lanes):
                if lane < old.width:
                    prefetch(out, target + ahead + lane)
                    top = load_wide(thresholds, 2 * lane)
                    depth = load_wide(thresholds, 2 * lane + lanes)
                    result = apply_threshold(kind, load_wide(tile, place), top, depth)
                    store_some(out, target + lane, old.width - lane, result)
                if lane < new.width:
                    prefetch(x, source + ahead + lane)
                    store(tile, place, load_native(x, source + lane, new.width - lane, 0.0))
                place += room
            prefetch(out, target + ahead + width - 1)  # A strip may end inside a further line.
            prefetch(x, source + ahead + width - 1)
        for lane in range(0, new.width, lanes):
            measure_block(kind, tile, lane // lanes * room, length, first)


@hot_kernel
def project_columns(
    x: Array, out: Array, start: int, stop: int, radii: Array, kind: int,
    width: int, period: int, scratch: Array,
) -> None:  # fmt: skip
    """Project the strips `start` to `stop - 1`. Every `period` strips, guesses start afresh.

    `scratch` has the dtype of `x`, and room for `2 * width` thresholds, the groups and a vector.
    """
    length, inner, lanes = x.shape[1], x.shape[2], lanes_of(x)
    thresholds = scratch[first_aligned(scratch) :]
    tile = thresholds[2 * width :]
    old, guess, zero = _Strip(0, 0), native(x, np.inf), in_float64(native(x, 0.0))
    for index in range(start, stop + 1):
        outer, column = divmod(index * width, whole_vectors(inner, width))
        count = min(width, inner - column) if index < stop else 0
        new = _Strip(outer * length * inner + column, count)
        _exchange(kind, x, out, tile, thresholds, old, new)
        guess = guess if index % period else native(x, np.inf)
        for lane in range(0, count, lanes):
            first = lane // lanes * group_room(length, lanes)
            radius = load_radii(tile, radii, outer * inner + column + lane, count - lane)
            top, depth, guess = find_thresholds(kind, tile, first, length, radius, guess, zero)
            store(thresholds, 2 * lane, top)
            store(thresholds, 2 * lane + lanes, depth)
        old = new
