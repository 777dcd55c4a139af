"""The forests that max-heaps are defined on."""

from collections.abc import Callable
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.cpu.projections.tree_order import order_leaves_first
from sparse_select_kernels.records import Array, read_only

from ._common.checks import real_array, require_all

_PARENTS_BY_NAME: dict[str, Callable[[Array], Array]] = {
    "binary": lambda nodes: (nodes - 1) // 2,
    "chain": lambda nodes: nodes - 1,
    "star": lambda nodes: np.minimum(nodes - 1, 0),
}


class Tree:
    """A forest, checked and ordered once for many calls of `project_max_heap`.

    Args:
        parents: Shape `(n,)`. The index of each node's parent, or -1 for a root. Nodes may come
            in any order.

    Raises:
        ValueError: If an index is out of range, or the parents form a cycle.

    Example:
        >>> import sparse_select as ss
        >>> tree = ss.Tree([2, 2, -1])
        >>> ss.project_max_heap([4.0, 1.0, 2.0], tree)
        array([3., 1., 3.])
    """

    def __init__(self, parents: ArrayLike) -> None:
        indices = _parent_indices(parents)
        nodes = np.arange(len(indices), dtype=indices.dtype)
        self._parents = indices
        self._leaves_first = nodes[::-1].copy() if (indices < nodes).all() else _ordered(indices)
        self.is_chain = bool((indices == nodes - 1).all())

    @cached_property
    def is_binary(self) -> bool:
        """Whether the parent of each node `i` is `(i - 1) // 2`."""
        return np.array_equal(self._parents, _PARENTS_BY_NAME["binary"](np.arange(len(self))))

    @property
    def parents(self) -> Array:
        """Each node's parent, or -1 for a root."""
        return read_only(self._parents)

    @property
    def leaves_first(self) -> Array:
        """All nodes, in an order that puts children before their parents."""
        return read_only(self._leaves_first)

    def __len__(self) -> int:
        return len(self._parents)

    def __repr__(self) -> str:
        return f"Tree(nodes={len(self)}, roots={np.count_nonzero(self._parents < 0)})"


def _ordered(parents: Array) -> Array:
    child_counts = np.bincount(parents + 1, minlength=len(parents) + 1)[1:]
    order = np.empty_like(parents)
    order_leaves_first(parents, child_counts, order)
    if child_counts.any():
        node = np.flatnonzero(child_counts)[0]
        raise ValueError(f"parents must have no cycle, but node {node} is its own ancestor")
    return order


@lru_cache(maxsize=3)
def _named_tree(name: str, length: int) -> Tree:
    return Tree(_PARENTS_BY_NAME[name](np.arange(length)))


def as_tree(tree: str | ArrayLike | Tree, length: int) -> Tree:
    """Turn any accepted description into a `Tree` of `length` nodes."""
    if isinstance(tree, str):
        if tree not in _PARENTS_BY_NAME:
            names = ", ".join(map(repr, _PARENTS_BY_NAME))
            raise ValueError(f"tree must be {names}, parent indices or a Tree, not {tree!r}")
        return _named_tree(tree, length)
    if not isinstance(tree, Tree):
        try:
            tree = Tree(tree)
        except (TypeError, ValueError) as error:
            raise type(error)(f"tree is not valid: {error}") from None
    if len(tree) != length:
        raise ValueError(f"tree has {len(tree)} nodes, but x has {length} entries along the axis")
    return tree


def _parent_indices(parents: ArrayLike) -> Array:
    """Return a checked copy, so that later edits by the caller cannot corrupt a `Tree`."""
    array = real_array(parents, "parents")
    if array.size and array.dtype.kind not in "iu":
        raise TypeError(f"parents must hold integers, not {array.dtype}")
    if array.ndim != 1:
        raise ValueError(f"parents must be 1-D, but has shape {array.shape}")
    if len(array) >= 2**31:
        raise ValueError(f"a tree has at most {2**31 - 1:,} nodes, not {len(array):,}")
    in_range = (array >= -1) & (array < len(array))
    require_all(in_range, array, "parents", f"between -1 and {len(array) - 1}")
    return array.astype(np.int32)
