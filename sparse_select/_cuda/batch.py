"""The tiny problems of a batch, in one launch."""

import time
from collections.abc import Sequence

import cupy

from sparse_select_kernels.cpu.solver.small import is_plain
from sparse_select_kernels.cuda.solver.lists import starts_of
from sparse_select_kernels.cuda.solver.small import Request, propose

from .._checks import read_only
from .._solver.jobs import Job
from .._sources.dense import DenseCosts


def with_proposals(jobs: Sequence[Job]) -> list[Job]:
    """The same jobs with their costs on the host, and any answer that the GPU proposes."""
    started, matrices = time.perf_counter(), [job.task.costs for job in jobs]
    costs = cupy.concatenate([matrix.values.reshape(-1) for matrix in matrices])
    requests = [
        Request(
            task.costs.shape,
            task.terms,
            limits.tol,
            limits.small_iterations * is_plain(task.terms, task.allowed),
        )
        for task, limits, *_ in jobs
    ]
    proposals, copies = propose(costs, requests), read_only(costs.get())
    starts = starts_of([matrix.values.size for matrix in matrices])
    seconds, moved = (time.perf_counter() - started) / len(jobs), []
    for job, (iterations, *point), first, last in zip(
        jobs, proposals, starts[:-1], starts[1:], strict=True
    ):
        job.limits.iterations += iterations
        job.limits.earlier_seconds += seconds
        matrix = DenseCosts(copies[first:last].reshape(job.task.costs.shape))
        proposal = tuple(point) if iterations else None
        moved.append(job._replace(task=job.task._replace(costs=matrix), proposal=proposal))
    return moved
