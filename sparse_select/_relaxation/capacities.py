"""Capacities: row i serves at most `capacity_i * y_i` of the targets' demand.

The bound is the usual one, with a knapsack as each row's gain. The columns are no longer
independent once the levels are fixed, so feasible points come from a linear program: see
`capacity_program`.
"""

from typing import Self, cast

import numpy as np

from sparse_select_kernels.cpu.capacities.knapsack import knapsack_gains
from sparse_select_kernels.records import (
    Array,
    CapacityTerms,
    ColumnTerms,
    QuotaTerms,
    padded_width,
)

from .._backends.cpu import CPU
from .problem import Problem
from .quotas import Quotas, one_group

_ENTRIES_AT_ONCE = 2**26


class Capacities(Quotas):
    allows_merging = False
    obstacle = "rows with these capacities"

    def __init__(
        self,
        penalty: Array,
        forced: Array,
        allowed: Array,
        budget: float,
        capacity: Array,
        demand: Array,
        spends_all: bool,
        least_rows: float = 0.0,
    ) -> None:
        groups = one_group(penalty.size)._replace(least=np.full(1, least_rows))
        super().__init__(penalty, forced, allowed, budget, groups, spends_all)
        self.capacity, self.demand = np.minimum(capacity, demand.sum()), demand
        self._padded_demand = np.append(
            demand, np.zeros(padded_width(demand.size) + 1 - demand.size)
        )

    def _is_just_a_budget(self) -> bool:
        return False

    def on_rows(self, rows: Array) -> Self:
        own = self.penalty[rows], self.forced[rows], self.allowed[rows]
        limits = self.budget, self.capacity[rows], self.demand, self.spends_all
        return type(self)(own[0], own[1], own[2], *limits, self.groups.least[0])

    def terms_of(self, rows: Array) -> CapacityTerms:
        quotas = cast(QuotaTerms, super().terms_of(rows))
        return CapacityTerms(*quotas[:3], quotas, self.capacity[rows], self._padded_demand)

    def with_rows(self, penalty: Array, forced: Array) -> Self:
        limits = self.budget, self.capacity, self.demand, self.spends_all
        return type(self)(penalty, forced, self.allowed, *limits, self.groups.least[0])

    def for_whole_rows(self, must_serve: Array) -> Self:
        """A subset needs as many rows as the largest capacities take to hold the demand."""
        held = np.cumsum(np.append(0.0, -np.sort(-self.capacity[self.rows])))
        count = np.count_nonzero(held * (1 + 1e-9) < self.demand[must_serve].sum())
        limits = self.budget, self.capacity, self.demand, self.spends_all
        return type(self)(self.penalty, self.forced, self.allowed, *limits, float(count))

    def gains(self, problem: Problem, prices: Array) -> Array:
        limits, source, rows = problem.limits(prices), problem.source, self.rows
        arguments = prices, limits, self.capacity, self._padded_demand
        if problem.backend is CPU:
            parts = problem.map_rows(knapsack_gains, rows, prices, *arguments)
        else:
            blocks = np.array_split(rows, rows.size * problem.width // _ENTRIES_AT_ONCE + 1)
            parts = [
                knapsack_gains(source.view(block, limits), block, problem.terms, *arguments)
                for block in blocks
            ]
        return np.bincount(rows, np.concatenate(parts), problem.row_count)

    def ceilings(self, terms: ColumnTerms, highest: Array, finite: Array) -> Array:
        """A full row can raise a price without limit."""
        ceilings, may_skip = np.full(terms.outlier.size, np.inf), terms.outlier < np.inf
        ceilings[may_skip] = terms.weight[may_skip] * (terms.outlier - terms.offset)[may_skip]
        return ceilings

    def suits_polish(self, gains: Array) -> bool:
        return False

    def is_hard_to_meet(self, has_forbidden_pairs: bool) -> bool:
        return True

    def largest_levels(self) -> Array:
        """The levels with the most capacity."""
        free = self.rows[~self.forced[self.rows]]
        free = free[np.argsort(-self.capacity[free], kind="stable")]
        levels = self.forced.astype(float)
        levels[free] = np.clip(self.row_terms.budget - np.arange(free.size), 0, 1)
        return levels
