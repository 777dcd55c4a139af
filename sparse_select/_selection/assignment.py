"""Assign each target to its cheapest chosen rows."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.solver.terms import padded_width, plain_terms

from .._checks import Array
from .._sources.seam import CostSource


class Assignment(NamedTuple):
    """Rows are given by their position among the chosen ones. Of equal rows, the first serves."""

    labels: Array  # Each target's cheapest row; -1 if it is unserved.
    costs: Array  # Its unweighted cost to that row; +inf if it is unserved.
    counts: Array  # How many rows serve each target,
    places: Array  # and those rows, target after target.


def assign(
    source: CostSource, rows: Array, outlier: Array | float, coverage: int = 1
) -> Assignment:
    """Give each target up to `coverage` of `rows`, among those that cost less than `outlier`."""
    width, backend = source.shape[1], source.backend
    terms = plain_terms(padded_width(width))._replace(coverage=float(coverage))
    terms.outlier[:width] = outlier
    below = np.full(padded_width(width), -np.inf)
    fill = source.fill(rows, terms, np.ones(rows.size), below)

    # The fill breaks ties in any order, so read the pairs up to its last cost again.
    below[:width] = np.minimum(np.nextafter(fill.marginal, np.inf), outlier)
    pairs = backend.fetched(
        backend.joined(source.map(backend.gather_pairs, rows, below, terms, below))
    )
    places = np.repeat(np.arange(rows.size), pairs.counts)
    if coverage == 1:  # A target's pairs all cost the same, so no sort is needed.
        is_served = fill.counts > 0
        labels = np.where(is_served, rows.size, -1)
        np.minimum.at(labels, pairs.columns, places)
        costs = np.where(is_served, fill.marginal, np.inf)
        return Assignment(labels, costs, fill.counts, labels[is_served])

    order = np.lexsort((pairs.values, pairs.columns))
    found = np.bincount(pairs.columns, minlength=width)
    ranks = np.arange(order.size) - np.repeat(np.cumsum(found) - found, found)
    labels, costs, cheapest = np.full(width, -1), np.full(width, np.inf), order[ranks == 0]
    labels[found > 0], costs[found > 0] = places[cheapest], pairs.values[cheapest]
    return Assignment(labels, costs, np.minimum(found, coverage), places[order[ranks < coverage]])
