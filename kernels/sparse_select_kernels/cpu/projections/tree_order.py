"""Order the nodes of a forest."""

from ...records import Array
from ..runtime.jit import kernel


@kernel
def order_leaves_first(parents: Array, child_counts: Array, order: Array) -> None:
    """Fill `order` so that children precede their parents, counting `child_counts` down.

    The nodes whose counts stay positive are exactly those on cycles; `order` is then incomplete.
    """
    placed = 0
    for node in range(len(parents)):
        if child_counts[node] == 0:
            order[placed] = node
            placed += 1

    visited = 0
    while visited < placed:
        parent = parents[order[visited]]
        visited += 1
        if parent >= 0:
            child_counts[parent] -= 1
            if child_counts[parent] == 0:
                order[placed] = parent
                placed += 1
