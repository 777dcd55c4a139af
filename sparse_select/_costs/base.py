"""What the solvers ask of a cost source.

`rows` are distinct and ascending. `limits` has a raw cost for each column, padded to whole tiles:
the caller has no use for pairs at or above it, so a source may leave them out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from sparse_select_kernels.constants import LARGEST_VALUE
from sparse_select_kernels.records import Array, Assignment, ColumnTerms, Costs, OpenRows

from .._backends.base import Backend, Result
from .._backends.cpu import CPU


class Summary(NamedTuple):
    """For each column, over some rows: the least cost, a cap on finite costs, and their count."""

    lowest: Array
    highest: Array
    finite: Array


class CostSource(ABC):
    shape: tuple[int, int]
    backend: Backend = CPU
    infeasible_hint = ""  # Ends the message of an infeasible problem.
    restriction = "the forbidden pairs"  # Starts it.
    keeps_to_limits = False  # Whether `map` shows a kernel no pair beyond the limits.
    _summarised: tuple[Array, Summary] | None = None

    @property
    @abstractmethod
    def row_work(self) -> float:
        """The work of pricing one row, in rough nanoseconds that are never read from a clock."""

    def summary(self, rows: Array) -> Summary:
        """The last one is kept, as the problems of a path or a descent all ask for it."""
        if not (self._summarised and np.array_equal(self._summarised[0], rows)):
            self._summarised = rows, self._summarise(rows)
        return self._summarised[1]

    @abstractmethod
    def _summarise(self, rows: Array) -> Summary:
        """Also refuse any cost, in any row, that is not a moderate number or +inf."""

    @abstractmethod
    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        """`kernel(costs, block, *args)`, one of `backend`'s, for blocks of `rows` in order."""

    @abstractmethod
    def view(self, rows: Array, limits: Array) -> Costs:
        """Costs that a CPU kernel of this process can read for `rows`."""

    @abstractmethod
    def assign(self, terms: ColumnTerms, open_rows: OpenRows, limits: Array) -> Assignment:
        """Serve each column from its cheapest open rows, which are probably under `limits`."""

    @abstractmethod
    def gather(self, rows: Array) -> Array:
        """A few rows, in any order, as a dense matrix."""

    def prefetch(self, rows: Array, limits: Array, later: Array) -> None:  # noqa: B027
        """A hint: passes will stay within `rows`, under `limits` for now and `later` after."""


def is_valid_cost(values: Array) -> Array:
    return (np.abs(values, dtype=float) <= LARGEST_VALUE) | (values == np.inf)


def refuse_cost(row: int, column: int, value: float) -> NoReturn:
    raise ValueError(
        f"costs has {value} at row {row}, column {column}; "
        f"each must be a number within {LARGEST_VALUE:g} of 0, or +inf to forbid a pair"
    )
