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


@subroutine
def is_plain(terms: Terms, allowed: Array) -> bool:
    """Whether the drivers of tiny problems take these terms."""
    rows_are_free = allowed.all() and not terms.forced.any()
    return bool(terms.coverage == 1 and terms.budget >= 1 and rows_are_free)


@subroutine
def _summarised(
    costs: Array, fields: tuple[Any, ...], allowed: Array
) -> tuple[bool, Terms, Array, Array]:
    """Whether the problem is plain, its terms, and each column's highest cost and count."""
    row_count, width = costs.shape
    padded = fields[0].size
    offset, highest, finite = np.full(padded, np.inf), np.full(padded, -np.inf), np.zeros(padded)
    terms = Terms(offset, *fields)
    summarise_columns(costs, np.arange(row_count), _runtime(0), width, offset, highest, finite)
    is_taken = is_plain(terms, allowed)
    for j in range(padded):
        is_moderate = max(highest[j], -offset[j]) <= LARGEST_VALUE
        is_taken &= j >= width or (finite[j] == row_count and is_moderate)
        offset[j] = min(offset[j], terms.outlier[j])
    return is_taken, terms, highest[:width], finite[:width]


@subroutine
def _proven(costs: Array, terms: Terms, prices: Array) -> tuple[float, float, Array, Array]:
    """The bound that `prices` lead to, its rounding, the prices that prove it, and the gains."""
    rows = np.arange(len(costs))
    gains, proving = price_rows(costs, rows, terms, prices), prices.copy()
    if terms.euclidean:
        proving = lower_prices(costs, rows, terms, gains, prices)
    bound, rounding, _ = dual_bound(terms, rows, proving, gains)
    return bound, rounding, proving, gains


@subroutine
def _parts(
    terms: Terms, upper: float, fill: Fill, lower: float, rounding: float, prices: Array, steps: int
) -> Any:
    width = fill.counts.size
    for j in range(width):
        prices[j] += terms.weight[j] * terms.offset[j]
    gap, values = relative_gap(upper, lower, 0.0, rounding), in_user_units(terms, upper, lower, 0.0)
    levels = largest_shares(terms, fill.places, fill.shares)
    return levels, values, gap, prices[:width], steps, (fill.counts, fill.places, fill.shares)


@kernel
def prove_small(
    costs: Array, fields: tuple[Any, ...], allowed: Array, tol: float, levels: Array, offered: Array
) -> Any:
    """What `solve_small` gives, if `levels` and the excess prices `offered` are within `tol`."""
    is_taken, terms, _, _ = _summarised(costs, fields, allowed)
    if not is_taken:
        return None
    prices = np.zeros(terms.offset.size)
    for j in range(offered.size):
        most = terms.weight[j] * (terms.outlier[j] - terms.offset[j])
        prices[j] = most if offered[j] > most else offered[j]
    fitted = fit_levels(terms, np.arange(len(costs)), levels, 0.0)
    upper, fill = _serve(costs, terms, fitted, np.full(prices.size, -np.inf))
    lower, rounding, prices, _ = _proven(costs, terms, prices)
    if not lower > 0:
        lower, rounding, prices = 0.0, 0.0, np.zeros(prices.size)
    if not relative_gap(upper, lower, 0.0, rounding) <= tol:
        return None
    return _parts(terms, upper, fill, lower, rounding, prices, _runtime(0))


@kernel
def solve_small(
    costs: Array, fields: tuple[Any, ...], allowed: Array, tol: float, max_iter: int
) -> Any:
    """The parts of an optimal solution, or None if the main driver is needed.

    `fields` are those of `Terms` after `offset`: Numba reads a plain tuple's type much faster.
    """
    is_taken, terms, highest, finite = _summarised(costs, fields, allowed)
    if not is_taken:
        return None
    row_count, width = costs.shape
    rows, padded, zero = np.arange(row_count), fields[0].size, _runtime(0)
    ceiling = start.price_ceilings(terms, row_count, highest, finite)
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
        bound, error, proving, gains = _proven(costs, terms, prices)
        if bound > lower:
            lower, rounding, best_prices = bound, error, proving
        if may_close_gap(terms, levels, prices, gains, lower, tol * upper):
            fitted = fit_levels(terms, rows, levels, tuning.SMALL_SNAP / iterations)
            objective, fill = _serve(costs, terms, fitted, no_hint)
            if objective < upper:
                upper, best = objective, fill
    return _parts(terms, upper, best, lower, rounding, best_prices, iterations)
