"""What the solvers ask of a cost source.

`rows` are distinct and ascending. `below` has a raw cost for each column, padded to whole tiles:
the caller has no use for pairs at or above it, so a source may leave them out.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.fill import Fill
from sparse_select_kernels.cpu.solver.scans import Costs
from sparse_select_kernels.cpu.solver.terms import LARGEST_VALUE, Terms

from .backend import CPU, Backend
from .blocks import Result


class Summary(NamedTuple):
    """For each column, over some rows: the least cost, a cap on finite costs, and their count."""

    lowest: Array
    highest: Array
    finite: Array


class CostSource(ABC):
    shape: tuple[int, int]
    backend: Backend = CPU
    infeasible_hint = ""  # Ends the message of an infeasible problem.

    @property
    @abstractmethod
    def row_work(self) -> float:
        """The work of pricing one row, in rough nanoseconds that are never read from a clock."""

    @abstractmethod
    def summarise(self, rows: Array) -> Summary:
        """Also refuse any cost, in any row, that is not a moderate number or +inf."""

    @abstractmethod
    def map(
        self, kernel: Callable[..., Result], rows: Array, below: Array, *args: Any
    ) -> list[Result]:
        """`kernel(costs, block, *args)`, one of `backend`'s, for blocks of `rows` in order."""

    @abstractmethod
    def view(self, rows: Array, below: Array) -> Costs:
        """Costs that a CPU kernel of this process can read for `rows`."""

    @abstractmethod
    def fill(self, rows: Array, terms: Terms, capacity: Array, hint: Array) -> Fill:
        """Serve each column from its cheapest `rows`, which are probably below `hint`."""

    @abstractmethod
    def gather(self, rows: Array) -> Array:
        """A few rows, in any order, as a dense matrix."""

    def expect(self, rows: Array, below: Array, later: Array) -> None:  # noqa: B027
        """Hear that from now on passes stay within `rows`, and mostly under `below` or `later`."""


def is_valid_cost(values: Array) -> Array:
    return (np.abs(values, dtype=float) <= LARGEST_VALUE) | (values == np.inf)


def refuse_cost(row: int, column: int, value: float) -> NoReturn:
    raise ValueError(
        f"costs has {value} at row {row}, column {column}; "
        f"each must be a number within {LARGEST_VALUE:g} of 0, or +inf to forbid a pair"
    )
