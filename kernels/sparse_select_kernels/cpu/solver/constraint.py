"""The set that the levels must lie in, `0 <= y <= 1` and `sum y <= budget`, for compiled code.

`sparse_select._relaxation.constraint` has the same operations as one object, and the rest of them.
"""

from typing import Any

import numpy as np

from ...constants import NEGLIGIBLE
from ...records import AnyRowTerms, Array, ColumnTerms, QuotaTerms, RowTerms
from ..runtime.access import load
from ..runtime.jit import by_type, hot_subroutine, inlined, kernel, subroutine
from ..runtime.simd import LANES, maximum, minimum, splat, total, where
from . import quotas
from .arrays import taken
from .heap import heapify, pop

MAX_NEWTON_STEPS = 200  # They end by themselves; this only guards against rounding cycles.
_BUDGET_SLACK = 1e-14


@inlined
def has_budget(budget: float) -> bool:
    return budget < np.inf


@subroutine
def _best_rows(row_terms: RowTerms, rows: Array, gains: Array) -> tuple[float, float, float]:
    """The bound's part: maximise `sum y_i (gain_i - penalty_i)` over the set, on `rows` alone.

    The largest terms are taken until the budget is spent. Returns the maximum as a positive and a
    negative part, so that its rounding can be bounded, and then the budget's price.
    """
    keys, items, waiting = np.empty(rows.size), np.empty(rows.size, np.int64), 0
    earned = paid = 0.0
    for place in range(rows.size):
        penalty = row_terms.penalty[rows[place]]
        is_profitable = gains[place] > penalty
        if row_terms.forced[rows[place]] or (is_profitable and not has_budget(row_terms.budget)):
            earned += gains[place]
            paid += penalty
        elif is_profitable:
            keys[waiting] = penalty - gains[place]
            waiting += 1
    heapify(keys, items, waiting)
    left, profit = row_terms.budget, 0.0
    while waiting and left > 0:
        profit = -pop(keys, items, waiting)[0]
        earned += profit * min(left, 1.0)
        left, waiting = left - 1, waiting - 1
    return earned, paid, 0.0 if left > 0 else profit


best_rows = by_type(_best_rows, QuotaTerms, quotas.best_rows, allocates=True)


@hot_subroutine
def budget_price(layout: Any, intercepts: Array, slopes: Array, price: float) -> float:
    """The projection: the least price with `sum clip(intercept - slope * price, 0, 1) <= budget`.

    It takes Newton steps from `price`, and bisects where one leaves the bracket. Of `layout` it
    reads the `budget`, and each row's `charge` against it.
    """
    low, high = -1.0, np.inf
    for _ in range(MAX_NEWTON_STEPS):
        spent = rate = leave_top = splat(0.0)
        for i in range(0, slopes.size, LANES):
            slope = load(slopes, i)
            level = load(intercepts, i) - slope * price
            spent += load(layout.charge, i) * minimum(maximum(level, 0.0), 1.0)
            rate += where(level > 0.0, where(level < 1.0, slope, 0.0), 0.0)
            leave_top += where(level < 1.0, 0.0, slope)
        excess = total(spent) - layout.budget
        if abs(excess) <= _BUDGET_SLACK * layout.budget or (excess < 0 and price == 0):
            break
        low, high = (price, high) if excess > 0 else (low, price)
        guess = max(price + excess / total(rate), 0.0)
        if guess == price:
            break
        if not low < guess < high:
            guess = 0.5 * (max(low, 0.0) + high)
            if high == np.inf:
                guess = 2 * price + excess / total(leave_top)
            if not low < guess < high:
                break
        price = guess
    return price


@kernel
def fit_levels(
    row_terms: RowTerms, terms: ColumnTerms, rows: Array, levels: Array, snap: float
) -> Array:
    """`RowConstraint.fit`: feasible levels on `rows` alone, that sum to the coverage or more.

    Those within `snap` of 0 or 1 are rounded there, and the others are scaled to fit the budget,
    or to spend it if rows are free.
    """
    is_limited = has_budget(row_terms.budget)
    fitted, whole, fractional, fixed = np.zeros(levels.size), 0.0, 0.0, 0.0
    is_free = True
    for i in rows:
        is_free &= not row_terms.penalty[i]
        if row_terms.forced[i] or not (is_limited or row_terms.penalty[i]):
            fitted[i], fixed = 1.0, fixed + 1
        elif levels[i] >= 1 - snap:
            fitted[i], whole = 1.0, whole + 1
        elif levels[i] > snap:
            fitted[i], fractional = levels[i], fractional + levels[i]
    needed = spent = 0.0
    for outlier in terms.outlier:
        needed = terms.coverage if outlier == np.inf else needed
    wanted = min(max(whole + fractional, needed - fixed), row_terms.budget)
    wanted = row_terms.budget if is_limited and is_free else wanted
    for i in rows:
        if whole > wanted and not row_terms.forced[i]:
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


@kernel
def price_ceilings(
    row_terms: RowTerms, terms: ColumnTerms, row_count: int, highest: Array, finite: Array
) -> Array:
    """Excess prices that some optimum stays within, from each column's summary.

    A slack variable that costs a column's ceiling does not change the optimum, so the pairs that
    cost as much never enter a working set. Without a budget, a price of twice the highest penalty
    would open the column's cheapest row. With one, that much above its highest cost opens some row.
    """
    dearest, capacity = 0.0, row_terms.budget
    for i in range(row_terms.penalty.size):
        dearest = max(dearest, row_terms.penalty[i])
        capacity += row_terms.forced[i]
    needs_rows = False
    for j in range(highest.size):
        needs_rows |= terms.outlier[j] == np.inf and (terms.weight[j] > 0 or finite[j] < row_count)
    ceiling = np.zeros(terms.offset.size)
    for j in range(highest.size):
        weight, is_complete = terms.weight[j], finite[j] == row_count
        limit = weight * max(highest[j] - terms.offset[j], 0.0)
        if not has_budget(row_terms.budget):
            limit = 2 * dearest + (limit if terms.coverage > 1 else 0.0)
            limit = 0.0 if weight == 0 and is_complete and needs_rows else limit
        elif not is_complete or capacity < terms.coverage:
            limit = np.inf
        else:
            limit += 2 * dearest
        if terms.outlier[j] < np.inf:
            outlier = weight * (terms.outlier[j] - terms.offset[j])
            limit = min(limit, outlier) if finite[j] >= terms.coverage else outlier
        ceiling[j] = limit
    return ceiling


def _flip_costs(row_terms: RowTerms, rows: Array, gains: Array) -> Array:
    """A row that opens displaces the last one taken, and one that shuts lets in the next."""
    last = best_rows(row_terms, rows, gains)[2]
    more = RowTerms(row_terms.penalty, row_terms.forced, row_terms.budget + 1)
    following = best_rows(more, rows, gains)[2]
    costs = np.empty(rows.size)
    for place in range(rows.size):
        profit = gains[place] - row_terms.penalty[rows[place]]
        if row_terms.forced[rows[place]]:
            costs[place] = -np.inf
        elif row_terms.budget < 1:
            costs[place] = np.inf
        else:
            costs[place] = following - profit if profit >= last else last - profit
    return costs


_flips = by_type(_flip_costs, QuotaTerms, quotas.flip_costs, allocates=True)


@kernel
def flip_costs(row_terms: AnyRowTerms, rows: Array, gains: Array) -> Array:
    """For each of `rows`: at least what opening it adds to the bound, or minus that of shutting."""
    return _flips(row_terms, rows, gains)


def _narrowed(row_terms: RowTerms, rows: Array, forced: Array) -> RowTerms:
    budget = row_terms.budget
    for i in rows:
        budget -= forced[i] and not row_terms.forced[i]
    return RowTerms(taken(row_terms.penalty, rows), taken(forced, rows), budget)


# The terms of just `rows`, which hold all of the `forced` ones.
narrowed = by_type(_narrowed, QuotaTerms, quotas.narrowed, allocates=True)
