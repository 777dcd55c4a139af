"""Rows that pay for their 2-norm: `penalty_i * |z_i|_2`, with no budget and no included rows.

A row's level is then its norm. The dual constraint is `|max(prices - costs_i, 0)|_2 <= penalty_i`,
and prices that meet it prove the bound `sum prices`.
"""

import functools

import numpy as np

from sparse_select_kernels.cpu.solver import two_norm
from sparse_select_kernels.records import (
    Array,
    Assignment,
    ColumnTerms,
    OpenRows,
    TwoNormRows,
    TwoNormTerms,
)

from .._results import Solution, entries_of
from . import tuning
from .constraint import Bound, RowConstraint
from .problem import Problem

_PRICE_MOVEMENT = 0.5


class TwoNorm(RowConstraint):
    is_linear = allows_merging = False
    _record = TwoNormTerms

    def gains(self, problem: Problem, prices: Array) -> Array:
        return np.sqrt(problem.sum_gains(prices, squares=True))

    def prove(self, problem: Problem, prices: Array, gains: Array) -> tuple[Bound, Array]:
        """Lower the prices until no row earns more than its penalty."""
        rows, lower = np.flatnonzero(gains > self.penalty), problem.backend.lower_prices
        parts = problem.map_rows(lower, rows, prices, self.penalty, gains, prices)
        return super().prove(problem, functools.reduce(np.minimum, parts), np.zeros(gains.size))

    def fit(self, terms: ColumnTerms, levels: Array, snap: float) -> Array:
        return two_norm.fit_levels(self.row_terms, terms, self.rows, levels, snap)

    def open_rows(self, levels: Array) -> OpenRows:
        return TwoNormRows(*two_norm.row_supplies(self.row_terms, levels))

    def score(self, open_rows: OpenRows, assignment: Assignment) -> tuple[float, Array]:
        return two_norm.score(self.row_terms, open_rows.rows, assignment)

    def repair(
        self, problem: Problem, levels: Array, feasible: Array, unmet: float, caps: Array | None
    ) -> Array:
        """A row with any norm at all can serve any share."""
        return levels + tuning.SNAP * feasible

    def levels_of_subset(self, is_open: Array, width: int) -> Array:
        """A row that serves n columns whole has the norm sqrt(n)."""
        return is_open * np.sqrt(width / max(is_open.sum(), 1))

    def levels_of_solution(self, solution: Solution) -> Array:
        entries = entries_of(solution)
        return np.sqrt(np.bincount(entries.rows, entries.shares**2, minlength=self.penalty.size))

    def first_prices(self, problem: Problem, levels: Array) -> tuple[Array, float]:
        return np.minimum(problem.marginal_costs(levels), problem.ceiling), _PRICE_MOVEMENT
