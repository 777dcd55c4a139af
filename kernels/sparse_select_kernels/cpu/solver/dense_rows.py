"""What `scans` does to the rows of a dense matrix, a vector at a time."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...constants import TILE
from ...records import Array, ColumnTerms
from ..runtime.access import load, load_costs, store
from ..runtime.jit import hot_subroutine
from ..runtime.simd import LANES, bits, maximum, minimum, splat, total


def sum_gains(
    costs: Array, rows: Array, terms: ColumnTerms, prices: Array, squares: bool, gains: Array
) -> None:
    final = rows.size - 1
    for place in range(0, rows.size, 4):  # Four rows share the loads of the column's terms.
        places = place, min(place + 1, final), min(place + 2, final), min(place + 3, final)
        row0, row1, row2, row3 = rows[places[0]], rows[places[1]], rows[places[2]], rows[places[3]]
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for j in range(0, costs.shape[1], LANES):
            price, weight, offset = load(prices, j), load(terms.weight, j), load(terms.offset, j)
            gain0 = maximum(price - weight * (load_costs(costs, row0, j) - offset), 0.0)
            gain1 = maximum(price - weight * (load_costs(costs, row1, j) - offset), 0.0)
            gain2 = maximum(price - weight * (load_costs(costs, row2, j) - offset), 0.0)
            gain3 = maximum(price - weight * (load_costs(costs, row3, j) - offset), 0.0)
            if squares:
                gain0, gain1 = gain0 * gain0, gain1 * gain1
                gain2, gain3 = gain2 * gain2, gain3 * gain3
            sum0, sum1, sum2, sum3 = sum0 + gain0, sum1 + gain1, sum2 + gain2, sum3 + gain3
        gains[places[3]], gains[places[2]] = total(sum3), total(sum2)
        gains[places[1]], gains[places[0]] = total(sum1), total(sum0)


def lower_toward(
    costs: Array, row: int, terms: ColumnTerms, share: float, prices: Array, lowered: Array
) -> None:
    for j in range(0, costs.shape[1], LANES):
        cost = load(terms.weight, j) * (load_costs(costs, row, j) - load(terms.offset, j))
        limit = cost + share * (load(prices, j) - cost) if share else cost
        store(lowered, j, minimum(limit, load(lowered, j)))


@hot_subroutine
def below_mask(costs: Array, row: int, first: int, limits: Array) -> int:
    """A bit for each cost of the tile that starts at `first` and is below its column's limit."""
    mask = 0
    for shift in range(0, TILE, LANES):
        mask |= bits(load_costs(costs, row, first + shift) < load(limits, first + shift)) << shift
    return mask


def append_below(
    costs: Array,
    row: int,
    terms: ColumnTerms,
    limits: Array,
    columns: Array,
    excess: Array,
    start: int,
) -> int:
    size = start
    for first in range(0, costs.shape[1], TILE):
        mask = below_mask(costs, row, first, limits)
        while mask:
            columns[size] = first + trailing_zeros(mask)
            size += 1
            mask &= mask - 1
    for pair in range(start, size):
        j = columns[pair]
        excess[pair] = terms.weight[j] * (np.float64(costs[row, j]) - terms.offset[j])
    return size
