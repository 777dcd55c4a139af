"""What every public solver does on the way in and on the way out."""

import math
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sparse_select_kernels.cpu.compiling import compiling_ahead
from sparse_select_kernels.cpu.interrupts import holding_interrupts

from ._arguments import Batch, Task, warm_start_of
from ._checks import number, positive_integer
from ._devices import entered
from ._errors import LimitWarning
from ._results import Status
from ._solver.jobs import Job
from ._solver.limits import Limits
from ._solver.progress import Progress, shown

DEFAULT_MAX_ITER = 1_000_000


def deadline_after(time_limit: float | None) -> float:
    return (
        math.inf if time_limit is None else time.perf_counter() + number(time_limit, "time_limit")
    )


def jobs_for(
    batch: Batch, tasks: list[Task], deadline: float, tol: Any, max_iter: Any, warm_start: Any
) -> list[Job]:
    tols = batch.checked(lambda _, value: number(value, "tol"), tol=tol)
    caps = batch.checked(lambda _, value: positive_integer(value, "max_iter"), max_iter=max_iter)
    starts = batch.checked(warm_start_of, warm_start=warm_start)
    return [
        Job(
            task,
            Limits(tol, cap, deadline),
            start,
            batch.label(index),
        )
        for index, (task, tol, cap, start) in enumerate(zip(tasks, tols, caps, starts, strict=True))
    ]


@contextmanager
def running(
    batch: Batch, verbose: bool, problems: int, *, selects: bool = False
) -> Iterator[Progress]:
    # What this process would come to last, and else have to wait for.
    stages = ("swaps", "polish") if selects else ("admm",) if batch.is_batch else ("polish",)
    with (
        shown(verbose, problems) as progress,
        holding_interrupts(),
        entered(batch.device),
        compiling_ahead(*stages),
    ):
        yield progress


def reported(solutions: list[Any], is_batch: bool) -> Any:
    stopped = [s for s in solutions if s.status in (Status.MAX_ITER, Status.TIME_LIMIT)]
    if stopped:
        worst = max(stopped, key=lambda solution: solution.gap)
        subject = f"{len(stopped)} of {len(solutions)} problems" if is_batch else "the solver"
        warnings.warn(
            f"{subject} stopped at {worst.status} with a gap of up to {worst.gap:.1e}; the answer "
            f"is feasible and its bound holds, but raise {worst.status} to reach tol",
            LimitWarning,
            stacklevel=3,
        )
    return solutions if is_batch else solutions[0]
