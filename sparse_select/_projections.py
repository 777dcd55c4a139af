"""Exact Euclidean projections of every slice of an array."""

from numpy.typing import ArrayLike

from sparse_select._checks import Array
from sparse_select._slices import Slices
from sparse_select._tree import Tree, as_tree
from sparse_select_kernels.cpu.projections.l1_ball import split_at_l1_balls
from sparse_select_kernels.cpu.projections.l1inf_ball import project_l1inf_balls
from sparse_select_kernels.cpu.projections.max_heap import project_max_heaps
from sparse_select_kernels.cpu.projections.simplex import project_simplices


def project_simplex(
    x: ArrayLike, radius: ArrayLike = 1.0, *, axis: int = -1, out: Array | None = None
) -> Array:
    """Find the nearest `z` to each slice of `x` with `z >= 0` and `sum z = radius`.

    Args:
        x: Any shape. An entry of `-inf` is masked, and is exactly 0 in the result.
        radius: Finite and non-negative. Broadcast to the shape of `x` without `axis`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        An array with the shape and floating dtype of `x`. A slice that holds NaN or `+inf`, or
        nothing but `-inf`, is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_simplex([1.0, 0.5, -1.0])
        array([0.75, 0.25, 0.  ])
    """
    slices = Slices.vectors(x, axis)
    return slices.apply(project_simplices, slices.one_each(radius, "radius", finite=True), out=out)


def project_l1_ball(
    x: ArrayLike, radius: ArrayLike = 1.0, *, axis: int = -1, out: Array | None = None
) -> Array:
    """Find the nearest `z` to each slice of `x` with `sum |z| <= radius`.

    Args:
        x: Any shape.
        radius: Non-negative. Broadcast to the shape of `x` without `axis`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        An array with the shape and floating dtype of `x`. A slice inside the ball is copied
        unchanged, and one with a non-finite entry is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_l1_ball([3.0, -2.0, 0.5], radius=3)
        array([ 2., -1.,  0.])
    """
    slices = Slices.vectors(x, axis)
    return slices.apply(split_at_l1_balls, slices.one_each(radius, "radius"), False, out=out)


def prox_linf(x: ArrayLike, step: ArrayLike, *, axis: int = -1, out: Array | None = None) -> Array:
    """Minimise `|z - x|^2 / 2 + step * max |z|` for each slice of `x`.

    This clips the slice at the level that removes a total magnitude of `step`.

    Args:
        x: Any shape.
        step: Non-negative. Broadcast to the shape of `x` without `axis`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        An array with the shape and floating dtype of `x`. A slice with a non-finite entry is all
        NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.prox_linf([3.0, -2.0, 0.5], step=3)
        array([ 1. , -1. ,  0.5])
    """
    slices = Slices.vectors(x, axis)
    return slices.apply(split_at_l1_balls, slices.one_each(step, "step"), True, out=out)


def project_l1inf_ball(x: ArrayLike, radius: ArrayLike = 1.0, *, out: Array | None = None) -> Array:
    """Find the nearest `z` to each matrix of `x` with `sum_i max_j |z_ij| <= radius`.

    Args:
        x: Shape `(..., rows, columns)`.
        radius: Non-negative. Broadcast to the shape `(...)`.
        out: Where to write the result. It may be `x`.

    Returns:
        An array with the shape and floating dtype of `x`. A matrix inside the ball is copied
        unchanged, and one with a non-finite entry is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_l1inf_ball([[4.0, -1.0], [2.0, 2.0]], radius=3)
        array([[ 2., -1.],
               [ 1.,  1.]])
    """
    slices = Slices.matrices(x)
    return slices.apply(project_l1inf_balls, slices.one_each(radius, "radius"), out=out)


def project_max_heap(
    x: ArrayLike,
    tree: str | ArrayLike | Tree = "binary",
    *,
    axis: int = -1,
    out: Array | None = None,
) -> Array:
    """Find the nearest `z` to each slice of `x` with `z[parent] >= z[child] >= 0`.

    Args:
        x: Any shape, with one entry along `axis` for each node.
        tree: `"binary"` (node `i` has children `2i + 1` and `2i + 2`), `"chain"` (child `i + 1`),
            `"star"` (node 0 is the parent of the rest), parent indices with -1 for roots, or a
            `Tree`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        An array with the shape and floating dtype of `x`. A valid heap is copied unchanged, and a
        slice with a non-finite entry is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_max_heap([1.0, 3.0, -1.0, 0.5])
        array([2. , 2. , 0. , 0.5])
    """
    slices = Slices.vectors(x, axis)
    forest = as_tree(tree, slices.length)
    return slices.apply(project_max_heaps, forest.parents, forest.leaves_first, out=out)
