"""The methods that users compare us with, behind one call."""

import warnings
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from ... import paper
from ..._common.memory import require_memory

PAPER = "paper's ADMM"
_PAPER_MATRICES = 10  # Dense arrays that the printed algorithm holds at once.


def peers_for(model: dict[str, Any]) -> list[str]:
    """HiGHS has no cones, and the paper has no algorithm for the 2-norm."""
    if model.get("norm") == 2:
        return ["cvxpy CLARABEL", "cvxpy SCS"]
    return [PAPER, "cvxpy CLARABEL", "cvxpy HIGHS", "cvxpy SCS"]


def run_peer(
    peer: str, costs: Array, model: dict[str, Any], tol: float, time_limit: float
) -> tuple[str, Array]:
    """The peer's own verdict, and its dense assignment."""
    if peer == PAPER:
        return _run_paper(costs, model, tol, time_limit)
    from ... import reference

    solve = reference.solve_budget if "budget" in model else reference.solve_penalized
    with warnings.catch_warnings(action="ignore"):  # The status says the same.
        result = solve(costs, **model, solver=peer.split()[1], tol=tol, time_limit=time_limit)
    return result.status, result.assignment


def _run_paper(
    costs: Array, model: dict[str, Any], tol: float, time_limit: float
) -> tuple[str, Array]:
    require_memory(8 * _PAPER_MATRICES * costs.size, "the printed algorithm")
    # Its fixed mu suits costs of order 1, so it gets them in that unit.
    unit = float(np.ptp(costs[np.isfinite(costs)])) or 1.0
    limits: dict[str, Any] = {"eps": tol, "max_iter": 10**9, "time_limit": time_limit}
    if "budget" in model:
        result = paper.algorithm1(costs / unit, model["budget"], **limits)
    else:
        result = paper.algorithm2(costs / unit, model["penalty"] / unit, 0.0, **limits)
    has_settled = max(result.error1[-1], result.error2[-1]) <= tol
    return "converged" if has_settled else "time_limit", result.assignment
