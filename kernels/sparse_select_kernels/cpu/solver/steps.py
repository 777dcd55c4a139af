"""The two proximal steps of the splitting, each exact and warm-started."""

from typing import NamedTuple

import numpy as np

from ..access import gather, load, store
from ..jit import Array, hot_subroutine
from ..simd import LANES, bits, largest, maximum, minimum, smallest, splat, total, where
from ..team import Member, meet, team_total
from .layout import Layout

_MAX_NEWTON_STEPS = 200  # They end by themselves; this only guards against rounding cycles.
_BUDGET_SLACK = 1e-14
_JUST_BELOW = 1 - 2.0**-50


class RowModel(NamedTuple):
    """Each row's level as a line in the budget's price, exact while it stays in [low, high]."""

    intercept: Array
    slope: Array
    low: Array
    high: Array


@hot_subroutine
def _fit_row(
    layout: Layout, state: Array, stiffness: Array, model: RowModel, i: int, level: float
) -> None:
    while True:
        moment = mass = splat(0.0)
        below, above = splat(-np.inf), splat(np.inf)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            value = load(state, pair)
            is_above = value > level
            weight = where(is_above, load(stiffness, pair), 0.0)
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


@hot_subroutine
def _budget_price(layout: Layout, model: RowModel, price: float) -> float:
    """The least price at which the modelled levels fit the budget: Newton in a bracket."""
    low, high = -1.0, np.inf
    for _ in range(_MAX_NEWTON_STEPS):
        spent = rate = leave_top = splat(0.0)
        for i in range(0, model.slope.size, LANES):
            slope = load(model.slope, i)
            level = load(model.intercept, i) - slope * price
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


@hot_subroutine
def max_row_step(
    member: Member,
    first: int,
    last: int,
    layout: Layout,
    state: Array,
    stiffness: Array,
    model: RowModel,
    levels: Array,
    price: float,
) -> float:
    """Set the levels of the rows `first` to `last`, and return the budget's price.

    The step is `min(state, level)`, where `sum stiffness * max(state - level, 0)` is the row's
    penalty plus the price. Only rows that leave their line's range are read again.
    """
    for i in range(first, last):
        _fit_row(layout, state, stiffness, model, i, levels[i])
    has_budget = layout.budget < np.inf
    meet(member)
    for _ in range(_MAX_NEWTON_STEPS):
        if has_budget:
            price = _budget_price(layout, model, price)
            meet(member)
        changes = 0
        for i in range(first, last):
            levels[i] = min(max(model.intercept[i] - model.slope[i] * price, 0.0), 1.0)
            if not model.low[i] - 1e-15 <= levels[i] <= model.high[i] + 1e-15:
                _fit_row(layout, state, stiffness, model, i, levels[i])
                changes += 1
        if has_budget:
            changes = team_total(member, changes)
        if not changes:
            break
    return price


@hot_subroutine
def euclidean_row_step(
    first: int,
    last: int,
    layout: Layout,
    state: Array,
    stiffness: Array,
    levels: Array,
    norms: Array,
) -> None:
    """The step is `level * max(state, 0)`. It needs the same stiffness along a row."""
    for i in range(first, last):
        squares = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            force = load(stiffness, pair) * maximum(load(state, pair), 0.0)
            squares += force * force
        norm = np.sqrt(total(squares))
        levels[i] = 1 - layout.penalty[i] / norm if norm > layout.penalty[i] else 0.0
        norms[i] = levels[i] * norm / stiffness[layout.row_start[i]] if levels[i] else 0.0


@hot_subroutine
def column_step(
    first: int,
    last: int,
    layout: Layout,
    point: Array,
    stiffness: Array,
    thresholds: Array,
    scratch: Array,
) -> None:
    """Set the simplex thresholds of the column groups `first` to `last`, within their caps."""
    for group in range(first, last):
        start, j = layout.group_start[group], group * LANES
        depth = layout.group_start[group + 1] - start
        threshold = load(thresholds, j)
        mass = count = splat(0.0)
        below, above = splat(-np.inf), splat(np.inf)
        for entry in range(0, depth, LANES):
            value = gather(point, layout.slot, start + entry)
            store(scratch, entry, value)
            is_above = value > threshold
            mass += where(is_above, value, 0.0)
            count += where(is_above, 1.0, 0.0)
            below = maximum(where(is_above, -np.inf, value), below)
            above = minimum(where(is_above, value, np.inf), above)
        # One Newton step lands at or below the root, and the later ones only climb.
        least = maximum(below - layout.coverage, 0.0 - load(layout.cap, j) / load(stiffness, j))
        threshold = maximum((mass - layout.coverage) / count, least)
        crossed = bits(threshold < below) | bits(threshold > above)
        while crossed:
            mass = count = splat(0.0)
            above = splat(np.inf)
            for entry in range(0, depth, LANES):
                value = load(scratch, entry)
                is_above = value > threshold
                mass += where(is_above, value, 0.0)
                count += where(is_above, 1.0, 0.0)
                above = minimum(where(is_above, value, np.inf), above)
            threshold = maximum((mass - layout.coverage) / count, threshold)
            crossed = bits(threshold > above)
        store(thresholds, j, threshold)
