"""Restarted Halpern ADMM on a working set, in Douglas-Rachford form.

The objective is split into the rows' part (penalties, levels and budget) and the columns' part
(costs and coverage). With a state w for each pair, and a rho for each column, an iteration is

    x = the row step at w                          (`norms` picks it)
    z = the column step at 2 x - w - cost / rho    (`column_step`)
    w = w + 2 (z - x), moved 1 / (n + 1) of the way back to the anchor

where the anchor is the state at the last restart, n iterations ago. The anchoring and the restarts
follow Lu and Yang, "Restarted Halpern PDHG for linear programming" (2024). A restart also moves rho
toward the ratio of dual to primal movement.
"""

from typing import Any, NamedTuple

import numpy as np

from ... import tuning
from ...records import AnyRowTerms, Array
from ..runtime.access import gather, load, store
from ..runtime.jit import hot_kernel, hot_subroutine, inlined, kernel
from ..runtime.simd import LANES, Vec, maximum, splat, total
from ..runtime.team import Thread, barrier, own_range, start_team
from .column_step import column_step
from .layout import Layout
from .norms import (
    anchor_row,
    new_row_model,
    optimal_share,
    rescaled_level,
    row_norm,
    row_step,
    row_step_result,
    row_step_share,
    shifted,
)
from .restarts import after_step, change_of_rho, step_and_pull

# Entries of `Iterate.scalars`. RUN counts the iterations since the last restart, and AGE all.
RHO_FACTOR, BUDGET_PRICE, RUN, AGE, FIRST_RESIDUAL, LAST_RESIDUAL, _SCALARS = range(7)


class Iterate(NamedTuple):
    state: Array  # w: the row step's result plus the scaled dual.
    anchor: Array  # The state at the last restart.
    point: Array  # What the column step projects.
    rho: Array  # That of each pair's column.
    scaled_cost: Array  # cost / rho
    levels: Array
    anchor_levels: Array
    primal_sums: Array  # Per-row parts of sums.
    dual_sums: Array
    model: tuple[Any, ...]  # What the row step keeps for each row.
    column_rho: Array
    thresholds: Array
    scratch: Array
    scalars: Array


class Memory(NamedTuple):
    """The part of an `Iterate` that outlives its working set."""

    row_start: Array
    column: Array
    state: Array
    levels: Array
    column_rho: Array


@kernel
def start_iterate(
    layout: Layout,
    row_terms: AnyRowTerms,
    levels: Array,
    prices: Array,
    price_scales: Array,
    factor: float,
) -> Iterate:
    """The state that `levels` and `prices` would have if they were optimal.

    Each column's rho is `factor` times its price scale.
    """
    size, rows, spare = layout.cost.size, layout.penalty.size, layout.cap.size
    it = Iterate(
        state=np.empty(size),
        anchor=np.empty(size),
        point=np.empty(size + 1),
        rho=np.empty(size),
        scaled_cost=np.empty(size),
        levels=np.zeros(rows),
        anchor_levels=np.zeros(rows),
        primal_sums=np.zeros(rows),
        dual_sums=np.zeros(rows),
        model=new_row_model(row_terms, rows),
        column_rho=np.empty(spare),
        thresholds=np.zeros(spare + 1),
        scratch=np.empty(layout.slot.size),
        scalars=np.zeros(_SCALARS),
    )
    it.point[size], it.scalars[RHO_FACTOR] = -np.inf, factor
    for j in range(spare):
        it.column_rho[j] = factor * price_scales[j]
        it.thresholds[j] = -prices[j] / it.column_rho[j]
    for i in range(levels.size):
        it.levels[i] = levels[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1]):
            j = layout.column[pair]
            rho, gain = it.column_rho[0], 0.0
            if j < spare:
                rho, gain = it.column_rho[j], max(prices[j] - layout.cost[pair], 0.0)
            share = optimal_share(it.model, levels[i], gain, layout.penalty[i])
            it.state[pair] = share + gain / rho
            it.rho[pair], it.scaled_cost[pair] = rho, layout.cost[pair] / rho
    return it


@kernel
def carry_state(old: Memory, layout: Layout, it: Iterate, was: Array) -> None:
    """Copy the pairs that both sets hold; `was` gives each row's old place, or -1."""
    sources = np.zeros(layout.cap.size + 1, np.int64)
    for i in range(was.size):
        if was[i] < 0:
            continue
        first, end = old.row_start[was[i]], old.row_start[was[i] + 1]
        for source in range(first, end):
            sources[old.column[source]] = source
        level = it.levels[i] = old.levels[was[i]]
        for pair in range(layout.row_start[i], layout.row_start[i + 1]):
            j = layout.column[pair]
            source = sources[j]
            if first <= source < end and old.column[source] == j < layout.cap.size:
                state = old.state[source]
                taken = row_step_share(it.model, state, level)
                ratio = old.column_rho[j] / it.rho[pair]
                it.state[pair] = taken + (state - taken) * ratio
            else:
                it.state[pair] = 0.0


@hot_subroutine
def _sum(parts: Array) -> float:
    result = splat(0.0)
    for i in range(0, parts.size, LANES):
        result += load(parts, i)
    return total(result)


@inlined
def _shares(layout: Layout, it: Iterate, i: int, pair: int, state: Vec, level: float) -> Vec:
    """The row step's result for a vector of row i's pairs."""
    return row_step_result(
        it.model, shifted(it.model, layout, it.rho, i, pair, state, False), level
    )


@hot_subroutine
def _rho_change(thread: Thread, first: int, last: int, layout: Layout, it: Iterate) -> float:
    for i in range(first, last):
        primal = dual = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state, anchor = load(it.state, pair), load(it.anchor, pair)
            before = shifted(it.model, layout, it.rho, i, pair, anchor, True)
            moved = _shares(layout, it, i, pair, state, it.levels[i])
            moved -= row_step_result(it.model, before, it.anchor_levels[i])
            rest = state - anchor - moved
            primal += load(it.rho, pair) * moved * moved
            dual += load(it.rho, pair) * rest * rest
        it.primal_sums[i], it.dual_sums[i] = total(primal), total(dual)
    barrier(thread)
    return change_of_rho(_sum(it.primal_sums), _sum(it.dual_sums))


@hot_subroutine
def _restart(first: int, last: int, layout: Layout, it: Iterate, change: float) -> None:
    """Multiply rho by `change`, keeping the shares and the duals, and anchor there."""
    inverse = 1 / change
    for i in range(first, last):
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state = load(it.state, pair)
            taken = _shares(layout, it, i, pair, state, it.levels[i])
            state = taken + (state - taken) * inverse
            store(it.state, pair, state)
            store(it.anchor, pair, state)
            store(it.rho, pair, load(it.rho, pair) * change)
            store(it.scaled_cost, pair, load(it.scaled_cost, pair) * inverse)
        it.levels[i] = it.anchor_levels[i] = rescaled_level(it.model, it.levels[i], inverse)
        anchor_row(it.model, i)


@hot_subroutine
def _reflect(first: int, last: int, layout: Layout, it: Iterate) -> None:
    for i in range(first, last):
        level = it.levels[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state = load(it.state, pair)
            taken = _shares(layout, it, i, pair, state, level)
            store(it.point, pair, 2.0 * taken - state - load(it.scaled_cost, pair))


@hot_subroutine
def _advance(
    first: int, last: int, layout: Layout, it: Iterate, length: float, pull: float
) -> None:
    """Step `length` times the two steps' difference, then `pull` of the way to the anchor."""
    for i in range(first, last):
        level, squares = it.levels[i], splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state = load(it.state, pair)
            served = maximum(load(it.point, pair) - gather(it.thresholds, layout.column, pair), 0.0)
            residual = served - _shares(layout, it, i, pair, state, level)
            squares += load(it.rho, pair) * residual * residual
            state += length * residual
            store(it.state, pair, state + pull * (load(it.anchor, pair) - state))
        it.primal_sums[i] = total(squares)


@hot_kernel
def iterate(
    thread: Thread, layout: Layout, it: Iterate, count: int, levels: Array, prices: Array
) -> None:
    """Run `count` iterations, and write the levels (or row norms) and prices that they end on."""
    first, last = own_range(thread, layout.row_start)
    first_strip, last_strip = own_range(thread, layout.strip_start)
    scratch = it.scratch[layout.strip_start[first_strip] :]
    factor, price = it.scalars[RHO_FACTOR], it.scalars[BUDGET_PRICE]
    run, age = it.scalars[RUN], it.scalars[AGE]
    first_residual, last_residual = it.scalars[FIRST_RESIDUAL], it.scalars[LAST_RESIDUAL]
    if not start_team(thread):
        return
    for _ in range(count):
        price = row_step(it.model, thread, first, last, layout, it.state, it.rho, it.levels, price)
        if run <= 0:
            change = _rho_change(thread, first, last, layout, it) if age else 1.0
            if not 1 / tuning.RHO_RANGE < factor * change < tuning.RHO_RANGE:
                change = 1.0
            factor *= change
            _restart(first, last, layout, it, change)
            for j in range(first_strip * LANES, last_strip * LANES):
                it.column_rho[j] *= change
                it.thresholds[j] /= change
        _reflect(first, last, layout, it)
        barrier(thread)
        column_step(
            first_strip, last_strip, layout, it.point, it.column_rho, it.thresholds, scratch
        )
        barrier(thread)
        run, age = run + 1, age + 1
        length, pull = step_and_pull(run, last_residual)
        _advance(first, last, layout, it, length, pull)
        barrier(thread)
        residual = np.sqrt(_sum(it.primal_sums))
        run, first_residual, last_residual = after_step(
            run, age, first_residual, last_residual, residual
        )
    for i in range(first, min(last, levels.size)):
        levels[i] = row_norm(it.model, it.levels, i)
    for j in range(first_strip * LANES, last_strip * LANES):
        prices[j] = min(max(-it.thresholds[j] * it.column_rho[j], 0.0), layout.cap[j])
    if thread.rank == 0:
        it.scalars[RHO_FACTOR], it.scalars[BUDGET_PRICE] = factor, price
        it.scalars[RUN], it.scalars[AGE] = run, age
        it.scalars[FIRST_RESIDUAL], it.scalars[LAST_RESIDUAL] = first_residual, last_residual
