"""What the solvers return."""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._common.extras import import_extra

if TYPE_CHECKING:
    import pandas
    from scipy.sparse import csc_array

    from ._map import Map

_SELECTION_FORMAT = 2
_NOT_STORED: Any = None


class Status(StrEnum):
    """Why a solver stopped. Each member equals its name in lower case.

    Attributes:
        OPTIMAL: The proven gap is within `tol`; with `exact=True`, no better subset exists.
        STATIONARY: `solve_pairwise` reached a point that no small step improves.
        FEASIBLE: `select` ended its search with a subset that is not proven within `tol`.
        MAX_ITER, TIME_LIMIT: That limit came first. The answer is feasible, and its bound holds.
    """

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


def _as_matrix(entries: Entries, row_count: int) -> "csc_array":
    from scipy.sparse import csc_array  # It costs more than a small solve, so it waits.

    counts, rows, shares = entries
    starts = np.concatenate([[0], np.cumsum(counts)])
    matrix = csc_array((shares, rows, starts), (row_count, counts.size), copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    for array in matrix.data, matrix.indices, matrix.indptr:
        array.flags.writeable = False
    return matrix


def _rebuild(result: Any) -> tuple[Any, ...]:
    """Unpickle through the constructor, which makes the arrays read-only again."""
    return type(result), tuple(getattr(result, field.name) for field in fields(result))


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """A feasible point, and a proof of how far from the optimum it can be.

    Attributes:
        status: Why the solver stopped.
        levels: How far each row is open: its largest share, or more if a constraint needs that.
        objective: The objective of `assignment`.
        lower_bound: No feasible point does better.
        floor: The cost with every allowed row open for free.
        gap: `(objective - lower_bound) / (objective - floor)`, or 0 if they agree to rounding.
        prices: The dual vector behind `lower_bound`, one value a target.
        n_iter: The iterations of ADMM, and the Newton steps that finished its work.
        seconds: The time that this problem took.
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
        return _as_matrix(self._entries, self.levels.size)

    __reduce__ = _rebuild

    def __repr__(self) -> str:
        return (
            f"Solution({self.levels.size} candidates x {self.prices.size} targets, {self.status}, "
            f"objective={self.objective:.8g}, gap={self.gap:.1e})"
        )


def entries_of(result: "Solution | Selection") -> Entries:
    return result._entries


@dataclass(frozen=True, eq=False, repr=False)
class Selection:
    """A subset of the rows, and a proof of how far from the best it can be.

    Attributes:
        status: `"optimal"` if `gap <= tol`; else `"feasible"`, or the limit that ended it.
        indices: The chosen rows, ascending.
        labels: For each target, the position in `indices` of its row; -1 if unserved. That is its
            cheapest row or, under a capacity, the one with its largest share.
        cost: The objective of the subset, penalties included.
        lower_bound: No subset does better. `relaxation.prices` prove it, unless it is from the
            branch and bound of `exact=True`.
        gap: `(cost - lower_bound) / (cost - relaxation.floor)`, or 0 if they agree to rounding.
        seconds: The time that this problem took.
        history: A `Checkpoint` for each better subset that the search found, and for the end.
        relaxation: The `Solution` of the problem in which rows may be partly open.
        names: The chosen rows' labels, if the input had any; otherwise None.
        target_costs: Each target's unweighted cost to that row; `inf` if unserved.
        loads: The total weight, or under a capacity the demand, that each chosen row serves.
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
    # Format 1 ends here. Its pickles pass the fields above, and `__post_init__` supplies the rest.
    target_costs: NDArray[np.float64] = _NOT_STORED
    loads: NDArray[np.float64] = _NOT_STORED
    _entries: Entries = _NOT_STORED
    names: tuple[Hashable, ...] | None = None
    _target_index: Any = None  # A pandas index.
    _map: "Map | None" = None

    def __post_init__(self) -> None:
        if self._entries is _NOT_STORED:
            is_served = self.labels >= 0
            rows = self.indices[self.labels[is_served]]
            vars(self).update(
                target_costs=np.where(is_served, np.nan, np.inf),
                loads=np.full(self.indices.size, np.nan),
                _entries=Entries(is_served.astype(np.int64), rows, np.ones(rows.size)),
            )
        for array in self.indices, self.labels, self.target_costs, self.loads:
            array.flags.writeable = False

    @cached_property
    def assignment(self) -> "csc_array":
        """Candidates x targets, with the share of each target that each row serves."""
        return _as_matrix(self._entries, self.relaxation.levels.size)

    def to_frame(self) -> "pandas.DataFrame":
        """A line for each target, on the input's index, with its `representative` and `cost`.

        A representative is its row's label, or its position if the rows have no labels. An
        unserved target has missing values.
        """
        import pandas

        names = pandas.Series(self.indices if self.names is None else list(self.names))
        names = names.astype("Int64") if names.dtype == np.int64 else names
        columns = {
            "representative": names.array.take(self.labels, allow_fill=True),
            "cost": np.where(self.labels < 0, np.nan, self.target_costs),
        }
        return pandas.DataFrame(columns, index=self._target_index)

    def plot(self, ax: Any = None) -> Any:
        """Draw the targets with their representatives on Matplotlib's axes `ax`, and return them.

        Without `ax`, return a new figure that also shows the cost and the bound over time.
        It needs the `plot` extra.
        """
        import_extra("matplotlib", "plot")
        from ._api.plot import FIGURE, draw_figure, draw_plan

        if ax is not None:
            draw_plan(ax, self)
            return ax
        figure = import_extra("matplotlib.pyplot", "plot").figure(**FIGURE)
        draw_figure(figure, self)
        return figure

    def __reduce__(self) -> tuple[Any, ...]:
        stored = {field.name: getattr(self, field.name) for field in fields(self)}
        return _open_selection, (_SELECTION_FORMAT, stored)

    def __repr__(self) -> str:
        return (
            f"Selection({self.indices.size} of {self.relaxation.levels.size} candidates x "
            f"{self.labels.size} targets, {self.status}, cost={self.cost:.8g}, gap={self.gap:.1e})"
        )


def _open_selection(version: int, stored: dict[str, Any]) -> Selection:
    """Users' pickles name this function."""
    if version > _SELECTION_FORMAT:
        raise ValueError(f"this Selection has format {version}; upgrade sparse-select to open it")
    return Selection(**stored)
