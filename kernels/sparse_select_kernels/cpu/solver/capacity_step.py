"""ADMM's row step under capacities: onto `x <= y` and `demand . x <= capacity * y`.

With a multiplier m for the capacity, `x_j = min(state_j - m demand_j / rho_j, y)`. Call the pairs
with `x = y` the top, and let E be the capacity less their demand. The multiplier solves

    sum of `demand_j x_j` off the top = E y,

and y solves `sum over the top of (rho_j (state_j - y) - m demand_j) + m capacity = penalty +
price`. While the top stays the same, both are linear, so the level is a line in the budget's price.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array, CapacityTerms
from ..runtime.access import gather, load
from ..runtime.jit import hot_subroutine
from ..runtime.simd import LANES, Vec, largest, maximum, minimum, smallest, splat, total, where
from ..runtime.team import Thread, team_total
from . import quota_step
from .layout import Layout

_MOST_FITS, _MOST_ROUNDS = 30, 10
_JUST_BELOW = 1 - 2.0**-50
_LEAST_LEVEL = 1e-12
# Newton's method is exact once the top stops changing, as it does near the optimum. Until then,
# so small a step is not worth another pass.
_SMALL_STEP = 1e-4


class CapacityModel(NamedTuple):
    lines: quota_step.QuotaModel
    fitted_at: Array  # The level at which each row's line was fitted,
    drift: Array  # and how its multiplier changes with the level there.
    multiplier: Array
    anchor_multiplier: Array
    capacity: Array
    demand: Array


def new_row_model(terms: CapacityTerms, rows: int) -> CapacityModel:
    return CapacityModel(
        lines=quota_step.new_row_model(terms.quotas, rows),
        fitted_at=np.zeros(rows),
        drift=np.zeros(rows),
        multiplier=np.zeros(rows),
        anchor_multiplier=np.zeros(rows),
        capacity=terms.capacity,
        demand=terms.demand,
    )


@hot_subroutine
def _fit_row(
    layout: Layout, state: Array, rho: Array, model: CapacityModel, i: int, level: float
) -> None:
    """Find row i's multiplier at `level`, by Newton's method, and set its line there."""
    multiplier = max(model.multiplier[i] + model.drift[i] * (level - model.fitted_at[i]), 0.0)
    model.fitted_at[i], level = level, max(level, _LEAST_LEVEL)
    spare = top_moment = top_mass = load_off_top = response = 0.0
    for _ in range(_MOST_FITS):
        moment = mass = on_top = off_top = rate = below = splat(0.0)
        first_to_leave = splat(np.inf)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            value, weight = load(state, pair), load(rho, pair)
            demand = gather(model.demand, layout.column, pair)
            step = demand / weight
            is_top = value - step * multiplier > level
            moment += where(is_top, weight * value, 0.0)
            mass += where(is_top, weight, 0.0)
            on_top += where(is_top, demand, 0.0)
            off_top += where(is_top, 0.0, demand * value)
            rate += where(is_top, 0.0, demand * step)
            below = maximum(where(is_top, 0.0, value), below)
        top_moment, top_mass, spare = total(moment), total(mass), model.capacity[i] - total(on_top)
        load_off_top, response = total(off_top), total(rate)
        root = max((load_off_top - spare * level) / response, 0.0) if response else 0.0
        if not response and spare < 0:  # All demand is on top, and some must leave it.
            for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
                demand = gather(model.demand, layout.column, pair)
                ratio = (load(state, pair) - level) * load(rho, pair) / demand
                first_to_leave = minimum(where(demand > 0.0, ratio, np.inf), first_to_leave)
            multiplier = smallest(first_to_leave) * (1 + 1e-10)
            continue
        is_settled, multiplier = abs(root - multiplier) <= _SMALL_STEP * multiplier, root
        if not is_settled:
            continue
        if top_mass or multiplier or not largest(below) > _LEAST_LEVEL:
            break
        if load_off_top > spare * largest(below):  # As the level falls, the capacity binds first.
            multiplier = 1e-300
            break
        level = largest(below) * _JUST_BELOW
    drift = -spare / response if multiplier and response else 0.0
    mass_with_capacity = top_mass - drift * spare
    inverse = 1 / mass_with_capacity if mass_with_capacity > 0 else 0.0
    model.lines.intercept[i] = (top_moment - drift * load_off_top - layout.penalty[i]) * inverse
    model.lines.slope[i], model.drift[i] = layout.charge[i] * inverse, drift
    model.multiplier[i] = multiplier if level >= model.fitted_at[i] else 0.0


def row_step(
    model: CapacityModel,
    thread: Thread,
    first: int,
    last: int,
    layout: Layout,
    state: Array,
    rho: Array,
    levels: Array,
    price: float,
) -> float:
    """Newton's method on the levels. If it has not settled, the shares are still within the set."""
    last = min(last, model.capacity.size)
    for i in range(first, last):
        _fit_row(layout, state, rho, model, i, levels[i])
    for _ in range(_MOST_ROUNDS):
        quota_step.set_prices(model.lines, thread)
        changes = 0
        for i in range(first, last):
            levels[i] = quota_step.priced_level(model.lines, i)[0]
            if levels[i] != model.fitted_at[i]:
                _fit_row(layout, state, rho, model, i, levels[i])
                changes += abs(quota_step.priced_level(model.lines, i)[0] - levels[i]) > _SMALL_STEP
        changes = team_total(thread, changes)
        if not changes:
            break
    return price


def shifted(
    model: CapacityModel, layout: Layout, rho: Array, i: int, pair: int, state: Vec, at_anchor: bool
) -> Vec:
    multiplier = model.anchor_multiplier[i] if at_anchor else model.multiplier[i]
    return state - gather(model.demand, layout.column, pair) * multiplier / load(rho, pair)


def anchor_row(model: CapacityModel, i: int) -> None:
    model.anchor_multiplier[i] = model.multiplier[i]
