"""Assign each target to its cheapest chosen rows."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.records import Array, OpenRows, padded_width, plain_terms

from .._common.arrays import ranks_in_runs
from .._costs.base import CostSource

_ENTRIES_AT_ONCE = 2**22


class Labelling(NamedTuple):
    """Rows are given by their position among the chosen ones. Of equal rows, the first serves."""

    labels: Array  # Each target's cheapest row; -1 if it is unserved.
    costs: Array  # Its unweighted cost to that row; +inf if it is unserved.
    counts: Array  # How many rows serve each target,
    places: Array  # and those rows, target after target.


def label_targets(
    source: CostSource, rows: Array, outlier: Array | float, coverage: int = 1
) -> Labelling:
    """Give each target up to `coverage` of `rows`, among those that cost less than `outlier`."""
    width, backend = source.shape[1], source.backend
    terms = plain_terms(padded_width(width))._replace(coverage=float(coverage))
    terms.outlier[:width] = outlier
    limits = np.full(padded_width(width), -np.inf)
    assignment = source.assign(terms, OpenRows(rows, np.ones(rows.size)), limits)

    # That breaks ties in any order, so read the pairs up to its last cost again.
    limits[:width] = np.minimum(np.nextafter(assignment.marginal, np.inf), outlier)
    pairs = backend.fetched(
        backend.joined(source.map(backend.gather_pairs, rows, limits, terms, limits))
    )
    places = np.repeat(np.arange(rows.size), pairs.counts)
    if coverage == 1:  # A target's pairs all cost the same, so no sort is needed.
        is_served = assignment.counts > 0
        labels = np.where(is_served, rows.size, -1)
        np.minimum.at(labels, pairs.columns, places)
        costs = np.where(is_served, assignment.marginal, np.inf)
        return Labelling(labels, costs, assignment.counts, labels[is_served])

    order = np.lexsort((pairs.values, pairs.columns))
    found = np.bincount(pairs.columns, minlength=width)
    ranks = ranks_in_runs(pairs.columns[order])
    labels, costs, cheapest = np.full(width, -1), np.full(width, np.inf), order[ranks == 0]
    labels[found > 0], costs[found > 0] = places[cheapest], pairs.values[cheapest]
    return Labelling(labels, costs, np.minimum(found, coverage), places[order[ranks < coverage]])


def costs_of_pairs(source: CostSource, rows: Array, columns: Array) -> Array:
    """The unweighted cost of each of `rows` to its entry of `columns`."""
    costs = np.empty(rows.size)
    used = np.unique(rows)
    step = _ENTRIES_AT_ONCE // source.shape[1] + 1
    for first in range(0, used.size, step):
        block = used[first : first + step]
        own = np.flatnonzero((block[0] <= rows) & (rows <= block[-1]))
        costs[own] = source.gather(block)[np.searchsorted(block, rows[own]), columns[own]]
    return costs
