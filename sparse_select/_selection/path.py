"""Subsets for many k, each of which starts from the one before.

Neighbouring k have nearly the same relaxation, so each gets only a few iterations. Any prices bound
every k, so each takes the best of its own and its neighbours'.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import until

from .._relaxation.jobs import Job
from .._relaxation.problem import Problem
from .._relaxation.progress import Progress
from .._relaxation.relaxation import Relaxation
from .._relaxation.start import Start, start_from
from .._results import Selection, Status, entries_of
from . import tuning
from .annealing import Annealing, usual_work
from .incumbent import Incumbent
from .neighbourhood import round_and_descend
from .result import Search
from .subset import labelled_selection


class _Step(NamedTuple):
    relaxation: Relaxation
    best: Incumbent
    limit: Status | None


def select_along(
    jobs: Sequence[Job],
    search: Search,
    progress: Progress,
    solve: Callable[[Job, Search, Progress], Selection],
) -> list[Selection]:
    """`jobs` share a source, and differ only in k, which rises. `solve` does any one by itself."""
    if not _suits_sharing(jobs[0].model.problem(), search):
        return _one_by_one(jobs, search, progress, solve)
    random, steps, selections = np.random.default_rng(search.seed), list[_Step](), []
    progress.started()
    for job in jobs:
        with job.counters.running():
            steps.append(_step(job, steps[-1] if steps else None, search, random, progress))
        progress.solved()
    for place, (job, (relaxation, best, limit)) in enumerate(zip(jobs, steps, strict=True)):
        for other in steps[max(place - tuning.SHARING_STEPS, 0) : place + tuning.SHARING_STEPS + 1]:
            best.certificate.offer_prices(
                other.best.certificate.prices, other.best.certificate.gains
            )
        is_proven = search.proves and best.gap <= job.stop.tol
        selections.append(
            labelled_selection(best, relaxation, job.stop, limit, is_proven=is_proven)
        )
    return selections


def _suits_sharing(problem: Problem, search: Search) -> bool:
    is_plain = problem.constraint.is_plain and not (problem.is_hard_to_meet or search.is_exact)
    return is_plain and not search.needs_stages(problem)


def _one_by_one(
    jobs: Sequence[Job],
    search: Search,
    progress: Progress,
    solve: Callable[[Job, Search, Progress], Selection],
) -> list[Selection]:
    selections: list[Selection] = []
    for job in jobs:
        selections.append(
            solve(job._replace(warm_start=None) if selections else job, search, progress)
        )
        last = selections[-1]
        search = search._replace(earlier_rows=last.indices, earlier_entries=entries_of(last))
        progress.solved()
    return selections


def _step(
    job: Job,
    last: _Step | None,
    search: Search,
    random: np.random.Generator,
    progress: Progress,
) -> _Step:
    problem, stop = job.model.problem(), job.stop
    start, earlier = start_from(problem, job.warm_start), search.earlier_levels(problem.row_count)
    if last:
        start, earlier = _carried(last, problem.constraint.budget), last.best.chosen.astype(float)
    relaxation = Relaxation(problem, job.counters, progress, start, deadline=stop.deadline)
    relaxation.begin(stop.deadline)
    best = Incumbent(problem, relaxation.certificate, job.counters, progress)
    tol = max(stop.tol, tuning.PATH_TOL)
    relaxation.run(stop, lambda: relaxation.rounds > 0 and relaxation.certificate.gap <= tol)
    if earlier is not None:
        best.offer(problem.constraint.round(earlier, best.reduced_costs()))
    with until(problem.first_deadline(stop.deadline)):
        if near := round_and_descend(best, relaxation.levels, random, stop.deadline):
            work = tuning.PATH_WORK_SHARE * usual_work(problem)
            Annealing(best, near, relaxation.levels, random, stop, work).run()
    return _Step(relaxation, best, stop.limit_reached(job.counters))


def _carried(last: _Step, k: float) -> Start | None:
    """The last relaxation as a start, unless k has grown too much."""
    relaxation, problem = last.relaxation, last.relaxation.problem
    if (growth := k / problem.constraint.budget) > tuning.NEAR_GROWTH or not relaxation.rounds:
        return None
    levels = np.where(relaxation.levels > tuning.PATH_LEVEL, relaxation.levels, 0.0)
    prices = problem.user_prices(relaxation.certificate.prices * growth**-tuning.PRICE_FALL)
    return Start(levels, prices, is_trusted=True, movement=relaxation.working_set.first_movement)
