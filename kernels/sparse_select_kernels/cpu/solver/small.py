"""A compiled driver for the tiny problems of a batch, which cannot afford Python between rounds.

It is the loop of `sparse_select._relaxation.relaxation`, with every pair in the working set and no
polish. It leaves anything unusual to that loop.
"""

import numpy as np

from ... import tuning
from ...constants import LARGEST_VALUE
from ...records import (
    Array,
    Assignment,
    ColumnTerms,
    OpenRows,
    RowTerms,
    Subproblem,
    TwoNormRows,
    TwoNormTerms,
)
from ..runtime.jit import by_type, kernel, subroutine
from ..runtime.team import SLOTS, Thread
from . import constraint, max_norm, two_norm
from .admm import iterate, start_iterate
from .assignment import assign_columns, largest_shares
from .bound import dual_bound, in_user_units, lagrangian, relative_gap
from .constraint import price_ceilings
from .layout import lay_out
from .scans import cost_limits, gather_pairs, price_rows, summarise_columns
from .start import GREEDY_STATE, open_greedily, price_scales, start_prices
from .two_norm import lower_prices

# A solution's levels; objective, bound and floor; gap; prices; iterations; and entries.
Parts = tuple[Array, tuple[float, float, float], float, Array, int, tuple[Array, Array, Array]]


def _max_norm_start(
    row_terms: RowTerms, costs: Array, terms: ColumnTerms, ceiling: Array
) -> tuple[Array, float]:
    levels, state = np.zeros(len(costs)), np.zeros(GREEDY_STATE, np.int64)
    rows = np.arange(len(costs))
    open_greedily(costs, rows, terms, row_terms, rows.size, ceiling, ceiling.copy(), levels, state)
    return levels, tuning.SMALL_RHO


def _two_norm_start(
    row_terms: RowTerms, costs: Array, terms: ColumnTerms, ceiling: Array
) -> tuple[Array, float]:
    return np.full(len(costs), np.sqrt(costs.shape[1]) / len(costs)), tuning.SMALL_TWO_NORM_RHO


def _max_norm_rows(row_terms: RowTerms, levels: Array) -> tuple[OpenRows, Array]:
    return OpenRows(*max_norm.row_supplies(row_terms, levels)), levels


def _two_norm_rows(row_terms: TwoNormTerms, levels: Array) -> tuple[OpenRows, Array]:
    return TwoNormRows(*two_norm.row_supplies(row_terms, levels)), np.zeros(levels.size)


def _max_norm_bound(
    row_terms: RowTerms, costs: Array, terms: ColumnTerms, prices: Array
) -> tuple[float, float, Array, Array]:
    rows = np.arange(len(costs))
    gains = price_rows(costs, rows, terms, prices, False)
    bound, rounding, _ = dual_bound(row_terms, terms.coverage, rows, prices, gains)
    return bound, rounding, prices.copy(), gains


def _two_norm_bound(
    row_terms: RowTerms, costs: Array, terms: ColumnTerms, prices: Array
) -> tuple[float, float, Array, Array]:
    rows = np.arange(len(costs))
    gains = np.sqrt(price_rows(costs, rows, terms, prices, True))
    prices = lower_prices(costs, rows, terms, row_terms.penalty, gains, prices)
    bound, rounding, _ = dual_bound(row_terms, terms.coverage, rows, prices, np.zeros(rows.size))
    return bound, rounding, prices, gains


# The first levels and the factor of rho.
_start = by_type(_max_norm_start, TwoNormTerms, _two_norm_start, allocates=True)
# The open rows, and the levels whose penalties the first prices should pay for.
_open_rows = by_type(_max_norm_rows, TwoNormTerms, _two_norm_rows, allocates=True)
# The bound that prices lead to, its rounding, the prices that prove it, and the gains.
_bound = by_type(_max_norm_bound, TwoNormTerms, _two_norm_bound, allocates=True)
_fit_levels = by_type(constraint.fit_levels, TwoNormTerms, two_norm.fit_levels, allocates=True)
_score = by_type(max_norm.score, TwoNormTerms, two_norm.score, allocates=True)


@subroutine
def _assign(
    costs: Array, terms: ColumnTerms, row_terms: RowTerms, levels: Array, limits: Array
) -> tuple[float, Assignment]:
    """The excess objective of feasible `levels`, and their assignment with rows as its places."""
    open_rows = _open_rows(row_terms, levels)[0]
    assignment = assign_columns(costs, 0, costs.shape[1], terms, open_rows, limits)
    objective = _score(row_terms, open_rows.rows, assignment)[0]
    for entry in range(assignment.places.size):
        assignment.places[entry] = open_rows.rows[assignment.places[entry]]
    return objective, assignment


@subroutine
def is_plain(terms: ColumnTerms, row_terms: RowTerms, allowed: Array) -> bool:
    """Whether the drivers of tiny problems take these terms."""
    rows_are_free = allowed.all() and not row_terms.forced.any()
    return bool(terms.coverage == 1 and row_terms.budget >= 1 and rows_are_free)


@subroutine
def _summarise(costs: Array, given: ColumnTerms) -> tuple[bool, ColumnTerms, Array, Array]:
    """Whether all costs are moderate, the terms with offsets, and each column's most and count."""
    row_count, width = costs.shape
    padded = given.weight.size
    offset, highest, finite = np.full(padded, np.inf), np.full(padded, -np.inf), np.zeros(padded)
    summarise_columns(costs, np.arange(row_count), 0, width, offset, highest, finite)
    is_moderate = True
    for j in range(width):
        is_moderate &= finite[j] == row_count and max(highest[j], -offset[j]) <= LARGEST_VALUE
    for j in range(padded):
        offset[j] = min(offset[j], given.outlier[j])
    terms = ColumnTerms(offset=offset, weight=given.weight, outlier=given.outlier, coverage=1.0)
    return is_moderate, terms, highest[:width], finite[:width]


@subroutine
def _parts(
    terms: ColumnTerms,
    forced: Array,
    upper: float,
    best: Assignment,
    lower: float,
    gap: float,
    prices: Array,
    iterations: int,
) -> Parts:
    width = best.counts.size
    for j in range(width):
        prices[j] += terms.weight[j] * terms.offset[j]
    levels, values = (
        largest_shares(forced, best.places, best.shares),
        in_user_units(terms, upper, lower, 0.0),
    )
    return levels, values, gap, prices[:width], iterations, (best.counts, best.places, best.shares)


@kernel
def prove_small(
    costs: Array,
    given: ColumnTerms,
    row_terms: RowTerms,
    allowed: Array,
    tol: float,
    levels: Array,
    offered: Array,
) -> Parts | None:
    """What `solve_small` gives, if `levels` and the excess prices `offered` are within `tol`."""
    is_moderate, terms, _, _ = _summarise(costs, given)
    if not (is_moderate and is_plain(given, row_terms, allowed)):
        return None
    prices = np.zeros(terms.offset.size)
    for j in range(offered.size):
        most = terms.weight[j] * (terms.outlier[j] - terms.offset[j])
        prices[j] = most if offered[j] > most else offered[j]
    fitted = _fit_levels(row_terms, terms, np.arange(len(costs)), levels, 0.0)
    upper, best = _assign(costs, terms, row_terms, fitted, np.full(prices.size, -np.inf))
    lower, rounding, prices, _ = _bound(row_terms, costs, terms, prices)
    if not lower > 0:
        lower, rounding, prices = 0.0, 0.0, np.zeros(prices.size)
    gap = relative_gap(upper, lower, 0.0, rounding)
    if not gap <= tol:
        return None
    return _parts(terms, row_terms.forced, upper, best, lower, gap, prices, 0)


@kernel
def solve_small(
    costs: Array, given: ColumnTerms, row_terms: RowTerms, allowed: Array, tol: float, max_iter: int
) -> Parts | None:
    """The parts of an optimal solution, or None if the main loop is needed."""
    is_moderate, terms, highest, finite = _summarise(costs, given)
    if not (is_moderate and is_plain(given, row_terms, allowed)):
        return None
    rows, padded = np.arange(len(costs)), terms.weight.size
    ceiling = price_ceilings(row_terms, terms, rows.size, highest, finite)
    no_limits = np.full(padded, -np.inf)

    levels, rho_factor = _start(row_terms, costs, terms, ceiling)
    levels = _fit_levels(row_terms, terms, rows, levels, 0.0)
    upper, best = _assign(costs, terms, row_terms, levels, no_limits)
    paying = _open_rows(row_terms, levels)[1]
    prices, ratio = start_prices(row_terms, 1.0, paying, best, best.marginal, ceiling, 1.0)
    pairs = gather_pairs(costs, rows, terms, cost_limits(terms, ceiling))
    layout = lay_out(rows, Subproblem(pairs=pairs, cap=ceiling, row_terms=row_terms, coverage=1.0))
    scales = price_scales(prices, ratio, 1.0, True)
    it = start_iterate(layout, row_terms, levels, prices, scales, rho_factor)
    alone = Thread(0, 1, np.zeros(SLOTS + 1, np.int64))

    lower, rounding, best_prices, iterations = 0.0, 0.0, np.zeros(padded), 0
    while relative_gap(upper, lower, 0.0, rounding) > tol:
        count = min(max(tuning.SMALL_ROUND, iterations // 6), max_iter - iterations)
        if count <= 0:
            return None
        iterate(alone, layout, it, count, levels, prices)
        iterations += count
        bound, error, proving, gains = _bound(row_terms, costs, terms, prices)
        if bound > lower:
            lower, rounding, best_prices = bound, error, proving
        if lagrangian(row_terms.penalty, 1.0, levels, prices, gains) - lower <= tol * upper:
            fitted = _fit_levels(row_terms, terms, rows, levels, tuning.SMALL_SNAP / iterations)
            objective, assignment = _assign(costs, terms, row_terms, fitted, no_limits)
            if objective < upper:
                upper, best = objective, assignment
    gap = relative_gap(upper, lower, 0.0, rounding)
    return _parts(terms, row_terms.forced, upper, best, lower, gap, best_prices, iterations)
