"""Which rows and pairs the iterations see.

A column keeps only the pairs that cost less than its cap, which lies a little above its price. It
also gets a slack variable that costs the cap, so the problem on any working set is feasible. A
price that reaches its cap shows that the cap must rise.

A row's reduced cost is `penalty + budget price - gain`. Rows enter if theirs is negative or nearly
so, and leave once their level is about 0.
"""

import numpy as np

from sparse_select_kernels.cpu.solver.start import price_scales
from sparse_select_kernels.records import Array, Subproblem

from .._common.memory import require_memory
from . import tuning
from .problem import Problem

_BYTES_PER_PAIR = 140  # Two ADMM states, while one is carried into the other.


class WorkingSet:
    def __init__(
        self, problem: Problem, levels: Array, prices: Array, floor_prices: Array, movement: float
    ) -> None:
        """`movement` is the expected relative change of a price."""
        self._problem, self._floor_prices, self._movement = problem, floor_prices, movement
        self.first_movement = movement
        if floor_prices.any():  # Scales follow the part of a price above its floor.
            rise = float((prices - floor_prices).sum())
            self._movement = min(movement * float(prices.sum()) / rise, 1.0) if rise > 0 else 1.0
        self.price_scales = self._scales_of(prices)
        self._cap_factors = np.ones(prices.size)  # They grow while a price is at its cap.
        self.caps = self._caps_above(prices, tuning.CAP_MARGIN)
        self.rows = np.flatnonzero(levels)
        self._pairs_per_row = 0.0
        entries = problem.rows.size * problem.width
        self._most_pairs = np.clip(tuning.MOST_PAIRS_PER_ENTRY * entries, *tuning.MOST_PAIRS)
        self._random = np.random.default_rng(0)

    @property
    def pair_count(self) -> float:
        return self._pairs_per_row * self.rows.size

    def _scales_of(self, prices: Array) -> Array:
        problem = self._problem
        is_uniform = not problem.constraint.is_linear  # Its row step needs one rho along a row.
        rise = np.maximum(prices - self._floor_prices, 0.0)
        return price_scales(rise, self._movement, problem.typical_price, is_uniform)

    def _caps_above(self, prices: Array, margin: float) -> Array:
        return np.minimum(
            prices + margin * self._cap_factors * self.price_scales, self._problem.ceiling
        )

    def prefetch(self, prices: Array) -> None:
        """Tell the source how far prices may rise from `prices`, before it prices them."""
        later = np.minimum(prices + tuning.LOOKAHEAD * self.price_scales, self._problem.ceiling)
        self._problem.prefetch(prices, later)

    def row_prices(self, gains: Array) -> Array | float:
        return self._problem.constraint.row_prices(gains, self.rows)

    def lacks_rows(self, gains: Array) -> bool:
        """Whether a row outside the set has a negative reduced cost."""
        is_profitable = gains > self._problem.constraint.penalty + self.row_prices(gains)
        is_profitable[self.rows] = False
        return bool(is_profitable.any())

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
        *,
        only_grow: bool,
    ) -> Subproblem:
        """Choose the next set around `levels` and `prices`, and gather it."""
        problem = self._problem
        decayed = (
            self._cap_factors
            if only_grow
            else np.maximum(tuning.CAP_DECAY * self._cap_factors, 1.0)
        )
        capped = capped & (self.caps < problem.ceiling)
        self._cap_factors = np.where(capped, tuning.CAP_GROWTH * self._cap_factors, decayed)
        self.price_scales = np.sqrt(self.price_scales) * np.sqrt(self._scales_of(prices))
        margin = max(tuning.CAP_MARGIN_PER_ROOT_GAP * np.sqrt(gap), tuning.LEAST_CAP_MARGIN)
        caps = self._caps_above(prices, min(margin, tuning.CAP_MARGIN))
        self.caps = np.maximum(caps, self.caps) if only_grow else caps
        self.rows = self._choose_rows(levels, gains, gap, only_grow)

        size = int(_BYTES_PER_PAIR * self._pairs_per_row * self.rows.size)
        require_memory(size, f"a working set of {size // _BYTES_PER_PAIR:,} pairs")
        pairs = problem.pairs(self.rows, self.caps)
        self._pairs_per_row = max(pairs.values.size / self.rows.size, 1.0)
        row_terms = problem.constraint.terms_of(self.rows)
        return Subproblem(
            pairs=pairs, cap=self.caps, row_terms=row_terms, coverage=problem.terms.coverage
        )

    def _choose_rows(self, levels: Array, gains: Array, gap: float, only_grow: bool) -> Array:
        problem = self._problem
        if not self._pairs_per_row:
            sample = np.unique(self._random.choice(problem.rows, 16))
            self._pairs_per_row = max(problem.pairs(sample, self.caps)[0].mean(), 1.0)
        margin = min(tuning.ROW_MARGIN, tuning.MARGIN_PER_ROOT_GAP * np.sqrt(gap))
        break_even = problem.constraint.penalty + self.row_prices(gains)
        surplus = gains - (1 - margin) * break_even

        keep = problem.constraint.forced.copy()
        if only_grow:
            keep[self.rows] = True
        else:
            is_tight = gains > (1 - min(margin, tuning.TIGHT_PER_GAP * gap)) * break_even
            keep[self._staying(levels, surplus, is_tight)] = True
        keep[problem.constraint.needed_rows(gains, self.rows)] = True
        outside = np.flatnonzero(problem.constraint.allowed & ~keep)
        keep[self._entering(outside, surplus[outside], int(keep.sum()))] = True
        return np.flatnonzero(keep) if keep.any() else problem.rows[:1]

    def _rows_for(self, pairs: float) -> int:
        return int(pairs / self._pairs_per_row)

    def _staying(self, levels: Array, surplus: Array, is_tight: Array) -> Array:
        """The rows in use; if too many, those with the highest levels, down to `MASS_KEPT`."""
        rows = self.rows
        small = np.where(
            surplus[rows] > 0, tuning.SNAP, tuning.SMALL_LEVEL * min(levels.max(), 1.0)
        )
        rows = rows[(levels[rows] > small) | is_tight[rows]]
        most = self._rows_for(self._most_pairs)
        if rows.size <= most:
            return rows
        rows = rows[np.argsort(-levels[rows], kind="stable")]
        mass = np.cumsum(levels[rows])
        return rows[: max(most, int(np.searchsorted(mass, tuning.MASS_KEPT * mass[-1])) + 1)]

    def _entering(self, outside: Array, surplus: Array, kept: int) -> Array:
        problem = self._problem
        affordable = self._rows_for(tuning.PAIRS_PER_COLUMN * problem.width)
        growth = min(
            int(tuning.GROWTH * kept), self._rows_for(tuning.MOST_NEW_SHARE * self._most_pairs)
        )
        room = max(affordable - kept, growth, tuning.LEAST_NEW_ROWS)
        free = self._rows_for(tuning.FREE_PAIRS_PER_WORK * problem.pass_work)
        profitable = np.flatnonzero(surplus > 0)
        if profitable.size <= room:
            return outside[_largest(surplus, max(profitable.size, min(free - kept, room)))]
        # The largest gains crowd around one spot, so most rows are drawn in proportion to theirs.
        keys = surplus[profitable] / self._random.exponential(size=profitable.size)
        keys[_largest(surplus[profitable], int(tuning.SURE_SHARE * room))] = np.inf
        return outside[profitable[_largest(keys, room)]]


def _largest(values: Array, count: int) -> Array:
    return (
        np.argpartition(-values, count)[:count] if count < values.size else np.arange(values.size)
    )
