"""Solve one call's problems: tiny ones in compiled code across threads, the rest one by one."""

import time
from collections.abc import Sequence
from typing import cast

from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.cpu.solver.small import prove_small, solve_small

from .._backends.cpu import CPU
from .._costs.dense import DenseCosts
from .._results import Checkpoint, Entries, Solution, Status
from . import tuning
from .coarse_to_fine import relaxation_for
from .duplicates import merge_duplicates
from .jobs import Job, name_in_errors
from .progress import Progress


def solve_all(jobs: Sequence[Job], progress: Progress) -> list[Solution]:
    jobs, solutions = _with_proposals(jobs), []
    for first in range(0, len(jobs), tuning.SMALL_JOBS_AT_ONCE):
        group = jobs[first : first + tuning.SMALL_JOBS_AT_ONCE]
        threads = 1 if group[0].proposal else tuning.SMALL_THREADS
        for job, solution in zip(group, map_in_order(_try_small, group, threads), strict=True):
            solutions.append(solution or _solve_one(job, progress))
            progress.solved()
    return solutions


def _solve_one(job: Job, progress: Progress) -> Solution:
    with name_in_errors(job.place), job.counters.running():
        job, duplicates = merge_duplicates(job)
        relaxation = relaxation_for(job, progress)
        solution = relaxation.solution(job.stop.tol, relaxation.run(job.stop))
        return duplicates.solution(solution) if duplicates else solution


def _small_costs(job: Job) -> DenseCosts | None:
    """The costs, if the job suits the compiled driver, which is worth compiling for a batch."""
    costs = job.model.costs
    is_small = isinstance(costs, DenseCosts) and costs.values.size <= tuning.SMALL_ENTRIES
    is_small &= job.model.constraint.is_plain
    return (
        cast(DenseCosts, costs)
        if is_small and job.place is not None and not job.warm_start
        else None
    )


def _small_iterations(job: Job) -> int:
    if job.stop.is_late():
        return 0
    return min(tuning.SMALL_ITERATIONS, job.stop.iterations_left(job.counters))


def _with_proposals(jobs: Sequence[Job]) -> list[Job]:
    """Let a GPU answer the tiny problems that are on it. The CPU proves them, or takes over."""
    result = list(jobs)
    places = [
        i for i, job in enumerate(jobs) if (costs := _small_costs(job)) and costs.backend is not CPU
    ]
    for first in range(0, len(places), tuning.JOBS_PER_LAUNCH):
        from .cuda_batch import with_proposals

        deliver_interrupts()
        group = places[first : first + tuning.JOBS_PER_LAUNCH]
        proposed = with_proposals([jobs[i] for i in group], _small_iterations)
        for place, job in zip(group, proposed, strict=True):
            result[place] = job
    return result


def _try_small(job: Job) -> Solution | None:
    if not (costs := _small_costs(job)):
        return None
    (_, terms, constraint), counters, started = job.model, job.counters, time.perf_counter()
    problem = costs.values, terms, constraint.row_terms, constraint.allowed, job.stop.tol
    if job.proposal:
        found = prove_small(*problem, *job.proposal)
    else:
        found = solve_small(*problem, _small_iterations(job))
    if found is None:
        return None
    levels, (objective, bound, floor), gap, prices, iterations, entries = found
    counters.iterations += iterations
    counters.earlier_seconds += time.perf_counter() - started
    end = Checkpoint(counters.iterations, counters.earlier_seconds, objective, bound)
    return Solution(
        status=Status.OPTIMAL,
        levels=levels,
        objective=objective,
        lower_bound=bound,
        floor=floor,
        gap=gap,
        prices=prices,
        n_iter=end.iteration,
        seconds=end.seconds,
        history=(end,),
        _entries=Entries(*entries),
    )
