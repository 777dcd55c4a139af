"""A row's gain under a capacity: a fractional knapsack of its pairs' `price - cost`.

For any multiplier m >= 0, it is at most `m capacity + sum_j max(price_j - cost_j - m demand_j, 0)`.
That is exact where m is the profit for each unit of demand at which the row fills up.
"""

import numpy as np

from ...records import Array, ColumnTerms, Costs
from ..runtime.jit import hot_subroutine, kernel
from ..solver.scans import append_below


@hot_subroutine
def _filling_ratio(ratios: Array, demands: Array, room: float) -> float:
    """By quickselect, which reorders both arrays. It is 0 if all of the demand fits."""
    size, pivot, below = ratios.size, 0.0, 0.0
    while size:
        above = tied = 0.0
        for item in range(size):
            above += demands[item] * (ratios[item] > pivot)
            tied += demands[item] * (ratios[item] == pivot)
        if above <= room and (above + tied >= room or not pivot):
            return pivot
        kept, sign = np.uint64(0), 1.0 if above > room else -1.0
        for item in range(size):
            ratios[kept], demands[kept] = ratios[item], demands[item]
            kept += np.uint64(sign * (ratios[item] - pivot) > 0)
        room, below = (room, pivot) if above > room else (room - above - tied, below)
        size, pivot = int(kept), ratios[int(kept) // 2]
    return below


@kernel
def knapsack_gains(
    costs: Costs,
    rows: Array,
    terms: ColumnTerms,
    prices: Array,
    limits: Array,
    capacity: Array,
    demand: Array,
) -> Array:
    columns, excess = np.empty(limits.size + 1, np.uint32), np.empty(limits.size + 1)
    gains, ratios, demands = np.empty(rows.size), np.empty(excess.size), np.empty(excess.size)
    for place in range(rows.size):
        size, count = append_below(costs, rows[place], terms, limits, columns, excess, 0), 0
        for pair in range(size):
            j = columns[pair]
            ratios[count], demands[count] = (prices[j] - excess[pair]) / demand[j], demand[j]
            count += 0 < ratios[count] < np.inf
        multiplier = _filling_ratio(ratios[:count], demands[:count], capacity[rows[place]])
        gain = multiplier * capacity[rows[place]]
        for pair in range(size):
            j = columns[pair]
            gain += max(prices[j] - excess[pair] - multiplier * demand[j], 0.0)
        gains[place] = gain
    return gains
