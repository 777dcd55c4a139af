"""The public solvers of the relaxation."""

from collections.abc import Iterable
from itertools import chain
from typing import Any, Unpack, overload

import numpy as np

from .._batches.results import Solutions, from_main_loop
from .._results import Solution
from .arguments import Batch, each
from .calls import DEFAULT_MAX_ITER, deadline_after, refuse_unknown, solver_call, warn_if_stopped
from .relaxations import pairwise_solutions_of, solutions_of
from .signatures import (
    BudgetKeywords,
    GroupLabels,
    GroupLimit,
    Matrices,
    Matrix,
    Numbers,
    PairwiseKeywords,
    PathKeywords,
    RowSet,
    SolverKeywords,
    WarmStart,
)

DEFAULT_TOL = 1e-4


@overload
def solve_budget(
    costs: Matrix, budget: float | each, **keywords: Unpack[BudgetKeywords]
) -> Solution: ...
@overload
def solve_budget(
    costs: Matrices, budget: float | each, **keywords: Unpack[BudgetKeywords]
) -> Solutions: ...
def solve_budget(
    costs: Matrix | Matrices,
    budget: float | each,
    *,
    penalty: Numbers | None = None,
    weights: Numbers | None = None,
    coverage: float | each = 1,
    include: RowSet = (),
    exclude: RowSet = (),
    outlier_cost: Numbers | None = None,
    max_cost: float | each | None = None,
    groups: GroupLabels = None,
    group_min: GroupLimit = 0,
    group_max: GroupLimit | None = None,
    capacity: Numbers | None = None,
    demand: Numbers | None = None,
    tol: float | each = DEFAULT_TOL,
    max_iter: int | each | None = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: WarmStart = None,
    verbose: bool = False,
) -> Solution | Solutions:
    """Minimise `<costs, Z>` subject to `sum y <= budget`: the relaxation of p-median.

    The unknowns are the shares Z, where `0 <= z_ij <= 1` is how much row i serves target j, and
    each column sums to `coverage`. A row's level, `y_i = max_j z_ij`, is how far it is open.

    Args:
        costs: A matrix of candidates x targets, or `Points`. `costs[i, j]` is the cost of letting
            row i represent target j, and `inf` forbids the pair. A 3-D array or a list of matrices
            is a batch, whose problems share every argument that is not wrapped in `each`.
        budget: How many rows may be open, included ones among them. It may be fractional.
        penalty: What a row pays when fully open: a scalar, or one value for each row.
        weights: One non-negative weight for each target; weight 2 equals a duplicate column.
        coverage: How many distinct rows represent each target.
        include: Rows forced open, as positions, labels or a boolean mask.
        exclude: Rows forced shut, in the same forms.
        outlier_cost: What a target pays for each representative that it goes without: a scalar, or
            one value for each target. By default every target must be served.
        max_cost: Forbids the pairs that cost more than this, before weights.
        groups: One label for each row.
        group_min: How many rows each group gets at least: one number, or a mapping from labels.
        group_max: How many it gets at most, in the same forms.
        capacity: The most demand that a row serves: a scalar, or one value for each row.
        demand: What each target takes of a capacity; by default its weight. It scales no cost.
        tol: Stop at this proven `gap`.
        max_iter: Stop, with a `LimitWarning`, after this many iterations of a problem.
        time_limit: Stop, with a `LimitWarning`, this many seconds into the call.
        warm_start: An earlier `Solution` or `Selection` on costs of the same shape.
        verbose: Show live progress on standard error.

    Returns:
        A `Solution`, or `Solutions` for a batch.

    Raises:
        InfeasibleError: No assignment meets the constraints.

    Example:
        >>> import sparse_select as ss
        >>> solution = ss.solve_budget([[0, 1, 4], [1, 0, 1], [4, 1, 0]], budget=1)
        >>> solution.levels.round(3), round(solution.objective, 3)
        (array([0., 1., 0.]), 2.0)
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    with solver_call(batch, verbose, batch.count) as progress:
        solutions = solutions_of(
            batch, deadline, progress,
            budget=budget, penalty=penalty, weights=weights, coverage=coverage,
            include=include, exclude=exclude, outlier_cost=outlier_cost, max_cost=max_cost,
            groups=groups, group_min=group_min, group_max=group_max,
            capacity=capacity, demand=demand, tol=tol, max_iter=max_iter, warm_start=warm_start,
        )  # fmt: skip
    warn_if_stopped(from_main_loop(solutions), batch.count)
    return solutions if batch.is_batch else solutions[0]


@overload
def solve_penalized(
    costs: Matrix, penalty: Numbers, norm: float | each = ..., **keywords: Unpack[SolverKeywords]
) -> Solution: ...
@overload
def solve_penalized(
    costs: Matrices, penalty: Numbers, norm: float | each = ..., **keywords: Unpack[SolverKeywords]
) -> Solutions: ...
def solve_penalized(
    costs: Matrix | Matrices,
    penalty: Numbers,
    norm: float | each = np.inf,
    *,
    weights: Numbers | None = None,
    coverage: float | each = 1,
    include: RowSet = (),
    exclude: RowSet = (),
    outlier_cost: Numbers | None = None,
    max_cost: float | each | None = None,
    groups: GroupLabels = None,
    group_min: GroupLimit = 0,
    group_max: GroupLimit | None = None,
    capacity: Numbers | None = None,
    demand: Numbers | None = None,
    tol: float | each = DEFAULT_TOL,
    max_iter: int | each | None = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: WarmStart = None,
    verbose: bool = False,
) -> Solution | Solutions:
    """Minimise `<costs, Z> + sum_i penalty_i |z_i|_norm`.

    The unknowns are the shares Z, where `0 <= z_ij <= 1` is how much row i serves target j, and
    each column sums to `coverage`. A row's level, `y_i = max_j z_ij`, is how far it is open.
    The max norm of a row is its level, which gives the relaxation of facility location.

    Args:
        costs: A matrix of candidates x targets, or `Points`. `costs[i, j]` is the cost of letting
            row i represent target j, and `inf` forbids the pair. A 3-D array or a list of matrices
            is a batch, whose problems share every argument that is not wrapped in `each`.
        penalty: Non-negative: a scalar, or one value for each row. Included rows pay it in full.
        norm: `np.inf` or 2. The 2-norm takes no `weights`, `coverage` or `include`.
        weights: One non-negative weight for each target; weight 2 equals a duplicate column.
        coverage: How many distinct rows represent each target.
        include: Rows forced open, as positions, labels or a boolean mask.
        exclude: Rows forced shut, in the same forms.
        outlier_cost: What a target pays for each representative that it goes without: a scalar, or
            one value for each target. By default every target must be served.
        max_cost: Forbids the pairs that cost more than this, before weights.
        groups: One label for each row.
        group_min: How many rows each group gets at least: one number, or a mapping from labels.
        group_max: How many it gets at most, in the same forms.
        capacity: The most demand that a row serves: a scalar, or one value for each row.
        demand: What each target takes of a capacity; by default its weight. It scales no cost.
        tol: Stop at this proven `gap`.
        max_iter: Stop, with a `LimitWarning`, after this many iterations of a problem.
        time_limit: Stop, with a `LimitWarning`, this many seconds into the call.
        warm_start: An earlier `Solution` or `Selection` on costs of the same shape.
        verbose: Show live progress on standard error.

    Returns:
        A `Solution`, or `Solutions` for a batch.

    Raises:
        InfeasibleError: No assignment meets the constraints.

    Example:
        >>> import sparse_select as ss
        >>> ss.solve_penalized([[0, 1, 4], [1, 0, 1], [4, 1, 0]], penalty=3).levels.round(3)
        array([0., 1., 0.])
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    with solver_call(batch, verbose, batch.count) as progress:
        solutions = solutions_of(
            batch, deadline, progress,
            penalty=penalty, norm=norm, weights=weights, coverage=coverage,
            include=include, exclude=exclude, outlier_cost=outlier_cost, max_cost=max_cost,
            groups=groups, group_min=group_min, group_max=group_max,
            capacity=capacity, demand=demand, tol=tol, max_iter=max_iter, warm_start=warm_start,
        )  # fmt: skip
    warn_if_stopped(from_main_loop(solutions), batch.count)
    return solutions if batch.is_batch else solutions[0]


@overload
def solve_pairwise(
    costs: Matrix, penalty: Numbers, pair_penalty: Numbers, **keywords: Unpack[PairwiseKeywords]
) -> Solution: ...
@overload
def solve_pairwise(
    costs: Matrices, penalty: Numbers, pair_penalty: Numbers, **keywords: Unpack[PairwiseKeywords]
) -> Solutions: ...
def solve_pairwise(
    costs: Matrix | Matrices,
    penalty: Numbers,
    pair_penalty: Numbers,
    *,
    weights: Numbers | None = None,
    include: RowSet = (),
    exclude: RowSet = (),
    outlier_cost: Numbers | None = None,
    tol: float | each = DEFAULT_TOL,
    max_iter: int | each | None = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: WarmStart = None,
    verbose: bool = False,
) -> Solution | Solutions:
    """Minimise `<costs, Z> + penalty . y + sum_{k<l} pair_penalty_kl y_k y_l`, locally.

    The unknowns are the shares Z, where `0 <= z_ij <= 1` is how much row i serves target j, and
    each column sums to 1. A row's level, `y_i = max_j z_ij`, is how far it is open.

    The problem is not convex. The result is stationary to within `tol`, and with up to 12 free
    rows no worse than any subset. Its `lower_bound` ignores the pair term, so `gap` can be large.

    Args:
        costs: A matrix of candidates x targets, or `Points`. `costs[i, j]` is the cost of letting
            row i represent target j, and `inf` forbids the pair. A 3-D array or a list of matrices
            is a batch, whose problems share every argument that is not wrapped in `each`.
        penalty: Non-negative: a scalar, or one value for each row. Included rows pay it in full.
        pair_penalty: Non-negative: a scalar, or a symmetric matrix whose diagonal is ignored.
        weights: One non-negative weight for each target; weight 2 equals a duplicate column.
        include: Rows forced open, as positions, labels or a boolean mask.
        exclude: Rows forced shut, in the same forms.
        outlier_cost: What a target pays for each representative that it goes without: a scalar, or
            one value for each target. By default every target must be served.
        tol: Stop once no direction can improve the objective faster than this, relatively.
        max_iter: Stop, with a `LimitWarning`, after this many iterations of a problem.
        time_limit: Stop, with a `LimitWarning`, this many seconds into the call.
        warm_start: An earlier `Solution` or `Selection` on costs of the same shape.
        verbose: Show live progress on standard error.

    Returns:
        A `Solution`, or `Solutions` for a batch.

    Raises:
        InfeasibleError: No assignment meets the constraints.

    Example:
        >>> import sparse_select as ss
        >>> ss.solve_pairwise([[0, 1, 4], [1, 0, 1], [4, 1, 0]], 0.1, pair_penalty=2).levels
        array([0., 1., 0.])
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    with solver_call(batch, verbose, batch.count) as progress:
        solutions = pairwise_solutions_of(
            batch, deadline, progress, pair_penalty,
            penalty=penalty, weights=weights,
            include=include, exclude=exclude, outlier_cost=outlier_cost,
            tol=tol, max_iter=max_iter, warm_start=warm_start,
        )  # fmt: skip
    warn_if_stopped(from_main_loop(solutions), batch.count)
    return solutions if batch.is_batch else solutions[0]


@overload
def solve_path(
    costs: Matrix,
    budgets: Iterable[float | each] | None = None,
    *,
    penalties: Iterable[Numbers] | None = None,
    **keywords: Unpack[PathKeywords],
) -> list[Solution]: ...
@overload
def solve_path(
    costs: Matrices,
    budgets: Iterable[float | each] | None = None,
    *,
    penalties: Iterable[Numbers] | None = None,
    **keywords: Unpack[PathKeywords],
) -> list[list[Solution]]: ...
def solve_path(
    costs: Matrix | Matrices,
    budgets: Iterable[float | each] | None = None,
    *,
    penalties: Iterable[Numbers] | None = None,
    tol: float | each = DEFAULT_TOL,
    max_iter: int | each | None = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: WarmStart = None,
    verbose: bool = False,
    **terms: Any,
) -> list[Solution] | list[list[Solution]]:
    """Solve at each of `budgets`, or of `penalties`, each time from the solution before.

    The problems are those of `solve_budget`, which limits how many rows are open, and of
    `solve_penalized`, which charges for each.

    Args:
        costs: A matrix of candidates x targets, or `Points`. `costs[i, j]` is the cost of letting
            row i represent target j, and `inf` forbids the pair. A 3-D array or a list of matrices
            is a batch, whose problems share every argument that is not wrapped in `each`.
        budgets: A sequence of how many rows may be open.
        penalties: In place of `budgets`, a sequence of what an open row costs.
        norm: With `penalties`, the norm of its shares that a row pays for: `np.inf` or 2.
        weights: One non-negative weight for each target; weight 2 equals a duplicate column.
        coverage: How many distinct rows represent each target.
        include: Rows forced open, as positions, labels or a boolean mask.
        exclude: Rows forced shut, in the same forms.
        outlier_cost: What a target pays for each representative that it goes without: a scalar, or
            one value for each target. By default every target must be served.
        max_cost: Forbids the pairs that cost more than this, before weights.
        groups: One label for each row.
        group_min: How many rows each group gets at least: one number, or a mapping from labels.
        group_max: How many it gets at most, in the same forms.
        capacity: The most demand that a row serves: a scalar, or one value for each row.
        demand: What each target takes of a capacity; by default its weight. It scales no cost.
        tol: Stop at this proven `gap`.
        max_iter: Stop, with a `LimitWarning`, after this many iterations of a problem.
        time_limit: Stop, with a `LimitWarning`, this many seconds into the whole path.
        warm_start: An earlier `Solution` or `Selection` on costs of the same shape.
        verbose: Show live progress on standard error.

    Returns:
        A `Solution` for each value, in the order given. For a batch, a list of such lists.

    Example:
        >>> import sparse_select as ss
        >>> path = ss.solve_path([[0, 1, 4], [1, 0, 1], [4, 1, 0]], budgets=[1, 2, 3])
        >>> [round(solution.objective, 3) for solution in path]
        [2.0, 1.0, 0.0]
    """
    if (budgets is None) == (penalties is None):
        raise TypeError("solve_path takes either budgets or penalties")
    name, values = ("budget", budgets) if penalties is None else ("penalty", penalties)
    known = SolverKeywords.__optional_keys__
    refuse_unknown("solve_path", terms, known | ({"norm"} if name == "penalty" else set()))
    if not np.iterable(values):
        raise TypeError(f"solve_path needs a sequence of {name} values, not {values!r}")
    deadline, batch = deadline_after(time_limit), Batch(costs)
    batch.share_source()
    terms |= {"tol": tol, "max_iter": max_iter, "warm_start": warm_start}
    keywords: list[dict[str, Any]] = [terms | {name: value} for value in values]
    steps: list[Solutions] = []
    with solver_call(batch, verbose, len(keywords) * batch.count) as progress:
        for own in keywords:
            steps.append(solutions_of(batch, deadline, progress, *steps[-1:], **own))
    warn_if_stopped(chain.from_iterable(map(from_main_loop, steps)), len(steps) * batch.count)
    paths = [[step[place] for step in steps] for place in range(batch.count)]
    return paths if batch.is_batch else paths[0]
