"""The convex problems in cvxpy, for checking and timing the solvers against CVX.

Both functions take the arguments of their namesakes, and `solver=`. They need the `cvxpy` extra.
"""

import math
import time
from typing import Any, NamedTuple

import numpy as np

from sparse_select_kernels.records import Array

from ._api.arguments import Batch
from ._api.models import models_of
from ._common.errors import InfeasibleError
from ._common.extras import import_extra
from ._common.memory import require_memory
from ._costs import source_for
from ._relaxation.capacities import Capacities
from ._relaxation.jobs import Model
from ._relaxation.quotas import Quotas
from ._relaxation.two_norm import TwoNorm

__all__ = ["Result", "solve_budget", "solve_penalized"]

cp = import_extra("cvxpy", "cvxpy")

_BYTES_PER_PAIR = 2000
# Each solver's own names for our keywords.
_OPTION_NAMES = {
    "CLARABEL": {
        "tol": ("tol_gap_rel", "tol_feas"),
        "max_iter": ("max_iter",),
        "time_limit": ("time_limit",),
    },
    "HIGHS": {
        "tol": ("primal_feasibility_tolerance", "dual_feasibility_tolerance"),
        "max_iter": ("simplex_iteration_limit", "ipm_iteration_limit"),
        "time_limit": ("time_limit",),
    },
    "SCS": {
        "tol": ("eps_abs", "eps_rel"),
        "max_iter": ("max_iters",),
        "time_limit": ("time_limit_secs",),
    },
}


class Result(NamedTuple):
    """What cvxpy found. `assignment` is dense, and feasible only to the solver's tolerance."""

    status: str
    assignment: Array
    levels: Array
    objective: float
    seconds: float


def solve_budget(costs: Any, budget: Any, *, solver: str = "CLARABEL", **keywords: Any) -> Any:
    """`sparse_select.solve_budget` by cvxpy: a `Result`, or a list of them for a batch.

    `tol`, `max_iter` and `time_limit` go to the solver, and mean what they mean there.
    `solver_options` is a dict of any other settings. `warm_start` is not taken.
    """
    return _solve_all(costs, solver, budget=budget, **keywords)


def solve_penalized(
    costs: Any, penalty: Any, norm: Any = np.inf, *, solver: str = "CLARABEL", **keywords: Any
) -> Any:
    """`sparse_select.solve_penalized` by cvxpy; see `solve_budget`."""
    return _solve_all(costs, solver, penalty=penalty, norm=norm, **keywords)


def _solve_all(
    costs: Any,
    solver: str,
    *,
    tol: float | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    verbose: bool = False,
    solver_options: dict[str, Any] | None = None,
    **terms: Any,
) -> Result | list[Result]:
    options: dict[str, Any] = {"solver": solver.upper(), "verbose": verbose}
    for keyword, value in {"tol": tol, "max_iter": max_iter, "time_limit": time_limit}.items():
        if value is not None and solver.upper() not in _OPTION_NAMES:
            raise ValueError(f"pass {keyword} to {solver} under its own name, in solver_options")
        if value is not None:
            options |= dict.fromkeys(_OPTION_NAMES[solver.upper()][keyword], value)
    batch = Batch(costs)
    results = [
        _solve(model, options | (solver_options or {})) for model in models_of(batch, **terms)
    ]
    return results if batch.is_batch else results[0]


def _solve(model: Model, options: dict[str, Any]) -> Result:
    require_memory(_BYTES_PER_PAIR * math.prod(model.costs.shape), "cvxpy's model of this problem")
    started = time.perf_counter()
    problem, z, y = _cvxpy_problem(model)
    problem.solve(**options)
    if problem.status in (cp.INFEASIBLE, cp.INFEASIBLE_INACCURATE):
        raise InfeasibleError(f"{options['solver']} found the problem infeasible")
    if z.value is None:
        raise RuntimeError(f"{options['solver']} stopped with no answer: {problem.status}")
    levels = np.maximum(z.value.max(axis=1), model.constraint.forced)
    if not model.constraint.is_plain:  # A level may then have to exceed the shares.
        levels = y.value
    seconds = time.perf_counter() - started
    return Result(problem.status, z.value, levels, float(problem.value), seconds)


def _cvxpy_problem(model: Model) -> tuple[Any, Any, Any]:
    _, terms, constraint = model
    rows, width = model.costs.shape
    costs = source_for(model.costs).gather(np.arange(rows))
    if not (costs > -np.inf).all():
        row, column = np.argwhere(~(costs > -np.inf))[0]
        raise ValueError(f"costs has {costs[row, column]} at row {row}, column {column}")
    weight, outlier = terms.weight[:width], terms.outlier[:width]
    is_open = np.isfinite(costs) & constraint.allowed[:, None]

    z = cp.Variable((rows, width), nonneg=True)
    objective = cp.sum(cp.multiply(np.where(is_open, costs, 0.0) * weight, z))
    served = cp.sum(z, axis=0)
    constraints = [] if is_open.all() else [z[~is_open] == 0]
    if (may_leave := np.isfinite(outlier)).any():
        unmet = cp.Variable(width, bounds=[0, np.where(may_leave, terms.coverage, 0.0)])
        objective += (np.where(may_leave, outlier, 0.0) * weight) @ unmet
        served += unmet
    constraints.append(served == terms.coverage)

    y = None
    if isinstance(constraint, TwoNorm):
        objective += constraint.penalty @ cp.norm(z, 2, axis=1)
    else:
        y = cp.Variable(rows, bounds=[1.0 * constraint.forced, 1.0 * constraint.allowed])
        objective += constraint.penalty @ y
        constraints.append(z <= y[:, None])
        if constraint.has_budget:
            constraints.append(cp.sum(y) <= constraint.budget)
        if isinstance(constraint, Capacities):
            constraints.append(z @ constraint.demand <= cp.multiply(constraint.capacity, y))
        elif isinstance(constraint, Quotas):
            of_row, least, most = constraint.groups
            sums = (of_row == np.arange(least.size)[:, None]).astype(float) @ y
            constraints += [least <= sums, sums <= np.minimum(most, rows)]
    return cp.Problem(cp.Minimize(objective), constraints), z, y
