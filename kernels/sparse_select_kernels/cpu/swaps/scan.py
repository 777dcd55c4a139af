"""Price the swaps of rows outside the restricted instance, as a pass over the costs."""

import numpy as np

from ...records import Array, ColumnTerms, Costs, Subset, Swaps
from ..runtime.jit import kernel
from ..solver.scans import append_below
from .subset import best_exit


@kernel
def price_swaps(
    costs: Costs,
    rows: Array,
    terms: ColumnTerms,
    penalty: Array,
    keeps_size: bool,
    limits: Array,
    shared: Subset,
) -> Swaps:
    """The best move that opens each of `rows`, which are shut. `limits` cover the next cheapest."""
    subset = Subset(
        is_open=shared.is_open,
        members=shared.members,
        places=shared.places,
        servers=shared.servers,
        paid=shared.paid,
        loss=shared.loss,
        counts=shared.counts,
        relief=np.zeros(shared.relief.size),  # Each thread needs scratch of its own.
    )
    swaps = Swaps(np.empty(rows.size), np.empty(rows.size, np.int64))
    columns, excess = np.empty(limits.size + 1, np.uint32), np.empty(limits.size + 1)
    for place in range(rows.size):
        size = append_below(costs, rows[place], terms, limits, columns, excess, 0)
        gain, loss, swaps.leaving[place] = best_exit(subset, columns[:size], excess[:size])
        loss = loss if keeps_size else min(loss, 0.0)
        swaps.changes[place] = penalty[rows[place]] - gain + loss
    return swaps
