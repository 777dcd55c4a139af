"""Passes over blocks of a cost matrix.

A block is `costs[rows]`, whole or between the columns `first` and `last`, where `first` starts a
tile. No result depends on how the matrix is cut into blocks.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..access import load, load_costs, store
from ..jit import Array, hot_subroutine, kernel
from ..simd import LANES, bits, maximum, minimum, splat, total, where
from .terms import TILE, Terms, resized

_ROWS_AT_ONCE = 8


@kernel
def summarise_columns(
    costs: Array, rows: Array, first: int, last: int, lowest: Array, highest: Array, count: Array
) -> None:
    """Fold in each column's least and greatest finite cost and how many there are.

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


@hot_subroutine
def write_gains(costs: Array, rows: Array, terms: Terms, prices: Array, gains: Array) -> None:
    """Each row's norm of `max(price - cost, 0)` that is dual to the one it pays for."""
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
            if terms.euclidean:
                gain0, gain1 = gain0 * gain0, gain1 * gain1
                gain2, gain3 = gain2 * gain2, gain3 * gain3
            sum0, sum1, sum2, sum3 = sum0 + gain0, sum1 + gain1, sum2 + gain2, sum3 + gain3
        gains[places[3]], gains[places[2]] = total(sum3), total(sum2)
        gains[places[1]], gains[places[0]] = total(sum1), total(sum0)
    for place in range(rows.size if terms.euclidean else 0):
        gains[place] = np.sqrt(gains[place])


@kernel
def price_rows(costs: Array, rows: Array, terms: Terms, prices: Array) -> Array:
    gains = np.empty(rows.size)
    write_gains(costs, rows, terms, prices, gains)
    return gains


@kernel
def lower_prices(
    costs: Array,
    rows: Array,
    first: int,
    last: int,
    terms: Terms,
    gains: Array,
    prices: Array,
    lowered: Array,
) -> None:
    """Lower prices until the 2-norm of no row's gains, now `gains`, exceeds its penalty."""
    for place in range(rows.size):
        shrink = terms.penalty[rows[place]] / gains[place]
        for j in range(first, last if shrink < 1 else first, LANES):
            cost = load_costs(costs, rows[place], j) - load(terms.offset, j)
            limit = cost + shrink * (load(prices, j) - cost)
            store(lowered, j, minimum(limit, load(lowered, j)))


@hot_subroutine
def below_mask(costs: Array, row: int, first: int, limits: Array) -> int:
    """A bit for each cost of the tile that starts at `first` and is below its column's limit."""
    mask = 0
    for shift in range(0, TILE, LANES):
        mask |= bits(load_costs(costs, row, first + shift) < load(limits, first + shift)) << shift
    return mask


@kernel
def cost_limits(terms: Terms, caps: Array) -> Array:
    """For each column, a raw cost that every pair with an excess cost below its cap is below."""
    limits = np.empty(caps.size)
    for j in range(caps.size):
        limit = terms.offset[j] + caps[j] / terms.weight[j]
        limits[j] = max(limit, np.nextafter(terms.offset[j], np.inf)) if caps[j] > 0 else -np.inf
    return limits


@kernel
def gather_pairs(
    costs: Array, rows: Array, terms: Terms, limits: Array
) -> tuple[Array, Array, Array]:
    """The pairs below their column's limit: a count for each row, columns and excess costs."""
    width = costs.shape[1]
    counts = np.empty(rows.size, np.int64)
    columns, excess = np.empty(2 * width, np.uint32), np.empty(2 * width)
    size = 0
    for place in range(rows.size):
        if size + width > columns.size:
            room = size * (rows.size + rows.size // 4) // place + 2 * width
            columns, excess = resized(columns, size, room), resized(excess, size, room)
        row, start = rows[place], size
        for first in range(0, width, TILE):
            mask = below_mask(costs, row, first, limits)
            while mask:
                columns[size] = first + trailing_zeros(mask)
                size += 1
                mask &= mask - 1
        for pair in range(start, size):
            j = columns[pair]
            excess[pair] = terms.weight[j] * (costs[row, j] - terms.offset[j])
        counts[place] = size - start
    return counts, columns[:size], excess[:size]
