"""Price the swaps of rows outside the core, as a pass over the costs."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, kernel
from ..solver.scans import Costs, append_below
from ..solver.terms import Terms
from .subset import Subset, best_exit


class Swaps(NamedTuple):
    changes: Array
    leaving: Array


@kernel
def price_swaps(costs: Costs, rows: Array, terms: Terms, limits: Array, shared: Subset) -> Swaps:
    """The best move that opens each of `rows`, which are shut. `limits` cover the next cheapest."""
    subset = Subset(*shared[:-1], np.zeros(shared.relief.size))
    swaps = Swaps(np.empty(rows.size), np.empty(rows.size, np.int64))
    columns, excess = np.empty(limits.size + 1, np.uint32), np.empty(limits.size + 1)
    for place in range(rows.size):
        size = append_below(costs, rows[place], terms, limits, columns, excess, np.int64(0))
        gain, loss, swaps.leaving[place] = best_exit(subset, columns[:size], excess[:size])
        loss = loss if terms.budget < np.inf else min(loss, 0.0)
        swaps.changes[place] = terms.penalty[rows[place]] - gain + loss
    return swaps
