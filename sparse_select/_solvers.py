"""The public solvers.

`costs[i, j]` is the cost of letting candidate `i` represent target `j`, and `+inf` forbids the
pair. Each solver finds shares `0 <= z_ij <= 1` whose columns sum to `coverage`; a row's level is
`y_i = max_j z_ij`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.threads import set_thread_count

from ._arguments import Batch
from ._calls import DEFAULT_MAX_ITER, deadline_after, jobs_for, reported, running
from ._checks import pair_penalties, positive_integer
from ._labels import by_rows
from ._results import Solution
from ._solver.batch import solve_all
from ._solver.pairwise import solve_all_pairwise

DEFAULT_TOL = 1e-4


def solve_budget(
    costs: Any,
    budget: Any,
    *,
    weights: Any = None,
    coverage: Any = 1,
    include: Any = (),
    exclude: Any = (),
    outlier_cost: Any = None,
    tol: Any = DEFAULT_TOL,
    max_iter: Any = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: Any = None,
    verbose: bool = False,
) -> Any:
    """Minimise `<costs, Z>` subject to `sum y <= budget`: the relaxation of p-median.

    Args:
        costs: A matrix of candidates x targets. A 3-D array or a list of matrices is a batch,
            whose problems share every argument that is not wrapped in `each`.
        budget: How many rows may be open. It may be fractional.
        weights: One non-negative weight a target; weight 2 equals a duplicate column.
        coverage: How many distinct rows represent each target.
        include: Rows forced open, as positions, labels or a boolean mask. They count against the
            budget.
        exclude: Rows forced shut.
        outlier_cost: What each unit of unmet coverage costs: a scalar, or one value a target.
        tol: Stop at this proven `gap`.
        max_iter: Stop, with a warning, after this many iterations of a problem.
        time_limit: Stop, with a warning, this many seconds into the call.
        warm_start: An earlier `Solution` on costs of the same shape.
        verbose: Show live progress on standard error.

    Returns:
        A `Solution`, or a list of them for a batch.

    Raises:
        InfeasibleError: No assignment meets the constraints.

    Example:
        >>> import sparse_select as ss
        >>> solution = ss.solve_budget([[0, 1, 4], [1, 0, 1], [4, 1, 0]], budget=1)
        >>> solution.levels.round(3), round(solution.objective, 3)
        (array([0., 1., 0.]), 2.0)
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    tasks = batch.tasks(
        budget=budget, weights=weights, coverage=coverage,
        include=include, exclude=exclude, outlier_cost=outlier_cost,
    )  # fmt: skip
    with running(batch, verbose, len(tasks)) as progress:
        jobs = jobs_for(batch, tasks, deadline, tol, max_iter, warm_start)
        return reported(solve_all(jobs, progress), batch.is_batch)


def solve_penalized(
    costs: Any,
    penalty: Any,
    norm: Any = np.inf,
    *,
    weights: Any = None,
    coverage: Any = 1,
    include: Any = (),
    exclude: Any = (),
    outlier_cost: Any = None,
    tol: Any = DEFAULT_TOL,
    max_iter: Any = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: Any = None,
    verbose: bool = False,
) -> Any:
    """Minimise `<costs, Z> + sum_i penalty_i |z_i|_norm`.

    With the max norm this is the relaxation of uncapacitated facility location.

    Args:
        penalty: Non-negative: a scalar, or one value a row. Included rows pay it in full.
        norm: `np.inf` or 2. The 2-norm takes no `weights`, `coverage` or `include`.

    The other arguments and the result are those of `solve_budget`.

    Example:
        >>> import sparse_select as ss
        >>> ss.solve_penalized([[0, 1, 4], [1, 0, 1], [4, 1, 0]], penalty=3).levels.round(3)
        array([0., 1., 0.])
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    tasks = batch.tasks(
        penalty=penalty, norm=norm, weights=weights, coverage=coverage,
        include=include, exclude=exclude, outlier_cost=outlier_cost,
    )  # fmt: skip
    with running(batch, verbose, len(tasks)) as progress:
        jobs = jobs_for(batch, tasks, deadline, tol, max_iter, warm_start)
        return reported(solve_all(jobs, progress), batch.is_batch)


def solve_pairwise(
    costs: Any,
    penalty: Any,
    pair_penalty: Any,
    *,
    weights: Any = None,
    include: Any = (),
    exclude: Any = (),
    outlier_cost: Any = None,
    tol: Any = DEFAULT_TOL,
    max_iter: Any = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: Any = None,
    verbose: bool = False,
) -> Any:
    """Minimise `<costs, Z> + penalty . y + sum_{k<l} pair_penalty_kl y_k y_l`, locally.

    The problem is not convex. The result is stationary to within `tol`, and with up to 12 free
    rows no worse than any subset. Its `lower_bound` ignores the pair term, so `gap` can be large.

    Args:
        pair_penalty: Non-negative: a scalar, or a symmetric matrix whose diagonal is ignored.

    The other arguments and the result are those of `solve_penalized`.

    Example:
        >>> import sparse_select as ss
        >>> ss.solve_pairwise([[0, 1, 4], [1, 0, 1], [4, 1, 0]], 0.1, pair_penalty=2).levels
        array([0., 1., 0.])
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    tasks = batch.tasks(
        penalty=penalty, weights=weights,
        include=include, exclude=exclude, outlier_cost=outlier_cost,
    )  # fmt: skip
    pairs = batch.checked(
        lambda shape, value: pair_penalties(value, shape[0]),
        pair_penalty=batch.matched(by_rows, pair_penalty, "pair_penalty"),
    )
    with running(batch, verbose, len(tasks)) as progress:
        jobs = jobs_for(batch, tasks, deadline, tol, max_iter, warm_start)
        return reported(solve_all_pairwise(jobs, pairs, progress), batch.is_batch)


def solve_path(
    costs: Any,
    budgets: Iterable[Any] | None = None,
    *,
    penalties: Iterable[Any] | None = None,
    tol: Any = DEFAULT_TOL,
    max_iter: Any = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: Any = None,
    verbose: bool = False,
    **terms: Any,
) -> list[Any]:
    """Solve at each of `budgets`, or of `penalties`, each time from the solution before.

    The other keywords are those of `solve_budget` or `solve_penalized`; `time_limit` covers the
    whole path. The result has a `Solution` for each value, in the order given. For a batch it has
    one such list for each problem.

    Example:
        >>> import sparse_select as ss
        >>> path = ss.solve_path([[0, 1, 4], [1, 0, 1], [4, 1, 0]], budgets=[1, 2, 3])
        >>> [round(solution.objective, 3) for solution in path]
        [2.0, 1.0, 0.0]
    """
    if (budgets is None) == (penalties is None):
        raise TypeError("solve_path takes either budgets or penalties")
    name, values = ("budget", budgets) if penalties is None else ("penalty", penalties)
    known = {"weights", "coverage", "include", "exclude", "outlier_cost"}
    if unknown := terms.keys() - known - ({"norm"} if name == "penalty" else set()):
        raise TypeError(f"solve_path got an unexpected keyword argument {min(unknown)!r}")
    if not np.iterable(values):
        raise TypeError(f"solve_path needs a sequence of {name} values, not {values!r}")
    deadline, batch = deadline_after(time_limit), Batch(costs)
    steps = [batch.tasks(**{name: value}, **terms) for value in values]
    paths: list[list[Solution]] = [[] for _ in batch.matrices]
    with running(batch, verbose, len(steps) * len(paths)) as progress:
        for tasks in steps:
            jobs = jobs_for(batch, tasks, deadline, tol, max_iter, warm_start)
            jobs = [
                job._replace(warm_start=path[-1]) if path else job
                for job, path in zip(jobs, paths, strict=True)
            ]
            for path, solution in zip(paths, solve_all(jobs, progress), strict=True):
                path.append(solution)
    reported([solution for path in paths for solution in path], is_batch=True)
    return paths if batch.is_batch else paths[0]


def set_num_threads(count: int | None) -> None:
    """Use up to `count` threads; None restores the default, the CPUs that the process may use.

    Answers do not depend on it.
    """
    set_thread_count(None if count is None else positive_integer(count, "count"))
