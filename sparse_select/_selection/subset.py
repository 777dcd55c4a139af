"""One selection: a good subset by local search, and its proof from the relaxation.

The relaxation's bound holds for every subset. Its levels also say which rows are worth trying, and
its reduced costs rule out those that no better subset can hold.
"""

import math
import time

import numpy as np

from sparse_select_kernels.records import Array

from .._relaxation.cover import find_cover
from .._relaxation.jobs import Job
from .._relaxation.progress import Progress
from .._relaxation.relaxation import Relaxation
from .._relaxation.stopping import Stop
from .._results import Entries, Selection, Solution, Status
from . import tuning
from .annealing import Annealing
from .incumbent import Incumbent
from .labelling import label_targets
from .neighbourhood import Neighbourhood


def select_subset(
    job: Job, earlier_rows: Array | None, seed: np.random.SeedSequence, progress: Progress
) -> Selection:
    """`earlier_rows` are those of the `Selection` that warm-starts the job, if one does."""
    stop, random = job.stop, np.random.default_rng(seed)

    # 1. A first subset, from the greedy start or the warm start, and a first bound.
    relaxation, best = _start(job, earlier_rows, progress)
    near = _round_and_descend(best, relaxation.levels, random)

    # 2. Solve the relaxation, and round that.
    relaxation.run(_leaving_time_to_search(stop))
    if len(relaxation.history) > 1:
        near = _round_and_descend(best, relaxation.levels, random)

    # 3. Search for a better subset among the rows that the relaxation favours.
    if near:
        Annealing(best, near, relaxation.levels, random, stop).run()
    was_cut_short = stop.is_late()
    _require_subset(best)

    # 4. Raise the bound further, if that may prove the subset within `tol`.
    finer = stop._replace(tol=tuning.FINEST_TOL_SHARE * stop.tol)
    limit = relaxation.run(finer, lambda: _is_proof_settled(best, stop.tol))
    limit = limit or (Status.TIME_LIMIT if was_cut_short else None)
    return _selection(best, relaxation.solution(stop.tol, limit), stop.tol, limit)


def _start(
    job: Job, earlier_rows: Array | None, progress: Progress
) -> tuple[Relaxation, Incumbent]:
    problem = job.model.problem()
    progress.started()
    known = job.warm_start.levels if job.warm_start else None
    if earlier_rows is not None:
        known = np.bincount(earlier_rows, minlength=problem.row_count).astype(float)
    cover = find_cover(problem, job.stop, job.counters, known, whole_rows=True)
    relaxation = Relaxation(problem, job.counters, progress, job.warm_start, cover)
    best = Incumbent(problem, relaxation.certificate, job.counters, progress)
    if known is not None and earlier_rows is not None:
        best.offer(problem.constraint.round(known, best.reduced_costs()))
    return relaxation, best


def _round_and_descend(
    best: Incumbent, levels: Array, random: np.random.Generator
) -> Neighbourhood | None:
    """Round `levels` and swap from there, unless the gap has closed. No deadline stops this."""
    start = best.problem.constraint.round(levels, best.reduced_costs())
    best.offer(start)
    if not best.gap:
        return None
    near = Neighbourhood(best, start, levels, random)
    near.descend(start[near.rows], math.inf)
    return near


def _leaving_time_to_search(stop: Stop) -> Stop:
    if stop.deadline == math.inf:
        return stop
    left = max(stop.deadline - time.perf_counter(), 0)
    return stop._replace(deadline=stop.deadline - tuning.SEARCH_TIME_SHARE * left)


def _require_subset(best: Incumbent) -> None:
    if best.cost == np.inf:
        raise RuntimeError(
            "the search found no subset that serves every target through allowed pairs, and the "
            "relaxation does not prove that there is none; raise k or time_limit, "
            f"or pass outlier_cost{best.problem.source.infeasible_hint}"
        )


def _is_proof_settled(best: Incumbent, tol: float) -> bool:
    """Whether the subset is proven, or too far above the relaxation's optimum for that."""
    certificate = best.certificate
    provable = tuning.CLOSABLE_SHARE * tol * (best.cost - certificate.floor)
    return best.gap <= tol or (certificate.gap <= tol and best.cost - certificate.upper > provable)


def _selection(
    best: Incumbent, relaxation: Solution, tol: float, limit: Status | None
) -> Selection:
    problem, terms, width = best.problem, best.problem.terms, best.problem.width
    end = best.record()
    indices = problem.constraint.reported_rows(problem, best.chosen)
    served = label_targets(problem.source, indices, terms.outlier[:width], int(terms.coverage))
    demand = np.repeat(terms.weight[:width], served.counts)
    return Selection(
        status=Status.OPTIMAL if best.gap <= tol else limit or Status.FEASIBLE,
        indices=indices,
        labels=served.labels,
        cost=end.objective,
        lower_bound=end.lower_bound,
        gap=best.gap,
        seconds=best.counters.seconds,
        history=tuple(best.history),
        relaxation=relaxation,
        target_costs=served.costs,
        loads=np.bincount(served.places, demand, indices.size).astype(float),
        _entries=Entries(
            counts=served.counts, rows=indices[served.places], shares=np.ones(served.places.size)
        ),
    )
