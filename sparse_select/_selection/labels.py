"""Which of some rows is each column's cheapest."""

import numpy as np

from sparse_select_kernels.cpu.solver.scans import gather_pairs
from sparse_select_kernels.cpu.solver.terms import padded_width, plain_terms

from .._checks import Array
from .._sources.blocks import joined
from .._sources.seam import CostSource


def cheapest_rows(source: CostSource, rows: Array, outlier: Array | float) -> Array:
    """Positions in `rows`, the first of equals; -1 where none costs less than `outlier`."""
    width = source.shape[1]
    terms, below = plain_terms(padded_width(width)), np.full(padded_width(width), -np.inf)
    terms.outlier[:width] = outlier
    fill = source.fill(rows, terms, np.ones(rows.size), below)
    below[:width] = np.where(fill.counts > 0, np.nextafter(fill.marginal, np.inf), -np.inf)
    ties = joined(source.map(gather_pairs, rows, below, terms, below))
    labels = np.where(fill.counts > 0, rows.size, -1)
    np.minimum.at(labels, ties.columns, np.repeat(np.arange(rows.size), ties.counts))
    return labels
