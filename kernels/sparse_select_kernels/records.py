"""The records that the solvers exchange with both back ends. docs/mathematics.md has the terms."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .constants import TILE

Array = NDArray[Any]
DeviceArray = Any  # A CuPy array. CuPy has no type annotations.


class ColumnTerms(NamedTuple):
    """Kernels work on excess costs, `weight_j * (cost_ij - offset_j)`."""

    offset: Array  # The cheapest way to serve each column, as an outlier too.
    weight: Array
    outlier: Array  # Unweighted; +inf where coverage must be met.
    coverage: float


class RowTerms(NamedTuple):
    """Row i pays `penalty_i * y_i`, where `z_ij <= y_i <= 1` and `sum y <= budget`."""

    penalty: Array
    forced: Array  # Rows that are open in any case, outside the budget.
    budget: float  # What is left for the other rows; +inf if there is no limit.


class TwoNormTerms(RowTerms):
    """Row i pays `penalty_i * |z_i|_2`. No row is forced, and there is no budget."""

    __slots__ = ()


class QuotaTerms(NamedTuple):
    """`RowTerms`, with limits on each group's sum of levels. No limit counts the forced rows."""

    penalty: Array
    forced: Array
    budget: float
    least_total: float  # 0, or the budget if it must all be spent.
    group: Array  # Of each row.
    least: Array  # For each group.
    most: Array


class CapacityTerms(NamedTuple):
    """`RowTerms` and their `quotas`, where also `sum_j demand_j z_ij <= capacity_i y_i`."""

    penalty: Array
    forced: Array
    budget: float
    quotas: QuotaTerms
    capacity: Array
    demand: Array  # Padded, and with a last 0 for the layout's spare column.


AnyRowTerms = RowTerms | QuotaTerms | CapacityTerms


def read_only(array: Array) -> Array:
    """Return a view that cannot be written through. CuPy has no such thing."""
    if not (isinstance(array, np.ndarray) and array.flags.writeable):
        return array
    view = array.view()
    view.flags.writeable = False
    return view


def padded_width(width: int) -> int:
    return -(-width // TILE) * TILE


def plain_terms(size: int) -> ColumnTerms:
    """Terms under which the excess costs of `size` columns are their raw costs."""
    return ColumnTerms(
        offset=np.zeros(size), weight=np.ones(size), outlier=np.full(size, np.inf), coverage=1.0
    )


class Pairs(NamedTuple):
    """The pairs of some rows, one row after another."""

    counts: Array
    columns: Array
    values: Array


class Lists(NamedTuple):
    """Pairs that kernels look up by a row's number in the whole matrix."""

    begin: Array
    end: Array
    columns: Array
    values: Array


Costs = Array | Lists  # What a pass reads: a dense matrix, or lists of pairs.


class Columns(NamedTuple):
    """Pairs by column, each with the place of its row among those gathered."""

    starts: Array
    places: Array
    values: Array


def as_lists(pairs: Pairs, rows: Array, row_count: int) -> Lists:
    """Index `pairs`, which belong to `rows`. No other row may be looked up."""
    begin, end = np.empty(row_count, np.int64), np.empty(row_count, np.int64)
    end[rows] = ends = np.cumsum(pairs.counts)
    begin[rows] = ends - pairs.counts
    return Lists(begin, end, pairs.columns, pairs.values)


class OpenRows(NamedTuple):
    """The rows with a positive level. Each can give a column a share of up to its `supply`."""

    rows: Array
    supply: Array

    def count_to_cover(self, order: Array, coverage: float) -> int:
        """How many rows, in this `order`, can serve a column between them."""
        return int(np.count_nonzero(np.cumsum(self.supply[order]) < coverage)) + 1


class TwoNormRows(OpenRows):
    """Under the 2-norm a row's share is `supply * max(price - cost, 0)`."""

    __slots__ = ()

    def count_to_cover(self, order: Array, coverage: float) -> int:
        return 1


class Assignment(NamedTuple):
    """The shares z, column by column, cheapest row first."""

    counts: Array
    places: Array  # Positions among the open rows.
    shares: Array
    excess: Array  # What each column pays, outliers included.
    unmet: Array  # Coverage that is missing where outliers are not allowed.
    marginal: Array  # The excess cost of each column's last unit.


class Subproblem(NamedTuple):
    """The relaxation on a working set. Each column has a slack variable that costs its `cap`."""

    pairs: Pairs
    cap: Array
    row_terms: AnyRowTerms  # Of the rows of `pairs`.
    coverage: float


class Subset(NamedTuple):
    """The state of a search by swaps. A spare last row serves unmet coverage at the cap's cost."""

    is_open: Array
    members: Array  # The open rows that may close; `counts[FREE]` of them.
    places: Array  # Where each of those stands in `members`.
    servers: Array  # Columns x (coverage + 1): each one's open rows, cheapest first.
    paid: Array  # Their costs. The last is the next cheapest, which serves nothing.
    loss: Array  # What closing a row adds to the objective; +inf if it must stay.
    counts: Array
    relief: Array  # Scratch, all zero between uses.


# Entries of `counts`. The row `CHEAPEST` has the least loss, or nearly. `READ` counts the pairs
# that exchanges have visited, as a measure of work. From `GROUPS` on are each group's open rows.
FREE, CHEAPEST, READ, GROUPS = range(4)


class Swaps(NamedTuple):
    """For each row that may enter: the change in the objective, and the row that would leave."""

    changes: Array
    leaving: Array


class Packed(NamedTuple):
    """The tiny problems of a batch, one after another in flat arrays."""

    costs: Array
    pair_start: Array  # Where each problem begins in arrays of pairs, and where the last ends.
    row_start: Array
    column_start: Array
    weight: Array
    outlier: Array
    penalty: Array
    is_included: Array
    is_excluded: Array
    budget: Array  # This and the rest have one entry for each problem.
    coverage: Array
    max_cost: Array
    has_two_norm: Array
    tol: Array
    max_iter: Array


class Answers(NamedTuple):
    """The solutions of `Packed` problems, in the same layout."""

    shares: Array
    levels: Array
    prices: Array
    figures: Array  # Problems x `FIGURES`, and NaN for a problem that is not solved.


class Subsets(NamedTuple):
    """What `select` adds to `Answers`."""

    is_chosen: Array
    labels: Array
    target_costs: Array
    figures: Array


OBJECTIVE, BOUND, FLOOR, GAP, ITERATIONS, SECONDS, FIGURES = range(7)
