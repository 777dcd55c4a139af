"""The best subset of a few rows, by enumeration."""

import numpy as np

from ...records import Array, ColumnTerms, RowTerms
from ..runtime.access import load, load_costs, store
from ..runtime.jit import kernel, subroutine
from ..runtime.simd import LANES, minimum, splat, total, where

ANY_SIZE = -1


@subroutine
def search_subsets(
    costs: Array,
    lines: Array,
    rows: Array,
    forced: int,
    size: int,
    terms: ColumnTerms,
    penalty: Array,
    pairs: Array,
) -> tuple[Array, float]:
    """The best subset of `lines` with `size` of them, among them the first `forced`.

    `lines` index `costs`, and the matching `rows` index `penalty` and `pairs`, which may be empty.
    Returns the subset's places in `lines`, and its objective less the columns' offsets.
    """
    count, width, padded = lines.size, costs.shape[1], terms.weight.size
    # Depth first; each depth keeps its columns' cheapest costs and the penalties paid so far.
    nearest = np.empty(((count if size == ANY_SIZE else size) + 1) * padded)
    paid = np.zeros(count + 1)
    served = splat(0.0)
    for j in range(0, width, LANES):
        cost = load(terms.outlier, j) - load(terms.offset, j)
        store(nearest, j, cost)
        served += where(cost < np.inf, load(terms.weight, j) * cost, np.inf)
    path, best_path = np.empty(count, np.int64), np.empty(count, np.int64)
    best, best_depth, depth, following = np.inf, 0, 0, 0
    while True:
        if depth >= max(forced, size) and total(served) + paid[depth] < best:
            best, best_depth = total(served) + paid[depth], depth
            for step in range(depth):
                best_path[step] = path[step]
        while depth == size or count - following < max(size - depth, 1):
            if depth <= forced:
                return best_path[:best_depth], best
            depth -= 1
            following = path[depth] + 1
        path[depth] = following
        paid[depth + 1] = paid[depth] + penalty[rows[following]]
        served = splat(0.0)
        for step in range(depth if pairs.size else 0):
            paid[depth + 1] += pairs[rows[following], rows[path[step]]]
        for j in range(0, width, LANES):
            cost = load_costs(costs, lines[following], j) - load(terms.offset, j)
            cost = minimum(cost, load(nearest, depth * padded + j))
            store(nearest, (depth + 1) * padded + j, cost)
            served += where(cost < np.inf, load(terms.weight, j) * cost, np.inf)
        depth, following = depth + 1, following + 1


@kernel
def best_subset(
    costs: Array, rows: Array, terms: ColumnTerms, row_terms: RowTerms, pairs: Array
) -> tuple[Array, float, Array, Array]:
    """Search the subsets of `rows`, of which `costs` holds one line each, forced rows first.

    Returns the levels, the objective less its pair term (+inf if no subset serves every target),
    and the assignment: a count for each column, and the rows.
    """
    width, forced = costs.shape[1], 0
    for i in rows:
        forced += row_terms.forced[i]
    places, best = search_subsets(
        costs, np.arange(rows.size), rows, forced, ANY_SIZE, terms, row_terms.penalty, pairs
    )
    levels, linear = np.zeros(row_terms.penalty.size), 0.0
    counts, servers, size = np.zeros(width, np.int64), np.empty(width, np.int64), 0
    for j in range(width):
        cheapest = terms.outlier[j]
        for place in places:
            if costs[place, j] < cheapest:
                cheapest = costs[place, j]
                counts[j], servers[size] = 1, rows[place]
        if counts[j]:
            levels[servers[size]] = 1.0
        linear, size = linear + terms.weight[j] * cheapest, size + counts[j]
    for i in rows:
        if row_terms.forced[i]:
            levels[i] = 1.0
        linear += levels[i] * row_terms.penalty[i]
    return levels, linear if best < np.inf else np.inf, counts, servers[:size]
