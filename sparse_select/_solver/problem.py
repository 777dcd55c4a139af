"""One convex problem, and the passes over its costs, each written once on the cost source."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver import scans, start
from sparse_select_kernels.cpu.solver.fill import Fill, fill_columns, open_rows
from sparse_select_kernels.cpu.solver.terms import LARGEST_VALUE, Terms

from .._errors import InfeasibleError
from .sources import CostSource, joined

_ENTRIES_SEARCHED_AT_ONCE = 2**20


class Problem:
    """Costs and terms, checked and summarised. Prices and objectives are in excess of `base`."""

    def __init__(self, source: CostSource, terms: Terms, allowed: Array) -> None:
        self.source, self.allowed, self.rows = source, allowed, np.flatnonzero(allowed)
        self.row_count, self.width = source.shape
        lowest, highest, finite = self._summarise(self.rows, terms)
        if self.rows.size < self.row_count:
            self._summarise(np.flatnonzero(~allowed), terms)
        must_cover = terms.outlier[: self.width] == np.inf
        _check_coverage(terms, must_cover, finite)

        offset = np.zeros(terms.weight.size)
        offset[: self.width] = np.minimum(lowest, terms.outlier[: self.width])
        self.terms = terms._replace(offset=offset)
        self.has_forbidden_pairs = bool((must_cover & (finite < self.rows.size)).any())
        self.ceiling = start.price_ceilings(self.terms, self.rows.size, highest, finite)
        self.ranges = np.zeros(offset.size)
        self.ranges[: self.width] = np.maximum(highest - offset[: self.width], 0.0)
        self.ranges *= terms.weight
        # Stands in for the usual price while every price is zero.
        self.scale = float(min(self.ranges.max() or np.inf, terms.penalty.max() or np.inf))
        self.scale = self.scale if self.scale < np.inf else 1.0

    def _summarise(self, rows: Array, terms: Terms) -> tuple[Array, ...]:
        summary = np.repeat([[np.inf], [-np.inf], [0.0]], terms.weight.size, axis=1)
        self.source.map(scans.summarise_columns, "columns", rows, *summary)
        if max(-summary[0].min(), summary[1].max()) > LARGEST_VALUE:
            self._refuse_first_bad_cost()
        return tuple(summary[:, : self.width])

    def _refuse_first_bad_cost(self) -> None:
        step = _ENTRIES_SEARCHED_AT_ONCE // self.width + 1
        for first in range(0, self.row_count, step):
            block = self.source.gather(slice(first, first + step), slice(None))
            is_good = (np.abs(block, dtype=float) <= LARGEST_VALUE) | (block == np.inf)
            if not is_good.all():
                row, column = np.unravel_index(is_good.argmin(), block.shape)
                raise ValueError(
                    f"costs has {block[row, column]} at row {first + row}, column {column}; "
                    f"each must be a number within {LARGEST_VALUE:g} of 0, or +inf to forbid a pair"
                )

    def _by_rows(self, kernel: Callable[..., Any], rows: Array, *args: Any) -> list[Any]:
        return self.source.map(kernel, "rows", rows, self.terms, *args)

    def gains(self, prices: Array) -> Array:
        """What each row would earn at `prices`; 0 for an excluded row."""
        gains = np.zeros(self.row_count)
        gains[self.rows] = np.concatenate(self._by_rows(scans.price_rows, self.rows, prices))
        return gains

    def affordable_prices(self, prices: Array, gains: Array) -> Array:
        """`prices`, lowered until no row earns more than its penalty."""
        rows, lowered = np.flatnonzero(gains > self.terms.penalty), prices.copy()
        self.source.map(
            scans.lower_prices, "columns", rows, self.terms, gains[rows], prices, lowered
        )
        return lowered

    def pairs(self, rows: Array, caps: Array) -> tuple[Array, ...]:
        """The pairs of `rows` that cost less than their column's cap."""
        return joined(self._by_rows(scans.gather_pairs, rows, scans.cost_limits(self.terms, caps)))

    def fill(
        self, levels: Array, caps: Array | None = None, extra_coverage: float = 0.0
    ) -> tuple[Array, Fill]:
        """The open rows, and the best assignment to them. `caps` hints at the prices."""
        terms = self.terms._replace(coverage=self.terms.coverage + extra_coverage)
        rows, capacity = open_rows(terms, levels)
        limits = scans.cost_limits(terms, np.zeros_like(self.ceiling) if caps is None else caps)
        parts = self.source.map(fill_columns, "columns", rows, terms, capacity, limits)
        return rows, Fill(*joined(parts))

    def padded(self, values: Array) -> Array:
        result = np.zeros(self.ceiling.size)
        result[: self.width] = values
        return result


def _check_coverage(terms: Terms, must_cover: Array, finite: Array) -> None:
    remedy = "pass outlier_cost to let targets go unserved"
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
