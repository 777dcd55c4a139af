"""Launch the assignment of each column to its cheapest open rows."""

import cupy
import numpy as np

from ...records import Array, Assignment, ColumnTerms, OpenRows, Pairs, TwoNormRows
from ..launch import Kernel, blocks_for
from ..tuning import BLOCK
from . import structs
from .lists import cheapest_first, starts_of

_ASSIGN = Kernel("solver/assignment.cu", "assign_columns")


def assign_pairs(
    pairs: Pairs, width: int, terms: ColumnTerms, open_rows: OpenRows, limits: Array
) -> Assignment:
    """Serve each column from the `pairs` below `limits`. One that needs others is unmet."""
    on_device = structs.Terms(
        offset=cupy.asarray(terms.offset),
        weight=cupy.asarray(terms.weight),
        outlier=cupy.asarray(terms.outlier),
        limits=cupy.asarray(limits),
    )
    two_norm, supply = isinstance(open_rows, TwoNormRows), cupy.asarray(open_rows.supply)
    problem = cheapest_first(pairs, width), width, on_device, terms.coverage, two_norm, supply
    counts, totals = cupy.empty(width, np.int64), cupy.empty((3, width))
    _ASSIGN(blocks_for(width), BLOCK, *problem, None, counts, totals, None, None)
    starts = starts_of(taken := counts.get())
    places, shares = cupy.empty(int(starts[-1]), np.int64), cupy.empty(int(starts[-1]))
    _ASSIGN(blocks_for(width), BLOCK, *problem, starts, counts, None, places, shares)
    excess, unmet, marginal = totals.get()
    return Assignment(
        counts=taken,
        places=places.get(),
        shares=shares.get(),
        excess=excess,
        unmet=unmet,
        marginal=marginal,
    )
