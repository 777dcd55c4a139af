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
    FEASIBLE = "feasible"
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


def _rebuild(result: Any) -> tuple[Any, ...]:
    """Unpickle through the constructor, which makes the arrays read-only again."""
    return type(result), tuple(getattr(result, field.name) for field in fields(result))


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

    __reduce__ = _rebuild

    def __repr__(self) -> str:
        return (
            f"Solution({self.levels.size} candidates x {self.prices.size} targets, {self.status}, "
            f"objective={self.objective:.8g}, gap={self.gap:.1e})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """A subset of the rows, and a proof of how far from the best it can be.

    Attributes:
        status: `"optimal"` if `gap <= tol`; else `"feasible"`, or the limit that ended it.
        indices: The chosen rows, ascending.
        labels: For each target, the position in `indices` of its cheapest row; -1 if unserved.
        cost: The objective of the subset, penalties included.
        lower_bound: No subset does better. `relaxation.prices` prove it.
        gap: `(cost - lower_bound) / (cost - relaxation.floor)`, or 0 if they agree to rounding.
        history: A `Checkpoint` for each better subset that the search found, and for the end.
    """

    status: Status
    indices: NDArray[np.int64]
    labels: NDArray[np.int64]
    cost: float
    lower_bound: float
    gap: float
    seconds: float
    history: tuple[Checkpoint, ...]
    relaxation: Solution

    def __post_init__(self) -> None:
        self.indices.flags.writeable = self.labels.flags.writeable = False

    __reduce__ = _rebuild

    def __repr__(self) -> str:
        return (
            f"Selection({self.indices.size} of {self.relaxation.levels.size} candidates x "
            f"{self.labels.size} targets, {self.status}, cost={self.cost:.8g}, gap={self.gap:.1e})"
        )
