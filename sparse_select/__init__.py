"""Pick the few items that best represent many, with a proof of how good the pick is."""

from sparse_select._projections import (
    project_l1_ball,
    project_l1inf_ball,
    project_max_heap,
    project_simplex,
    prox_linf,
)
from sparse_select._tree import Tree

__all__ = [
    "Tree",
    "project_l1_ball",
    "project_l1inf_ball",
    "project_max_heap",
    "project_simplex",
    "prox_linf",
]
