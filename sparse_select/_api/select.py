"""The public `select`."""

import sys
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np

from sparse_select_kernels.records import Array

from .._common.checks import positive_integer
from .._labels import Labels, names_of, row_positions
from .._map import map_of
from .._points import Points
from .._relaxation.duplicates import merge_duplicates
from .._relaxation.jobs import Model, name_in_errors
from .._results import Selection, Solution
from .._selection.subset import Search, select_subset
from .arguments import Batch, each
from .calls import deadline_after, jobs_for, solver_call, warn_if_stopped
from .model_checks import row_mask, warm_start_of
from .signatures import Matrices, Matrix, Numbers, RowSet, Seed, SelectKeywords, WarmStart

DEFAULT_SELECT_TOL = 1e-3


@overload
def select(
    costs: Matrix, k: int | each | None = None, **keywords: Unpack[SelectKeywords]
) -> Selection: ...
@overload
def select(
    costs: Matrices, k: int | each | None = None, **keywords: Unpack[SelectKeywords]
) -> list[Selection]: ...
def select(
    costs: Matrix | Matrices,
    k: int | each | None = None,
    *,
    penalty: Numbers | None = None,
    weights: Numbers | None = None,
    coverage: float | each = 1,
    include: RowSet = (),
    exclude: RowSet = (),
    outlier_cost: Numbers | None = None,
    tol: float | each = DEFAULT_SELECT_TOL,
    max_iter: int | each | None = None,
    time_limit: float | None = None,
    warm_start: WarmStart | RowSet = None,
    verbose: bool = False,
    random_state: Seed = 0,
    prove: bool = True,
    exact: bool = False,
) -> Selection | list[Selection]:
    """Choose the rows that represent the targets most cheaply, and prove how good they are.

    Each target pays its cost to the cheapest chosen row. With `k` this is the p-median or k-medoids
    problem, and with `penalty` it is facility location. A plain array is always costs, so wrap
    features in `Points`.

    Args:
        costs: A matrix of candidates x targets, or `Points`. `costs[i, j]` is the cost of letting
            row i represent target j, and `inf` forbids the pair. A 3-D array or a list of matrices
            is a batch, whose problems share every argument that is not wrapped in `each`.
        k: How many rows to choose, included ones among them.
        penalty: In place of `k`, what a chosen row costs: a scalar, or one value for each row.
        weights: One non-negative weight for each target; weight 2 equals a duplicate column.
        coverage: How many distinct rows represent each target; a whole number.
        include: Rows forced open, as positions, labels or a boolean mask.
        exclude: Rows forced shut, in the same forms.
        outlier_cost: What a target pays for each representative that it goes without: a scalar, or
            one value for each target. By default every target must be served.
        tol: The gap to which the relaxation, in which rows may be partly open, is solved. The
            subset is `"optimal"` if its own gap is within it too.
        max_iter: Stop, with a `LimitWarning`, after this many iterations of a problem. By default
            that is a million, or no limit with `exact`.
        time_limit: Stop, with a `LimitWarning`, this many seconds into the call.
        warm_start: An earlier `Solution` or `Selection` on costs of the same shape, or rows in the
            forms of `include`, such as another tool's answer. The result is never worse.
        verbose: Show live progress on standard error.
        random_state: Seeds the search: an integer, a NumPy generator, or None for a fresh seed.
        prove: If False, only search. The status is then `"feasible"`, and the bound may be trivial.
        exact: Go on until no better subset exists. `"optimal"` then means a gap of at most 1e-9,
            or under one unit where all costs are whole numbers. This can take very long, so give
            hard problems a `time_limit`.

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
    if exact and not prove:
        raise ValueError("exact=True asks for a proof, and prove=False for none; pass only one")
    if max_iter is None and exact:
        max_iter = sys.maxsize
    deadline, batch = deadline_after(time_limit), Batch(costs)
    counts = batch.checked(
        lambda _, value: value if k is None else positive_integer(value, "k"), k=k
    )
    models = batch.models(
        **({"penalty": penalty} if k is None else {"budget": k}),
        weights=weights, coverage=coverage,
        include=include, exclude=exclude, outlier_cost=outlier_cost,
    )  # fmt: skip
    for index, (model, count) in enumerate(zip(models, counts, strict=True)):
        with name_in_errors(batch.place(index)):
            _check_count(model, count)
    seeds = batch.checked(lambda _, value: _seed(value), random_state=random_state)
    warm_start = batch.matched(_start_by_position, warm_start, "warm_start")
    starts = batch.checked(_checked_start, warm_start=warm_start)
    jobs = jobs_for(batch, models, deadline, tol, max_iter, None)
    selections: list[Selection] = []
    with solver_call(batch, verbose, len(jobs)) as progress:
        for job, (solution, rows), seed, labels in zip(
            jobs, starts, seeds, batch.labels, strict=True
        ):
            with name_in_errors(job.place), job.counters.running():
                merged, duplicates = merge_duplicates(job._replace(warm_start=solution))
                selection = select_subset(
                    merged,
                    Search(earlier_rows=rows, seed=seed, proves=prove, is_exact=exact),
                    progress,
                )
                selection = duplicates.selection(selection) if duplicates else selection
            selections.append(_described(selection, job.model, labels))
            progress.solved()
    return warn_if_stopped(selections, batch.is_batch)


def _start_by_position(labels: Labels, start: object, name: str) -> object:
    is_rows = not (start is None or isinstance(start, Selection | Solution))
    return row_positions(labels, start, name) if is_rows else start


def _checked_start(shape: tuple[int, int], start: object) -> tuple[Solution | None, Array | None]:
    """A start for the relaxation, and rows for the search."""
    if start is None or isinstance(start, Selection | Solution):
        return warm_start_of(shape, start), start.indices if isinstance(start, Selection) else None
    return None, np.flatnonzero(row_mask(start, "warm_start", shape[0]))


def _described(selection: Selection, model: Model, labels: Labels) -> Selection:
    """Add what `names`, `to_frame` and `plot` need of the input."""
    rows, costs, weights = selection.indices, model.costs, model.terms.weight
    return replace(
        selection,
        names=names_of(labels.rows, rows),
        _target_index=labels.targets,
        _map=map_of(costs, rows, weights) if isinstance(costs, Points) else None,
    )


def _check_count(model: Model, k: int | None) -> None:
    coverage, allowed, (rows, width) = (
        model.terms.coverage,
        model.constraint.rows.size,
        model.costs.shape,
    )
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
