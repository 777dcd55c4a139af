"""One selection: a first subset, the relaxation, the search, and any more proof that would pay."""

import math
import time

import numpy as np

from sparse_select_kernels.cpu.solver.bound import in_user_units
from sparse_select_kernels.cpu.solver.fill import score_fill

from .._checks import Array
from .._results import Checkpoint, Selection, Status
from .._solver.driver import Relaxation
from .._solver.jobs import Job, problem_of
from .._solver.problem import Problem
from .._solver.progress import Progress
from . import tuning
from .generations import Generations
from .incumbent import Incumbent
from .labels import cheapest_rows
from .neighbourhood import Neighbourhood
from .rounding import highest_levels


def select_subset(
    job: Job, earlier_rows: Array | None, seed: np.random.SeedSequence, progress: Progress
) -> Selection:
    """`earlier_rows` are those of the `Selection` that warm-starts the job, if one does."""
    problem, limits = problem_of(job.task), job.limits
    tol, deadline, history = limits.tol, limits.deadline, []
    relaxation = Relaxation(problem, limits, job.warm_start, progress)
    certificate = relaxation.certificate

    def record(cost: float) -> None:
        values = in_user_units(problem.terms, cost, certificate.lower, certificate.floor)
        history.append(Checkpoint(limits.iterations, limits.seconds, *values[:2]))
        progress.checkpoint(history[-1], certificate.gap_of(cost))

    best, random = Incumbent(problem, certificate, record), np.random.default_rng(seed)
    if earlier_rows is not None:
        _offer_rounding(best, np.bincount(earlier_rows, minlength=problem.row_count))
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
            "or pass outlier_cost"
        )

    def is_settled() -> bool:
        reach = tuning.CLOSABLE_SHARE * tol * (best.cost - certificate.floor)
        is_hopeless = certificate.gap <= tol and best.cost - certificate.upper > reach
        return best.gap <= tol or is_hopeless or certificate.gap <= limits.tol

    limits.tol = tuning.DEEPEST_TOL_SHARE * tol
    limit = relaxation.run(is_settled) or (Status.TIME_LIMIT if was_cut_short else None)
    limits.tol = tol
    record(best.cost)
    indices = _indices(problem, best.chosen)
    labels = cheapest_rows(problem.source, indices, problem.terms.outlier[: problem.width])
    last = history[-1]
    return Selection(
        Status.OPTIMAL if best.gap <= tol else limit or Status.FEASIBLE,
        indices, labels, last.objective, last.lower_bound, best.gap,
        limits.seconds, tuple(history), relaxation.solution(limit),
    )  # fmt: skip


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
