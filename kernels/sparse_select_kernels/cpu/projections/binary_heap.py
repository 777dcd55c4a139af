"""Projection onto a binary max-heap, on vectors.

From the leaves up, a node's level solves `level = value + sum max(below - level, 0)` over the
levels below it, which are then clipped there. The descendants at each depth are neighbours, so
vectors can read them. Low subtrees are too narrow for that, so a tile holds one of them in each
lane.
"""

import numpy as np

from ...records import Array
from ..runtime.access import load_padded, load_spaced, load_wide, store, store_some, store_spaced
from ..runtime.jit import hot_kernel, inlined
from ..runtime.simd import WIDE_LANES, Vec, bits, maximum, minimum, splat_wide, total, where
from .max_heap import read_slice

TILE_NODES = 255
_HIGH_START = 0.9  # Of the lower child's level.
_LEAST_PRUNED = 64  # On shorter runs, a wrongly predicted branch costs more than it saves.


@inlined
def _level(levels: Array, nodes: int, width: int, node: int, value: Vec) -> Vec:
    """Newton's method, for one node of a heap whose nodes are `width` entries wide."""
    level = least = maximum(0.0, value)
    count = splat_wide(np.inf)
    if width == 1:  # A step from anywhere lands below the root, and a high start reads little.
        level = maximum(
            _HIGH_START * min(levels[2 * node + 1], levels[min(2 * node + 2, nodes - 1)]), least
        )
    while True:
        excess = size = splat_wide(0.0)
        first, last = 2 * node + 1, 2 * node + 3
        while first < nodes:
            before, end = size, min(last, nodes) * width
            for place in range(first * width, end, WIDE_LANES):
                gap = load_padded(levels, place, end - place, -np.inf) - level
                excess, size = excess + maximum(gap, 0.0), size + where(gap > 0.0, 1.0, 0.0)
            if end - first * width >= _LEAST_PRUNED and not bits(size > before):
                break  # No level exceeds its parent's.
            first, last = 2 * first + 1, 2 * last + 1
        if width == 1:
            excess, size = splat_wide(total(excess)), splat_wide(total(size))
        if not bits(size < count):
            return level
        count = where(level > least, np.inf, size)
        level = least = maximum(level + (value - level + excess) / (size + 1.0), least)


@inlined
def _pool(levels: Array, nodes: int, width: int, node: int) -> None:
    value = splat_wide(levels[node]) if width == 1 else load_wide(levels, node * width)
    level = _level(levels, nodes, width, node, value)
    store_some(levels, node * width, width, level)
    first, last = 2 * node + 1, 2 * node + 3
    while first < nodes:
        top, end = level, min(last, nodes) * width
        for place in range(first * width, end, WIDE_LANES):
            below = load_padded(levels, place, end - place, -np.inf)
            store_some(levels, place, end - place, minimum(level, below))
            top = maximum(below, top)
        if end - first * width >= _LEAST_PRUNED and not bits(top > level):
            break
        first, last = 2 * first + 1, 2 * last + 1


@inlined
def _pool_with_leaves(tile: Array, node: int) -> None:
    """The level is the best mean with no child, one, or both."""
    place, child = node * WIDE_LANES, (2 * node + 1) * WIDE_LANES
    value = load_wide(tile, place)
    left = load_wide(tile, child)
    right = load_wide(tile, child + WIDE_LANES)
    rise = maximum(0.5 * (maximum(left, right) - value), (left - value + (right - value)) * (1 / 3))
    level = maximum(value + rise, value)
    store(tile, place, level)
    store(tile, child, minimum(level, left))
    store(tile, child + WIDE_LANES, minimum(level, right))


@inlined
def _copy_subtrees(
    levels: Array, length: int, root: int, tile: Array, nodes: int, is_in: bool
) -> None:
    """Those of `root` and its next neighbours. In the tile, missing nodes are zeros."""
    first, span = root, 1
    while span <= nodes:
        for offset in range(span):
            left, place = length - first - offset, (span - 1 + offset) * WIDE_LANES
            count = WIDE_LANES if left >= WIDE_LANES * span else (left + span - 1) // span
            if is_in:
                store(tile, place, load_spaced(levels, first + offset, count, span))
            else:
                store_spaced(levels, first + offset, count, span, load_wide(tile, place))
        first, span = 2 * first + 1, 2 * span


@hot_kernel
def project_binary_heaps(
    x: Array, out: Array, start: int, stop: int, levels: Array, tile: Array
) -> None:
    """Project slices along the middle axis. `levels` and `tile` are scratch."""
    length, nodes, roots = x.shape[1], 1, WIDE_LANES
    while (nodes + 1) * roots <= length:
        nodes, roots = (2 * nodes + 1, roots) if nodes < TILE_NODES else (nodes, 2 * roots)
    for index in range(start, stop):
        outer, inner = divmod(index, x.shape[2])
        scale = read_slice(x, outer, inner, levels)
        for root in range(roots - 1, 2 * roots - 1 if nodes > 1 else 0, WIDE_LANES):
            _copy_subtrees(levels, length, root, tile, nodes, True)
            for node in range(nodes // 4, nodes // 2):
                _pool_with_leaves(tile, node)
            for node in range(nodes // 4 - 1, -1, -1):
                _pool(tile, nodes, WIDE_LANES, node)
            _copy_subtrees(levels, length, root, tile, nodes, False)
        for node in range(min(roots - 1, length // 2) - 1, -1, -1):
            _pool(levels, length, 1, node)
        for node in range(length):
            out[outer, node, inner] = scale * (0.0 if levels[node] < 0.0 else levels[node])
