"""The public `select` and `select_path`."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Unpack, overload

import numpy as np

from sparse_select_kernels.records import Array

from .._batches.compiled import CompiledSelections
from .._batches.results import Selections, from_main_loop
from .._common.checks import positive_integer
from .._labels import Labels, names_of, row_positions
from .._map import map_of
from .._points import Points
from .._relaxation.capacities import Capacities
from .._relaxation.duplicates import merge_duplicates
from .._relaxation.jobs import Job, Model, name_in_errors
from .._relaxation.progress import Progress
from .._results import Entries, Selection, Solution, entries_of
from .._selection.capacities.solve import select_with_capacities
from .._selection.path import select_along
from .._selection.result import Search
from .._selection.subset import select_subset
from .arguments import Batch, each
from .calls import deadline_after, jobs_for, solver_call, warn_if_stopped, with_the_rest
from .constraint_checks import require_whole_targets_to_fit
from .model_checks import NO_BUDGET, row_mask, warm_start_of
from .packing import pack, whole_numbers
from .signatures import (
    GroupLabels,
    GroupLimit,
    Matrices,
    Matrix,
    Numbers,
    RowSet,
    Seed,
    SelectKeywords,
    WarmStart,
)

DEFAULT_SELECT_TOL = 1e-3
_MANY_VALUES = 5


@overload
def select(
    costs: Matrix, k: int | each | None = None, **keywords: Unpack[SelectKeywords]
) -> Selection: ...
@overload
def select(
    costs: Matrices, k: int | each | None = None, **keywords: Unpack[SelectKeywords]
) -> Selections: ...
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
    max_cost: float | each | None = None,
    groups: GroupLabels = None,
    group_min: GroupLimit = 0,
    group_max: GroupLimit | None = None,
    capacity: Numbers | None = None,
    demand: Numbers | None = None,
    split: bool = False,
    tol: float | each = DEFAULT_SELECT_TOL,
    max_iter: int | each | None = None,
    time_limit: float | None = None,
    warm_start: WarmStart | RowSet = None,
    verbose: bool = False,
    random_state: Seed = 0,
    prove: bool = True,
    exact: bool = False,
) -> Selection | Selections:
    """Choose the rows that represent the targets most cheaply, and prove how good they are.

    Each target pays its cost to the cheapest chosen row. With `k` this is the p-median or k-medoids
    problem, and with `penalty` it is facility location. A plain array is always costs, so wrap
    features in `Points`.

    Args:
        costs: A matrix of candidates x targets, or `Points`. `costs[i, j]` is the cost of letting
            row i represent target j, and `inf` forbids the pair. A 3-D array or a list of matrices
            is a batch, whose problems share every argument that is not wrapped in `each`.
        k: How many rows to choose, included ones among them.
        penalty: What a chosen row costs: a scalar, or one value for each row. Without `k`, the
            penalties decide how many rows are chosen.
        weights: One non-negative weight for each target; weight 2 equals a duplicate column.
        coverage: How many distinct rows represent each target; a whole number.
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
        split: Whether a target may be shared among rows, under `capacity`.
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
        A `Selection`, or `Selections` for a batch.

    Raises:
        InfeasibleError: No subset meets the constraints.
        RuntimeError: With forbidden pairs or capacities, no feasible subset was found, nor a
            proof that none exists.

    Example:
        >>> import sparse_select as ss
        >>> chosen = ss.select(ss.Points([[0], [1], [2], [10], [11], [12]]), k=2)
        >>> chosen.indices, chosen.labels, chosen.cost, str(chosen.status)
        (array([1, 4]), array([0, 0, 0, 1, 1, 1]), 4.0, 'optimal')
    """
    deadline, batch = deadline_after(time_limit), Batch(costs)
    with solver_call(batch, verbose, batch.count) as progress:
        selections = _selections_of(
            batch, deadline, progress, k=k, penalty=penalty, weights=weights, coverage=coverage,
            include=include, exclude=exclude, outlier_cost=outlier_cost, max_cost=max_cost,
            groups=groups, group_min=group_min, group_max=group_max,
            capacity=capacity, demand=demand, split=split, tol=tol, max_iter=max_iter,
            warm_start=warm_start, random_state=random_state, prove=prove, exact=exact,
        )  # fmt: skip
    warn_if_stopped(from_main_loop(selections), batch.count)
    return selections if batch.is_batch else selections[0]


def select_path(
    costs: Matrix, ks: Iterable[int], **keywords: Unpack[SelectKeywords]
) -> list[Selection]:
    """`select` for each of `ks`, in less time, to help in choosing k.

    Each k starts from the one before, so without penalties the cost never rises with k. The bounds
    are usually less tight than those of separate calls.

    Args:
        costs: One matrix of candidates x targets, or `Points`.
        ks: The numbers of rows to choose, in any order.
        **keywords: Those of `select`. `time_limit` is for the whole path, and `warm_start` for the
            least k.

    Returns:
        A `Selection` for each of `ks`, in the order given.

    Example:
        >>> import sparse_select as ss
        >>> path = ss.select_path(ss.Points([[0], [1], [2], [10], [11], [12]]), [1, 2, 3])
        >>> [chosen.cost for chosen in path]
        [30.0, 4.0, 3.0]
    """
    if unknown := keywords.keys() - SelectKeywords.__optional_keys__:
        raise TypeError(f"select_path got an unexpected keyword argument {min(unknown)!r}")
    if not np.iterable(ks) or not (counts := [positive_integer(k, "each k") for k in ks]):
        raise TypeError(f"select_path needs a sequence of values of k, not {ks!r}")
    given: dict[str, Any] = dict(keywords)
    deadline, batch = deadline_after(given.pop("time_limit", None)), Batch(costs)
    if batch.is_batch:
        raise TypeError("select_path takes one problem, and not a batch; call it for each")
    verbose, (matrix,), ascending = given.pop("verbose", False), batch.matrices, sorted(set(counts))
    batch.share_source(many_passes=len(ascending) > _MANY_VALUES)
    requests = [_requests(batch, k, deadline, **given)[0] for k in ascending]
    with solver_call(batch, verbose, len(requests)) as progress:
        jobs, search = [job for job, _ in requests], requests[0][1]
        found = select_along(jobs, search, progress, _solved)
    weights, labels = jobs[0].model.terms.weight, batch.labels[0]
    by_k = {
        k: _described(own, matrix, weights, labels) for k, own in zip(ascending, found, strict=True)
    }
    warn_if_stopped(by_k.values(), len(by_k))
    return [by_k[k] for k in counts]


def _selections_of(batch: Batch, deadline: float, progress: Progress, **given: Any) -> Selections:
    """Tiny problems are solved in compiled code, and the rest one by one."""

    def solve(rest: Batch, k: Any, **own: Any) -> Iterator[Selection]:
        requests = _requests(rest, k, deadline, **own)
        for (job, search), matrix, labels in zip(requests, rest.matrices, rest.labels, strict=True):
            yield _described(_solved(job, search, progress), matrix, job.model.terms.weight, labels)

    terms, compiled = dict(given), None
    k, prove, exact, _ = (terms.pop(name) for name in ("k", "prove", "exact", "random_state"))
    is_plain = terms["penalty"] is not None if k is None else terms["penalty"] is None
    if batch.is_batch and is_plain and (k is None or whole_numbers(k)):
        tiny = pack(batch, deadline, budget=NO_BUDGET if k is None else k, **terms)
        compiled = tiny and CompiledSelections(
            tiny, progress, batch.labels, prove=prove, exact=exact
        )
    return Selections(with_the_rest(batch, compiled, given, progress, solve), compiled)


def _requests(
    batch: Batch,
    k: int | each | None,
    deadline: float,
    *,
    split: bool = False,
    tol: float | each = DEFAULT_SELECT_TOL,
    max_iter: int | each | None = None,
    warm_start: Any = None,
    random_state: Seed = 0,
    prove: bool = True,
    exact: bool = False,
    **terms: Any,
) -> list[tuple[Job, Search]]:
    """Check the arguments, for each problem."""
    if k is None and terms.get("penalty") is None:
        raise TypeError("select needs k or penalty, or both")
    if split and terms.get("capacity") is None:
        raise TypeError("split needs capacity; without one, no target gains by it")
    if exact and not prove:
        raise ValueError("exact=True asks for a proof, and prove=False for none; pass only one")
    if max_iter is None and exact:
        max_iter = sys.maxsize
    counts = batch.checked(lambda _, own: own if k is None else positive_integer(own, "k"), k=k)
    models = batch.models(budget=NO_BUDGET if k is None else k, spends_all=k is not None, **terms)
    for index, (model, count) in enumerate(zip(models, counts, strict=True)):
        with name_in_errors(batch.place(index)):
            _check_count(model, count)
            if isinstance(model.constraint, Capacities) and not split:
                require_whole_targets_to_fit(model.constraint, model.terms)
    seeds = batch.checked(lambda _, value: _seed(value), random_state=random_state)
    warm_start = batch.matched(_start_by_position, warm_start, "warm_start")
    starts = batch.checked(_checked_start, warm_start=warm_start)
    jobs = jobs_for(batch, models, deadline, tol, max_iter, None)
    return [
        (job._replace(warm_start=solution), Search(rows, entries, seed, prove, exact, split))
        for job, (solution, rows, entries), seed in zip(jobs, starts, seeds, strict=True)
    ]


def _solved(job: Job, search: Search, progress: Progress) -> Selection:
    with name_in_errors(job.place), job.counters.running():
        if isinstance(job.model.constraint, Capacities):
            return select_with_capacities(job, search, progress)
        merged, duplicates = merge_duplicates(job)
        selection = select_subset(merged, search, progress)
        return duplicates.selection(selection) if duplicates else selection


def _start_by_position(labels: Labels, start: object, name: str) -> object:
    is_rows = not (start is None or isinstance(start, Selection | Solution))
    return row_positions(labels, start, name) if is_rows else start


def _checked_start(
    shape: tuple[int, int], start: object
) -> tuple[Solution | None, Array | None, Entries | None]:
    """A start for the relaxation, and rows and an assignment for the search."""
    if isinstance(start, Selection):
        return warm_start_of(shape, start), start.indices, entries_of(start)
    if start is None or isinstance(start, Solution):
        return warm_start_of(shape, start), None, None
    return None, np.flatnonzero(row_mask(start, "warm_start", shape[0])), None


def _described(selection: Selection, costs: object, weights: Array, labels: Labels) -> Selection:
    """Add what `names`, `to_frame` and `plot` need of the input."""
    rows = selection.indices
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
    if k is not None and k > width * coverage and model.constraint.is_plain:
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
