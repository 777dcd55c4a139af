"""The best assignment for given levels, which gives the upper bound.

With the levels fixed, the columns are independent. Each takes its cheapest open rows until its
coverage is met, and pays the outlier cost for any rest.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...constants import TILE
from ...records import Array, Assignment, Columns, ColumnTerms, OpenRows
from ..runtime.jit import hot_subroutine, kernel
from .arrays import resized
from .dense_rows import below_mask
from .heap import heapify
from .norms import take_shares, tighten


class _Work(NamedTuple):
    near: Array  # For each column of a tile, the places of the costs below its limit.
    near_count: Array
    keys: Array
    items: Array


@hot_subroutine
def _assign_column(
    costs: Array,
    rows: Array,
    at: int,
    has_all_costs: bool,
    j: int,
    terms: ColumnTerms,
    open_rows: OpenRows,
    limit: float,
    near: Array,
    keys: Array,
    items: Array,
    places: Array,
    shares: Array,
) -> tuple[int, float, float, float]:
    """Serve column `j`, whose costs are `costs[rows, at]`, and return its entries of `Assignment`.

    Try the rows `near`, which hold every cost below `limit`, and then all of them. If only the near
    costs are there to read, what they do not settle is left unmet.
    """
    offset, outlier = terms.offset[j], terms.outlier[j] - terms.offset[j]
    limit, left = min(limit - offset, outlier), terms.coverage
    for is_near in True, False:
        waiting, found = 0, (np.inf, 0.0, 0.0)
        for index in range(near.size if is_near else rows.size):
            place = near[index] if is_near else index
            cost = costs[rows[place], at] - offset
            if cost < outlier and cost <= found[0]:
                keys[waiting], items[waiting] = cost, place
                waiting += 1
                # Once some rows can supply what is left, no dearer row matters.
                if is_near or cost > limit:
                    found = tighten(open_rows, place, cost, left, found)
        heapify(keys, items, waiting)
        highest = max(limit, 0.0) if is_near else outlier
        taken, spent, left, cost = take_shares(
            open_rows, keys, items, waiting, terms.coverage, highest, places, shares
        )
        if not left or limit == outlier:
            break
        if not has_all_costs:
            return 0, 0.0, left, np.inf
    if left and outlier < np.inf:
        spent, left, cost = spent + left * outlier, 0.0, outlier
    return taken, terms.weight[j] * spent, left, np.inf if left else terms.weight[j] * cost


@hot_subroutine
def _assign_tile(
    costs: Array,
    tile: int,
    first: int,
    terms: ColumnTerms,
    open_rows: OpenRows,
    limits: Array,
    work: _Work,
    out: Assignment,
    size: int,
) -> int:
    """Append the columns of one tile to `out`, whose column 0 is `first`, and return its size."""
    rows = open_rows.rows
    for lane in range(TILE):
        work.near_count[lane] = 0
    for place in range(rows.size):
        mask = below_mask(costs, rows[place], tile, limits)
        while mask:
            lane = trailing_zeros(mask)
            work.near[lane * rows.size + work.near_count[lane]] = place
            work.near_count[lane] += 1
            mask &= mask - 1
    for j in range(tile, min(tile + TILE, first + out.counts.size)):
        near = work.near[(j - tile) * rows.size :][: work.near_count[j - tile]]
        here = j - first
        out.counts[here], out.excess[here], out.unmet[here], out.marginal[here] = _assign_column(
            costs, rows, j, True, j, terms, open_rows, limits[j], near,
            work.keys, work.items, out.places[size:], out.shares[size:],
        )  # fmt: skip
        size += out.counts[here]
    return size


@kernel
def assign_columns(
    costs: Array, first: int, last: int, terms: ColumnTerms, open_rows: OpenRows, limits: Array
) -> Assignment:
    """For a dense matrix. Costs below `limits` are tried first, which changes only the speed."""
    count, width, size = open_rows.rows.size, last - first, 0
    room = min(width, TILE) * count
    counts, excess = np.empty(width, np.int64), np.empty(width)
    unmet, marginal = np.empty(width), np.empty(width)
    places, shares = np.empty(2 * room, np.int64), np.empty(2 * room)
    near, near_count = np.empty(room, np.uint32), np.empty(TILE, np.int64)
    work = _Work(near, near_count, np.empty(count), np.empty(count, np.int64))
    for tile in range(first, last, TILE):
        if size + room > shares.size:
            places = resized(places, size, 2 * size + room)
            shares = resized(shares, size, 2 * size + room)
        out = Assignment(counts, places, shares, excess, unmet, marginal)
        size = _assign_tile(costs, tile, first, terms, open_rows, limits, work, out, size)
    places, shares = resized(places, size, size), resized(shares, size, size)
    return Assignment(counts, places, shares, excess, unmet, marginal)


@kernel
def assign_listed(
    listed: Columns, first: int, last: int, terms: ColumnTerms, open_rows: OpenRows, limits: Array
) -> Assignment:
    """From just the pairs below `limits`. A column that needs others is unmet."""
    count, width, size = open_rows.rows.size, last - first, 0
    room = listed.starts[last] - listed.starts[first] + 1
    counts, excess = np.empty(width, np.int64), np.empty(width)
    unmet, marginal = np.empty(width), np.empty(width)
    places, shares = np.empty(room, np.int64), np.empty(room)
    column, rows = np.empty((count, 1)), np.empty(count, np.int64)
    keys, items = np.empty(count), np.empty(count, np.int64)
    for place in range(count):
        rows[place] = place
    for j in range(first, last):
        near = listed.places[listed.starts[j] : listed.starts[j + 1]]
        for index in range(near.size):
            column[near[index], 0] = listed.values[listed.starts[j] + index]
        here = j - first
        counts[here], excess[here], unmet[here], marginal[here] = _assign_column(
            column, rows, 0, False, j, terms, open_rows, limits[j], near,
            keys, items, places[size:], shares[size:],
        )  # fmt: skip
        size += counts[here]
    places, shares = resized(places, size, size), resized(shares, size, size)
    return Assignment(counts, places, shares, excess, unmet, marginal)


@kernel
def largest_shares(forced: Array, rows: Array, shares: Array) -> Array:
    """The levels of the assignment whose entries have these `rows` and `shares`."""
    levels = np.empty(forced.size)
    for i in range(levels.size):
        levels[i] = forced[i]
    for entry in range(rows.size):
        levels[rows[entry]] = max(levels[rows[entry]], shares[entry])
    return levels
