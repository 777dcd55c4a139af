"""Projection onto a non-negative max-heap, in O(n log n) on any forest."""

import math

import numpy as np

from sparse_select_kernels.cpu.jit import Array, kernel
from sparse_select_kernels.cpu.projections.pairing_heap import EMPTY, meld, remove_top
from sparse_select_kernels.cpu.projections.slices import (
    fill,
    largest_magnitude,
    safe_scale,
    slice_at,
)


@kernel
def project_max_heaps(
    x: Array, out: Array, start: int, stop: int, parents: Array, leaves_first: Array
) -> None:
    """Project slices along the middle axis onto `parent >= child >= 0`.

    From the leaves up, each node starts a block, which absorbs the adjoining block of largest mean
    for as long as that raises its own mean. Every node then takes the mean of its final block.
    """
    length = x.shape[1]
    totals = np.empty(length, np.float64)
    sizes = np.empty(length, np.float64)
    means = np.empty(length, np.float64)
    below = np.empty(length, np.int64)  # For each block, a heap of the blocks that hang from it.
    first = np.empty(length, np.int64)
    sibling = np.empty(length, np.int64)
    for index in range(start, stop):
        source, target = slice_at(x, index), slice_at(out, index)
        top = largest_magnitude(source)
        if top == math.inf:
            fill(target, math.nan)
            continue
        scale = safe_scale(top)
        for node in range(length):
            below[node] = first[node] = EMPTY

        for node in leaves_first:
            total, size, child = source[node] * scale, 1.0, below[node]
            while child != EMPTY and means[child] > total / size:
                total += totals[child]
                size += sizes[child]
                rest = remove_top(child, means, first, sibling)
                child = meld(rest, below[child], means, first, sibling)
            totals[node], sizes[node], means[node], below[node] = total, size, total / size, child
            parent = parents[node]
            # A block that will be clipped to 0 cannot lift an ancestor above 0.
            if parent >= 0 and total > 0.0:
                below[parent] = meld(below[parent], node, means, first, sibling)

        # An absorbed block had a larger mean than its absorber, so a running minimum finds both.
        for position in range(length - 1, -1, -1):
            node = leaves_first[position]
            if parents[node] >= 0 and means[parents[node]] < means[node]:
                means[node] = means[parents[node]]
            target[node] = 0.0 if means[node] < 0.0 else means[node] / scale
