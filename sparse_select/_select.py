"""The public `select`."""

from dataclasses import replace
from typing import Any

import numpy as np

from ._arguments import Batch, Task, naming
from ._calls import DEFAULT_MAX_ITER, deadline_after, jobs_for, reported, running
from ._checks import positive_integer
from ._labels import Labels, names_of
from ._map import map_of
from ._points import Points
from ._results import Selection
from ._selection.driver import select_subset

DEFAULT_SELECT_TOL = 1e-3


def select(
    costs: Any,
    k: Any = None,
    *,
    penalty: Any = None,
    weights: Any = None,
    coverage: Any = 1,
    include: Any = (),
    exclude: Any = (),
    outlier_cost: Any = None,
    tol: Any = DEFAULT_SELECT_TOL,
    max_iter: Any = DEFAULT_MAX_ITER,
    time_limit: float | None = None,
    warm_start: Any = None,
    verbose: bool = False,
    random_state: Any = 0,
) -> Any:
    """Choose the rows that represent the targets most cheaply, and prove how good they are.

    Args:
        costs: A matrix of candidates x targets, `Points`, or a batch of either. A plain array is
            always costs, so wrap features in `Points`.
        k: How many rows to choose, included ones among them.
        penalty: In place of `k`, what a chosen row costs: a scalar, or one value a row.
        coverage: How many distinct rows represent each target; a whole number.
        tol: The gap to which the relaxation is solved. The subset is `"optimal"` if its own gap is
            within it too.
        warm_start: An earlier `Selection` or `Solution` on costs of the same shape.
        random_state: Seeds the search: an integer, a NumPy generator, or None for a fresh seed.

    The other arguments are those of `solve_budget`.

    Returns:
        A `Selection`, or a list of them for a batch.

    Raises:
        InfeasibleError: No subset meets the constraints.
        RuntimeError: With forbidden pairs, no subset was found, nor a proof that none exists.

    Example:
        >>> import sparse_select as ss
        >>> chosen = ss.select(ss.Points([[0], [1], [2], [10], [11], [12]]), k=2)
        >>> chosen.indices, chosen.labels, chosen.cost, str(chosen.status)
        (array([1, 4]), array([0, 0, 0, 1, 1, 1]), 4.0, 'optimal')
    """
    if (k is None) == (penalty is None):
        raise TypeError("select takes either k or penalty")
    deadline, batch = deadline_after(time_limit), Batch(costs)
    counts = batch.checked(
        lambda _, value: value if k is None else positive_integer(value, "k"), k=k
    )
    tasks = batch.tasks(
        **({"penalty": penalty} if k is None else {"budget": k}),
        weights=weights, coverage=coverage,
        include=include, exclude=exclude, outlier_cost=outlier_cost,
    )  # fmt: skip
    for index, (task, count) in enumerate(zip(tasks, counts, strict=True)):
        with naming(batch.label(index)):
            _check_count(task, count)
    seeds = batch.checked(lambda _, value: _seed(value), random_state=random_state)
    jobs = jobs_for(batch, tasks, deadline, tol, max_iter, warm_start)
    earlier = batch.checked(
        lambda _, value: value.indices if isinstance(value, Selection) else None,
        warm_start=warm_start,
    )
    selections: list[Selection] = []
    with running(batch, verbose, len(jobs), selects=True) as progress:
        for job, rows, seed, labels in zip(jobs, earlier, seeds, batch.labels, strict=True):
            with naming(job.place), job.limits.running():
                selection = select_subset(job, rows, seed, progress)
            selections.append(_described(selection, job.task, labels))
            progress.solved()
    return reported(selections, batch.is_batch)


def _described(selection: Selection, task: Task, labels: Labels) -> Selection:
    """Add what `names`, `to_frame` and `plot` need of the input."""
    rows, costs, weights = selection.indices, task.costs, task.terms.weight
    return replace(
        selection,
        names=names_of(labels.rows, rows),
        _target_index=labels.targets,
        _map=map_of(costs, rows, weights) if isinstance(costs, Points) else None,
    )


def _check_count(task: Task, k: int | None) -> None:
    coverage, allowed, (rows, width) = task.terms.coverage, task.allowed.sum(), task.costs.shape
    if coverage % 1:
        raise ValueError(f"coverage must be a whole number for select, but is {coverage:g}")
    if k is not None and k > allowed:
        raise ValueError(f"k is {k}, but only {allowed} rows may be chosen")
    if k is not None and k > width * coverage:
        raise ValueError(
            f"k is {k}, but these {rows} x {width} costs have only {width} targets, so the extra "
            "rows would be arbitrary; if the array holds features, pass ss.Points(features), and "
            "if each target should have several representatives, raise coverage"
        )


def _seed(random_state: Any) -> np.random.SeedSequence:
    try:
        return np.random.SeedSequence(np.random.default_rng(random_state).integers(2**63))
    except (TypeError, ValueError):
        raise ValueError(
            f"random_state must be an integer from 0, a generator or None, not {random_state!r}"
        ) from None
