"""The best subset of a few rows under pair penalties, by enumeration."""

import numpy as np

from ...records import Array, ColumnTerms, RowTerms
from ..runtime.access import load, load_costs, store
from ..runtime.jit import kernel
from ..runtime.simd import LANES, minimum, splat, total, where


@kernel
def best_subset(
    costs: Array, rows: Array, terms: ColumnTerms, row_terms: RowTerms, pairs: Array
) -> tuple[Array, float, Array, Array]:
    """Search the subsets of `rows`, of which `costs` holds one line each, forced rows first.

    Returns the levels, the objective less its pair term (+inf if no subset serves every target),
    and the assignment: a count for each column, and the rows.
    """
    count, width, padded = rows.size, costs.shape[1], terms.weight.size
    # Depth first; each depth keeps its columns' cheapest costs and the penalties paid so far.
    nearest, paid = np.empty((count + 1) * padded), np.zeros(count + 1)
    for j in range(padded):
        nearest[j] = terms.outlier[j]
    path, best_path = np.empty(count, np.int64), np.empty(count, np.int64)
    forced = 0
    for i in rows:
        forced += row_terms.forced[i]
    best, best_depth, depth, following = np.inf, 0, 0, 0
    while True:
        served = splat(0.0)
        for j in range(0, width, LANES):
            cost = load(nearest, depth * padded + j)
            served += where(cost < np.inf, load(terms.weight, j) * cost, np.inf)
        if depth >= forced and total(served) + paid[depth] < best:
            best, best_depth = total(served) + paid[depth], depth
            for step in range(depth):
                best_path[step] = path[step]
        while following == count and depth > forced:
            depth -= 1
            following = path[depth] + 1
        if following == count:
            break
        path[depth], paid[depth + 1] = following, paid[depth] + row_terms.penalty[rows[following]]
        for step in range(depth):
            paid[depth + 1] += pairs[rows[following], rows[path[step]]]
        for j in range(0, width, LANES):
            cost = minimum(load_costs(costs, following, j), load(nearest, depth * padded + j))
            store(nearest, (depth + 1) * padded + j, cost)
        depth, following = depth + 1, following + 1

    levels, linear = np.zeros(row_terms.penalty.size), 0.0
    counts, servers, size = np.zeros(width, np.int64), np.empty(width, np.int64), 0
    for j in range(width):
        cheapest = terms.outlier[j]
        for step in range(best_depth):
            if costs[best_path[step], j] < cheapest:
                cheapest = costs[best_path[step], j]
                counts[j], servers[size] = 1, rows[best_path[step]]
        if counts[j]:
            levels[servers[size]] = 1.0
        linear, size = linear + terms.weight[j] * cheapest, size + counts[j]
    for i in rows:
        if row_terms.forced[i]:
            levels[i] = 1.0
        linear += levels[i] * row_terms.penalty[i]
    return levels, linear if best < np.inf else np.inf, counts, servers[:size]
