"""The projections on NumPy arrays: checks, then kernels."""

from numpy.typing import ArrayLike

from sparse_select_kernels.cpu.projections import schedule
from sparse_select_kernels.cpu.projections.shrink import CLIP, SIMPLEX

from ._checks import Array
from ._slices import LAST_TWO_AXES, Slices
from ._tree import Tree, as_tree


def by_threshold(kind: int, x: ArrayLike, radius: ArrayLike, axis: int, out: Array | None) -> Array:
    slices = Slices(x, axis)
    radii = slices.one_each(radius, "step" if kind == CLIP else "radius", finite=kind == SIMPLEX)
    return slices.apply(schedule.by_threshold, radii, kind, out=out)


def onto_l1inf_ball(x: ArrayLike, radius: ArrayLike, out: Array | None) -> Array:
    slices = Slices(x, LAST_TWO_AXES)
    return slices.apply(schedule.onto_l1inf_balls, slices.one_each(radius, "radius"), out=out)


def onto_max_heap(
    x: ArrayLike, tree: str | ArrayLike | Tree, axis: int, out: Array | None
) -> Array:
    slices = Slices(x, axis)
    forest = as_tree(tree, slices.length)
    return slices.apply(
        schedule.onto_max_heaps, forest.parents, forest.leaves_first, forest.is_chain, out=out
    )
