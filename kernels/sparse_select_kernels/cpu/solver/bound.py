"""The lower bound that prices prove."""

import numpy as np

from ..jit import Array, kernel
from .heap import heapify, pop
from .terms import Terms

_EPSILON = 2.0**-52


@kernel
def dual_bound(
    terms: Terms, rows: Array, prices: Array, gains: Array
) -> tuple[float, float, float]:
    """The bound on the excess objective, the rounding error taken off it, and the budget's price.

    The bound holds for the problem that allows just `rows`, whose `gains` are given. Under the
    2-norm no gain may exceed its row's penalty.
    """
    income = outlay = 0.0
    for price in prices:
        income += terms.coverage * price
    keys, items, waiting = np.empty(rows.size), np.empty(rows.size, np.int64), 0
    fixed = 0.0
    for place in range(0 if terms.euclidean else rows.size):
        keys[waiting] = terms.penalty[rows[place]] - gains[place]
        if terms.forced[rows[place]] or (keys[waiting] < 0 and terms.budget == np.inf):
            outlay += gains[place]
            fixed += terms.penalty[rows[place]]
        else:
            waiting += keys[waiting] < 0
    heapify(keys, items, waiting)
    left, gain = terms.budget, 0.0
    while waiting and left > 0:
        gain = -pop(keys, items, waiting)[0]
        outlay += gain * min(left, 1.0)
        left, waiting = left - 1, waiting - 1
    rounding = _EPSILON * (4 + np.sqrt(prices.size + rows.size)) * (income + outlay + fixed)
    return income - outlay + fixed - rounding, rounding, 0.0 if left > 0 else gain


@kernel
def may_close_gap(
    terms: Terms, levels: Array, prices: Array, gains: Array, lower: float, slack: float
) -> bool:
    """A cheap test of whether the objective of `levels` can be within `slack` of the bound.

    It is never below their Lagrangian at `prices`.
    """
    lagrangian = 0.0
    for price in prices:
        lagrangian += terms.coverage * price
    for i in range(levels.size):
        lagrangian += levels[i] * (terms.penalty[i] - gains[i])
    return lagrangian - lower <= slack


@kernel
def relative_gap(upper: float, lower: float, floor: float, rounding: float) -> float:
    if upper - lower <= 3 * rounding + 64 * _EPSILON * lower:
        return 0.0
    return min((upper - lower) / (upper - floor), 1.0) if upper < np.inf else 1.0


@kernel
def in_user_units(
    terms: Terms, upper: float, lower: float, floor: float
) -> tuple[float, float, float]:
    """The objective, bound and floor with the columns' offsets added back."""
    base = lost = magnitude = 0.0
    for j in range(terms.offset.size):  # Kahan's sum: offsets can dwarf what is added to them.
        term = terms.coverage * terms.weight[j] * terms.offset[j] - lost
        base, lost = base + term, (base + term) - base - term
        magnitude += abs(term)
    bound = base + min(lower, upper) - 4 * _EPSILON * magnitude
    floor = base + min(floor, upper)
    return base + upper, max(bound, floor), floor
