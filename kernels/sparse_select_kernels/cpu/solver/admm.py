"""Restarted Halpern ADMM on a working set, in Douglas-Rachford form."""

from typing import NamedTuple

import numpy as np

from ..access import gather, load, store
from ..jit import Array, hot_kernel, hot_subroutine, kernel
from ..simd import LANES, Vec, maximum, minimum, splat, total
from ..team import Member, assemble, meet, share
from . import tuning
from .layout import Layout
from .steps import RowModel, column_step, euclidean_row_step, max_row_step

# Entries of `Iterate.scalars`.
SCALE, BUDGET_PRICE, RUN, AGE, FIRST_RESIDUAL, LAST_RESIDUAL, _SCALARS = range(7)


class Iterate(NamedTuple):
    state: Array  # W: the row step's result plus the scaled dual.
    anchor: Array  # The state at the last restart.
    point: Array  # What the column step projects.
    stiffness: Array  # The ADMM penalty of each pair's column.
    scaled_cost: Array
    levels: Array
    anchor_levels: Array
    norms: Array
    primal_sums: Array  # Per-row parts of sums.
    dual_sums: Array
    model: RowModel
    column_stiffness: Array
    thresholds: Array
    scratch: Array
    scalars: Array
    euclidean: bool


class Memory(NamedTuple):
    row_start: Array
    column: Array
    state: Array
    levels: Array
    column_stiffness: Array


@hot_subroutine
def _row_step_result(state: Vec, level: float, euclidean: bool) -> Vec:
    return level * maximum(state, 0.0) if euclidean else minimum(state, level)


@kernel
def start_iterate(
    layout: Layout, levels: Array, prices: Array, spread: Array, scale: float, euclidean: bool
) -> Iterate:
    """The state that `levels` and `prices` would have if they were optimal.

    Under the 2-norm, a row's level here is its norm.
    """
    size, rows, spare = layout.cost.size, layout.penalty.size, layout.cap.size
    model = RowModel(np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows))
    it = Iterate(
        np.empty(size), np.empty(size), np.empty(size + 1), np.empty(size), np.empty(size),
        np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows), model,
        np.empty(spare), np.zeros(spare + 1), np.empty(layout.slot.size), np.zeros(_SCALARS),
        euclidean,
    )  # fmt: skip
    it.point[size], it.scalars[SCALE] = -np.inf, scale
    for j in range(spare):
        it.column_stiffness[j] = scale * spread[j]
        it.thresholds[j] = -prices[j] / it.column_stiffness[j]
    for i in range(levels.size):
        it.levels[i] = levels[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1]):
            j = layout.column[pair]
            stiffness, gain = it.column_stiffness[0], 0.0
            if j < spare:
                stiffness, gain = it.column_stiffness[j], max(prices[j] - layout.cost[pair], 0.0)
            share_taken = levels[i] * (gain > 0)
            if euclidean:
                share_taken = min(levels[i] * gain / max(layout.penalty[i], 1e-300), 1.0)
            it.state[pair] = share_taken + gain / stiffness
            it.stiffness[pair], it.scaled_cost[pair] = stiffness, layout.cost[pair] / stiffness
    return it


@kernel
def carry_state(old: Memory, layout: Layout, it: Iterate, was: Array) -> None:
    """Copy the pairs that both sets hold; `was` gives each row's old place, or -1."""
    sources = np.full(layout.cap.size + 1, -1)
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
            if first <= source < end and j < layout.cap.size:
                state = old.state[source]
                taken = level * max(state, 0.0) if it.euclidean else min(state, level)
                ratio = old.column_stiffness[j] / it.stiffness[pair]
                it.state[pair] = taken + (state - taken) * ratio
            else:
                it.state[pair] = 0.0


@hot_subroutine
def _sum(parts: Array) -> float:
    result = splat(0.0)
    for i in range(0, parts.size, LANES):
        result += load(parts, i)
    return total(result)


@hot_subroutine
def _scale_change(member: Member, first: int, last: int, layout: Layout, it: Iterate) -> float:
    """The factor that takes the penalty part of the way to dual over primal movement."""
    for i in range(first, last):
        primal = dual = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state, anchor = load(it.state, pair), load(it.anchor, pair)
            moved = _row_step_result(state, it.levels[i], it.euclidean)
            moved -= _row_step_result(anchor, it.anchor_levels[i], it.euclidean)
            rest = state - anchor - moved
            primal += load(it.stiffness, pair) * moved * moved
            dual += load(it.stiffness, pair) * rest * rest
        it.primal_sums[i], it.dual_sums[i] = total(primal), total(dual)
    meet(member)
    primal_sum, dual_sum = _sum(it.primal_sums), _sum(it.dual_sums)
    if not (primal_sum > 0 or dual_sum > 0):
        return 1.0
    change = (dual_sum / primal_sum) ** (0.5 * tuning.SCALE_SMOOTHING)
    return min(max(change, 1 / tuning.MAX_SCALE_CHANGE), tuning.MAX_SCALE_CHANGE)


@hot_subroutine
def _restart(first: int, last: int, layout: Layout, it: Iterate, change: float) -> None:
    inverse = 1 / change
    for i in range(first, last):
        it.anchor_levels[i] = it.levels[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state = load(it.state, pair)
            taken = _row_step_result(state, it.levels[i], it.euclidean)
            state = taken + (state - taken) * inverse
            store(it.state, pair, state)
            store(it.anchor, pair, state)
            store(it.stiffness, pair, load(it.stiffness, pair) * change)
            store(it.scaled_cost, pair, load(it.scaled_cost, pair) * inverse)
        if it.euclidean and it.levels[i] > 0:
            it.levels[i] /= it.levels[i] + (1 - it.levels[i]) * inverse
            it.anchor_levels[i] = it.levels[i]


@hot_subroutine
def _reflect(first: int, last: int, layout: Layout, it: Iterate) -> None:
    for i in range(first, last):
        level = it.levels[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state = load(it.state, pair)
            taken = _row_step_result(state, level, it.euclidean)
            store(it.point, pair, 2.0 * taken - state - load(it.scaled_cost, pair))


@hot_subroutine
def _advance(first: int, last: int, layout: Layout, it: Iterate, reach: float, pull: float) -> None:
    """Step `reach` times the two steps' difference, then `pull` of the way to the anchor."""
    for i in range(first, last):
        level, squares = it.levels[i], splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            state = load(it.state, pair)
            served = maximum(load(it.point, pair) - gather(it.thresholds, layout.column, pair), 0.0)
            residual = served - _row_step_result(state, level, it.euclidean)
            squares += load(it.stiffness, pair) * residual * residual
            state += reach * residual
            store(it.state, pair, state + pull * (load(it.anchor, pair) - state))
        it.primal_sums[i] = total(squares)


@hot_kernel
def iterate(
    member: Member, layout: Layout, it: Iterate, count: int, levels: Array, prices: Array
) -> None:
    """Run `count` iterations, and write the levels (or row norms) and prices that they end on."""
    first, last = share(member, layout.row_start)
    first_group, last_group = share(member, layout.group_start)
    scratch = it.scratch[layout.group_start[first_group] :]
    scale, price = it.scalars[SCALE], it.scalars[BUDGET_PRICE]
    run, age = it.scalars[RUN], it.scalars[AGE]
    first_residual, last_residual = it.scalars[FIRST_RESIDUAL], it.scalars[LAST_RESIDUAL]
    if not assemble(member):
        return
    for _ in range(count):
        if it.euclidean:
            euclidean_row_step(first, last, layout, it.state, it.stiffness, it.levels, it.norms)
            meet(member)
        else:
            price = max_row_step(
                member, first, last, layout, it.state, it.stiffness, it.model, it.levels, price
            )
        if run <= 0:
            change = _scale_change(member, first, last, layout, it) if age else 1.0
            if not 1 / tuning.SCALE_RANGE < scale * change < tuning.SCALE_RANGE:
                change = 1.0
            scale *= change
            _restart(first, last, layout, it, change)
            for j in range(first_group * LANES, last_group * LANES):
                it.column_stiffness[j] *= change
                it.thresholds[j] /= change
        _reflect(first, last, layout, it)
        meet(member)
        column_step(
            first_group, last_group, layout, it.point, it.column_stiffness, it.thresholds, scratch
        )
        meet(member)
        run, age = run + 1, age + 1
        is_last = last_residual < 0
        # A run ends on a plain ADMM step, which damps what the reflections leave ringing.
        _advance(
            first, last, layout, it, 1.0 if is_last else 2.0, 0.0 if is_last else 1 / (run + 1)
        )
        meet(member)
        residual = np.sqrt(_sum(it.primal_sums))
        first_residual = residual if run == 1 else first_residual
        is_due = run >= tuning.SHORTEST_RUN and (
            residual <= tuning.SUFFICIENT_DECAY * first_residual
            or last_residual < residual <= tuning.NECESSARY_DECAY * first_residual
            or run >= tuning.LONGEST_RUN_SHARE * age
        )
        last_residual = -1.0 if is_due and not is_last else residual
        run = 0 if is_last else run
    for i in range(first, min(last, levels.size)):
        levels[i] = it.norms[i] if it.euclidean else it.levels[i]
    for j in range(first_group * LANES, last_group * LANES):
        prices[j] = min(max(-it.thresholds[j] * it.column_stiffness[j], 0.0), layout.cap[j])
    if member.rank == 0:
        it.scalars[SCALE], it.scalars[BUDGET_PRICE] = scale, price
        it.scalars[RUN], it.scalars[AGE] = run, age
        it.scalars[FIRST_RESIDUAL], it.scalars[LAST_RESIDUAL] = first_residual, last_residual
