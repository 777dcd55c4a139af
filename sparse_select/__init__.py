"""Pick the few items that best represent many, with a proof of how good the pick is."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from ._api.arguments import each
from ._api.projections import (
    project_l1_ball,
    project_l1inf_ball,
    project_max_heap,
    project_simplex,
    prox_linf,
)
from ._api.relaxed_cost import relaxed_cost
from ._api.select import select, select_path
from ._api.solvers import solve_budget, solve_pairwise, solve_path, solve_penalized
from ._api.threads import set_num_threads
from ._batches.results import Selections, Solutions
from ._common.errors import InfeasibleError, LimitWarning
from ._points import Points
from ._results import Checkpoint, Selection, Solution, Status
from ._tables import Table, read_table
from ._tree import Tree

if TYPE_CHECKING:
    from ._estimator import ExemplarSelector as ExemplarSelector

__version__ = "0.3.0"

__all__ = [
    "Checkpoint",
    "InfeasibleError",
    "LimitWarning",
    "Points",
    "Selection",
    "Selections",
    "Solution",
    "Solutions",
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
    "relaxed_cost",
    "select",
    "select_path",
    "set_num_threads",
    "solve_budget",
    "solve_pairwise",
    "solve_path",
    "solve_penalized",
]


# The estimator needs scikit-learn, which is optional and slow to import, so it loads on first use.
if not TYPE_CHECKING:

    def __getattr__(name: str) -> type:
        if name != "ExemplarSelector":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._estimator import ExemplarSelector

        return ExemplarSelector


def __dir__() -> list[str]:
    return [*__all__, "__version__", *(["ExemplarSelector"] if find_spec("sklearn") else [])]
