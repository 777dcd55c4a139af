"""From fractional levels to subsets, which are boolean masks."""

import numpy as np

from sparse_select_kernels.cpu.solver.terms import Terms

from .._checks import Array


def highest_levels(terms: Terms, rows: Array, levels: Array, shortfalls: Array) -> Array:
    """The included rows and the fullest of the other `rows`; of equals, the one that gains most."""
    free = rows[~terms.forced[rows]]
    count = terms.budget if terms.budget < np.inf else np.ceil(levels[free].sum() - 0.5)
    chosen = terms.forced.copy()
    chosen[free[np.lexsort((shortfalls[free], -levels[free]))[: int(count)]]] = True
    return chosen


def drawn(levels: Array, forced: Array, count: int | None, random: np.random.Generator) -> Array:
    """Each row with about its level as its chance: `count` in all, if that is given."""
    draws = random.random(levels.size)
    if count is None:
        return forced | (draws < levels)
    # Rosen's Pareto sampling. The small terms give every row a chance.
    keys = draws / (1 - draws) * (1 + 1e-6 - levels) / (levels + 1e-6)
    chosen = np.zeros(levels.size, bool)
    chosen[np.argpartition(np.where(forced, -1.0, keys), count - 1)[:count]] = True
    return chosen
