"""The projections on NumPy and CuPy arrays: checks, then kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.constants import CAP_SLACK, CLIP, SIMPLEX
from sparse_select_kernels.records import Array

from .._devices import is_on_gpu, on_host
from .._tree import Tree, as_tree
from .slices import LAST_TWO_AXES, Slices


def _slices(x: Any, axis: Any) -> Slices:
    if type(x) is np.ndarray or not is_on_gpu(x):
        return Slices(x, axis)
    from .cuda_slices import DeviceSlices

    return DeviceSlices(x, axis)


def by_threshold(kind: int, x: ArrayLike, radius: ArrayLike, axis: int, out: Array | None) -> Array:
    slices = _slices(x, axis)
    radii = slices.one_each(radius, "step" if kind == CLIP else "radius", finite=kind == SIMPLEX)
    return slices.apply(slices.schedule.by_threshold, radii, kind, out=out)


def with_terms(
    kind: int, x: ArrayLike, radius: ArrayLike, terms: ArrayLike, axis: int, out: Array | None
) -> Array:
    """`terms` are the simplex's caps, or the l1 ball's weights."""
    slices, name = _slices(x, axis), "upper" if kind == SIMPLEX else "weights"
    radii = slices.one_each(radius, "radius", finite=kind == SIMPLEX)
    lines = slices.one_line_each(terms, name, finite=kind != SIMPLEX)
    if kind == SIMPLEX and lines.size:
        room, wanted = on_host(lines.sum(axis=1)), on_host(radii)
        if (is_short := room < (1 - CAP_SLACK) * wanted).any():
            room, wanted = (part[is_short][0] for part in np.broadcast_arrays(room, wanted))
            raise ValueError(f"upper sums to {room:g} along a slice, but its radius is {wanted:g}")
    return slices.apply(slices.with_terms, radii, lines, kind, out=out)


def onto_l1inf_ball(x: ArrayLike, radius: ArrayLike, out: Array | None) -> Array:
    slices = _slices(x, LAST_TWO_AXES)
    radii = slices.one_each(radius, "radius")
    return slices.apply(slices.schedule.onto_l1inf_balls, radii, out=out)


def onto_max_heap(
    x: ArrayLike, tree: str | ArrayLike | Tree, axis: int, out: Array | None
) -> Array:
    slices = _slices(x, axis)
    return slices.apply(slices.onto_max_heaps, as_tree(tree, slices.length), out=out)


def label_heap_blocks(z: Array, tree: str | ArrayLike, labels: Array) -> None:
    """For each row of the projection `z`, write the highest node of each node's pooled block."""
    _slices(z, -1).label_blocks(z, labels, as_tree(tree, z.shape[1]))
