"""The steps that depend on the norm, where a row pays for its largest share: `y_i = max_j z_ij`.

ADMM's row step is the proximal operator of that norm. It is `min(state, y_i)`, where y_i solves
`sum_j rho_j max(state_ij - y_i, 0) = penalty_i + budget price`, within [0, 1].
"""

from typing import Any, NamedTuple

import numpy as np

from ...constants import NEGLIGIBLE
from ...records import Array, Assignment, ColumnTerms, Costs, OpenRows, RowTerms
from ..runtime.access import load
from ..runtime.jit import hot_subroutine, inlined, kernel
from ..runtime.simd import LANES, Vec, largest, maximum, minimum, smallest, splat, total, where
from ..runtime.team import Thread, barrier, team_total
from .constraint import MAX_NEWTON_STEPS, budget_price, has_budget
from .heap import pop
from .layout import Layout
from .scans import sum_gains

_JUST_BELOW = 1 - 2.0**-50


class RowModel(NamedTuple):
    """Each row's level as a line in the budget's price, exact while it stays in [low, high]."""

    intercept: Array
    slope: Array
    low: Array
    high: Array


def new_row_model(row_terms: RowTerms, rows: int) -> RowModel:
    return RowModel(np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows))


@hot_subroutine
def fit_row(layout: Layout, state: Array, rho: Array, model: Any, i: int, level: float) -> None:
    """Set row i's line from the entries above `level`."""
    while True:
        moment = mass = splat(0.0)
        below, above = splat(-np.inf), splat(np.inf)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            value = load(state, pair)
            is_above = value > level
            weight = where(is_above, load(rho, pair), 0.0)
            moment += weight * value
            mass += weight
            below = maximum(where(is_above, -np.inf, value), below)
            above = minimum(where(is_above, value, np.inf), above)
        low, row_mass = largest(below), total(mass)
        if row_mass > 0 or not low > 1e-300:
            break
        level = low * _JUST_BELOW
    inverse = 1 / row_mass if row_mass > 0 else 0.0
    model.intercept[i] = (total(moment) - layout.penalty[i]) * inverse
    model.slope[i] = layout.charge[i] * inverse
    model.low[i], model.high[i] = low, smallest(above)


@inlined
def is_on_line(model: Any, i: int, level: float) -> bool:
    return bool(model.low[i] - 1e-15 <= level <= model.high[i] + 1e-15)


def row_step(
    model: RowModel,
    thread: Thread,
    first: int,
    last: int,
    layout: Layout,
    state: Array,
    rho: Array,
    levels: Array,
    price: float,
) -> float:
    """Set the levels of the rows `first` to `last`, and return the budget's price.

    Only rows that leave their line's range are read again.
    """
    for i in range(first, last):
        fit_row(layout, state, rho, model, i, levels[i])
    barrier(thread)
    for _ in range(MAX_NEWTON_STEPS):
        if has_budget(layout.budget):
            price = budget_price(layout, model.intercept, model.slope, price)
            barrier(thread)
        changes = 0
        for i in range(first, last):
            levels[i] = min(max(model.intercept[i] - model.slope[i] * price, 0.0), 1.0)
            if not is_on_line(model, i, levels[i]):
                fit_row(layout, state, rho, model, i, levels[i])
                changes += 1
        if has_budget(layout.budget):  # The price couples the rows, so all threads go on together.
            changes = team_total(thread, changes)
        if not changes:
            break
    return price


def shifted(
    model: RowModel, layout: Layout, rho: Array, i: int, pair: int, state: Vec, at_anchor: bool
) -> Vec:
    return state


def anchor_row(model: RowModel, i: int) -> None:
    pass


def row_step_result(model: RowModel, state: Vec, level: float) -> Vec:
    return minimum(state, level)


def row_step_share(model: RowModel, state: float, level: float) -> float:
    return min(state, level)


def optimal_share(model: RowModel, level: float, gain: float, penalty: float) -> float:
    return level if gain > 0 else 0.0


def rescaled_level(model: RowModel, level: float, inverse_change: float) -> float:
    return level


def row_norm(model: RowModel, levels: Array, i: int) -> float:
    return levels[i]


def tighten(
    open_rows: OpenRows, place: int, cost: float, left: float, found: tuple[float, float, float]
) -> tuple[float, float, float]:
    """`found` is a cost that is enough, then the supply and the highest cost seen since."""
    enough, supply, highest = found
    supply, highest = supply + open_rows.supply[place], max(highest, cost)
    if supply >= left:
        return highest, 0.0, 0.0
    return enough, supply, highest


def take_shares(
    open_rows: OpenRows,
    keys: Array,
    items: Array,
    waiting: int,
    coverage: float,
    limit: float,
    places: Array,
    shares: Array,
) -> tuple[int, float, float, float]:
    """Take the cheapest rows up to their levels, until the coverage is met."""
    taken, spent, cost, left, negligible = 0, 0.0, 0.0, coverage, NEGLIGIBLE * coverage
    while taken < waiting and left > negligible:
        cost, places[taken] = pop(keys, items, waiting - taken)
        shares[taken] = min(open_rows.supply[places[taken]], left)
        spent += shares[taken] * cost
        left -= shares[taken]
        taken += 1
    return taken, spent, left if left > negligible else 0.0, cost


@kernel
def row_supplies(row_terms: RowTerms, levels: Array) -> tuple[Array, Array]:
    """The fields of `OpenRows`."""
    rows, supply, count = np.empty(levels.size, np.int64), np.empty(levels.size), 0
    for i in range(levels.size):
        rows[count], supply[count] = i, levels[i]
        count += levels[i] > 0
    return rows[:count], supply[:count]


@kernel
def score(row_terms: RowTerms, rows: Array, assignment: Assignment) -> tuple[float, Array]:
    """The excess objective of an assignment to `rows`, and the level that each row pays for."""
    levels, objective = np.zeros(row_terms.penalty.size), 0.0
    for entry in range(assignment.shares.size):
        i = rows[assignment.places[entry]]
        levels[i] = max(levels[i], assignment.shares[entry])
    for i in rows:
        if row_terms.forced[i]:
            levels[i] = 1.0
        objective += row_terms.penalty[i] * levels[i]
    for j in range(assignment.excess.size):
        objective += np.inf if assignment.unmet[j] else assignment.excess[j]
    return objective, levels


def norms_of_gains(
    row_terms: RowTerms, costs: Costs, rows: Array, terms: ColumnTerms, prices: Array, gains: Array
) -> None:
    """The 1-norm, which is dual to the max norm."""
    sum_gains(costs, rows, terms, prices, False, gains)
