"""The projections on NumPy and CuPy arrays: checks, then kernels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.constants import CLIP, SIMPLEX
from sparse_select_kernels.records import Array

from .._devices import is_on_gpu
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
