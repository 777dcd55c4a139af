"""Solve one call's problems: tiny ones in compiled code across threads, the rest one by one."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from sparse_select_kernels.cpu.solver.small import solve_small
from sparse_select_kernels.cpu.threads import map_in_order

from .._arguments import Task, naming
from .._results import Checkpoint, Entries, Solution, Status
from .._sources import source_for
from .._sources.dense import DenseCosts
from . import driver, tuning
from .limits import Limits
from .problem import Problem
from .progress import Progress


class Job(NamedTuple):
    task: Task
    limits: Limits
    warm_start: Solution | None
    place: int | None  # In the caller's batch, if there is one.


def problem_of(task: Task) -> Problem:
    return Problem(source_for(task.costs), task.terms, task.allowed)


def solve_all(jobs: Sequence[Job], progress: Progress) -> list[Solution]:
    solutions = []
    for first in range(0, len(jobs), tuning.SMALL_JOBS_AT_ONCE):
        group = jobs[first : first + tuning.SMALL_JOBS_AT_ONCE]
        for job, solution in zip(group, map_in_order(_try_small, group, len(group)), strict=True):
            solutions.append(solution or _solve(job, progress))
            progress.solved()
    return solutions


def _solve(job: Job, progress: Progress) -> Solution:
    with naming(job.place), job.limits.running():
        return driver.solve(problem_of(job.task), job.limits, job.warm_start, progress)


def _try_small(job: Job) -> Solution | None:
    """A lone problem is not worth compiling a second driver for."""
    (costs, terms, allowed), limits = job.task, job.limits
    if job.place is None or job.warm_start or not isinstance(costs, DenseCosts):
        return None
    if costs.values.size > tuning.SMALL_ENTRIES:
        return None
    started = time.perf_counter()
    patience = tuning.SMALL_ITERATIONS if started < limits.deadline else 0
    found = solve_small(
        costs.values, terms[1:], allowed, limits.tol, min(patience, limits.iterations_left)
    )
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
