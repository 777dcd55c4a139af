"""Solve one call's problems: tiny ones in compiled code across threads, the rest one by one."""

import time
from collections.abc import Sequence

from sparse_select_kernels.cpu.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.solver.small import prove_small, solve_small
from sparse_select_kernels.cpu.threads import map_in_order

from .._arguments import naming
from .._results import Checkpoint, Entries, Solution, Status
from .._sources.backend import CPU
from .._sources.dense import DenseCosts
from . import driver, tuning
from .jobs import Job, problem_of
from .progress import Progress


def solve_all(jobs: Sequence[Job], progress: Progress) -> list[Solution]:
    jobs, solutions = _with_proposals(jobs), []
    for first in range(0, len(jobs), tuning.SMALL_JOBS_AT_ONCE):
        group = jobs[first : first + tuning.SMALL_JOBS_AT_ONCE]
        threads = 1 if group[0].proposal else tuning.SMALL_THREADS
        for job, solution in zip(group, map_in_order(_try_small, group, threads), strict=True):
            solutions.append(solution or _solve(job, progress))
            progress.solved()
    return solutions


def _solve(job: Job, progress: Progress) -> Solution:
    with naming(job.place), job.limits.running():
        return driver.solve(problem_of(job.task), job.limits, job.warm_start, progress)


def _is_small(job: Job) -> bool:
    """A lone problem is not worth compiling a second driver for."""
    costs = job.task.costs
    is_fresh = job.place is not None and not job.warm_start
    return is_fresh and isinstance(costs, DenseCosts) and costs.values.size <= tuning.SMALL_ENTRIES


def _with_proposals(jobs: Sequence[Job]) -> list[Job]:
    """Let a GPU answer the tiny problems that are on it. The CPU proves them, or takes over."""
    result = list(jobs)
    places = [
        i for i, job in enumerate(jobs) if _is_small(job) and job.task.costs.backend is not CPU
    ]
    for first in range(0, len(places), tuning.JOBS_PER_LAUNCH):
        from .._cuda.batch import with_proposals

        deliver_interrupts()
        group = places[first : first + tuning.JOBS_PER_LAUNCH]
        for place, job in zip(group, with_proposals([jobs[i] for i in group]), strict=True):
            result[place] = job
    return result


def _try_small(job: Job) -> Solution | None:
    if not _is_small(job):
        return None
    (costs, terms, allowed), limits, started = job.task, job.limits, time.perf_counter()
    problem = costs.values, terms[1:], allowed, limits.tol
    if job.proposal:
        found = prove_small(*problem, *job.proposal)
    else:
        found = solve_small(*problem, limits.small_iterations)
    if found is None:
        return None
    levels, (objective, bound, floor), gap, prices, iterations, entries = found
    limits.iterations += iterations
    limits.earlier_seconds += time.perf_counter() - started
    end = Checkpoint(limits.iterations, limits.earlier_seconds, objective, bound)
    return Solution(
        Status.OPTIMAL, levels, objective, bound, floor, gap, prices,
        end.iteration, end.seconds, (end,), Entries(*entries),
    )  # fmt: skip
