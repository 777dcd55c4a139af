"""Exact Euclidean projections of every slice of a NumPy or CuPy array, or a torch tensor."""

from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sparse_select_kernels.constants import CLIP, L1_BALL, SIMPLEX
from sparse_select_kernels.records import Array

from .._projections import arrays
from .._tree import Tree
from .signatures import Shaped


class _Typed(Shaped, Protocol):
    @property
    def dtype(self) -> object: ...

    @property
    def device(self) -> object: ...


AnyArray = TypeVar("AnyArray", bound=_Typed)  # A NumPy or CuPy array, or a tensor.
Radius = ArrayLike | Shaped


def _back_end(x: Any) -> Any:
    if hasattr(x, "requires_grad"):  # Asking torch would import it.
        from .._projections import torch_functions

        return torch_functions
    return arrays


@overload
def project_simplex(
    x: AnyArray,
    radius: Radius = 1.0,
    *,
    upper: Radius | None = None,
    axis: int = -1,
    out: AnyArray | None = None,
) -> AnyArray: ...
@overload
def project_simplex(
    x: ArrayLike,
    radius: Radius = 1.0,
    *,
    upper: Radius | None = None,
    axis: int = -1,
    out: Array | None = None,
) -> NDArray[np.floating]: ...
def project_simplex(
    x: Any, radius: Radius = 1.0, *, upper: Radius | None = None, axis: int = -1, out: Any = None
) -> Any:
    """Find the nearest `z` to each slice of `x` with `z >= 0` and `sum z = radius`.

    Args:
        x: Any shape. An entry of `-inf` is masked, and is exactly 0 in the result.
        radius: Finite and non-negative. Broadcast to the shape of `x` without `axis`.
        upper: Caps on the entries, `z <= upper`, broadcast against `x`. Those of a slice must sum
            to its radius or more.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        A result with the shape and floating dtype of `x`. A slice that holds NaN or `+inf`, or
        too many `-inf` to reach the radius, is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_simplex([1.0, 0.5, -1.0])
        array([0.75, 0.25, 0.  ])
    """
    if upper is not None:
        return _back_end(x).with_terms(SIMPLEX, x, radius, upper, axis, out)
    return _back_end(x).by_threshold(SIMPLEX, x, radius, axis, out)


@overload
def project_l1_ball(
    x: AnyArray,
    radius: Radius = 1.0,
    *,
    weights: Radius | None = None,
    axis: int = -1,
    out: AnyArray | None = None,
) -> AnyArray: ...
@overload
def project_l1_ball(
    x: ArrayLike,
    radius: Radius = 1.0,
    *,
    weights: Radius | None = None,
    axis: int = -1,
    out: Array | None = None,
) -> NDArray[np.floating]: ...
def project_l1_ball(
    x: Any, radius: Radius = 1.0, *, weights: Radius | None = None, axis: int = -1, out: Any = None
) -> Any:
    """Find the nearest `z` to each slice of `x` with `sum |z| <= radius`.

    Args:
        x: Any shape.
        radius: Non-negative. Broadcast to the shape of `x` without `axis`.
        weights: Bound `sum weights * |z|` instead. Finite, non-negative and broadcast against `x`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        A result with the shape and floating dtype of `x`. A slice inside the ball is copied
        unchanged, and one with a non-finite entry is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_l1_ball([3.0, -2.0, 0.5], radius=3)
        array([ 2., -1.,  0.])
    """
    if weights is not None:
        return _back_end(x).with_terms(L1_BALL, x, radius, weights, axis, out)
    return _back_end(x).by_threshold(L1_BALL, x, radius, axis, out)


@overload
def prox_linf(
    x: AnyArray, step: Radius, *, axis: int = -1, out: AnyArray | None = None
) -> AnyArray: ...
@overload
def prox_linf(
    x: ArrayLike, step: Radius, *, axis: int = -1, out: Array | None = None
) -> NDArray[np.floating]: ...
def prox_linf(x: Any, step: Radius, *, axis: int = -1, out: Any = None) -> Any:
    """Minimise `|z - x|^2 / 2 + step * max |z|` for each slice of `x`.

    This clips the slice at the level that removes a total magnitude of `step`.

    Args:
        x: Any shape.
        step: Non-negative. Broadcast to the shape of `x` without `axis`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        A result with the shape and floating dtype of `x`. A slice with a non-finite entry is all
        NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.prox_linf([3.0, -2.0, 0.5], step=3)
        array([ 1. , -1. ,  0.5])
    """
    return _back_end(x).by_threshold(CLIP, x, step, axis, out)


@overload
def project_l1inf_ball(
    x: AnyArray, radius: Radius = 1.0, *, out: AnyArray | None = None
) -> AnyArray: ...
@overload
def project_l1inf_ball(
    x: ArrayLike, radius: Radius = 1.0, *, out: Array | None = None
) -> NDArray[np.floating]: ...
def project_l1inf_ball(x: Any, radius: Radius = 1.0, *, out: Any = None) -> Any:
    """Find the nearest `z` to each matrix of `x` with `sum_i max_j |z_ij| <= radius`.

    Args:
        x: Shape `(..., rows, columns)`.
        radius: Non-negative. Broadcast to the shape `(...)`.
        out: Where to write the result. It may be `x`.

    Returns:
        A result with the shape and floating dtype of `x`. A matrix inside the ball is copied
        unchanged, and one with a non-finite entry is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_l1inf_ball([[4.0, -1.0], [2.0, 2.0]], radius=3)
        array([[ 2., -1.],
               [ 1.,  1.]])
    """
    return _back_end(x).onto_l1inf_ball(x, radius, out)


@overload
def project_max_heap(
    x: AnyArray,
    tree: str | ArrayLike | Tree = "binary",
    *,
    axis: int = -1,
    out: AnyArray | None = None,
) -> AnyArray: ...
@overload
def project_max_heap(
    x: ArrayLike,
    tree: str | ArrayLike | Tree = "binary",
    *,
    axis: int = -1,
    out: Array | None = None,
) -> NDArray[np.floating]: ...
def project_max_heap(
    x: Any,
    tree: str | ArrayLike | Tree = "binary",
    *,
    axis: int = -1,
    out: Any = None,
) -> Any:
    """Find the nearest `z` to each slice of `x` with `z[parent] >= z[child] >= 0`.

    Args:
        x: Any shape, with one entry along `axis` for each node.
        tree: `"binary"` (node `i` has children `2i + 1` and `2i + 2`), `"chain"` (child `i + 1`),
            `"star"` (node 0 is the parent of the rest), parent indices with -1 for roots, or a
            `Tree`.
        axis: The axis that the slices run along.
        out: Where to write the result. It may be `x`.

    Returns:
        A result with the shape and floating dtype of `x`. A valid heap is copied unchanged, and a
        slice with a non-finite entry is all NaN.

    Example:
        >>> import sparse_select as ss
        >>> ss.project_max_heap([1.0, 3.0, -1.0, 0.5])
        array([2. , 2. , 0. , 0.5])
    """
    return _back_end(x).onto_max_heap(x, tree, axis, out)
