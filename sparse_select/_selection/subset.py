"""One selection: a good subset by local search, and its proof from the relaxation.

The relaxation's bound holds for every subset. Its levels also say which rows are worth trying, and
its reduced costs rule out those that no better subset can hold.
"""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import now, until
from sparse_select_kernels.records import Array

from .._relaxation.coarse_to_fine import CoarseToFine, suits_stages
from .._relaxation.coarsening import Coarsening, is_large
from .._relaxation.cover import find_cover
from .._relaxation.jobs import Job
from .._relaxation.problem import Problem
from .._relaxation.progress import Progress
from .._relaxation.relaxation import Relaxation
from .._relaxation.start import Start, start_from
from .._relaxation.stopping import Stop
from .._results import Entries, Selection, Status
from . import tuning
from .annealing import Annealing
from .first_subset import first_subset, recentred
from .incumbent import Incumbent
from .labelling import label_targets
from .neighbourhood import Neighbourhood


class Search(NamedTuple):
    """What `select` takes beside a solver's arguments."""

    earlier_rows: Array | None  # From `warm_start`.
    seed: np.random.SeedSequence
    proves: bool


def select_subset(job: Job, search: Search, progress: Progress) -> Selection:
    random, problem = np.random.default_rng(search.seed), job.model.problem()
    progress.started()

    # 1. A first subset.
    if is_large(problem, None if search.proves else tuning.LEAST_WIDTH_UNPROVEN):
        relaxation, best, stop = _start_coarsely(problem, job, search, random, progress)
        near = None
        if not search.proves:
            return _selection(best, relaxation, stop, None, is_proven=False)
    else:
        relaxation, best, stop = _start(problem, job, search, progress)
        near = _round_and_descend(best, relaxation.levels, random, stop.deadline)

    # 2. Solve the relaxation.
    rounds, first = relaxation.rounds, _before_the_search(stop, relaxation, search.proves)
    relaxation.run(first, lambda: not best.gap)

    # 3. Search for a better subset among the rows that the relaxation favours.
    with until(problem.first_deadline(stop.deadline)):
        _search(best, relaxation, None if relaxation.rounds > rounds else near, random, stop)
    limit = Status.TIME_LIMIT if stop.is_late() else None
    _require_subset(best)

    # 4. Raise the bound further, if that may prove the subset within `tol`.
    if search.proves:
        finer = stop._replace(tol=tuning.FINEST_TOL_SHARE * stop.tol)
        limit = relaxation.run(finer, lambda: _is_proof_settled(best, stop.tol, first.tol)) or limit
    return _selection(
        best, relaxation, stop, limit, is_proven=search.proves and best.gap <= stop.tol
    )


def _start(
    problem: Problem, job: Job, search: Search, progress: Progress
) -> tuple[Relaxation, Incumbent, Stop]:
    start, earlier = start_from(problem, job.warm_start), _earlier_levels(problem, search)
    known = start.levels if start and earlier is None else earlier
    cover = find_cover(problem, job.stop, job.counters, known, whole_rows=True)
    relaxation = Relaxation(problem, job.counters, progress, start, cover, job.stop.deadline)
    relaxation.begin(job.stop.deadline)
    best = Incumbent(problem, relaxation.certificate, job.counters, progress)
    if earlier is not None:
        best.offer(problem.constraint.round(earlier, best.reduced_costs()))
    return relaxation, best, job.stop


def _start_coarsely(
    problem: Problem, job: Job, search: Search, random: np.random.Generator, progress: Progress
) -> tuple[Relaxation, Incumbent, Stop]:
    """The `Stop` leaves time to label the targets at the end."""
    coarsening, start = Coarsening(problem, random), start_from(problem, job.warm_start)
    subset = first_subset(
        coarsening, random, _after_share(job.stop, tuning.FIRST_SUBSET_TIME_SHARE).deadline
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
    if (earlier := _earlier_levels(problem, search)) is not None:
        best.offer(problem.constraint.round(earlier, best.reduced_costs()))
    return relaxation, best, stop


def _earlier_levels(problem: Problem, search: Search) -> Array | None:
    if search.earlier_rows is None:
        return None
    return np.bincount(search.earlier_rows, minlength=problem.row_count).astype(float)


def _round_and_descend(
    best: Incumbent, levels: Array, random: np.random.Generator, deadline: float
) -> Neighbourhood | None:
    """Round `levels` and swap from there, unless the gap has closed or time has run out."""
    start, deadline = (
        best.problem.constraint.round(levels, best.reduced_costs()),
        best.problem.first_deadline(deadline),
    )
    best.offer(start)
    with until(deadline):
        if best.gap:
            near = Neighbourhood(best, start, levels, random)
            near.descend(start[near.rows], deadline)
            return near
    return None


def _search(
    best: Incumbent,
    relaxation: Relaxation,
    near: Neighbourhood | None,
    random: np.random.Generator,
    stop: Stop,
) -> None:
    """`near` is one that suits the relaxation's levels, if there is one already."""
    if isinstance(relaxation, CoarseToFine) and relaxation.stage_to_search:
        stage, own = relaxation.stage_to_search
        own_best = Incumbent(stage.problem, own.certificate, best.counters, Progress())
        if best.chosen[stage.rows].sum() == best.chosen.sum():
            own_best.offer(best.chosen[stage.rows])
        own_stop = _after_share(stop, tuning.STAGE_SEARCH_TIME_SHARE)
        with until(own_stop.deadline):
            _search(own_best, own, None, random, own_stop)
        if own_best.cost < np.inf:
            rows = recentred(relaxation.coarsening, stage.rows[own_best.chosen])
            best.offer(np.bincount(rows, minlength=best.problem.row_count) > 0)
    elif near := near or _round_and_descend(best, relaxation.levels, random, stop.deadline):
        Annealing(best, near, relaxation.levels, random, stop).run()


def _before_the_search(stop: Stop, relaxation: Relaxation, proves: bool) -> Stop:
    """Leave time to search. Among near copies of rows, also leave the last digits for later."""
    tol = stop.tol if proves else max(stop.tol, tuning.UNPROVEN_TOL)
    if isinstance(relaxation, CoarseToFine) and relaxation.has_near_copies:
        tol = max(tol, min(tuning.NEAR_COPY_TOL_FACTOR * tol, tuning.NEAR_COPY_TOL))
    return _after_share(stop, 1 - tuning.SEARCH_TIME_SHARE)._replace(tol=tol)


def _after_share(stop: Stop, share: float) -> Stop:
    """Stop once this `share` of the time that is left has passed."""
    return stop._replace(deadline=min(now() + share * (stop.deadline - now()), stop.deadline))


def _require_subset(best: Incumbent) -> None:
    if best.cost == np.inf:
        raise RuntimeError(
            "the search found no subset that serves every target through allowed pairs, and the "
            "relaxation does not prove that there is none; raise k or time_limit, "
            f"or pass outlier_cost{best.problem.source.infeasible_hint}"
        )


def _is_proof_settled(best: Incumbent, tol: float, relaxation_tol: float) -> bool:
    """Whether the subset is proven, or too far above the relaxation's optimum for that."""
    certificate = best.certificate
    provable = tuning.CLOSABLE_SHARE * tol * (best.cost - certificate.floor)
    is_solved = certificate.gap <= relaxation_tol
    return best.gap <= tol or (is_solved and best.cost - certificate.upper > provable)


def _selection(
    best: Incumbent, relaxation: Relaxation, stop: Stop, limit: Status | None, *, is_proven: bool
) -> Selection:
    problem, terms, width = best.problem, best.problem.terms, best.problem.width
    end = best.record()
    indices = problem.constraint.reported_rows(problem, best.chosen)
    served = label_targets(problem.source, indices, terms.outlier[:width], int(terms.coverage))
    demand = np.repeat(terms.weight[:width], served.counts)
    return Selection(
        status=Status.OPTIMAL if is_proven else limit or Status.FEASIBLE,
        indices=indices,
        labels=served.labels,
        cost=end.objective,
        lower_bound=end.lower_bound,
        gap=best.gap,
        seconds=best.counters.seconds,
        history=tuple(best.history),
        relaxation=relaxation.solution(stop.tol, limit),
        target_costs=served.costs,
        loads=np.bincount(served.places, demand, indices.size).astype(float),
        _entries=Entries(
            counts=served.counts, rows=indices[served.places], shares=np.ones(served.places.size)
        ),
    )
