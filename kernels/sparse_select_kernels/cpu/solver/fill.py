"""From levels to the best assignment that they allow, which is the upper bound."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ..jit import Array, hot_subroutine, kernel
from .dense_rows import below_mask
from .heap import heapify, pop
from .lists import Columns
from .terms import TILE, Terms, resized

NEGLIGIBLE = 1e-12  # A share of a column's coverage that only rounding can have left.
_WIDEST = 1e150  # Stands for the infinite width of a row that pays no penalty.


class Fill(NamedTuple):
    """An assignment, column by column, cheapest row first."""

    counts: Array
    places: Array  # Positions in the block's rows.
    shares: Array
    excess: Array  # What each column pays, outliers included.
    unmet: Array  # Coverage that is missing where outliers are not allowed.
    marginal: Array  # The excess cost of each column's last unit.


class _Work(NamedTuple):
    near: Array  # For each column of a tile, the places of the costs below its limit.
    near_count: Array
    keys: Array
    items: Array


@hot_subroutine
def _stack(
    keys: Array,
    items: Array,
    waiting: int,
    levels: Array,
    left: float,
    places: Array,
    shares: Array,
) -> tuple[int, float, float, float]:
    """Take the cheapest rows up to their levels: how many, their cost, the rest, the last cost."""
    taken, spent, cost, enough = 0, 0.0, 0.0, NEGLIGIBLE * left
    while taken < waiting and left > enough:
        cost, places[taken] = pop(keys, items, waiting - taken)
        shares[taken] = min(levels[places[taken]], left)
        spent += shares[taken] * cost
        left -= shares[taken]
        taken += 1
    return taken, spent, left if left > enough else 0.0, cost


@hot_subroutine
def _flood(
    keys: Array,
    items: Array,
    waiting: int,
    widths: Array,
    limit: float,
    places: Array,
    shares: Array,
) -> tuple[int, float, float, float]:
    """`_stack` for the 2-norm: a row's share is its width times the price's lead on its cost."""
    taken, left, width, cost = 0, 1.0, 0.0, 0.0
    while taken < waiting:
        following, places[taken] = pop(keys, items, waiting - taken)
        if width * (following - cost) >= left:
            break
        left, cost = left - width * (following - cost), following
        width += widths[places[taken]]
        shares[taken] = cost
        taken += 1
    rise, spent = min(left / width, limit - cost), 0.0
    for index in range(taken):
        own_cost = shares[index]
        shares[index] = widths[places[index]] * (cost - own_cost + rise)
        spent += shares[index] * own_cost
    left -= width * rise if taken else 0.0
    return taken, spent, left if left > NEGLIGIBLE else 0.0, cost + rise


@hot_subroutine
def _fill_column(
    costs: Array,
    rows: Array,
    at: int,
    is_whole: bool,
    j: int,
    terms: Terms,
    levels: Array,
    limit: float,
    near: Array,
    keys: Array,
    items: Array,
    places: Array,
    shares: Array,
) -> tuple[int, float, float, float]:
    """Serve column `j`, whose costs are `costs[rows, at]`.

    Try the rows `near`, which hold every cost below `limit`, and then all of them. If only the near
    costs are there to read, what they do not settle is left unmet.
    """
    offset, outlier = terms.offset[j], terms.outlier[j] - terms.offset[j]
    limit, left = min(limit - offset, outlier), terms.coverage
    for is_near in True, False:
        waiting, sufficient, mass, dearest = 0, np.inf, 0.0, 0.0
        for index in range(near.size if is_near else rows.size):
            place = near[index] if is_near else index
            cost = costs[rows[place], at] - offset
            if cost < outlier and cost <= sufficient:
                keys[waiting], items[waiting] = cost, place
                waiting += 1
                if not is_near and cost <= limit:
                    continue
                # Once some rows can supply what is left, no dearer row matters.
                mass, dearest = mass + levels[place], max(dearest, cost)
                if terms.euclidean:
                    sufficient = min(sufficient, cost + left / levels[place])
                elif mass >= left:
                    sufficient, mass, dearest = dearest, 0.0, 0.0
        heapify(keys, items, waiting)
        extent = (max(limit, 0.0) if is_near else outlier) if terms.euclidean else terms.coverage
        task = keys, items, waiting, levels, extent, places, shares
        taken, spent, left, cost = _flood(*task) if terms.euclidean else _stack(*task)
        if not left or limit == outlier:
            break
        if not is_whole:
            return 0, 0.0, left, np.inf
    if left and outlier < np.inf:
        spent, left, cost = spent + left * outlier, 0.0, outlier
    return taken, terms.weight[j] * spent, left, np.inf if left else terms.weight[j] * cost


@hot_subroutine
def _fill_tile(
    costs: Array,
    rows: Array,
    tile: int,
    first: int,
    terms: Terms,
    levels: Array,
    limits: Array,
    work: _Work,
    fill: Fill,
    size: int,
) -> int:
    """Append the columns of one tile to `fill`, whose column 0 is `first`, and return its size."""
    for lane in range(TILE):
        work.near_count[lane] = 0
    for place in range(rows.size):
        mask = below_mask(costs, rows[place], tile, limits)
        while mask:
            lane = trailing_zeros(mask)
            work.near[lane * rows.size + work.near_count[lane]] = place
            work.near_count[lane] += 1
            mask &= mask - 1
    for j in range(tile, min(tile + TILE, first + fill.counts.size)):
        near = work.near[(j - tile) * rows.size :][: work.near_count[j - tile]]
        here = j - first
        fill.counts[here], fill.excess[here], fill.unmet[here], fill.marginal[here] = _fill_column(
            costs, rows, j, True, j, terms, levels, limits[j], near,
            work.keys, work.items, fill.places[size:], fill.shares[size:],
        )  # fmt: skip
        size += fill.counts[here]
    return size


@kernel
def fill_columns(
    costs: Array, rows: Array, first: int, last: int, terms: Terms, levels: Array, limits: Array
) -> Fill:
    """Serve each column from its cheapest rows. `levels` come from `open_rows`.

    Costs below `limits` are tried first, which changes only the speed.
    """
    width, room, size = last - first, min(last - first, TILE) * rows.size, 0
    counts, excess = np.empty(width, np.int64), np.empty(width)
    unmet, marginal = np.empty(width), np.empty(width)
    places, shares = np.empty(2 * room, np.int64), np.empty(2 * room)
    near, near_count = np.empty(room, np.uint32), np.empty(TILE, np.int64)
    work = _Work(near, near_count, np.empty(rows.size), np.empty(rows.size, np.int64))
    for tile in range(first, last, TILE):
        if size + room > shares.size:
            places, shares = (
                resized(places, size, 2 * size + room),
                resized(shares, size, 2 * size + room),
            )
        fill = Fill(counts, places, shares, excess, unmet, marginal)
        size = _fill_tile(costs, rows, tile, first, terms, levels, limits, work, fill, size)
    return Fill(
        counts, resized(places, size, size), resized(shares, size, size), excess, unmet, marginal
    )


@kernel
def fill_listed(
    listed: Columns, first: int, last: int, terms: Terms, levels: Array, limits: Array
) -> Fill:
    """`fill_columns` from just the pairs below `limits`. A column that needs others is unmet."""
    width, room, size = last - first, listed.starts[last] - listed.starts[first] + 1, 0
    counts, excess = np.empty(width, np.int64), np.empty(width)
    unmet, marginal = np.empty(width), np.empty(width)
    places, shares = np.empty(room, np.int64), np.empty(room)
    column, rows = np.empty((levels.size, 1)), np.arange(levels.size)
    keys, items = np.empty(levels.size), np.empty(levels.size, np.int64)
    for j in range(first, last):
        near = listed.places[listed.starts[j] : listed.starts[j + 1]]
        for index in range(near.size):
            column[near[index], 0] = listed.values[listed.starts[j] + index]
        here = j - first
        counts[here], excess[here], unmet[here], marginal[here] = _fill_column(
            column, rows, 0, False, j, terms, levels, limits[j], near,
            keys, items, places[size:], shares[size:],
        )  # fmt: skip
        size += counts[here]
    return Fill(
        counts, resized(places, size, size), resized(shares, size, size), excess, unmet, marginal
    )


@kernel
def open_rows(terms: Terms, levels: Array) -> tuple[Array, Array]:
    """The rows with a positive level, and what `fill_columns` takes for each."""
    rows, capacity, count = np.empty(levels.size, np.int64), np.empty(levels.size), 0
    for i in range(levels.size):
        rows[count] = i
        capacity[count] = (
            min(levels[i] / terms.penalty[i], _WIDEST) if terms.euclidean else levels[i]
        )
        count += levels[i] > 0
    return rows[:count], capacity[:count]


@kernel
def score_fill(terms: Terms, rows: Array, fill: Fill) -> tuple[float, Array]:
    """The excess objective of a fill from `rows`, and the norm that each row then pays for."""
    norms, objective = np.zeros(terms.penalty.size), 0.0
    for entry in range(fill.shares.size):
        i, share = rows[fill.places[entry]], fill.shares[entry]
        norms[i] = norms[i] + share * share if terms.euclidean else max(norms[i], share)
    for i in rows:
        norms[i] = np.sqrt(norms[i]) if terms.euclidean else max(norms[i], terms.forced[i])
        objective += terms.penalty[i] * norms[i]
    for j in range(fill.excess.size):
        objective += np.inf if fill.unmet[j] else fill.excess[j]
    return objective, norms


@kernel
def largest_shares(terms: Terms, rows: Array, shares: Array) -> Array:
    """The levels of the assignment whose entries have these `rows` and `shares`."""
    levels = np.empty(terms.forced.size)
    for i in range(levels.size):
        levels[i] = terms.forced[i]
    for entry in range(rows.size):
        levels[rows[entry]] = max(levels[rows[entry]], shares[entry])
    return levels


@kernel
def fit_levels(terms: Terms, rows: Array, levels: Array, snap: float) -> Array:
    """Levels that meet the budget, or the coverage, with those near 0 or 1 rounded there."""
    fitted, whole, fractional, forced = np.zeros(levels.size), 0.0, 0.0, 0.0
    for i in rows:
        if terms.forced[i] or (terms.budget == np.inf and not terms.penalty[i]):
            fitted[i], forced = 1.0, forced + 1
        elif levels[i] >= 1 - snap and not terms.euclidean:
            fitted[i], whole = 1.0, whole + 1
        elif levels[i] > snap:
            fitted[i], fractional = levels[i], fractional + levels[i]
    if terms.euclidean:
        return fitted
    needed = spent = 0.0
    for outlier in terms.outlier:
        needed = terms.coverage if outlier == np.inf else needed
    wanted = terms.budget if terms.budget < np.inf else max(whole + fractional, needed - forced)
    for i in rows:
        if whole > wanted and not terms.forced[i]:
            fitted[i] *= wanted / (whole + fractional)
        elif 0 < fitted[i] < 1:
            fitted[i] = min(fitted[i] * ((wanted - whole) / fractional), 1.0)
        spent += fitted[i]
    for i in rows:
        if spent >= needed * (1 - 0.1 * NEGLIGIBLE):
            break
        extra = min(1 - fitted[i], needed - spent)
        fitted[i], spent = fitted[i] + extra, spent + extra
    return fitted
