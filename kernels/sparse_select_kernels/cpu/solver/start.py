"""A first subset, and prices to go with it."""

import numpy as np

from ..jit import Array, kernel, subroutine
from . import tuning
from .fill import Fill
from .heap import heapify, pop
from .scans import Costs, lower_toward, write_gains
from .terms import Terms

# Entries of the greedy search's `state`.
_OPENED, _IN_LAYER, _LAYER, _MISSES, GREEDY_STATE = range(5)
EUCLIDEAN_RATIO = 0.5


@kernel
def open_greedily(
    costs: Costs,
    rows: Array,
    terms: Terms,
    to_read: int,
    unserved: Array,
    nearest: Array,
    levels: Array,
    state: Array,
) -> int:
    """Open the best row of each small group of `rows`, which come in random order.

    The groups are sized so that about `to_read` rows are read in all.

    A coverage above 1 is built as that many layers, each a subset of its own. `nearest` holds
    each column's excess cost in the current layer, and `unserved` what that starts from.
    Returns how many rows it read, which is 0 once it has finished. It stops when a layer ends.
    """
    layers, has_budget = np.ceil(terms.coverage), terms.budget < np.inf
    gains, start = np.empty(tuning.LARGEST_GROUP), 0
    while start < rows.size and state[_LAYER] < layers and state[_OPENED] + 1 <= terms.budget:
        expected = terms.budget if has_budget else 4 * layers * (state[_IN_LAYER] + 2)
        size = min(max(int(to_read / expected), tuning.SMALLEST_GROUP), tuning.LARGEST_GROUP)
        group = rows[start : start + size]
        start += size
        write_gains(costs, group, terms, nearest, gains)
        best, best_gain = -1, -np.inf if has_budget or not state[_IN_LAYER] else 0.0
        for place in range(group.size):
            if not levels[group[place]] and gains[place] - terms.penalty[group[place]] > best_gain:
                best, best_gain = group[place], gains[place] - terms.penalty[group[place]]
        state[_MISSES] = 0 if best >= 0 else state[_MISSES] + 1
        if best >= 0:
            levels[best] = 1.0
            state[_OPENED] += 1
            state[_IN_LAYER] += 1
            lower_toward(costs, best, terms, 0.0, nearest, nearest)
        is_full = state[_OPENED] * layers >= (state[_LAYER] + 1) * terms.budget
        if is_full or (not has_budget and state[_MISSES] >= tuning.MISSES_TO_STOP):
            state[_LAYER], state[_IN_LAYER], state[_MISSES] = state[_LAYER] + 1, 0, 0
            for j in range(nearest.size):
                nearest[j] = unserved[j]
            break
    return start


@subroutine
def _quantile(values: Array, share: float, fallback: float) -> float:
    """A quantile of a sample of the finite, positive values."""
    keys, items, size = np.empty(values.size), np.empty(values.size, np.int64), 0
    for index in range(values.size):
        keys[size] = values[index]
        size += 0 < values[index] < np.inf
    stride = size // tuning.MEDIAN_SAMPLE + 1
    size = (size + stride - 1) // stride
    for index in range(size):
        keys[index] = keys[index * stride]
    heapify(keys, items, size)
    for left in range(size, int(size * (1 - share)), -1):
        fallback = pop(keys, items, left)[0]
    return fallback


@kernel
def start_prices(
    terms: Terms, levels: Array, fill: Fill, following: Array, ceiling: Array, scale: float
) -> tuple[Array, float]:
    """Prices between each column's last unit and its next, and their usual relative distance.

    A far outlier, or a huge cost that stands for a forbidden pair, would give a price that no
    optimum has, so prices stop at a few times what a whole row usually earns.
    """
    prices, ratios, marginal = np.zeros(ceiling.size), np.zeros(ceiling.size), fill.marginal
    opened = unpaid = 0.0
    for i in range(0 if terms.euclidean else levels.size):
        opened += levels[i]
        unpaid += 0.0 if terms.forced[i] else levels[i] * terms.penalty[i] / terms.coverage
    usual = _quantile(marginal, 0.5, _quantile(following, 0.5, scale))
    limit = tuning.START_PRICE_LIMIT * usual * max(marginal.size / max(opened, 1.0), 1.0)
    servers, losses, entry = np.empty(marginal.size, np.int64), np.zeros(levels.size + 1), -1
    for j in range(marginal.size):
        entry += fill.counts[j]
        servers[j] = fill.places[entry] if fill.counts[j] else levels.size
        ratios[j] = following[j] - marginal[j] if following[j] < np.inf else usual
        losses[servers[j]] += ratios[j]
    # A shut row earns about a price on its own column, and an open one must earn no less.
    least_earned = usual if terms.budget < np.inf else 0.0
    for j in range(marginal.size):
        earned = max(tuning.START_PRICE_SHARE * losses[servers[j]], least_earned)
        share = earned / losses[servers[j]] if earned < losses[servers[j]] else 1.0
        prices[j] = min(marginal[j] + share * ratios[j], limit)
        unpaid -= max(prices[j] - marginal[j], 0.0)
    surcharge = max(unpaid / marginal.size, 0.0)  # The open rows must earn their penalties.
    for j in range(marginal.size):
        prices[j] = min(prices[j] + surcharge, ceiling[j])
        ratios[j] = (ratios[j] + surcharge) / prices[j] if marginal[j] else 0.0
        ratios[j] *= ratios[j] > tuning.TIED_RATIO
    return prices, min(max(_quantile(ratios, 0.5, 1.0), tuning.LEAST_RATIO), 1.0)


@kernel
def price_spread(prices: Array, ratio: float, scale: float, uniform: bool) -> Array:
    """How far each column's price is likely to move: the unit of its ADMM penalty and its cap."""
    spread, noise = np.empty(prices.size), tuning.NEGLIGIBLE_PRICE * _quantile(prices, 0.9, 0.0)
    for j in range(prices.size):
        spread[j] = prices[j] if prices[j] > noise else 0.0
    usual = _quantile(spread, 0.5, scale)
    for j in range(prices.size):
        spread[j] = ratio * (usual if uniform else max(prices[j], tuning.LEAST_SPREAD * usual))
    return spread


@kernel
def price_ceilings(terms: Terms, row_count: int, highest: Array, finite: Array) -> Array:
    """Excess prices that some optimum stays within, from each column's summary.

    A column may buy coverage at its ceiling without changing the optimum, so the pairs that
    cost as much never enter a working set.
    """
    dearest, capacity = 0.0, terms.budget
    for i in range(terms.penalty.size):
        dearest = max(dearest, terms.penalty[i])
        capacity += terms.forced[i]
    needs_rows = False
    for j in range(highest.size):
        needs_rows |= terms.outlier[j] == np.inf and (terms.weight[j] > 0 or finite[j] < row_count)
    ceiling = np.zeros(terms.offset.size)
    for j in range(highest.size):
        weight, is_complete = terms.weight[j], finite[j] == row_count
        limit = weight * max(highest[j] - terms.offset[j], 0.0)
        if terms.budget == np.inf:
            limit = 2 * dearest + (limit if terms.coverage > 1 else 0.0)
            limit = 0.0 if weight == 0 and is_complete and needs_rows else limit
        elif not is_complete or capacity < terms.coverage:
            limit = np.inf
        if terms.outlier[j] < np.inf:
            outlier = weight * (terms.outlier[j] - terms.offset[j])
            limit = min(limit, outlier) if finite[j] >= terms.coverage else outlier
        ceiling[j] = limit
    return ceiling
