"""Passes over rows of a cost matrix, which is a dense array or `Lists`.

Lists may leave out the pairs that cannot affect a pass. No result depends on how the matrix is
cut into blocks.
"""

import numpy as np

from ...records import Array, ColumnTerms, Costs, Lists, Pairs
from ..runtime.access import load, load_costs, store
from ..runtime.jit import by_type, kernel
from ..runtime.simd import LANES, maximum, minimum, where
from . import dense_rows, listed_rows
from .arrays import resized

_ROWS_AT_ONCE = 8

# Write each row's sum of `max(price - cost, 0)`, or of its squares.
sum_gains = by_type(dense_rows.sum_gains, Lists, listed_rows.sum_gains)
# Lower each entry of `lowered` to the row's `cost + share * (price - cost)`.
lower_toward = by_type(dense_rows.lower_toward, Lists, listed_rows.lower_toward)
# Write a row's pairs below `limits` from `start` on, and return where they end.
append_below = by_type(dense_rows.append_below, Lists, listed_rows.append_below)


@kernel
def summarise_columns(
    costs: Array, rows: Array, first: int, last: int, lowest: Array, highest: Array, count: Array
) -> None:
    """Fold in each dense column's least and greatest finite cost and how many there are.

    A NaN makes the least -inf.
    """
    for start in range(0, rows.size, _ROWS_AT_ONCE):
        for j in range(first, last, LANES):
            low, high, finite = load(lowest, j), load(highest, j), load(count, j)
            for place in range(start, min(start + _ROWS_AT_ONCE, rows.size)):
                cost = maximum(load_costs(costs, rows[place], j), -np.inf)
                low = minimum(cost, low)
                high = maximum(where(cost < np.inf, cost, -np.inf), high)
                finite += where(cost < np.inf, 1.0, 0.0)
            store(lowest, j, low)
            store(highest, j, high)
            store(count, j, finite)


@kernel
def price_rows(
    costs: Costs, rows: Array, terms: ColumnTerms, prices: Array, squares: bool
) -> Array:
    """Each row's sum of `max(price - cost, 0)`, or of its `squares`."""
    sums = np.empty(rows.size)
    sum_gains(costs, rows, terms, prices, squares, sums)
    return sums


@kernel
def cost_limits(terms: ColumnTerms, caps: Array) -> Array:
    """For each column, a raw cost that every pair with an excess cost below its cap is below."""
    limits = np.empty(caps.size)
    for j in range(caps.size):
        limit = terms.offset[j] + caps[j] / terms.weight[j]
        limits[j] = np.nextafter(limit, np.inf) if caps[j] > 0 else -np.inf
    return limits


@kernel
def gather_pairs(costs: Costs, rows: Array, terms: ColumnTerms, limits: Array) -> Pairs:
    """The pairs below their column's limit, with their excess costs."""
    width = limits.size
    counts = np.empty(rows.size, np.int64)
    columns, excess = np.empty(2 * width, np.uint32), np.empty(2 * width)
    size = 0
    for place in range(rows.size):
        if size + width >= columns.size:
            room = size * (rows.size + rows.size // 4) // place + 2 * width
            columns, excess = resized(columns, size, room), resized(excess, size, room)
        counts[place] = (
            append_below(costs, rows[place], terms, limits, columns, excess, size) - size
        )
        size += counts[place]
    return Pairs(counts, columns[:size], excess[:size])
