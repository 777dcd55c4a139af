"""One problem of a call, ready to be solved."""

from typing import NamedTuple

from .._arguments import Task
from .._checks import Array
from .._results import Solution
from .._sources import source_for
from .limits import Limits
from .problem import Problem


class Job(NamedTuple):
    task: Task
    limits: Limits
    warm_start: Solution | None
    place: int | None  # In the caller's batch, if there is one.
    proposal: tuple[Array, ...] | None = None  # Levels and excess prices that await their proof.


def problem_of(task: Task) -> Problem:
    return Problem(source_for(task.costs), task.terms, task.allowed)
