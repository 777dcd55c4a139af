"""The set of levels under quotas: `least_g <= sum of y in group g <= most_g`, and a budget.

The groups lie within the budget's one set of all rows, so a greedy choice maximises any linear
function. The multipliers of a group and of the budget add up to that group's price.
"""

import numpy as np

from ...records import Array, QuotaTerms
from ..runtime.jit import kernel, subroutine
from .arrays import taken
from .heap import heapify, pop

_ROUNDING = 1e-12


@kernel
def choose_levels(
    quotas: QuotaTerms, rows: Array, profits: Array, limits: Array
) -> tuple[Array, Array, bool]:
    """Maximise `profits . y` with `0 <= y <= limits`, which all have an entry for each of `rows`.

    Returns y, each group's price, and whether the quotas could be met. `rows` may repeat.
    """
    levels, keys, items = np.zeros(rows.size), np.empty(rows.size), np.empty(rows.size, np.int64)
    owed, room, prices = quotas.least.copy(), quotas.most.copy(), np.full(quotas.most.size, np.inf)
    waiting, all_owed, is_feasible = 0, 0.0, True
    for g in range(owed.size):
        owed[g] = max(owed[g], 0.0)
        all_owed, is_feasible = all_owed + owed[g], is_feasible and owed[g] <= room[g]
    for place in range(rows.size):
        levels[place] = limits[place] * quotas.forced[rows[place]]
        keys[waiting], items[waiting] = -profits[place], place
        waiting += not quotas.forced[rows[place]]
    heapify(keys, items, waiting)
    # What the groups' minima leave of the budget may be spent, and of the least total must be.
    may, must = quotas.budget - all_owed, quotas.least_total - all_owed
    is_feasible, budget_price = is_feasible and may >= 0, np.inf
    while waiting and (max(all_owed, must) > _ROUNDING or (may > 0 and budget_price > 0)):
        place, waiting = pop(keys, items, waiting)[1], waiting - 1
        g, profit = quotas.group[rows[place]], profits[place]
        due = min(limits[place], owed[g])
        extra = max(min(limits[place] - due, room[g] - due, may if profit > 0 else must), 0.0)
        if may > 0 and (extra or profit <= 0):
            budget_price = profit if extra else min(budget_price, 0.0)
        owed[g], room[g], all_owed = owed[g] - due, room[g] - due - extra, all_owed - due
        levels[place], may, must = due + extra, may - extra, must - extra
        prices[g] = profit if levels[place] else prices[g]
    if may > 0:
        budget_price = min(budget_price, 0.0)
    for g in range(prices.size):
        prices[g] = min(prices[g], budget_price) if room[g] > 0 else prices[g]
    return levels, prices, is_feasible and max(all_owed, must) <= _ROUNDING


@subroutine
def _best(quotas: QuotaTerms, rows: Array, gains: Array) -> tuple[Array, Array, bool]:
    profits = np.empty(rows.size)
    for place in range(rows.size):
        profits[place] = gains[place] - quotas.penalty[rows[place]]
    return choose_levels(quotas, rows, profits, np.ones(rows.size))


def best_rows(quotas: QuotaTerms, rows: Array, gains: Array) -> tuple[float, float, float]:
    """As `constraint.best_rows`, but with no one price. If no levels are feasible, all is paid."""
    levels, _, is_feasible = _best(quotas, rows, gains)
    earned = paid = 0.0
    for place in range(rows.size):
        earned += levels[place] * gains[place]
        paid += levels[place] * quotas.penalty[rows[place]]
    return earned, paid if is_feasible else np.inf, np.nan


def flip_costs(quotas: QuotaTerms, rows: Array, gains: Array) -> Array:
    prices, costs = _best(quotas, rows, gains)[1], np.empty(rows.size)
    for place in range(rows.size):
        i = rows[place]
        cost = prices[quotas.group[i]] + quotas.penalty[i] - gains[place]
        costs[place] = -np.inf if quotas.forced[i] else cost
    return costs


def narrowed(quotas: QuotaTerms, rows: Array, forced: Array) -> QuotaTerms:
    least, most, count = quotas.least.copy(), quotas.most.copy(), 0
    for i in rows:
        if forced[i] and not quotas.forced[i]:
            least[quotas.group[i]] -= 1
            most[quotas.group[i]] -= 1
            count += 1
    return QuotaTerms(
        penalty=taken(quotas.penalty, rows),
        forced=taken(forced, rows),
        budget=quotas.budget - count,
        least_total=quotas.least_total - count,
        group=taken(quotas.group, rows),
        least=least,
        most=most,
    )
