"""One selection: a first subset, the relaxation, the search, and any more proof that would pay."""

import math
import time

import numpy as np

from sparse_select_kernels.cpu.solver.fill import score_fill

from .._checks import Array
from .._results import Checkpoint, Entries, Selection, Status
from .._solver.driver import Relaxation, find_cover
from .._solver.jobs import Job, problem_of
from .._solver.problem import Problem
from .._solver.progress import Progress
from . import tuning
from .assignment import assign
from .generations import Generations
from .incumbent import Incumbent
from .neighbourhood import Neighbourhood
from .rounding import highest_levels


def select_subset(
    job: Job, earlier_rows: Array | None, seed: np.random.SeedSequence, progress: Progress
) -> Selection:
    """`earlier_rows` are those of the `Selection` that warm-starts the job, if one does."""
    problem, limits = problem_of(job.task), job.limits
    tol, deadline, history = limits.tol, limits.deadline, []
    progress.started()
    known = job.warm_start.levels if job.warm_start else None
    if earlier_rows is not None:
        known = np.bincount(earlier_rows, minlength=problem.row_count).astype(float)
    cover = find_cover(problem, limits, known, whole_rows=True)
    relaxation = Relaxation(problem, cover, limits, job.warm_start, progress)
    certificate = relaxation.certificate

    def record(cost: float) -> None:
        values = problem.in_user_units(cost, certificate.lower, certificate.floor)
        history.append(Checkpoint(limits.iterations, limits.seconds, *values[:2]))
        progress.checkpoint(history[-1], certificate.gap_of(cost))

    best, random = Incumbent(problem, certificate, record), np.random.default_rng(seed)
    if known is not None and earlier_rows is not None:
        _offer_rounding(best, known)
    near = _descend_from(best, relaxation.levels, random)

    if deadline < math.inf:
        limits.deadline -= tuning.SEARCH_TIME_SHARE * max(deadline - time.perf_counter(), 0)
    relaxation.run(lambda: certificate.gap <= tol)
    limits.deadline = deadline
    if len(relaxation.history) > 1:
        near = _descend_from(best, relaxation.levels, random)
    if near:
        Generations(best, near, relaxation.levels, random, deadline).run(tol)
    was_cut_short = time.perf_counter() >= deadline
    if best.cost == np.inf:
        raise RuntimeError(
            "the search found no subset that serves every target through allowed pairs, and the "
            "relaxation does not prove that there is none; raise k or time_limit, "
            f"or pass outlier_cost{problem.source.infeasible_hint}"
        )

    def is_settled() -> bool:
        reach = tuning.CLOSABLE_SHARE * tol * (best.cost - certificate.floor)
        is_hopeless = certificate.gap <= tol and best.cost - certificate.upper > reach
        return best.gap <= tol or is_hopeless or certificate.gap <= limits.tol

    limits.tol = tuning.DEEPEST_TOL_SHARE * tol
    limit = relaxation.run(is_settled) or (Status.TIME_LIMIT if was_cut_short else None)
    limits.tol = tol
    record(best.cost)
    indices, terms, width = _indices(problem, best.chosen), problem.terms, problem.width
    served = assign(problem.source, indices, terms.outlier[:width], int(terms.coverage))
    demand = np.repeat(terms.weight[:width], served.counts)
    last = history[-1]
    return Selection(
        status=Status.OPTIMAL if best.gap <= tol else limit or Status.FEASIBLE,
        indices=indices,
        labels=served.labels,
        cost=last.objective,
        lower_bound=last.lower_bound,
        gap=best.gap,
        seconds=limits.seconds,
        history=tuple(history),
        relaxation=relaxation.solution(limit),
        target_costs=served.costs,
        loads=np.bincount(served.places, demand, indices.size).astype(float),
        _entries=Entries(served.counts, indices[served.places], np.ones(served.places.size)),
    )


def _offer_rounding(best: Incumbent, levels: Array) -> Array:
    chosen = highest_levels(best.problem.terms, best.problem.rows, levels, best.shortfalls())
    best.offer(chosen)
    return chosen


def _descend_from(
    best: Incumbent, levels: Array, random: np.random.Generator
) -> Neighbourhood | None:
    """Round `levels` and swap from there, unless the gap has closed. No deadline stops this."""
    start = _offer_rounding(best, levels)
    if not best.gap:
        return None
    near = Neighbourhood(best, start, levels, random)
    near.settle(start[near.rows], math.inf)
    return near


def _indices(problem: Problem, chosen: Array) -> Array:
    """Under a penalty, a row that serves nobody is not charged, and so not listed."""
    if problem.terms.budget == np.inf:
        chosen = score_fill(problem.terms, *problem.fill(chosen.astype(float)))[1]
    return np.flatnonzero(chosen)
