"""A first subset, and prices to go with it.

The subset is from the stochastic greedy method: Mirzasoleiman and others, "Lazier than lazy greedy"
(2015). The prices are a heuristic, as any prices give a valid bound.
"""

import numpy as np

from ... import tuning
from ...records import Array, Assignment, ColumnTerms, Costs, RowTerms
from ..runtime.jit import kernel, subroutine
from .constraint import has_budget
from .heap import heapify, pop
from .norms import norms_of_gains
from .scans import lower_toward

# Entries of the greedy search's `state`.
_OPENED, _IN_LAYER, _LAYER, _MISSES, GREEDY_STATE = range(5)


@kernel
def open_greedily(
    costs: Costs,
    rows: Array,
    terms: ColumnTerms,
    row_terms: RowTerms,
    to_read: int,
    unserved: Array,
    nearest: Array,
    levels: Array,
    state: Array,
) -> int:
    """Open the best row of each small sample of `rows`, which come in random order.

    The samples are sized so that about `to_read` rows are read in all.

    A coverage above 1 is built as that many layers, each a subset of its own. `nearest` holds
    each column's excess cost in the current layer, and `unserved` what that starts from.
    Returns how many rows it read, which is 0 once it has finished. It stops when a layer ends.
    """
    layers, budget, penalty = np.ceil(terms.coverage), row_terms.budget, row_terms.penalty
    is_limited = has_budget(budget)
    gains, start = np.empty(tuning.LARGEST_SAMPLE), 0
    while start < rows.size and state[_LAYER] < layers and state[_OPENED] + 1 <= budget:
        expected = budget if is_limited else 4 * layers * (state[_IN_LAYER] + 2)
        size = min(max(int(to_read / expected), tuning.SMALLEST_SAMPLE), tuning.LARGEST_SAMPLE)
        sample = rows[start : start + size]
        start += size
        norms_of_gains(row_terms, costs, sample, terms, nearest, gains)
        best, best_gain = -1, -np.inf if is_limited or not state[_IN_LAYER] else 0.0
        for place in range(sample.size):
            if not levels[sample[place]] and gains[place] - penalty[sample[place]] > best_gain:
                best, best_gain = sample[place], gains[place] - penalty[sample[place]]
        state[_MISSES] = 0 if best >= 0 else state[_MISSES] + 1
        if best >= 0:
            levels[best] = 1.0
            state[_OPENED] += 1
            state[_IN_LAYER] += 1
            lower_toward(costs, best, terms, 0.0, nearest, nearest)
        is_full = state[_OPENED] * layers >= (state[_LAYER] + 1) * budget
        if is_full or (not is_limited and state[_MISSES] >= tuning.MISSES_TO_STOP):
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
    row_terms: RowTerms,
    coverage: float,
    levels: Array,
    assignment: Assignment,
    following: Array,
    ceiling: Array,
    typical: float,
) -> tuple[Array, float]:
    """Prices between each column's last unit and its next, and their usual relative distance.

    `following` has the cost of each column's next unit, and `typical` stands in for unknown costs.
    A far outlier, or a huge cost that stands for a forbidden pair, would give a price that no
    optimum has, so prices stop at a few times what a whole row usually earns.
    """
    prices, ratios, marginal = np.zeros(ceiling.size), np.zeros(ceiling.size), assignment.marginal
    opened = unpaid = 0.0
    for i in range(levels.size):
        opened += levels[i]
        unpaid += 0.0 if row_terms.forced[i] else levels[i] * row_terms.penalty[i] / coverage
    usual = _quantile(marginal, 0.5, _quantile(following, 0.5, typical))
    limit = tuning.START_PRICE_LIMIT * usual * max(marginal.size / max(opened, 1.0), 1.0)
    servers, losses, entry = np.empty(marginal.size, np.int64), np.zeros(levels.size + 1), -1
    for j in range(marginal.size):
        entry += assignment.counts[j]
        servers[j] = assignment.places[entry] if assignment.counts[j] else levels.size
        ratios[j] = following[j] - marginal[j] if following[j] < np.inf else usual
        losses[servers[j]] += ratios[j]
    # With a budget, give each open row a gain of at least one usual price, like a shut row.
    least_earned = usual if has_budget(row_terms.budget) else 0.0
    for j in range(marginal.size):
        earned = max(tuning.START_PRICE_SHARE * losses[servers[j]], least_earned)
        share = earned / losses[servers[j]] if earned < losses[servers[j]] else 1.0
        prices[j] = min(marginal[j] + share * ratios[j], limit)
        unpaid -= max(prices[j] - marginal[j], 0.0)
    surcharge = max(unpaid / marginal.size, 0.0)  # The open rows must earn their penalties.
    for j in range(marginal.size):
        prices[j] = min(prices[j] + surcharge, ceiling[j])
        ratios[j] = (ratios[j] + surcharge) / prices[j] if marginal[j] else 0.0
        if not ratios[j] > tuning.TIED_RATIO:
            ratios[j] = 0.0
    return prices, min(max(_quantile(ratios, 0.5, 1.0), tuning.LEAST_RATIO), 1.0)


@kernel
def price_scales(prices: Array, ratio: float, typical: float, uniform: bool) -> Array:
    """How far each column's price is likely to move: the unit of its rho and its cap."""
    scales, noise = np.empty(prices.size), tuning.NEGLIGIBLE_PRICE * _quantile(prices, 0.9, 0.0)
    for j in range(prices.size):
        scales[j] = prices[j] if prices[j] > noise else 0.0
    usual = _quantile(scales, 0.5, typical)
    for j in range(prices.size):
        scales[j] = ratio * (usual if uniform else max(prices[j], tuning.LEAST_PRICE_SCALE * usual))
    return scales
