"""The lower bound that prices prove: the Lagrangian of the coverage constraints.

For any prices p, with `gain_i = sum_j max(p_j - cost_ij, 0)`, no feasible point costs less than

    coverage * sum_j p_j - max over feasible levels y of sum_i y_i (gain_i - penalty_i).

See Cornuejols, Fisher and Nemhauser, "Location of bank accounts to optimize float" (1977).
"""

import numpy as np

from ...records import AnyRowTerms, Array, ColumnTerms
from ..runtime.jit import hot_subroutine, kernel
from .constraint import best_rows

_EPSILON = 2.0**-52


@kernel
def dual_bound(
    row_terms: AnyRowTerms, coverage: float, rows: Array, prices: Array, gains: Array
) -> tuple[float, float, float]:
    """The bound on the excess objective, the rounding error taken off it, and the budget's price.

    The bound holds for the problem that allows just `rows`, whose `gains` are given.
    """
    income = 0.0
    for price in prices:
        income += coverage * price
    earned, paid, budget_price = best_rows(row_terms, rows, gains)
    if paid == np.inf:
        return np.inf, 0.0, budget_price
    rounding = _EPSILON * (4 + np.sqrt(prices.size + rows.size)) * (income + earned + paid)
    return income - earned + paid - rounding, rounding, budget_price


@kernel
def lagrangian(
    penalty: Array, coverage: float, levels: Array, prices: Array, gains: Array
) -> float:
    """The objective of `levels` is at least this, which is much quicker to compute."""
    value = 0.0
    for price in prices:
        value += coverage * price
    for i in range(levels.size):
        value += levels[i] * (penalty[i] - gains[i])
    return value


@hot_subroutine
def relative_gap(upper: float, lower: float, floor: float, rounding: float) -> float:
    """`(upper - lower) / (upper - floor)`, or 0 where the two agree to rounding."""
    if upper - lower <= 3 * rounding + 64 * _EPSILON * abs(lower):
        return 0.0
    return min((upper - lower) / (upper - floor), 1.0) if floor < upper < np.inf else 1.0


@kernel
def in_user_units(
    terms: ColumnTerms, upper: float, lower: float, floor: float, fixed_cost: float
) -> tuple[float, float, float]:
    """The objective, bound and floor, with what every feasible point pays added back."""
    base, lost, magnitude = fixed_cost, 0.0, fixed_cost
    for j in range(terms.offset.size):  # Kahan's sum: offsets can dwarf what is added to them.
        term = terms.coverage * terms.weight[j] * terms.offset[j] - lost
        base, lost = base + term, (base + term) - base - term
        magnitude += abs(term)
    bound = base + min(lower, upper) - 4 * _EPSILON * magnitude
    floor = base + min(floor, upper)
    return base + upper, max(bound, floor), floor
