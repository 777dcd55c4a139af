"""Launch the fill."""

import cupy
import numpy as np

from ...cpu.jit import Array
from ...cpu.solver.fill import Fill
from ...cpu.solver.lists import Pairs
from ...cpu.solver.terms import Terms
from ..launch import Kernel, blocks_for
from ..tuning import BLOCK
from .lists import cheapest_first, starts_of

_FILL = Kernel("solver/fill.cu", "fill_columns")


def fill_pairs(pairs: Pairs, width: int, terms: Terms, levels: Array, limits: Array) -> Fill:
    """Serve each column from the `pairs` below `limits`. One that needs others is unmet."""
    lines = tuple(map(cupy.asarray, (terms.offset, terms.weight, terms.outlier, limits)))
    problem = (
        cheapest_first(pairs, width), width, lines,
        terms.coverage, terms.euclidean, cupy.asarray(levels),
    )  # fmt: skip
    counts, totals = cupy.empty(width, np.int64), cupy.empty((3, width))
    _FILL(blocks_for(width), BLOCK, *problem, None, counts, totals, None, None)
    starts = starts_of(taken := counts.get())
    places, shares = cupy.empty(int(starts[-1]), np.int64), cupy.empty(int(starts[-1]))
    _FILL(blocks_for(width), BLOCK, *problem, starts, counts, None, places, shares)
    return Fill(taken, places.get(), shares.get(), *totals.get())
