"""One problem of a call, ready to be solved."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from sparse_select_kernels.records import ColumnTerms

from .._costs import source_for
from .._costs.base import CostSource
from .._points import Points
from .._results import Solution
from .constraint import RowConstraint
from .problem import Problem
from .stopping import Counters, Stop


class Model(NamedTuple):
    """The problem as the caller stated it. Its costs have not been read yet."""

    costs: Points | CostSource
    terms: ColumnTerms
    constraint: RowConstraint

    def problem(self) -> Problem:
        return Problem(source_for(self.costs), self.terms, self.constraint)


class Job(NamedTuple):
    model: Model
    stop: Stop
    counters: Counters
    warm_start: Solution | None
    place: int | None  # In the caller's batch, if there is one.


@contextmanager
def name_in_errors(place: int | None) -> Iterator[None]:
    """Say in any error which problem of a batch it concerns."""
    try:
        yield
    except (ValueError, TypeError, RuntimeError) as error:
        if place is not None:
            error.args = (f"problem {place} of the batch: {error}",)
        raise
