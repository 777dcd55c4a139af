"""One selection: a good subset by local search, and its proof from the relaxation.

The relaxation's bound holds for every subset. Its levels also say which rows are worth trying, and
its reduced costs rule out those that no better subset can hold.
"""

import math
import warnings

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import now, until

from .._common.errors import LimitWarning
from .._costs.within import CostsWithin
from .._relaxation.coarse_to_fine import CoarseToFine, suits_stages
from .._relaxation.jobs import Job
from .._relaxation.medoids import coarsening_of
from .._relaxation.problem import Problem
from .._relaxation.progress import Progress
from .._relaxation.relaxation import Relaxation
from .._relaxation.stage import is_large
from .._relaxation.start import Start, first_levels, start_from
from .._relaxation.stopping import Stop
from .._results import Entries, Selection, Status, entries_of
from . import tuning
from .annealing import Annealing, usual_work
from .coarse_search import first_subset, search_stage
from .exact.solve import is_proven_quickly, solve_exactly, solve_root
from .first_cover import first_cover, no_subset_error
from .incumbent import Incumbent
from .labelling import costs_of_pairs, label_targets
from .neighbourhood import Neighbourhood, round_and_descend
from .result import Plan, Search, selection_of


def select_subset(job: Job, search: Search, progress: Progress) -> Selection:
    random, problem = np.random.default_rng(search.seed), job.model.problem()
    progress.started()
    if isinstance(within := problem.source, CostsWithin) and not search.is_exact:
        unlimited = job._replace(model=job.model._replace(costs=within.whole))
        if search.starts_coarsely(unlimited.model.problem()):
            # Stages know nothing of forbidden pairs. Their answer may do, and else is a good start.
            found = select_subset(unlimited, search, Progress())
            if _keeps_within(found, within):
                return found
            job = job._replace(warm_start=job.warm_start or found.relaxation)

    # 1. A first subset.
    if search.starts_coarsely(problem):
        relaxation, best, stop = _start_coarsely(problem, job, search, random, progress)
        near = None
        if not search.proves:
            return labelled_selection(best, relaxation, stop, None, is_proven=False)
    else:
        relaxation, best, stop = _start(problem, job, search, random, progress)
        near = round_and_descend(best, relaxation.levels, random, stop.deadline)

    # 2. Solve the relaxation.
    rounds, first = relaxation.rounds, _before_the_search(stop, relaxation, search.proves)
    gap_of = relaxation.certificate.gap_of
    relaxation.run(first, lambda: not best.gap or gap_of(relaxation.likely_upper) <= first.tol)

    if search.is_exact:
        return _exact_selection(best, relaxation, random, stop)

    # 3. Search for a better subset among the rows that the relaxation favours.
    with until(problem.first_deadline(stop.deadline)):
        _search(best, relaxation, None if relaxation.rounds > rounds else near, random, stop)
    limit = Status.TIME_LIMIT if stop.is_late() else None
    _require_subset(best)

    # 4. Raise the bound further, if that may prove the subset within `tol`.
    if search.proves:
        limit = _finish_proof(best, relaxation, stop, first.tol) or limit
    return labelled_selection(
        best, relaxation, stop, limit, is_proven=search.proves and best.gap <= stop.tol
    )


def _keeps_within(selection: Selection, source: CostsWithin) -> bool:
    counts, rows, _ = entries_of(selection)
    costs = selection.target_costs[selection.labels >= 0]
    if counts.max() > 1:
        costs = costs_of_pairs(source, rows, np.repeat(np.arange(counts.size), counts))
    return bool((costs <= source.max_cost).all())


def _exact_selection(
    best: Incumbent, relaxation: Relaxation, random: np.random.Generator, stop: Stop
) -> Selection:
    def search(work: float) -> None:
        if near := round_and_descend(best, relaxation.levels, random, stop.deadline):
            work = max(work, usual_work(best.problem))
            Annealing(best, near, relaxation.levels, random, stop._replace(tol=0.0), work).run()

    solve_root(best, relaxation, stop)
    round_and_descend(best, relaxation.levels, random, stop.deadline)
    try:
        work = usual_work(best.problem)
        is_proven = not best.gap or solve_exactly(best, relaxation, stop, search, work)
    except MemoryError as error:
        warnings.warn(f"the subset is not proven optimal: {error}", LimitWarning, stacklevel=4)
        is_proven = False
    _require_subset(best, is_proven)
    return labelled_selection(
        best, relaxation, stop, stop.limit_reached(best.counters), is_proven=is_proven
    )


def _start(
    problem: Problem, job: Job, search: Search, random: np.random.Generator, progress: Progress
) -> tuple[Relaxation, Incumbent, Stop]:
    start, earlier = start_from(problem, job.warm_start), search.earlier_levels(problem.row_count)
    constraint, cover = problem.constraint, None
    if problem.is_hard_to_meet:
        levels = first_levels(problem, start, job.stop.deadline) if earlier is None else earlier
        subset = constraint.fullest(constraint.round(levels, random.random(levels.size)), random)
        cover = first_cover(problem, subset, random, job.stop)
        start = start or Start(levels if cover is None else cover)
    relaxation = Relaxation(problem, job.counters, progress, start, cover, job.stop.deadline)
    relaxation.begin(job.stop.deadline)
    best = Incumbent(problem, relaxation.certificate, job.counters, progress)
    for known in earlier, cover:
        if known is not None:
            best.offer(constraint.round(known, best.reduced_costs()))
    return relaxation, best, job.stop


def _start_coarsely(
    problem: Problem, job: Job, search: Search, random: np.random.Generator, progress: Progress
) -> tuple[Relaxation, Incumbent, Stop]:
    """The `Stop` leaves time to label the targets at the end."""
    coarsening, start = coarsening_of(problem, random), start_from(problem, job.warm_start)
    subset = first_subset(
        coarsening, random, job.stop.after_share(tuning.FIRST_SUBSET_TIME_SHARE).deadline
    )
    began = now()
    relaxation: Relaxation
    if suits_stages(coarsening, subset) and not start:
        relaxation = CoarseToFine(coarsening, job.counters, progress, subset)
    else:
        relaxation = Relaxation(problem, job.counters, progress, start or Start(subset))
    stop = job.stop._replace(deadline=job.stop.deadline - (now() - began))
    best = Incumbent(problem, relaxation.certificate, job.counters, progress)
    if np.array_equal(relaxation.levels, subset):
        best.keep(subset, relaxation.certificate.upper)
    else:
        best.offer(subset)
    if (earlier := search.earlier_levels(problem.row_count)) is not None:
        best.offer(problem.constraint.round(earlier, best.reduced_costs()))
    return relaxation, best, stop


def _search(
    best: Incumbent,
    relaxation: Relaxation,
    near: Neighbourhood | None,
    random: np.random.Generator,
    stop: Stop,
) -> None:
    """`near` is one that suits the relaxation's levels, if there is one already."""
    if is_large(best.problem) and best.gap <= stop.tol:
        return
    if isinstance(relaxation, CoarseToFine) and relaxation.stage_to_search:
        search_stage(best, relaxation.coarsening, *relaxation.stage_to_search, random, stop)
        return
    near = near or round_and_descend(best, relaxation.levels, random, stop.deadline)
    if near and not _is_optimal_by_branching(best, relaxation, stop):
        Annealing(best, near, relaxation.levels, random, stop).run()


def _is_optimal_by_branching(best: Incumbent, relaxation: Relaxation, stop: Stop) -> bool:
    """The result keeps the prices' bound even so, as users can recheck that one."""
    work = tuning.QUICK_PROOF_SHARE * usual_work(best.problem)
    return 0 < best.gap < tuning.QUICK_PROOF_GAP and is_proven_quickly(best, relaxation, stop, work)


def _before_the_search(stop: Stop, relaxation: Relaxation, proves: bool) -> Stop:
    """Leave time to search. Among near copies of rows, also leave the last digits for later."""
    tol = stop.tol if proves else max(stop.tol, tuning.UNPROVEN_TOL)
    is_slow = isinstance(relaxation, CoarseToFine) and relaxation.has_near_copies
    if is_slow or isinstance(relaxation.problem.source, CostsWithin):
        tol = max(tol, min(tuning.NEAR_COPY_TOL_FACTOR * tol, tuning.NEAR_COPY_TOL))
    return stop.after_share(1 - tuning.SEARCH_TIME_SHARE)._replace(tol=tol)


def _require_subset(best: Incumbent, is_proven: bool = False) -> None:
    remedy = f"or pass outlier_cost{best.problem.source.infeasible_hint}"
    if best.cost == np.inf and is_proven:
        raise no_subset_error(best.problem)
    if best.cost == np.inf:
        raise RuntimeError(
            "the search found no subset that serves every target through allowed pairs, nor a "
            f"proof that there is none; raise k or time_limit, pass exact=True, {remedy}"
        )


def _finish_proof(
    best: Incumbent, relaxation: Relaxation, stop: Stop, relaxation_tol: float
) -> Status | None:
    """Go on until the subset is proven, or is too far above the relaxation's optimum for that."""
    certificate = best.certificate

    def is_provable(upper: float) -> bool:
        provable = tuning.CLOSABLE_SHARE * stop.tol * (best.cost - certificate.floor)
        return best.cost - upper <= provable

    def is_settled() -> bool:
        upper = certificate.upper
        if best.problem.is_hard_to_meet:  # Its feasible points may lag far behind its bound.
            upper = min(upper, relaxation.likely_upper)
            if certificate.gap_of(upper) <= tuning.FINEST_TOL_SHARE * stop.tol:
                return True
        is_solved = certificate.gap_of(upper) <= relaxation_tol
        return best.gap <= stop.tol or (is_solved and not is_provable(upper))

    if relaxation.likely_upper < math.inf and not is_provable(relaxation.likely_upper):
        relaxation.run(stop._replace(tol=relaxation_tol), is_settled)
    return relaxation.run(stop._replace(tol=tuning.FINEST_TOL_SHARE * stop.tol), is_settled)


def labelled_selection(
    best: Incumbent, relaxation: Relaxation, stop: Stop, limit: Status | None, *, is_proven: bool
) -> Selection:
    problem, terms, width = best.problem, best.problem.terms, best.problem.width
    indices = problem.constraint.reported_rows(problem, best.chosen)
    served = label_targets(problem.source, indices, terms.outlier[:width], int(terms.coverage))
    entries = Entries(served.counts, indices[served.places], np.ones(served.places.size))
    plan = Plan(indices, served.labels, served.costs, entries, terms.weight[:width])
    return selection_of(best, relaxation, plan, stop, limit, is_proven=is_proven)
