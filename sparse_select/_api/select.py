"""The public `select` and `select_path`."""

from collections.abc import Iterable
from typing import Any, Unpack, overload

import numpy as np

from .._batches.results import Selections, from_main_loop
from .._common.checks import positive_integer
from .._results import Selection
from .._selection.path import select_along
from .arguments import Batch, each
from .calls import (
    deadline_after,
    refuse_unknown,
    solver_call,
    warn_if_stopped,
)
from .selections import DEFAULT_SELECT_TOL, described, requests_for, selections_of, solve_request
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
        selections = selections_of(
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
    refuse_unknown("select_path", keywords, SelectKeywords.__optional_keys__)
    if not np.iterable(ks) or not (counts := [positive_integer(k, "each k") for k in ks]):
        raise TypeError(f"select_path needs a sequence of values of k, not {ks!r}")
    given: dict[str, Any] = dict(keywords)
    deadline, batch = deadline_after(given.pop("time_limit", None)), Batch(costs)
    if batch.is_batch:
        raise TypeError("select_path takes one problem, and not a batch; call it for each")
    verbose, (matrix,), ascending = given.pop("verbose", False), batch.matrices, sorted(set(counts))
    batch.share_source(many_passes=len(ascending) > _MANY_VALUES)
    requests = [requests_for(batch, k, deadline, **given)[0] for k in ascending]
    with solver_call(batch, verbose, len(requests)) as progress:
        jobs, search = [job for job, _ in requests], requests[0][1]
        found = select_along(jobs, search, progress, solve_request)
    weights, labels = jobs[0].model.terms.weight, batch.labels[0]
    by_k = {
        k: described(own, matrix, weights, labels) for k, own in zip(ascending, found, strict=True)
    }
    warn_if_stopped(by_k.values(), len(by_k))
    return [by_k[k] for k in counts]
