"""One convex problem, and the passes over its costs, each written once on the cost source."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver import scans, start
from sparse_select_kernels.cpu.solver.bound import in_user_units
from sparse_select_kernels.cpu.solver.fill import Fill, open_rows
from sparse_select_kernels.cpu.solver.lists import Pairs
from sparse_select_kernels.cpu.solver.terms import Terms

from .._errors import InfeasibleError
from .._sources.seam import CostSource

_ROUNDED_DOWN = 1 - 2.0**-50


class Problem:
    """Costs and terms, checked and summarised. Prices and objectives are in excess of `base`."""

    def __init__(self, source: CostSource, terms: Terms, allowed: Array) -> None:
        self.source, self.allowed, self.rows = source, allowed, np.flatnonzero(allowed)
        (self.row_count, self.width), self.backend = source.shape, source.backend
        lowest, highest, finite = source.summarise(self.rows)
        must_cover = terms.outlier[: self.width] == np.inf
        _check_coverage(terms, must_cover, finite, source.infeasible_hint)

        # Every feasible point pays the included rows' penalties, so they must not dilute the gap.
        self._included_penalty = float(terms.penalty[terms.forced].sum())
        if self._included_penalty:
            terms = terms._replace(penalty=np.where(terms.forced, 0.0, terms.penalty))

        offset = np.zeros(terms.weight.size)
        offset[: self.width] = np.minimum(lowest, terms.outlier[: self.width])
        self.terms = terms._replace(offset=offset)
        self.may_go_short = must_cover & (finite < self.rows.size)
        self.ceiling = start.price_ceilings(self.terms, self.rows.size, highest, finite)
        self.ranges = np.zeros(offset.size)
        self.ranges[: self.width] = np.maximum(highest - offset[: self.width], 0.0)
        self.ranges *= terms.weight
        # Stands in for the usual price while every price is zero.
        self.scale = float(min(self.ranges.max() or np.inf, terms.penalty.max() or np.inf))
        self.scale = self.scale if self.scale < np.inf else 1.0

    def in_user_units(self, upper: float, lower: float, floor: float) -> tuple[float, float, float]:
        """An excess objective, bound and floor, with what every feasible point pays added back."""
        upper, lower, floor = in_user_units(self.terms, upper, lower, floor)
        paid = self._included_penalty
        return upper + paid, max(lower + paid * _ROUNDED_DOWN, floor + paid), floor + paid

    def limits(self, caps: Array) -> Array:
        """The raw costs that correspond to the excess costs `caps`."""
        return scans.cost_limits(self.terms, caps)

    def by_rows(
        self, kernel: Callable[..., Any], rows: Array, caps: Array, *args: Any
    ) -> list[Any]:
        """Map a kernel that has no use for pairs that cost `caps` or more."""
        return self.source.map(kernel, rows, self.limits(caps), self.terms, *args)

    def expect(self, caps: Array, later: Array) -> None:
        """Say that passes will stay under `caps` for now, and mostly under `later`."""
        self.source.expect(self.rows, self.limits(caps), self.limits(later))

    def gains(self, prices: Array) -> Array:
        """What each row would earn at `prices`; 0 for an excluded row."""
        gains = np.zeros(self.row_count)
        parts = self.by_rows(self.backend.price_rows, self.rows, prices, prices)
        gains[self.rows] = np.concatenate(parts)
        return gains

    def affordable_prices(self, prices: Array, gains: Array) -> Array:
        """`prices`, lowered until no row earns more than its penalty."""
        rows = np.flatnonzero(gains > self.terms.penalty)
        parts = self.by_rows(self.backend.lower_prices, rows, prices, gains, prices)
        return functools.reduce(np.minimum, parts)

    def pairs(self, rows: Array, caps: Array) -> Pairs:
        """The pairs of `rows` that cost less than their column's cap."""
        parts = self.by_rows(self.backend.gather_pairs, rows, caps, self.limits(caps))
        return self.backend.joined(parts)

    def fill(
        self, levels: Array, caps: Array | None = None, extra_coverage: float = 0.0
    ) -> tuple[Array, Fill]:
        """The open rows, and the best assignment to them. `caps` hints at the prices."""
        terms = self.terms._replace(coverage=self.terms.coverage + extra_coverage)
        rows, capacity = open_rows(terms, levels)
        hint = self.limits(np.zeros_like(self.ceiling) if caps is None else caps)
        return rows, self.source.fill(rows, terms, capacity, hint)

    @property
    def pass_work(self) -> float:
        return self.source.row_work * self.rows.size

    def padded(self, values: Array) -> Array:
        result = np.zeros(self.ceiling.size)
        result[: self.width] = values
        return result


def _check_coverage(terms: Terms, must_cover: Array, finite: Array, hint: str) -> None:
    remedy = f"pass outlier_cost to let targets go unserved{hint}"
    if (short := np.flatnonzero(must_cover & (finite < terms.coverage))).size:
        raise InfeasibleError(
            f"column {short[0]} has {finite[short[0]]:.0f} allowed rows with a finite cost, "
            f"but coverage is {terms.coverage:g}; {remedy}"
        )
    if must_cover.any() and (budget := terms.budget + terms.forced.sum()) < terms.coverage:
        raise InfeasibleError(
            f"budget {budget:g} is below the coverage of {terms.coverage:g} "
            f"that each target needs; raise the budget, or {remedy}"
        )
