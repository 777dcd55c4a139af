"""From `select`'s keywords to selections: tiny problems in compiled code, the rest one by one."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._batches.compiled import CompiledSelections
from .._batches.results import Selections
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
from .._selection.result import Search
from .._selection.subset import select_subset
from .arguments import Batch, each
from .calls import jobs_for, with_the_rest
from .constraint_checks import require_whole_targets_to_fit
from .model_checks import NO_BUDGET, is_default, row_mask, warm_start_of
from .models import models_of
from .packing import pack, whole_numbers
from .signatures import (
    Seed,
)

DEFAULT_SELECT_TOL = 1e-3


def selections_of(batch: Batch, deadline: float, progress: Progress, **given: Any) -> Selections:
    def solve(rest: Batch, k: Any, **own: Any) -> Iterator[Selection]:
        requests = requests_for(rest, k, deadline, **own)
        for (job, search), matrix, labels in zip(requests, rest.matrices, rest.labels, strict=True):
            yield described(
                solve_request(job, search, progress), matrix, job.model.terms.weight, labels
            )

    terms, compiled = dict(given), None
    k, prove, exact, seed = (terms.pop(name) for name in ("k", "prove", "exact", "random_state"))
    is_plain = terms["penalty"] is not None if k is None else terms["penalty"] is None
    is_plain &= is_default("coverage", terms["coverage"])
    if batch.is_batch and not isinstance(seed, each | np.random.Generator):
        _seed(seed)  # The kernels need none, but a bad one is still an error.
    if batch.is_batch and is_plain and (k is None or whole_numbers(k)):
        tiny = pack(batch, deadline, budget=NO_BUDGET if k is None else k, **terms)
        compiled = tiny and CompiledSelections(
            tiny, progress, batch.labels, prove=prove, exact=exact
        )
    return Selections(with_the_rest(batch, compiled, given, progress, solve), compiled)


def requests_for(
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
    models = models_of(
        batch, budget=NO_BUDGET if k is None else k, spends_all=k is not None, **terms
    )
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


def solve_request(job: Job, search: Search, progress: Progress) -> Selection:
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


def described(selection: Selection, costs: object, weights: Array, labels: Labels) -> Selection:
    """Add what `names`, `to_frame` and `plot` need of the input."""
    rows = selection.indices
    return replace(
        selection,
        names=names_of(labels.rows, rows),
        _target_index=labels.targets,
        _map=map_of(costs, rows, weights) if isinstance(costs, Points) else None,
    )


def _check_count(model: Model, k: int | None) -> None:
    coverage = model.terms.coverage
    allowed = model.constraint.rows.size
    rows, width = model.costs.shape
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
