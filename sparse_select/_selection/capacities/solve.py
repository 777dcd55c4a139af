"""One selection under capacities: the bound, the search, and for small problems HiGHS."""

import math
from typing import cast

import numpy as np

from sparse_select_kernels.records import Array

from ..._common.errors import InfeasibleError
from ..._relaxation.capacities import Capacities
from ..._relaxation.capacity_program import CapacityProgram, Links, checked_point, links_of
from ..._relaxation.capacity_relaxation import CapacityBound
from ..._relaxation.jobs import Job
from ..._relaxation.progress import Progress
from ..._relaxation.start import start_from
from ..._relaxation.stopping import Stop
from ..._results import Entries, Selection, Status
from .. import tuning
from ..exact.reduction import EXACT_GAP, Reduction
from ..labelling import costs_of_pairs
from ..result import Plan, Search, selection_of
from .search import BestPoint, CapacitySearch

MOST_EXACT_PAIRS = 1_000_000


def select_with_capacities(job: Job, search: Search, progress: Progress) -> Selection:
    (costs, terms, stated), random, stop = job.model, np.random.default_rng(search.seed), job.stop
    stated = cast(Capacities, stated).for_whole_rows(terms.outlier[: costs.shape[1]] == np.inf)
    problem = job.model._replace(constraint=stated).problem()
    constraint, pairs = cast(Capacities, problem.constraint), problem.rows.size * problem.width
    if search.is_exact and pairs > MOST_EXACT_PAIRS:
        raise ValueError(
            f"exact=True with capacity takes up to {MOST_EXACT_PAIRS:,} pairs of a row and a "
            f"target, but there are {pairs:,}; without it, the bound shows how good the answer is"
        )
    progress.started()

    # 1. The bound, whose levels guide the search.
    start = start_from(problem, job.warm_start)
    relaxation = CapacityBound(problem, job.counters, progress, start, deadline=stop.deadline)
    best = BestPoint(problem, relaxation.certificate, job.counters, progress)
    tol = max(stop.tol, tuning.CAPACITY_BOUND_TOL if search.proves else tuning.UNPROVEN_TOL)
    limit = relaxation.run_to(stop.after_share(tuning.CAPACITY_BOUND_TIME_SHARE)._replace(tol=tol))

    # 2. The search. If it finds nothing feasible, it gets the largest rows and more pairs.
    starts = []
    if (earlier := search.earlier_levels(problem.row_count)) is not None:
        starts.append(constraint.round(earlier, best.reduced_costs()))
    if search.earlier_entries:
        _offer_earlier(best, starts[0], search.earlier_entries, search.split)
    searcher = CapacitySearch(best, relaxation, random, split=search.split)
    searcher.run(stop, starts, tuning.CAPACITY_EXTRA_COVERAGE[0])
    for extra_coverage in tuning.CAPACITY_EXTRA_COVERAGE[1:]:
        if not best.point:
            searcher.run(stop, [constraint.largest_levels() > 0.5], extra_coverage)

    # 3. HiGHS, to prove the optimum, or as a last way to a feasible point.
    is_proven = search.proves and best.gap <= (0.0 if search.is_exact else stop.tol)
    if search.is_exact and not is_proven:
        is_proven = _finish_exactly(best, search.split, stop)
    elif not best.point and pairs <= tuning.MOST_FALLBACK_PAIRS:
        _finish_exactly(best, search.split, stop, mip_max_nodes=tuning.FALLBACK_NODES)
    if not best.point:
        raise RuntimeError(
            "the search found no way to serve every target within the capacities, nor a proof that "
            "there is none; raise capacity, k or time_limit, or pass outlier_cost"
            + ("" if search.split else " or split=True")
        )
    limit = Status.TIME_LIMIT if stop.is_late() else limit if limit == Status.MAX_ITER else None
    entries, indices = best.point.entries, np.flatnonzero(best.chosen)
    plan = Plan(indices, *_labels(best, entries, indices), entries, constraint.demand)
    return selection_of(best, relaxation, plan, stop, limit, is_proven=is_proven)


def _offer_earlier(best: BestPoint, chosen: Array, entries: Entries, split: bool) -> None:
    problem, terms = best.problem, best.problem.terms
    columns = np.repeat(np.arange(problem.width), entries.counts)
    costs = costs_of_pairs(problem.source, entries.rows, columns)
    if (
        (costs < np.inf).all()
        and chosen[entries.rows].all()
        and (split or (entries.shares == 1).all())
    ):
        links = Links(
            entries.rows, columns, terms.weight[columns] * (costs - terms.offset[columns])
        )
        best.offer_point(checked_point(problem, links, entries.shares, chosen))


def _finish_exactly(best: BestPoint, split: bool, stop: Stop, **options: int) -> bool:
    """On the rows and pairs that the prices leave. Returns whether the proof is complete."""
    problem, reduction = best.problem, Reduction(best)
    # A share of a pair adds only that share of its excess over the price.
    caps = np.minimum(
        reduction.prices + (math.inf if split else reduction.slack), problem.outlier_costs
    )
    links = links_of(problem, reduction.rows, caps)
    unit = min(best.cost, problem.dearest) / problem.width or 1.0
    program = CapacityProgram(problem, reduction.rows, links, unit)
    point, answer = program.solve_whole(split, best.point, stop.deadline, **options)
    if point:
        best.offer_point(point)
    if answer.bound == math.inf and not best.point:
        raise InfeasibleError(
            "no subset can serve every target within the capacities; raise capacity or k, or pass "
            "outlier_cost" + ("" if split else " or split=True")
        )
    if not options:
        best.raise_bound(min(answer.bound, best.cost))
    return answer.is_final and best.gap <= EXACT_GAP


def _labels(best: BestPoint, entries: Entries, indices: Array) -> tuple[Array, Array]:
    """Each target's row with the largest share, as a place in `indices`, and its cost there."""
    width = best.problem.width
    columns = np.repeat(np.arange(width), entries.counts)
    largest = np.lexsort((entries.shares, columns))[
        np.cumsum(entries.counts)[entries.counts > 0] - 1
    ]
    rows, columns = entries.rows[largest], columns[largest]
    labels, costs = np.full(width, -1), np.full(width, np.inf)
    labels[columns] = np.searchsorted(indices, rows)
    costs[columns] = costs_of_pairs(best.problem.source, rows, columns)
    return labels, costs
