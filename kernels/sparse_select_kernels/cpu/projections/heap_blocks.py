"""Which nodes of a projected max-heap were pooled together."""

from ...records import Array
from ..runtime.jit import hot_kernel


@hot_kernel
def label_blocks(z: Array, labels: Array, parents: Array, leaves_first: Array) -> None:
    """Give each node along the last axis the highest node of its block of equal values."""
    for index in range(z.shape[0]):
        for position in range(leaves_first.size - 1, -1, -1):
            node = leaves_first[position]
            parent = parents[node]
            is_pooled = parent >= 0 and z[index, parent] == z[index, node]
            labels[index, node] = labels[index, parent] if is_pooled else node
