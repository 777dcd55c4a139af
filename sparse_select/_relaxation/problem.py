"""One convex problem, and the passes over its costs, each written once on the cost source.

    minimise    sum_ij weight_j cost_ij z_ij + sum_i penalty_i y_i
    subject to  sum_i z_ij = coverage,  0 <= z_ij <= y_i,  and the constraint on the levels y.

Inside, costs are excess costs: each column's cheapest is subtracted, and its weight multiplied in.
Prices and objectives are in those units too, until `in_user_units`.
"""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from sparse_select_kernels.cpu.solver.bound import in_user_units
from sparse_select_kernels.cpu.solver.scans import cost_limits
from sparse_select_kernels.records import (
    Array,
    Assignment,
    ColumnTerms,
    OpenRows,
    Pairs,
    padded_width,
)

from .._backends.base import Result
from .._common.errors import InfeasibleError
from .._costs.base import CostSource
from . import tuning
from .constraint import RowConstraint


class Problem:
    def __init__(self, source: CostSource, terms: ColumnTerms, constraint: RowConstraint) -> None:
        self.source, self.backend, self.rows = source, source.backend, constraint.rows
        self.row_count, self.width = source.shape
        lowest, highest, finite = source.summary(self.rows)
        must_cover = terms.outlier[: self.width] == np.inf
        _check_coverage(
            terms.coverage, constraint.most_rows, must_cover, finite, source.infeasible_hint
        )

        self.constraint, self._fixed_cost = constraint.without_fixed_cost()
        offset = np.zeros(terms.weight.size)
        offset[: self.width] = np.minimum(lowest, terms.outlier[: self.width])
        self.terms = terms._replace(offset=offset)
        # The columns that some subsets cannot serve, as they have forbidden pairs.
        self.may_go_short = must_cover & (finite < self.rows.size)
        self.is_hard_to_meet = self.constraint.is_hard_to_meet(bool(self.may_go_short.any()))
        self.ceiling = self.constraint.ceilings(self.terms, highest, finite)
        self.ranges = self.padded(np.maximum(highest - offset[: self.width], 0.0)) * terms.weight
        # Stands in for the usual price while every price is zero.
        typical = min(self.ranges.max() or np.inf, self.constraint.penalty.max() or np.inf)
        self.typical_price = float(typical) if typical < np.inf else 1.0

    @cached_property
    def outlier_costs(self) -> Array:
        """The excess cost of each unit that a column goes without; +inf if it must be served."""
        terms, costs = self.terms, np.full(self.terms.outlier.size, np.inf)
        may_skip = terms.outlier < np.inf
        costs[may_skip] = terms.weight[may_skip] * (terms.outlier - terms.offset)[may_skip]
        return costs

    @cached_property
    def dearest(self) -> float:
        """More than the excess objective of any feasible point's best assignment."""
        units = np.where(self.outlier_costs < np.inf, self.outlier_costs, self.ranges)
        paid = self.terms.coverage * units.sum() + self.constraint.penalty.sum()
        return 1.001 * float(paid) + self.typical_price

    def in_user_units(self, upper: float, lower: float, floor: float) -> tuple[float, float, float]:
        """An excess objective, bound and floor, with what every feasible point pays added back."""
        return in_user_units(self.terms, upper, lower, floor, self._fixed_cost)

    def limits(self, caps: Array) -> Array:
        """The raw costs that correspond to the excess costs `caps`."""
        return cost_limits(self.terms, caps)

    def map_rows(
        self, kernel: Callable[..., Result], rows: Array, caps: Array, *args: object
    ) -> list[Result]:
        """Map a kernel that has no use for pairs that cost `caps` or more."""
        return self.source.map(kernel, rows, self.limits(caps), self.terms, *args)

    def prefetch(self, caps: Array, later: Array) -> None:
        """Say that passes will stay under `caps` for now, and mostly under `later`."""
        self.source.prefetch(self.rows, self.limits(caps), self.limits(later))

    def sum_gains(self, prices: Array, *, squares: bool) -> Array:
        """Each row's sum of `max(price - cost, 0)`, or of its squares; 0 for an excluded row."""
        sums = np.zeros(self.row_count)
        sums[self.rows] = self.gains_of(self.rows, prices, squares)
        return sums

    def gains_of(self, rows: Array, prices: Array, squares: bool = False) -> Array:
        return np.concatenate(self.map_rows(self.backend.price_rows, rows, prices, prices, squares))

    def excess_prices(self, prices: Array) -> Array:
        """From the user's units, and within the ceilings."""
        return np.clip(
            self.padded(prices) - self.terms.weight * self.terms.offset, 0.0, self.ceiling
        )

    def user_prices(self, prices: Array) -> Array:
        return (prices + self.terms.weight * self.terms.offset)[: self.width]

    def first_deadline(self, deadline: float) -> float:
        """When a first answer is due. A small problem gets a good one in any case."""
        return deadline if self.pass_work > tuning.QUICK_PASS_WORK else math.inf

    def pairs(self, rows: Array, caps: Array) -> Pairs:
        """The pairs of `rows` that cost less than their column's cap."""
        limits = self.limits(caps)
        parts = self.source.map(self.backend.gather_pairs, rows, limits, self.terms, limits)
        return self.backend.joined(parts)

    def assign(
        self, levels: Array, caps: Array | None = None, extra_coverage: float = 0.0
    ) -> tuple[OpenRows, Assignment]:
        """The open rows, and the best assignment to them. Pairs under `caps` are tried first."""
        terms = self.terms
        if extra_coverage:
            terms = terms._replace(coverage=terms.coverage + extra_coverage)
        open_rows = self.constraint.open_rows(levels)
        limits = np.full(self.ceiling.size, -np.inf) if caps is None else self.limits(caps)
        return open_rows, self.source.assign(terms, open_rows, limits)

    def marginal_costs(self, levels: Array, extra_coverage: float = 0.0) -> Array:
        """What each column's last unit costs at `levels`, if it needs `extra_coverage` more."""
        return self.padded(self.assign(levels.astype(float), None, extra_coverage)[1].marginal)

    @property
    def pass_work(self) -> float:
        return self.source.row_work * self.rows.size

    def padded(self, values: Array) -> Array:
        result = np.zeros(self.terms.weight.size)
        result[: self.width] = values
        return result


def padded_terms(weight: Array, outlier: Array, coverage: float) -> ColumnTerms:
    """The terms of a new `Problem`, from one weight and one outlier cost for each target."""
    padded = np.zeros((3, padded_width(weight.size)))
    padded[1:, : weight.size] = weight, outlier
    return ColumnTerms(offset=padded[0], weight=padded[1], outlier=padded[2], coverage=coverage)


def _check_coverage(
    coverage: float, budget: float, must_cover: Array, finite: Array, hint: str
) -> None:
    remedy = f"pass outlier_cost to let targets go unserved{hint}"
    if (short := np.flatnonzero(must_cover & (finite < coverage))).size:
        raise InfeasibleError(
            f"column {short[0]} has {finite[short[0]]:.0f} allowed rows with a finite cost, "
            f"but coverage is {coverage:g}; {remedy}"
        )
    if must_cover.any() and budget < coverage:
        raise InfeasibleError(
            f"the budget or the groups allow {budget:g} rows, which is below the coverage of "
            f"{coverage:g} that each target needs; allow more, or {remedy}"
        )
