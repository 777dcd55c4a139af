"""A compiled driver for the tiny problems of a batch, which cannot afford Python between rounds.

It keeps every pair in its working set, and leaves anything unusual to the main driver.
"""

from typing import Any

import numpy as np

from ..jit import Array, kernel, subroutine
from ..team import BALLOTS, Member
from . import start, tuning
from .admm import iterate, start_iterate
from .bound import dual_bound, in_user_units, may_close_gap, relative_gap
from .fill import Fill, fill_columns, fit_levels, largest_shares, open_rows, score_fill
from .layout import lay_out
from .scans import cost_limits, gather_pairs, lower_prices, price_rows, summarise_columns
from .terms import LARGEST_VALUE, Terms


@subroutine
def _runtime(number: int) -> int:
    """Hide a constant from Numba, which would compile another copy of a kernel for it."""
    return number


@subroutine
def _serve(costs: Array, terms: Terms, levels: Array, limits: Array) -> tuple[float, Fill]:
    """The excess objective of feasible `levels`, and their fill with rows in place of places."""
    rows, capacity = open_rows(terms, levels)
    fill = fill_columns(costs, rows, _runtime(0), costs.shape[1], terms, capacity, limits)
    objective = score_fill(terms, rows, fill)[0]
    for entry in range(fill.places.size):
        fill.places[entry] = rows[fill.places[entry]]
    return objective, fill


@kernel
def solve_small(
    costs: Array, fields: tuple[Any, ...], allowed: Array, tol: float, max_iter: int
) -> Any:
    """The parts of an optimal solution, or None if the main driver is needed.

    `fields` are those of `Terms` after `offset`: Numba reads a plain tuple's type much faster.
    """
    row_count, width = costs.shape
    rows, padded, zero = np.arange(row_count), fields[0].size, _runtime(0)
    offset, highest, finite = np.full(padded, np.inf), np.full(padded, -np.inf), np.zeros(padded)
    terms = Terms(offset, *fields)
    summarise_columns(costs, rows, zero, width, offset, highest, finite)
    is_plain = terms.coverage == 1 and terms.budget >= 1
    for i in range(row_count):
        is_plain &= allowed[i] and not terms.forced[i]
    for j in range(padded):
        is_moderate = max(highest[j], -offset[j]) <= LARGEST_VALUE
        is_plain &= j >= width or (finite[j] == row_count and is_moderate)
        offset[j] = min(offset[j], terms.outlier[j])
    if not is_plain:
        return None
    ceiling = start.price_ceilings(terms, row_count, highest[:width], finite[:width])
    no_hint = np.full(padded, -np.inf)

    if terms.euclidean:
        levels = np.full(row_count, np.sqrt(width) / row_count)
    else:
        levels, state = np.zeros(row_count), np.zeros(start.GREEDY_STATE, np.int64)
        start.open_greedily(costs, rows, terms, row_count, ceiling, ceiling.copy(), levels, state)
    levels = fit_levels(terms, rows, levels, 0.0)
    upper, best = _serve(costs, terms, levels, no_hint)
    prices, ratio = start.start_prices(terms, levels, best, best.marginal, ceiling, 1.0)
    spread = start.price_spread(prices, ratio, 1.0, zero == 0)
    counts, columns, excess = gather_pairs(costs, rows, terms, cost_limits(terms, ceiling))
    layout = lay_out(
        rows, counts, columns, excess, ceiling, terms.penalty, terms.forced, terms.budget, 1.0
    )
    scale = tuning.SMALL_EUCLIDEAN_SCALE if terms.euclidean else tuning.SMALL_SCALE
    it = start_iterate(layout, levels, prices, spread, scale, terms.euclidean)
    alone = Member(zero, zero + 1, np.zeros(BALLOTS + 1, np.int64))

    lower, rounding, best_prices, iterations = 0.0, 0.0, np.zeros(padded), 0
    while relative_gap(upper, lower, 0.0, rounding) > tol:
        count = min(max(tuning.SMALL_ROUND, iterations // 6), max_iter - iterations)
        if count <= 0:
            return None
        iterate(alone, layout, it, count, levels, prices)
        iterations += count
        gains, proving = price_rows(costs, rows, terms, prices), prices.copy()
        if terms.euclidean:
            proving = lower_prices(costs, rows, terms, gains, prices)
        bound, error, _ = dual_bound(terms, rows, proving, gains)
        if bound > lower:
            lower, rounding, best_prices = bound, error, proving
        if may_close_gap(terms, levels, prices, gains, lower, tol * upper):
            fitted = fit_levels(terms, rows, levels, tuning.SMALL_SNAP / iterations)
            objective, fill = _serve(costs, terms, fitted, no_hint)
            if objective < upper:
                upper, best = objective, fill

    for j in range(width):
        best_prices[j] += terms.weight[j] * offset[j]
    gap, values = relative_gap(upper, lower, 0.0, rounding), in_user_units(terms, upper, lower, 0.0)
    entries = best.counts, best.places, best.shares
    levels = largest_shares(terms, best.places, best.shares)
    return levels, values, gap, best_prices[:width], iterations, entries
