"""Which nodes of a projected max-heap were pooled together."""

import numpy as np

from ...records import Array
from ..runtime.jit import hot_kernel


@hot_kernel
def label_blocks(z: Array, labels: Array, parents: Array, leaves_first: Array) -> None:
    """Give each node along the last axis the highest node of its block of equal values."""
    for index in range(z.shape[0]):
        for position in range(leaves_first.size - 1, -1, -1):
            node = np.uint32(leaves_first[position])
            parent = np.uint32(parents[node] if parents[node] >= 0 else node)
            labels[index, node] = node
            is_pooled = z[index, parent] == z[index, node]  # A branch on it would be mispredicted.
            labels[index, node] += is_pooled * (labels[index, parent] - node)
