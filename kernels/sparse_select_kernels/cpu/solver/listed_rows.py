"""What `scans` does to rows that are lists of pairs."""

import numpy as np

from ...records import Array, ColumnTerms, Lists


def sum_gains(
    costs: Lists, rows: Array, terms: ColumnTerms, prices: Array, squares: bool, gains: Array
) -> None:
    for place in range(rows.size):
        gain = 0.0
        for pair in range(np.uint64(costs.begin[rows[place]]), np.uint64(costs.end[rows[place]])):
            j = costs.columns[pair]
            surplus = max(prices[j] - terms.weight[j] * (costs.values[pair] - terms.offset[j]), 0.0)
            gain += surplus * surplus if squares else surplus
        gains[place] = gain


def lower_toward(
    costs: Lists, row: int, terms: ColumnTerms, share: float, prices: Array, lowered: Array
) -> None:
    for pair in range(costs.begin[row], costs.end[row]):
        j = costs.columns[pair]
        cost = terms.weight[j] * (costs.values[pair] - terms.offset[j])
        lowered[j] = min(lowered[j], cost + share * (prices[j] - cost) if share else cost)


def append_below(
    costs: Lists,
    row: int,
    terms: ColumnTerms,
    limits: Array,
    columns: Array,
    excess: Array,
    start: int,
) -> int:
    size = np.uint64(start)
    for pair in range(np.uint64(costs.begin[row]), np.uint64(costs.end[row])):
        j, cost = costs.columns[pair], costs.values[pair]
        columns[size], excess[size] = j, terms.weight[j] * (cost - terms.offset[j])
        size += np.uint64(cost < limits[j])
    return int(size)
