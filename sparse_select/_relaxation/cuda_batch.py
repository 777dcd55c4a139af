"""The tiny problems of a batch, in one launch."""

import time
from collections.abc import Callable, Sequence
from typing import cast

import cupy

from sparse_select_kernels.cpu.solver.small import is_plain
from sparse_select_kernels.cuda.solver.lists import starts_of
from sparse_select_kernels.cuda.solver.small import Request, propose

from .._common.checks import read_only
from .._costs.dense import DenseCosts
from .jobs import Job


def with_proposals(jobs: Sequence[Job], most_iterations: Callable[[Job], int]) -> list[Job]:
    """The same jobs with their costs on the host, and any answer that the GPU proposes."""
    started, matrices = time.perf_counter(), [cast(DenseCosts, job.model.costs) for job in jobs]
    costs = cupy.concatenate([matrix.values.reshape(-1) for matrix in matrices])
    requests = [_request(job, most_iterations(job)) for job in jobs]
    proposals, copies = propose(costs, requests), read_only(costs.get())
    starts = starts_of([matrix.values.size for matrix in matrices])
    seconds, moved = (time.perf_counter() - started) / len(jobs), []
    for job, (iterations, levels, prices), first, last in zip(
        jobs, proposals, starts[:-1], starts[1:], strict=True
    ):
        job.counters.iterations += iterations
        job.counters.earlier_seconds += seconds
        matrix = DenseCosts(copies[first:last].reshape(job.model.costs.shape))
        proposal = (levels, prices) if iterations else None
        moved.append(job._replace(model=job.model._replace(costs=matrix), proposal=proposal))
    return moved


def _request(job: Job, max_iter: int) -> Request:
    costs, terms, constraint = job.model
    is_taken = is_plain(terms, constraint.row_terms, constraint.allowed)
    return Request(
        shape=costs.shape,
        terms=terms,
        row_terms=constraint.row_terms,
        tol=job.stop.tol,
        max_iter=max_iter if is_taken else 0,
    )
