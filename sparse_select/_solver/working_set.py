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
    def __init__(
        self, problem: Problem, levels: Array, prices: Array, floor_prices: Array, ratio: float
    ) -> None:
        self._problem, self._floor_prices, self._ratio = problem, floor_prices, ratio
        self.spread = self._spread_of(prices)
        self._reach = np.ones(prices.size)
        self.caps = self._caps_above(prices, tuning.CAP_MARGIN)
        self.rows = np.flatnonzero(levels)
        self._pairs_per_row = 0.0
        entries = problem.rows.size * problem.width
        self._most_pairs = np.clip(tuning.MOST_PAIRS_PER_ENTRY * entries, *tuning.MOST_PAIRS)
        self._random = np.random.default_rng(0)

    def _spread_of(self, prices: Array) -> Array:
        problem = self._problem
        rise = np.maximum(prices - self._floor_prices, 0.0)
        return price_spread(rise, self._ratio, problem.scale, problem.terms.euclidean)

    def _caps_above(self, prices: Array, margin: float) -> Array:
        return np.minimum(prices + margin * self._reach * self.spread, self._problem.ceiling)

    def announce(self, prices: Array) -> None:
        """Tell the source how far prices may rise from `prices`, before it prices them."""
        later = np.minimum(prices + tuning.LOOKAHEAD * self.spread, self._problem.ceiling)
        self._problem.expect(prices, later)

    def budget_price(self, prices: Array, gains: Array) -> float:
        return dual_bound(self._problem.terms, self.rows, prices, gains[self.rows])[2]

    def lacks_rows(self, prices: Array, gains: Array) -> bool:
        """Whether a row outside the set would pay its way."""
        pays = gains > self._problem.terms.penalty + self.budget_price(prices, gains)
        pays[self.rows] = False
        return bool(pays.any())

    def lacks_pairs(self, capped: Array) -> bool:
        """Whether a cap that can rise holds a price down."""
        return bool((capped & (self.caps < self._problem.ceiling)).any())

    def renew(
        self,
        levels: Array,
        prices: Array,
        gains: Array,
        capped: Array,
        gap: float,
        only_grow: bool,
    ) -> Subproblem:
        """Choose the next set around `levels` and `prices`, and gather it."""
        problem, terms = self._problem, self._problem.terms
        decayed = self._reach if only_grow else np.maximum(tuning.CAP_DECAY * self._reach, 1.0)
        capped = capped & (self.caps < problem.ceiling)
        self._reach = np.where(capped, tuning.CAP_GROWTH * self._reach, decayed)
        self.spread = np.sqrt(self.spread) * np.sqrt(self._spread_of(prices))
        margin = max(tuning.CAP_MARGIN_PER_ROOT_GAP * np.sqrt(gap), tuning.LEAST_CAP_MARGIN)
        caps = self._caps_above(prices, min(margin, tuning.CAP_MARGIN))
        self.caps = np.maximum(caps, self.caps) if only_grow else caps
        self.rows = self._choose_rows(levels, prices, gains, gap, only_grow)

        size = int(_BYTES_PER_PAIR * self._pairs_per_row * self.rows.size)
        require_memory(size, f"a working set of {size // _BYTES_PER_PAIR:,} pairs")
        counts, columns, costs = problem.pairs(self.rows, self.caps)
        self._pairs_per_row = max(costs.size / self.rows.size, 1.0)
        row_terms = terms.penalty[self.rows], terms.forced[self.rows]
        return Subproblem(
            counts, columns, costs, self.caps, *row_terms, terms.budget, terms.coverage
        )

    def _choose_rows(
        self, levels: Array, prices: Array, gains: Array, gap: float, only_grow: bool
    ) -> Array:
        problem = self._problem
        if not self._pairs_per_row:
            sample = np.unique(self._random.choice(problem.rows, 16))
            self._pairs_per_row = max(problem.pairs(sample, self.caps)[0].mean(), 1.0)
        margin = min(tuning.ROW_MARGIN, tuning.MARGIN_PER_ROOT_GAP * np.sqrt(gap))
        rent = problem.terms.penalty + self.budget_price(prices, gains)
        lead = gains - (1 - margin) * rent

        keep = problem.terms.forced.copy()
        if only_grow:
            keep[self.rows] = True
        else:
            is_tight = gains > (1 - min(margin, tuning.TIGHT_PER_GAP * gap)) * rent
            keep[self._staying(levels, lead, is_tight)] = True
        outside = np.flatnonzero(problem.allowed & ~keep)
        keep[self._entering(outside, lead[outside], int(keep.sum()))] = True
        return np.flatnonzero(keep) if keep.any() else problem.rows[:1]

    def _rows_for(self, pairs: float) -> int:
        return int(pairs / self._pairs_per_row)

    def _staying(self, levels: Array, lead: Array, is_tight: Array) -> Array:
        """The rows in use; if too many, the fullest, and at least those with most of the mass."""
        rows = self.rows
        small = np.where(lead[rows] > 0, tuning.SNAP, tuning.SMALL_LEVEL * min(levels.max(), 1.0))
        rows = rows[(levels[rows] > small) | is_tight[rows]]
        most = self._rows_for(self._most_pairs)
        if rows.size <= most:
            return rows
        rows = rows[np.argsort(-levels[rows], kind="stable")]
        mass = np.cumsum(levels[rows])
        return rows[: max(most, int(np.searchsorted(mass, tuning.MASS_KEPT * mass[-1])) + 1)]

    def _entering(self, outside: Array, lead: Array, kept: int) -> Array:
        problem = self._problem
        affordable = self._rows_for(tuning.PAIRS_PER_COLUMN * problem.width)
        growth = min(
            int(tuning.GROWTH * kept), self._rows_for(tuning.MOST_NEW_SHARE * self._most_pairs)
        )
        room = max(affordable - kept, growth, tuning.LEAST_NEW_ROWS)
        free = self._rows_for(tuning.FREE_PAIRS_PER_WORK * problem.pass_work)
        paying = np.flatnonzero(lead > 0)
        if paying.size <= room:
            return outside[_largest(lead, max(paying.size, min(free - kept, room)))]
        # The largest gains crowd around one spot, so most places go by a weighted lottery.
        tickets = lead[paying] / self._random.exponential(size=paying.size)
        tickets[_largest(lead[paying], int(tuning.SURE_SHARE * room))] = np.inf
        return outside[paying[_largest(tickets, room)]]


def _largest(values: Array, count: int) -> Array:
    return (
        np.argpartition(-values, count)[:count] if count < values.size else np.arange(values.size)
    )
