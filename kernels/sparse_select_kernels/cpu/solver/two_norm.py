"""The steps that depend on the norm, where a row pays `penalty_i |z_i|_2`.

This is the model of Elhamifar, Sapiro and Sastry, "Dissimilarity-based sparse subset selection"
(2016), with p = 2. Outside ADMM a row's level is its norm. Inside, it is the factor in the row step
`level * max(state, 0)`, where `level = max(1 - penalty / |rho max(state, 0)|_2, 0)`.
"""

from typing import NamedTuple

import numpy as np

from ...constants import NEGLIGIBLE
from ...records import Array, Assignment, ColumnTerms, Costs, RowTerms, TwoNormRows
from ..runtime.access import load
from ..runtime.jit import kernel
from ..runtime.simd import LANES, Vec, maximum, splat, total
from ..runtime.team import Thread, barrier
from .heap import pop
from .layout import Layout
from .scans import lower_toward, sum_gains

_UNLIMITED_SUPPLY = 1e150  # That of a row with no penalty.


class RowNorms(NamedTuple):
    norms: Array


def new_row_model(row_terms: RowTerms, rows: int) -> RowNorms:
    return RowNorms(np.zeros(rows))


def row_step(
    model: RowNorms,
    thread: Thread,
    first: int,
    last: int,
    layout: Layout,
    state: Array,
    rho: Array,
    levels: Array,
    price: float,
) -> float:
    """It needs the same rho all along a row."""
    for i in range(first, last):
        squares = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            dual = load(rho, pair) * maximum(load(state, pair), 0.0)
            squares += dual * dual
        norm = np.sqrt(total(squares))
        levels[i] = 1 - layout.penalty[i] / norm if norm > layout.penalty[i] else 0.0
        model.norms[i] = levels[i] * norm / rho[layout.row_start[i]] if levels[i] else 0.0
    barrier(thread)
    return price


def row_step_result(model: RowNorms, state: Vec, level: float) -> Vec:
    return level * maximum(state, 0.0)


def row_step_share(model: RowNorms, state: float, level: float) -> float:
    return level * max(state, 0.0)


def optimal_share(model: RowNorms, norm: float, gain: float, penalty: float) -> float:
    return min(norm * gain / max(penalty, 1e-300), 1.0)


def rescaled_level(model: RowNorms, level: float, inverse_change: float) -> float:
    return level / (level + (1 - level) * inverse_change) if level > 0 else level


def row_norm(model: RowNorms, levels: Array, i: int) -> float:
    return model.norms[i]


def tighten(
    open_rows: TwoNormRows, place: int, cost: float, left: float, found: tuple[float, float, float]
) -> tuple[float, float, float]:
    """At the price `cost + left / supply`, this row alone would supply what is left."""
    return min(found[0], cost + left / open_rows.supply[place]), 0.0, 0.0


def take_shares(
    open_rows: TwoNormRows,
    keys: Array,
    items: Array,
    waiting: int,
    coverage: float,
    limit: float,
    places: Array,
    shares: Array,
) -> tuple[int, float, float, float]:
    """Water-filling: raise the price, up to `limit`, until `sum supply * (price - cost)` is 1."""
    taken, left, supply, cost = 0, 1.0, 0.0, 0.0
    while taken < waiting:
        following, places[taken] = pop(keys, items, waiting - taken)
        if supply * (following - cost) >= left:
            break
        left, cost = left - supply * (following - cost), following
        supply += open_rows.supply[places[taken]]
        shares[taken] = cost
        taken += 1
    rise, spent = min(left / supply, limit - cost), 0.0
    for index in range(taken):
        own_cost = shares[index]
        shares[index] = open_rows.supply[places[index]] * (cost - own_cost + rise)
        spent += shares[index] * own_cost
    left -= supply * rise if taken else 0.0
    return taken, spent, left if left > NEGLIGIBLE else 0.0, cost + rise


@kernel
def row_supplies(row_terms: RowTerms, norms: Array) -> tuple[Array, Array]:
    """The fields of `TwoNormRows`: at an optimum, `z_ij = norm_i / penalty_i * (price - cost)`."""
    rows, supply, count = np.empty(norms.size, np.int64), np.empty(norms.size), 0
    for i in range(norms.size):
        rows[count], supply[count] = i, min(norms[i] / row_terms.penalty[i], _UNLIMITED_SUPPLY)
        count += norms[i] > 0
    return rows[:count], supply[:count]


@kernel
def score(row_terms: RowTerms, rows: Array, assignment: Assignment) -> tuple[float, Array]:
    """The excess objective of an assignment to `rows`, and each row's norm."""
    norms, objective = np.zeros(row_terms.penalty.size), 0.0
    for entry in range(assignment.shares.size):
        norms[rows[assignment.places[entry]]] += assignment.shares[entry] ** 2
    for i in rows:
        norms[i] = np.sqrt(norms[i])
        objective += row_terms.penalty[i] * norms[i]
    for j in range(assignment.excess.size):
        objective += np.inf if assignment.unmet[j] else assignment.excess[j]
    return objective, norms


@kernel
def fit_levels(
    row_terms: RowTerms, terms: ColumnTerms, rows: Array, norms: Array, snap: float
) -> Array:
    """Any norms are feasible. Those within `snap` of 0 are rounded, and free rows are opened."""
    fitted = np.zeros(norms.size)
    for i in rows:
        if not row_terms.penalty[i]:
            fitted[i] = 1.0
        elif norms[i] > snap:
            fitted[i] = norms[i]
    return fitted


def norms_of_gains(
    row_terms: RowTerms,
    costs: Costs,
    rows: Array,
    terms: ColumnTerms,
    prices: Array,
    gains: Array,
) -> None:
    sum_gains(costs, rows, terms, prices, True, gains)
    for place in range(rows.size):
        gains[place] = np.sqrt(gains[place])


@kernel
def lower_prices(
    costs: Costs, rows: Array, terms: ColumnTerms, penalty: Array, gains: Array, prices: Array
) -> Array:
    """Dual feasible prices: no row's gain, now `gains[row]`, exceeds its penalty at them.

    A row that gains too much shrinks each `price - cost` by the factor `penalty / gain`.
    """
    lowered = prices.copy()
    for row in rows:
        if gains[row] > penalty[row]:
            lower_toward(costs, row, terms, penalty[row] / gains[row], prices, lowered)
    return lowered
