"""A compiled driver for the tiny problems of a batch, which cannot afford Python between rounds.

It keeps every row in its working set, and leaves anything unusual to the main driver.
"""

from typing import NamedTuple

import numpy as np

from ..jit import Array, kernel
from ..team import BALLOTS, Member
from . import tuning
from .admm import iterate, start_iterate
from .bound import dual_bound, in_user_units, relative_gap
from .fill import fill_columns, fit_levels, largest_shares, open_rows, score_fill
from .layout import lay_out
from .scans import cost_limits, gather_pairs, lower_prices, price_rows, summarise_columns
from .start import EUCLIDEAN_RATIO, GREEDY_STATE, open_greedily, price_ceilings, price_spread, start_prices
from .terms import LARGEST_VALUE, Terms


@kernel
def solve_small(costs: Array, terms: Terms, allowed: Array, tol: float, max_iter: int):
    """The fields of an optimal solution, or None if the main driver is needed."""
    row_count, width = costs.shape
    rows, padded = np.arange(row_count), terms.weight.size
    is_plain = terms.coverage == 1 and terms.budget >= 1
    for i in range(row_count):
        is_plain &= allowed[i] and not terms.forced[i]
    if not is_plain:
        return None
    offset, highest, finite = np.full(padded, np.inf), np.full(padded, -np.inf), np.zeros(padded)
    summarise_columns(costs, rows, 0, width, offset, highest, finite)
    for j in range(padded):
        if j < width and not (finite[j] == row_count and max(highest[j], -offset[j]) <= LARGEST_VALUE):
            return None
        offset[j] = min(offset[j], terms.outlier[j])
    terms = Terms(offset, *terms[1:])
    ceiling = price_ceilings(terms, row_count, highest[:width], finite)
    limits = cost_limits(terms, ceiling)

    levels = np.zeros(row_count)
    state = np.zeros(GREEDY_STATE, np.int64)
    open_greedily(costs, rows, terms, row_count, ceiling, ceiling.copy(), levels, state)
    for i in range(row_count if terms.euclidean else 0):
        levels[i] = np.sqrt(width) / row_count
    levels = fit_levels(terms, rows, levels, 0.0)
    best_rows, capacity = open_rows(terms, levels)
    best = fill_columns(costs, best_rows, 0, width, terms, capacity, limits)
    upper = score_fill(terms, best_rows, best)[0]
    prices, ratio = start_prices(terms, levels, best.marginal, best.marginal, ceiling, 1.0)
    spread = price_spread(prices, ratio, 1.0, True)
    counts, columns, excess = gather_pairs(costs, rows, terms, limits)
    layout = lay_out(
        rows, counts, columns, excess, ceiling, terms.penalty, terms.forced, terms.budget, 1.0
    )
    it = start_iterate(layout, levels, prices, spread, tuning.SMALL_SCALE, terms.euclidean)
    alone = Member(0, 1, np.zeros(BALLOTS + 1, np.int64))
    lower, rounding, best_prices, iterations = 0.0, 0.0, np.zeros(padded), 0
    while relative_gap(upper, lower, 0.0, rounding) > tol:
        count = min(max(tuning.SMALL_ROUND, iterations // 4), max_iter - iterations)
        if count <= 0:
            return None
        iterate(alone, layout, it, count, levels, prices)
        iterations += count
        gains, proving = price_rows(costs, rows, terms, prices), prices.copy()
        if terms.euclidean:
            lower_prices(costs, rows, 0, width, terms, gains, prices, proving)
        bound, error, _ = dual_bound(terms, rows, proving, gains)
        if bound > lower:
            lower, rounding, best_prices = bound, error, proving
        if relative_gap(upper, lower, 0.0, rounding) > tol:
            used, capacity = open_rows(terms, fit_levels(terms, rows, levels, tuning.SMALL_SNAP))
            fill = fill_columns(costs, used, 0, width, terms, capacity, limits)
            objective = score_fill(terms, used, fill)[0]
            if objective < upper:
                upper, best_rows, best = objective, used, fill
    for j in range(width):
        best_prices[j] += terms.weight[j] * offset[j]
    for entry in range(best.places.size):
        best.places[entry] = best_rows[best.places[entry]]
    objective, bound, floor = in_user_units(terms, upper, lower, 0.0)
    gap = relative_gap(upper, lower, 0.0, rounding)
    return (largest_shares(terms, best.places, best.shares), objective, bound, floor, gap, best_prices[:width], iterations, best.counts, best.places, best.shares)
