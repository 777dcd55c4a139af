"""ADMM's row step under quotas: that of `max_norm`, with a price for each group.

A minimum can make a price negative. A row whose penalty and price sum to less than 0 opens fully,
whatever its shares, so a sum of levels jumps at each price that cancels a penalty.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array, QuotaTerms
from ..runtime.jit import hot_subroutine, inlined, subroutine
from ..runtime.team import Thread, barrier, team_total
from .constraint import MAX_NEWTON_STEPS
from .layout import Layout
from .max_norm import fit_row, is_on_line

_SLACK = 1e-13
_PLAIN_STEPS = 3  # After so many Newton steps, the answer is probably at a jump.


class QuotaModel(NamedTuple):
    """A `RowModel`, and the rows that are not forced, group by group."""

    intercept: Array
    slope: Array
    low: Array
    high: Array
    quotas: QuotaTerms
    members: Array
    starts: Array
    prices: Array  # For each group, and last for the budget.


@subroutine
def new_row_model(quotas: QuotaTerms, rows: int) -> QuotaModel:
    groups = quotas.least.size
    starts, members = np.zeros(groups + 2, np.int64), np.empty(rows, np.int64)
    for i in range(quotas.group.size):
        starts[quotas.group[i] + 2] += not quotas.forced[i]
    for g in range(groups):
        starts[g + 2] += starts[g + 1]
    for i in range(quotas.group.size):
        if not quotas.forced[i]:
            members[starts[quotas.group[i] + 1]] = i
            starts[quotas.group[i] + 1] += 1
    lines = np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows)
    return QuotaModel(*lines, quotas, members, starts, np.zeros(groups + 1))


@hot_subroutine
def _spending(model: QuotaModel, owner: int, price: float) -> tuple[float, float, float]:
    """The least and the greatest sum of levels at `price`, and how fast it falls there.

    `owner` is a group, or else the budget, for which each group's sum stays within its limits.
    """
    quotas, groups = model.quotas, model.prices.size - 1
    least = most = rate = 0.0
    for g in range(owner if owner < groups else 0, min(owner + 1, groups)):
        own = jump = own_rate = 0.0
        for i in model.members[model.starts[g] : model.starts[g + 1]]:
            level, paid = model.intercept[i] - model.slope[i] * price, quotas.penalty[i] + price
            level = 1.0 if paid < 0 else min(max(level, 0.0), 1.0)
            own, jump = own + level, jump + (1 - level) * (paid == 0)
            own_rate += model.slope[i] * (0 < level < 1)
        if owner < groups:
            return own, own + jump, own_rate
        least += min(max(own, quotas.least[g]), quotas.most[g])
        most += min(max(own + jump, quotas.least[g]), quotas.most[g])
        rate += own_rate * (quotas.least[g] < own < quotas.most[g])
    return least, most, rate


@hot_subroutine
def _inner_price(model: QuotaModel, owner: int, low: float, high: float) -> float:
    """The jump nearest to the middle of the bracket, or else that middle."""
    groups = model.prices.size - 1
    rows = model.members[model.starts[owner * (owner < groups)] :]
    rows = rows[: model.starts[min(owner + 1, groups)] - model.starts[owner * (owner < groups)]]
    lowest, highest = np.inf, -np.inf  # Beyond these prices, every level is 1, or 0.
    for i in rows:
        lowest = min(lowest, -model.quotas.penalty[i])
        highest = max(highest, -model.quotas.penalty[i])
        highest = max(highest, model.intercept[i] / model.slope[i] if model.slope[i] else highest)
    middle = 0.5 * (max(low, lowest) + min(high, highest))
    best, distance = middle, np.inf
    for i in rows:
        jump = -model.quotas.penalty[i]
        if low < jump < high and abs(jump - middle) < distance:
            best, distance = jump, abs(jump - middle)
    return best


@hot_subroutine
def _set_price(model: QuotaModel, owner: int, least: float, most: float, usual: float) -> None:
    """To the price nearest to `usual` at which the owner's levels sum to `least` to `most`."""
    price, low, high, slack = usual, -np.inf, np.inf, _SLACK * max(least, 1.0)
    for step in range(MAX_NEWTON_STEPS):
        spent, with_jump, rate = _spending(model, owner, price)
        if spent > most + slack:
            low, least, excess = price, most, spent - most
        elif with_jump < least - slack:
            high, most, excess = price, least, with_jump - least
        else:
            break
        slack, guess = _SLACK * max(least, 1.0), price + excess / rate
        if guess == price:
            break
        if not step and low < model.prices[owner] < high:
            guess = model.prices[owner]
        elif not low < guess < high or step % (_PLAIN_STEPS + 1) == _PLAIN_STEPS:
            guess = _inner_price(model, owner, low, high)
        if not low < guess < high:
            break
        price = guess
    model.prices[owner] = price


@hot_subroutine
def set_prices(model: QuotaModel, thread: Thread) -> None:
    """Those at which the lines' levels keep to the quotas. Every thread must come by."""
    quotas, groups = model.quotas, model.prices.size - 1
    barrier(thread)
    if thread.rank == 0:
        _set_price(model, groups, quotas.least_total, quotas.budget, 0.0)
        for g in range(groups):
            _set_price(model, g, quotas.least[g], quotas.most[g], model.prices[groups])
    barrier(thread)


@inlined
def priced_level(model: QuotaModel, i: int) -> tuple[float, bool]:
    """Row i's level, and whether it follows from the row's line."""
    price = model.prices[model.quotas.group[i]]
    if model.quotas.penalty[i] + price < 0 and not model.quotas.forced[i]:
        return 1.0, False
    return min(max(model.intercept[i] - model.slope[i] * price, 0.0), 1.0), True


def row_step(
    model: QuotaModel,
    thread: Thread,
    first: int,
    last: int,
    layout: Layout,
    state: Array,
    rho: Array,
    levels: Array,
    price: float,
) -> float:
    last = min(last, model.quotas.group.size)
    for i in range(first, last):
        fit_row(layout, state, rho, model, i, levels[i])
    for _ in range(MAX_NEWTON_STEPS):
        set_prices(model, thread)
        changes = 0
        for i in range(first, last):
            levels[i], follows_line = priced_level(model, i)
            if follows_line and not is_on_line(model, i, levels[i]):
                fit_row(layout, state, rho, model, i, levels[i])
                changes += 1
        changes = team_total(thread, changes)
        if not changes:
            break
    return price
