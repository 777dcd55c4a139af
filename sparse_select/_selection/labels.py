"""Which of some rows is each column's cheapest."""

import numpy as np

from sparse_select_kernels.cpu.solver.terms import padded_width, plain_terms

from .._checks import Array
from .._sources.seam import CostSource


def cheapest_rows(source: CostSource, rows: Array, outlier: Array | float) -> Array:
    """Positions in `rows`, the first of equals; -1 where none costs less than `outlier`."""
    width, backend = source.shape[1], source.backend
    terms, below = plain_terms(padded_width(width)), np.full(padded_width(width), -np.inf)
    terms.outlier[:width] = outlier
    fill = source.fill(rows, terms, np.ones(rows.size), below)
    below[:width] = np.where(fill.counts > 0, np.nextafter(fill.marginal, np.inf), -np.inf)
    ties = backend.fetched(
        backend.joined(source.map(backend.gather_pairs, rows, below, terms, below))
    )
    labels = np.where(fill.counts > 0, rows.size, -1)
    np.minimum.at(labels, ties.columns, np.repeat(np.arange(rows.size), ties.counts))
    return labels
