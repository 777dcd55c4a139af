"""The compiled parts of `sparse_select._selection.exact.regions`, which has the mathematics."""

import numpy as np

from ...records import Array
from ..runtime.jit import kernel
from ..swaps.subset import Restricted


@kernel
def border_caps(instance: Restricted, prices: Array, region_of: Array, owner: Array) -> Array:
    """Each column's cap in its `owner`: its cheapest foreign row's cost, or its price if more."""
    listed, caps = instance.by_column, instance.cap.copy()
    for j in range(caps.size):
        for entry in range(listed.starts[j], listed.starts[j + 1]):
            if region_of[listed.places[entry]] != owner[j]:
                caps[j] = max(listed.values[entry], prices[j])
                break
        if owner[j] < 0:
            caps[j] = prices[j]
    return caps


@kernel
def understatements(
    instance: Restricted, prices: Array, region_of: Array, owner: Array, caps: Array, chosen: Array
) -> tuple[Array, Array]:
    """By how much the regions understate each column's cost, and what its last unit costs."""
    listed, errors, last = instance.by_column, np.empty(caps.size), instance.cap.copy()
    for j in range(caps.size):
        error, units, own_units = 0.0, 0, 0
        for entry in range(listed.starts[j], listed.starts[j + 1]):
            i, cost = listed.places[entry], listed.values[entry]
            if not chosen[i]:
                continue
            if units < instance.coverage:
                error, units = error + cost, units + 1
                last[j] = cost if units == instance.coverage else last[j]
            if owner[j] < 0 or region_of[i] != owner[j]:
                error += max(prices[j] - cost, 0.0)
            elif own_units < instance.coverage and cost < caps[j]:
                error, own_units = error - cost, own_units + 1
        error += (instance.coverage - units) * instance.cap[j]
        errors[j] = error - (instance.coverage - own_units) * caps[j]
    return errors, last


@kernel
def share_out(values: Array, starts: Array, total: int) -> tuple[Array, Array]:
    """Give each region a count, so that they sum to `total` at the least sum of values.

    The value of the count c in the region r is `values[starts[r] + c]`. Returns the best counts,
    and for each of `values` the least sum that includes it. This is a multiple-choice knapsack,
    solved by dynamic programming from both ends.
    """
    regions = starts.size - 1
    after = np.full((regions + 1, total + 1), np.inf)  # Of the later regions, by their count.
    after[regions, 0] = 0.0
    for r in range(regions - 1, -1, -1):
        for count in range(starts[r + 1] - starts[r]):
            for left in range(count, total + 1):
                value = values[starts[r] + count] + after[r + 1, left - count]
                after[r, left] = min(after[r, left], value)
    counts, sums = np.zeros(regions, np.int64), np.full(values.size, np.inf)
    before, unshared = after[regions].copy(), total
    for r in range(regions):
        following, least = np.full(total + 1, np.inf), np.inf
        for count in range(starts[r + 1] - starts[r]):
            option = starts[r] + count
            for used in range(count, total + 1):
                value = before[used - count] + values[option]
                following[used] = min(following[used], value)
                sums[option] = min(sums[option], value + after[r + 1, total - used])
            if count <= unshared and values[option] + after[r + 1, unshared - count] < least:
                counts[r], least = count, values[option] + after[r + 1, unshared - count]
        before, unshared = following, unshared - counts[r]
    return counts, sums
