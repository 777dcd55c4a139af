"""Pick the few items that best represent many, with a proof of how good the pick is."""

from typing import TYPE_CHECKING, Any

from ._arguments import each
from ._errors import InfeasibleError, LimitWarning
from ._points import Points
from ._projections import (
    project_l1_ball,
    project_l1inf_ball,
    project_max_heap,
    project_simplex,
    prox_linf,
)
from ._results import Checkpoint, Selection, Solution, Status
from ._select import select
from ._solvers import set_num_threads, solve_budget, solve_pairwise, solve_path, solve_penalized
from ._tables import Table, read_table
from ._tree import Tree

if TYPE_CHECKING:
    from ._estimator import ExemplarSelector as ExemplarSelector

__all__ = [
    "Checkpoint",
    "InfeasibleError",
    "LimitWarning",
    "Points",
    "Selection",
    "Solution",
    "Status",
    "Table",
    "Tree",
    "each",
    "project_l1_ball",
    "project_l1inf_ball",
    "project_max_heap",
    "project_simplex",
    "prox_linf",
    "read_table",
    "select",
    "set_num_threads",
    "solve_budget",
    "solve_pairwise",
    "solve_path",
    "solve_penalized",
]


def __getattr__(name: str) -> Any:
    if name != "ExemplarSelector":  # It needs scikit-learn, which is optional and slow to import.
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from ._estimator import ExemplarSelector

    return ExemplarSelector
