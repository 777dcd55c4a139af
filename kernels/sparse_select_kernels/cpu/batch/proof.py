"""The proof of a tiny problem: a feasible assignment for any levels, and a bound from any prices.

So ADMM, on either back end, only has to propose levels and prices, and is never trusted.
"""

import numpy as np

from ...constants import NEGLIGIBLE
from ...records import Array
from ..runtime.access import load_wide, store
from ..runtime.jit import hot_subroutine, inlined, subroutine
from ..runtime.simd import (
    WIDE_LANES,
    Vec,
    bits,
    largest,
    maximum,
    minimum,
    splat_wide,
    total,
    where,
)
from ..solver import constraint, max_norm, two_norm
from ..solver.bound import dual_bound
from ..solver.scans import price_rows
from .tiny import LOWER, ROUNDING, UPPER, Best, Tiny, copy_into


@inlined
def shifted_costs(tiny: Tiny, i: int, j: int) -> Vec:
    """Row i's costs from column j on, less their offsets."""
    return load_wide(tiny.costs, i * tiny.stride + j) - load_wide(tiny.terms.offset, j)


@inlined
def _take_cheapest(
    tiny: Tiny, rows: Array, supply: Array, j: int, limit: Vec, shares: Array
) -> Vec:
    """Take the cheapest open rows up to their levels, and return the coverage that is left."""
    left = splat_wide(tiny.terms.coverage)
    while bits(left > NEGLIGIBLE):
        cheapest, server = where(left > NEGLIGIBLE, limit, -np.inf), splat_wide(-1.0)
        for i in rows:
            is_used = load_wide(shares, i * tiny.stride + j) > 0.0
            cost = where(is_used, np.inf, shifted_costs(tiny, i, j))
            server, cheapest = where(cost < cheapest, i, server), minimum(cost, cheapest)
        if not bits(server > -1.0):
            break
        for place, i in enumerate(rows):
            taken = where((server - i) * (server - i) < 0.5, minimum(left, supply[place]), 0.0)
            store(shares, i * tiny.stride + j, load_wide(shares, i * tiny.stride + j) + taken)
            left -= taken
    return left


@inlined
def _fill_to_price(
    tiny: Tiny, rows: Array, supply: Array, j: int, limit: Vec, shares: Array
) -> Vec:
    """Under the 2-norm the shares are `supply * max(price - cost, 0)`, and sum to 1."""
    price = limit
    for _ in rows:  # Each of these Newton steps drops a row, until the price stays.
        moment, mass = splat_wide(1.0), splat_wide(0.0)
        for place, i in enumerate(rows):
            cost = shifted_costs(tiny, i, j)
            slope = where(cost < price, supply[place], 0.0)
            moment, mass = moment + where(cost < price, slope * cost, 0.0), mass + slope
        if not bits(moment / mass < price):
            break
        price = minimum(moment / mass, price)
    served = splat_wide(0.0)
    for place, i in enumerate(rows):
        served += supply[place] * maximum(price - shifted_costs(tiny, i, j), 0.0)
    scale = 1.0 / where(price < limit, served, maximum(served, 1.0))  # It removes the rounding.
    for place, i in enumerate(rows):
        share = supply[place] * maximum(price - shifted_costs(tiny, i, j), 0.0)
        store(shares, i * tiny.stride + j, scale * share)
    return 1.0 - scale * served


@hot_subroutine
def _assign(tiny: Tiny, rows: Array, supply: Array, shares: Array, levels: Array) -> float:
    """Fill `shares` and their `levels`, which start as zeros, and return the excess cost."""
    terms, paid = tiny.terms, splat_wide(0.0)
    for j in range(0, tiny.stride, WIDE_LANES):
        limit = load_wide(terms.outlier, j) - load_wide(terms.offset, j)
        if tiny.has_two_norm:
            left = _fill_to_price(tiny, rows, supply, j, limit, shares)
        else:
            left = _take_cheapest(tiny, rows, supply, j, limit, shares)
        paid += where(left <= NEGLIGIBLE, 0.0, left * limit * load_wide(terms.weight, j))
    for i in rows:
        size = splat_wide(0.0)
        for j in range(0, tiny.stride, WIDE_LANES):
            share = load_wide(shares, i * tiny.stride + j)
            cost = where(share > 0.0, shifted_costs(tiny, i, j), 0.0)  # 0 * inf would be NaN.
            paid += share * cost * load_wide(terms.weight, j)
            size = size + share * share if tiny.has_two_norm else maximum(share, size)
        levels[i] = np.sqrt(total(size)) if tiny.has_two_norm else largest(size)
    return total(paid)


@subroutine
def least_cost(tiny: Tiny) -> float:
    """The excess cost with every row open and no penalty. Under a coverage of 1 it is 0."""
    if tiny.terms.coverage == 1:
        return 0.0
    count, shares = tiny.rows.size, np.zeros(tiny.costs.size)
    return _assign(tiny, tiny.rows, np.ones(count), shares, np.zeros(count))


@subroutine
def offer_feasible_levels(tiny: Tiny, levels: Array, best: Best) -> None:
    if tiny.has_two_norm:
        rows, supply = two_norm.row_supplies(tiny.row_terms, levels)
    else:
        rows, supply = max_norm.row_supplies(tiny.row_terms, levels)
    shares, used = np.zeros(best.shares.size), np.zeros(levels.size)
    objective = _assign(tiny, rows, supply, shares, used)
    for i in rows:
        objective += tiny.row_terms.penalty[i] * used[i]
    if objective < best.values[UPPER]:
        best.values[UPPER] = objective
        copy_into(best.shares, shares)
        copy_into(best.levels, used)


@subroutine
def offer_levels(tiny: Tiny, levels: Array, snap: float, best: Best) -> None:
    """Levels within `snap` of 0 or 1 are rounded first."""
    if tiny.has_two_norm:
        fitted = two_norm.fit_levels(tiny.row_terms, tiny.terms, tiny.rows, levels, snap)
    else:
        fitted = constraint.fit_levels(tiny.row_terms, tiny.terms, tiny.rows, levels, snap)
    offer_feasible_levels(tiny, fitted, best)


@subroutine
def offer_prices(tiny: Tiny, offered: Array, best: Best) -> Array:
    """Take excess prices, and return the rows' gains at them."""
    terms, rows, prices = tiny.terms, tiny.rows, np.zeros(best.prices.size)
    for j in range(tiny.width):
        most = terms.weight[j] * (terms.outlier[j] - terms.offset[j])
        prices[j] = most if offered[j] > most else offered[j]
    gains = unpaid = price_rows(tiny.costs, rows, terms, prices, tiny.has_two_norm)
    if tiny.has_two_norm:
        for i in rows:
            gains[i] = np.sqrt(gains[i])
        penalty, unpaid = tiny.row_terms.penalty, np.zeros(rows.size)
        prices = two_norm.lower_prices(tiny.costs, rows, terms, penalty, gains, prices)
    bound, rounding, _ = dual_bound(tiny.row_terms, terms.coverage, rows, prices, unpaid)
    if bound > best.values[LOWER]:
        best.values[LOWER], best.values[ROUNDING] = bound, rounding
        copy_into(best.prices, prices)
    return gains
