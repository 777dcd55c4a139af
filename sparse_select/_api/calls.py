"""What every public solver does on the way in and on the way out."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import now
from sparse_select_kernels.cpu.runtime.interrupts import holding_interrupts

from .._batches.results import Compiled
from .._common.checks import number, positive_integer
from .._common.errors import LimitWarning
from .._devices import use_device
from .._relaxation.jobs import Job, Model
from .._relaxation.progress import Progress, progress_report
from .._relaxation.stopping import Counters, Stop
from .._results import Selection, Solution, Status
from .arguments import Batch
from .model_checks import warm_start_of

Answer = TypeVar("Answer", Solution, Selection)

DEFAULT_MAX_ITER = 1_000_000


def refuse_unknown(function: str, keywords: Iterable[str], known: Iterable[str]) -> None:
    if unknown := set(keywords).difference(known):
        raise TypeError(f"{function} got an unexpected keyword argument {min(unknown)!r}")


def deadline_after(time_limit: float | None) -> float:
    return math.inf if time_limit is None else now() + number(time_limit, "time_limit")


def jobs_for(
    batch: Batch,
    models: list[Model],
    deadline: float,
    tol: object,
    max_iter: object,
    warm_start: object,
) -> list[Job]:
    def checked_stop(_: object, tol: float, max_iter: int | None) -> Stop:
        return Stop(
            tol=number(tol, "tol"),
            max_iter=DEFAULT_MAX_ITER
            if max_iter is None
            else positive_integer(max_iter, "max_iter"),
            deadline=deadline,
        )

    stops = batch.checked(checked_stop, tol=tol, max_iter=max_iter)
    starts = batch.checked(warm_start_of, warm_start=warm_start)
    return [
        Job(model=model, stop=stop, counters=Counters(), warm_start=start, place=batch.place(index))
        for index, (model, stop, start) in enumerate(zip(models, stops, starts, strict=True))
    ]


@contextmanager
def solver_call(batch: Batch, verbose: bool, problems: int) -> Iterator[Progress]:
    with (
        progress_report(verbose, problems) as progress,
        holding_interrupts(),
        use_device(batch.device),
    ):
        yield progress


def with_the_rest(
    batch: Batch,
    compiled: Compiled[Answer] | None,
    arguments: dict[str, Any],
    progress: Progress,
    solve: Callable[..., Iterable[Answer]],
) -> dict[int, Answer]:
    """Call `solve(batch, **arguments)` on the problems that compiled code has left, by place."""
    is_left = np.ones(batch.count, bool)
    if compiled:
        is_left[compiled.places] = False
    places, answers = np.flatnonzero(is_left).tolist(), {}
    rest, arguments = batch.only(places, arguments)
    for place, answer in zip(places, solve(rest, **arguments), strict=True):
        answers[place] = answer
        progress.solved()
    return answers


def warn_if_stopped(answers: Iterable[Answer], problems: int) -> None:
    stopped = [own for own in answers if own.status in (Status.MAX_ITER, Status.TIME_LIMIT)]
    if stopped:
        worst = max(stopped, key=lambda answer: answer.gap)
        subject = f"{len(stopped)} of {problems} problems" if problems > 1 else "the solver"
        warnings.warn(
            f"{subject} stopped at {worst.status} with a gap of up to {worst.gap:.1e}; the answer "
            f"is feasible and its bound holds, but raise {worst.status} to narrow the gap",
            LimitWarning,
            stacklevel=3,
        )
