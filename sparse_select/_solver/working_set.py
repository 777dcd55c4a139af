"""Which rows and pairs the iterations see.

A column keeps only the pairs that cost less than its cap, and may buy coverage at that cap. So
every working set is feasible, and a price that reaches its cap shows that the cap must rise.
"""

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.bound import dual_bound
from sparse_select_kernels.cpu.solver.runners import Subproblem
from sparse_select_kernels.cpu.solver.start import price_spread

from .._memory import require_memory
from . import tuning
from .problem import Problem

_BYTES_PER_PAIR = 140  # Two ADMM states, while one is carried into the other.


class WorkingSet:
    def __init__(self, problem: Problem, levels: Array, prices: Array, ratio: float) -> None:
        self._problem, self._ratio = problem, ratio
        self.spread = self._spread_of(prices)
        self._reach = np.ones(prices.size)
        self.caps = self._caps_above(prices, tuning.CAP_MARGIN)
        self.rows = np.flatnonzero(levels)
        self._pairs_per_row = 0.0
        self._random = np.random.default_rng(0)

    def _spread_of(self, prices: Array) -> Array:
        problem = self._problem
        return price_spread(prices, self._ratio, problem.scale, problem.terms.euclidean)

    def _caps_above(self, prices: Array, margin: float) -> Array:
        return np.minimum(prices + margin * self._reach * self.spread, self._problem.ceiling)

    def budget_price(self, prices: Array, gains: Array) -> float:
        return dual_bound(self._problem.terms, self.rows, prices, gains[self.rows])[2]

    def lacks(self, prices: Array, gains: Array, capped: Array) -> bool:
        """Whether a row outside the set would pay its way, or a cap holds a price down."""
        pays = gains > self._problem.terms.penalty + self.budget_price(prices, gains)
        pays[self.rows] = False
        return bool(pays.any() or (capped & (self.caps < self._problem.ceiling)).any())

    def renew(
        self,
        levels: Array,
        prices: Array,
        gains: Array,
        capped: Array,
        gap: float,
        cap_margin: float,
        only_grow: bool,
    ) -> Subproblem:
        """Choose the next set around `levels` and `prices`, and gather it."""
        problem, terms = self._problem, self._problem.terms
        decayed = self._reach if only_grow else np.maximum(tuning.CAP_DECAY * self._reach, 1.0)
        capped = capped & (self.caps < problem.ceiling)
        self._reach = np.where(capped, tuning.CAP_GROWTH * self._reach, decayed)
        self.spread = np.sqrt(self.spread) * np.sqrt(self._spread_of(prices))
        caps = self._caps_above(prices, cap_margin)
        self.caps = np.maximum(caps, self.caps) if only_grow else caps
        self.rows = self._choose_rows(levels, prices, gains, gap, only_grow)

        size = int(_BYTES_PER_PAIR * self._pairs_per_row * self.rows.size)
        require_memory(size, f"a working set of {size // _BYTES_PER_PAIR:,} pairs")
        counts, columns, costs = problem.pairs(self.rows, self.caps)
        self._pairs_per_row = max(costs.size / self.rows.size, 1.0)
        row_terms = terms.penalty[self.rows], terms.forced[self.rows]
        return Subproblem(counts, columns, costs, self.caps, *row_terms, terms.budget, terms.coverage)

    def _choose_rows(
        self, levels: Array, prices: Array, gains: Array, gap: float, only_grow: bool
    ) -> Array:
        problem, terms = self._problem, self._problem.terms
        margin = min(tuning.ROW_MARGIN, tuning.MARGIN_PER_ROOT_GAP * np.sqrt(gap))
        lead = gains - (1 - margin) * (terms.penalty + self.budget_price(prices, gains))
        small = np.where(lead > 0, tuning.SNAP, tuning.SMALL_LEVEL * min(levels.max(), 1.0))
        keep = terms.forced | (levels > small)
        keep[self.rows] |= only_grow
        if not self._pairs_per_row:
            sample = self._random.choice(problem.rows, 16)
            self._pairs_per_row = max(problem.pairs(sample, self.caps)[0].mean(), 1.0)

        kept, outside = np.count_nonzero(keep), np.flatnonzero(problem.allowed & ~keep)
        candidates = outside[lead[outside] > 0]
        free_pairs = tuning.FREE_PAIRS_PER_ENTRY * problem.rows.size * problem.width
        spare = min(int(free_pairs / self._pairs_per_row) - kept, outside.size)
        affordable = tuning.PAIRS_PER_COLUMN * problem.width / self._pairs_per_row
        room = int(max(affordable - kept, tuning.GROWTH * kept, tuning.LEAST_NEW_ROWS))
        if candidates.size < min(spare, room):
            candidates = outside[np.argpartition(-lead[outside], min(spare, room) - 1)[:min(spare, room)]]
        elif candidates.size > room:
            # The largest gains crowd around one spot, so most places go by a weighted lottery.
            tickets = lead[candidates] / self._random.exponential(size=candidates.size)
            tickets[np.argpartition(-lead[candidates], room // 4)[: room // 4]] = np.inf
            candidates = candidates[np.argpartition(-tickets, room)[:room]]
        keep[candidates] = True
        return np.flatnonzero(keep) if keep.any() else problem.rows[:1]
