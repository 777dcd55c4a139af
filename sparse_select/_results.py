"""What the solvers return."""

from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csc_array


class Status(StrEnum):
    OPTIMAL = "optimal"
    STATIONARY = "stationary"
    MAX_ITER = "max_iter"
    TIME_LIMIT = "time_limit"


class Checkpoint(NamedTuple):
    """The best objective and bound known after some iterations."""

    iteration: int
    seconds: float
    objective: float
    lower_bound: float


class Entries(NamedTuple):
    """An assignment, column after column, with each column's rows in any order."""

    counts: NDArray[np.int64]
    rows: NDArray[np.int64]
    shares: NDArray[np.float64]


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A feasible point, and a proof of how far from the optimum it can be.

    Attributes:
        status: Why the solver stopped.
        levels: Each row's largest share; 1 for an included row.
        objective: The objective of `assignment`.
        lower_bound: No feasible point does better.
        floor: The cost with every allowed row open for free.
        gap: `(objective - lower_bound) / (objective - floor)`, or 0 if they agree to rounding.
        prices: The dual vector behind `lower_bound`, one value a target.
        history: A `Checkpoint` for each time that the solver priced the whole matrix.
    """

    status: Status
    levels: NDArray[np.float64]
    objective: float
    lower_bound: float
    floor: float
    gap: float
    prices: NDArray[np.float64]
    n_iter: int
    seconds: float
    history: tuple[Checkpoint, ...]
    _entries: Entries

    def __post_init__(self) -> None:
        self.levels.flags.writeable = self.prices.flags.writeable = False

    @cached_property
    def assignment(self) -> "csc_array":
        """Z, candidates x targets: the share of each target that each candidate serves."""
        from scipy.sparse import csc_array  # It costs more than a small solve, so it waits.

        counts, rows, shares = self._entries
        starts = np.concatenate([[0], np.cumsum(counts)])
        matrix = csc_array((shares, rows, starts), (self.levels.size, counts.size), copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        for array in matrix.data, matrix.indices, matrix.indptr:
            array.flags.writeable = False
        return matrix

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return (
            f"Solution({self.levels.size} candidates x {self.prices.size} targets, {self.status}, "
            f"objective={self.objective:.8g}, gap={self.gap:.1e})"
        )
