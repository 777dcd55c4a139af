"""The iteration of `solver.admm` on every pair of a tiny problem, with one rho.

A vector holds neighbouring columns of one row. So nothing is gathered, and the state stays in the
first cache. With a problem in each lane, an iteration is a little quicker, but each problem waits
for the slowest of eight, which costs more.
"""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...records import Array
from ..runtime.access import load_wide, store
from ..runtime.jit import hot_subroutine, inlined, subroutine
from ..runtime.simd import (
    WIDE_LANES,
    Vec,
    largest,
    maximum,
    minimum,
    splat_wide,
    total,
    where,
    whole_vectors,
)
from ..solver.bound import lagrangian
from ..solver.constraint import budget_price, has_budget
from ..solver.restarts import after_step, change_of_rho, step_and_pull
from .proof import offer_levels, offer_prices, shifted_costs
from .tiny import LEAST, LOWER, UPPER, Best, Tiny, gap_of

# Entries of `Iterate.scalars`.
_RHO, _BUDGET_PRICE, _RUN, _AGE, _FIRST_RESIDUAL, _LAST_RESIDUAL, _SCALARS = range(7)
_LEAST_PRICE_SHARE = 1e-3  # Of a cap: it gives tied costs a scale.


class Iterate(NamedTuple):
    cost: Array  # Excess costs.
    state: Array
    anchor: Array
    point: Array  # What the column step projects.
    thresholds: Array
    cap: Array
    prices: Array
    levels: Array  # Under the 2-norm, the factors of the row step.
    anchor_levels: Array
    norms: Array
    intercept: Array  # A level is `intercept - slope * the budget's price`, within [0, 1].
    slope: Array
    charge: Array
    budget: float
    scalars: Array


@subroutine
def start_iterate(tiny: Tiny, dearest_penalty: float) -> Iterate:
    """Start from even levels, and from each column's second cheapest cost as its price."""
    count, terms, budget = tiny.rows.size, tiny.terms, tiny.row_terms.budget
    pairs, padded = count * tiny.stride, whole_vectors(count, WIDE_LANES)
    it = Iterate(
        np.empty(pairs), np.empty(pairs), np.empty(pairs), np.empty(pairs), np.empty(tiny.stride),
        np.empty(tiny.stride), np.empty(tiny.stride), np.empty(count), np.empty(count),
        np.empty(count), np.zeros(padded), np.zeros(padded),
        np.zeros(padded), budget, np.zeros(_SCALARS),
    )  # fmt: skip
    scale = splat_wide(0.0)
    for j in range(0, tiny.stride, WIDE_LANES):
        weight, offset = load_wide(terms.weight, j), load_wide(terms.offset, j)
        cap = weight * maximum(load_wide(tiny.highest, j) - offset, 0.0) + 2 * dearest_penalty
        skipping = load_wide(terms.outlier, j) - offset
        skipping = where(skipping < np.inf, weight * skipping, np.inf)
        cheapest = second = cap = minimum(skipping, cap)
        for i in range(count):
            cost = shifted_costs(tiny, i, j)
            cost = where(cost < np.inf, weight * cost, np.inf)
            store(it.cost, i * tiny.stride + j, cost)
            second, cheapest = minimum(maximum(cost, cheapest), second), minimum(cost, cheapest)
        # With forbidden pairs, no price is known at which the budget goes to a row that can serve.
        store(it.cap, j, where(load_wide(tiny.finite, j) < count, skipping, cap))
        store(it.prices, j, second)
        scale += second + _LEAST_PRICE_SHARE * cap
    factor = tuning.SMALL_TWO_NORM_RHO if tiny.has_two_norm else tuning.SMALL_RHO
    rho = it.scalars[_RHO] = factor * total(scale) / tiny.width if total(scale) else 1.0
    even = (min(budget, count) if has_budget(budget) else terms.coverage) / count
    for i in range(count):
        level = it.levels[i] = 1.0 if tiny.row_terms.forced[i] else even
        it.charge[i] = not tiny.row_terms.forced[i]
        for j in range(0, tiny.stride, WIDE_LANES):
            gain = load_wide(it.prices, j) - load_wide(it.cost, i * tiny.stride + j)
            store(it.state, i * tiny.stride + j, where(gain > 0.0, level + gain * (1 / rho), 0.0))
    return it


@inlined
def _add_above(value: Vec, threshold: Vec, sums: Vec, counts: Vec) -> tuple[Vec, Vec]:
    is_above = value > threshold
    return where(is_above, sums + value, sums), where(is_above, counts + 1.0, counts)


@inlined
def _row_shares(tiny: Tiny, state: Vec, level: float) -> Vec:
    return level * maximum(state, 0.0) if tiny.has_two_norm else minimum(state, level)


@inlined
def _two_norm_row_step(tiny: Tiny, it: Iterate, inverse_rho: float) -> None:
    for i in range(it.levels.size):
        squares = splat_wide(0.0)
        for pair in range(i * tiny.stride, (i + 1) * tiny.stride, WIDE_LANES):
            value = maximum(load_wide(it.state, pair), 0.0)
            squares += value * value
        norm = np.sqrt(total(squares))
        it.norms[i] = max(norm - tiny.row_terms.penalty[i] * inverse_rho, 0.0)
        it.levels[i] = it.norms[i] / norm if norm else 0.0


@inlined
def _max_norm_row_step(tiny: Tiny, it: Iterate, inverse_rho: float) -> None:
    """One Newton step from the last levels, which is exact once the iteration has settled."""
    for i in range(it.levels.size):
        if tiny.row_terms.forced[i]:
            it.intercept[i] = 1.0
            continue
        level = it.levels[i]
        moment = mass = top = splat_wide(0.0)
        for pair in range(i * tiny.stride, (i + 1) * tiny.stride, WIDE_LANES):
            value = load_wide(it.state, pair)
            moment, mass = _add_above(value, level, moment, mass)
            top = maximum(value, top)
        above, inverse = (total(moment), 1 / total(mass)) if total(mass) else (largest(top), 1.0)
        it.intercept[i] = (above - tiny.row_terms.penalty[i] * inverse_rho) * inverse
        it.slope[i] = inverse * inverse_rho
    price = it.scalars[_BUDGET_PRICE]
    if has_budget(it.budget):
        price = it.scalars[_BUDGET_PRICE] = budget_price(it, it.intercept, it.slope, price)
    for i in range(it.levels.size):
        it.levels[i] = min(max(it.intercept[i] - it.slope[i] * price, 0.0), 1.0)


@hot_subroutine
def _restart(tiny: Tiny, it: Iterate) -> None:
    """Change rho, keeping the shares and the duals, and anchor there."""
    primal = dual = splat_wide(0.0)
    for i in range(it.levels.size if it.scalars[_AGE] else 0):
        for pair in range(i * tiny.stride, (i + 1) * tiny.stride, WIDE_LANES):
            state, anchor = load_wide(it.state, pair), load_wide(it.anchor, pair)
            moved = _row_shares(tiny, state, it.levels[i])
            moved -= _row_shares(tiny, anchor, it.anchor_levels[i])
            primal += moved * moved
            dual += (state - anchor - moved) * (state - anchor - moved)
    change = change_of_rho(total(primal), total(dual))
    it.scalars[_RHO] *= change
    for i in range(it.levels.size):
        level = it.levels[i]
        for pair in range(i * tiny.stride, (i + 1) * tiny.stride, WIDE_LANES):
            taken = _row_shares(tiny, load_wide(it.state, pair), level)
            state = taken + (load_wide(it.state, pair) - taken) * (1 / change)
            store(it.state, pair, state)
            store(it.anchor, pair, state)
        if tiny.has_two_norm:
            level /= level + (1 - level) / change
        it.levels[i] = it.anchor_levels[i] = level


@inlined
def _column_step(tiny: Tiny, it: Iterate) -> None:
    """Two Newton steps for each column: the first lands at or below the root, the second climbs.

    Each has a loop of its own, so that the divisions of neighbouring vectors overlap.
    """
    inverse_rho, coverage = 1 / it.scalars[_RHO], tiny.terms.coverage
    for j in range(0, tiny.stride, WIDE_LANES):
        threshold, top = -inverse_rho * load_wide(it.prices, j), splat_wide(-np.inf)
        mass = above = splat_wide(0.0)
        for i in range(it.levels.size):
            pair = i * tiny.stride + j
            state = load_wide(it.state, pair)
            point = 2.0 * _row_shares(tiny, state, it.levels[i]) - state
            point -= inverse_rho * load_wide(it.cost, pair)
            store(it.point, pair, point)
            mass, above = _add_above(point, threshold, mass, above)
            top = maximum(point, top)
        least = maximum(top - coverage, -inverse_rho * load_wide(it.cap, j))
        store(it.thresholds, j, maximum((mass - coverage) / above, least))
    for j in range(0, tiny.stride, WIDE_LANES):
        threshold = load_wide(it.thresholds, j)
        mass = above = splat_wide(0.0)
        for i in range(it.levels.size):
            point = load_wide(it.point, i * tiny.stride + j)
            mass, above = _add_above(point, threshold, mass, above)
        threshold = maximum((mass - coverage) / above, threshold)
        store(it.thresholds, j, threshold)
        store(it.prices, j, -it.scalars[_RHO] * threshold)


@inlined
def _advance(tiny: Tiny, it: Iterate, length: float, pull: float) -> float:
    """Returns the residual."""
    squares = splat_wide(0.0)
    for i in range(it.levels.size):
        level = it.levels[i]
        for j in range(0, tiny.stride, WIDE_LANES):
            pair = i * tiny.stride + j
            state = load_wide(it.state, pair)
            residual = maximum(load_wide(it.point, pair) - load_wide(it.thresholds, j), 0.0)
            residual -= _row_shares(tiny, state, level)
            squares += residual * residual
            state += length * residual
            store(it.state, pair, state + pull * (load_wide(it.anchor, pair) - state))
    return np.sqrt(total(squares))


@hot_subroutine
def _iterate(tiny: Tiny, it: Iterate, count: int) -> None:
    now = it.scalars
    for _ in range(count):
        if tiny.has_two_norm:
            _two_norm_row_step(tiny, it, 1 / now[_RHO])
        else:
            _max_norm_row_step(tiny, it, 1 / now[_RHO])
        if now[_RUN] <= 0:
            _restart(tiny, it)
        now[_RUN], now[_AGE] = now[_RUN] + 1, now[_AGE] + 1
        length, pull = step_and_pull(now[_RUN], now[_LAST_RESIDUAL])
        _column_step(tiny, it)
        residual = _advance(tiny, it, length, pull)
        now[_RUN], now[_FIRST_RESIDUAL], now[_LAST_RESIDUAL] = after_step(
            now[_RUN], now[_AGE], now[_FIRST_RESIDUAL], now[_LAST_RESIDUAL], residual
        )


@subroutine
def solve(tiny: Tiny, tol: float, max_iter: int, best: Best) -> int:
    """Improve `best` until its gap is within `tol`, and return the iterations."""
    penalty, iterations = tiny.row_terms.penalty, 0
    it = start_iterate(tiny, penalty.max())
    levels = it.norms if tiny.has_two_norm else it.levels
    while gap_of(best) > tol and iterations < max_iter:
        count = min(max(tuning.SMALL_ROUND, iterations // 6), max_iter - iterations)
        _iterate(tiny, it, count)
        iterations += count
        gains = offer_prices(tiny, it.prices, best)
        at_least = lagrangian(penalty, tiny.terms.coverage, levels, it.prices, gains)
        if not at_least - best.values[LOWER] > tol * (best.values[UPPER] - best.values[LEAST]):
            offer_levels(tiny, levels, tuning.SMALL_SNAP / iterations, best)
    return iterations
