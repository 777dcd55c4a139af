"""Projection onto a non-negative max-heap, in O(n log n) on any forest.

From the leaves up, each node starts a block, which absorbs the adjoining block of largest mean for
as long as that raises its own mean. Every node then takes the mean of its final block.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array
from ..runtime.jit import hot_kernel, hot_subroutine, inlined
from .pairing_heap import EMPTY, meld, remove_top

_HUGE, _SHRINK = 2.0**900, 2.0**-124  # Sums are scaled down, by a power of two, to stay finite.

_ONE = np.uint64(1)  # Unsigned indices skip Numba's test for negative ones.


class _Blocks(NamedTuple):
    means: Array
    sizes: Array
    below: Array  # For each block, a heap of the blocks that hang from it.
    first: Array
    sibling: Array


@hot_subroutine
def _pool(blocks: _Blocks, parents: Array, leaves_first: Array) -> None:
    """Turn `blocks.means` from the nodes' values into their blocks' means."""
    means, sizes, below, first, sibling = blocks
    means[EMPTY], below[EMPTY] = -np.inf, EMPTY
    for node in leaves_first:
        total, size, child = means[node], 1, below[node]
        while means[child] * size > total:
            total += means[child] * sizes[child]
            size += sizes[child]
            child = meld(
                remove_top(child, means, first, sibling), below[child], means, first, sibling
            )
        means[node], sizes[node], below[node], first[node] = total / size, size, child, EMPTY
        parent = parents[node]
        # A block that will be clipped to 0 cannot lift an ancestor above 0.
        below[parent] = meld(below[parent], node if total > 0.0 else EMPTY, means, first, sibling)

    # An absorbed block had a larger mean than its absorber, so a running minimum finds both.
    means[EMPTY] = np.inf
    for position in range(leaves_first.size - 1, -1, -1):
        node = leaves_first[position]
        means[node] = min(means[node], means[parents[node]])


@hot_subroutine
def _pool_chain(values: Array, sizes: Array, length: int) -> None:
    """`_pool` where each node hangs from the one before: the heaps are a stack, kept in place."""
    depth, total, size = np.uint64(0), values[0], 1.0
    for node in range(1, length):
        value = values[node]
        if value * size <= total:
            values[depth], sizes[depth] = total, size
            depth, total, size = depth + _ONE, value, 1.0
            continue
        total, size = total + value, size + 1
        while depth and values[depth - _ONE] * size < total * sizes[depth - _ONE]:
            depth -= _ONE
            total, size = total + values[depth], size + sizes[depth]
    values[depth], sizes[depth], mean = total, size, -np.inf
    for block in range(np.int64(depth), -1, -1):
        mean = max(values[block] / sizes[block], mean)  # Rounding must not break the order.
        for node in range(length - sizes[block], length):
            values[node] = mean
        length -= sizes[block]


@inlined
def read_slice(x: Array, outer: int, inner: int, values: Array) -> float:
    """Fill `values`, and return the factor that restores them: NaN unless all are finite."""
    large, scale = 0, 1.0
    for node in range(x.shape[1]):
        values[node] = x[outer, node, inner]
        large += not abs(values[node]) <= _HUGE
    for node in range(x.shape[1] if large else 0):
        values[node] *= _SHRINK
        scale = scale if np.isnan(scale) else 1 / _SHRINK if np.isfinite(values[node]) else np.nan
    return scale


@hot_kernel
def project_max_heaps(
    x: Array,
    out: Array,
    start: int,
    stop: int,
    parents: Array,
    leaves_first: Array,
    is_chain: bool,
    means: Array,
    links: Array,
) -> None:
    """Project slices along the middle axis onto `parent >= child >= 0`.

    `means` and the four rows of `links` are scratch, one entry longer than a slice.
    """
    length = x.shape[1]
    blocks = _Blocks(means, links[3], links[0], links[1], links[2])
    for index in range(start, stop):
        outer, inner = divmod(index, x.shape[2])
        scale = read_slice(x, outer, inner, means)
        for node in range(length):
            links[0, node] = EMPTY
        if is_chain and not np.isnan(scale):
            _pool_chain(means, blocks.sizes, length)
        elif not np.isnan(scale):
            _pool(blocks, parents, leaves_first)
        for node in range(length):
            out[outer, node, inner] = scale * (0.0 if means[node] < 0.0 else means[node])
