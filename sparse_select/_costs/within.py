"""Another source's costs, with the pairs that cost more than `max_cost` forbidden."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, Costs, OpenRows, padded_width, plain_terms

from .._backends.base import Result
from .base import CostSource, Summary
from .listed import ListedCosts


class CostsWithin(ListedCosts):
    def __init__(self, whole: CostSource, max_cost: float, coverage: float) -> None:
        self.whole, self.shape, self.backend = whole, whole.shape, whole.backend
        self.max_cost, self._limit = max_cost, np.nextafter(max_cost, np.inf)
        self._coverage = float(math.ceil(coverage))
        self.restriction = f"the pairs within a max_cost of {max_cost:g}"
        self.infeasible_hint = f", or raise max_cost from {max_cost:g}{whole.infeasible_hint}"

    @property
    def row_work(self) -> float:
        return self.whole.row_work

    def _summarise(self, rows: Array) -> Summary:
        """Where some pairs are forbidden, the others are counted only as far as the coverage."""
        lowest, highest, finite = self.whole.summary(rows)
        counts = (lowest < self._limit).astype(float)
        if self._coverage > 1:
            terms = plain_terms(padded_width(self.shape[1]))._replace(coverage=self._coverage)
            open_rows = OpenRows(rows, np.ones(rows.size))
            counts = self.assign(terms, open_rows, self._everywhere(-np.inf)).counts.astype(float)
        return Summary(
            np.where(lowest < self._limit, lowest, np.inf),
            np.minimum(highest, self.max_cost),
            np.where(highest < self._limit, finite, counts),
        )

    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        own, backend = np.minimum(limits, self._limit), self.backend
        if self.whole.keeps_to_limits or limits.max() <= self._limit:
            return self.whole.map(kernel, rows, own, *args)
        plain = plain_terms(own.size)

        def on_allowed_pairs(costs: Costs, block: Array) -> Result:
            pairs = backend.gather_pairs(costs, block, plain, own)
            return kernel(backend.as_lists(pairs, block, self.shape[0]), block, *args)

        return self.whole.map(on_allowed_pairs, rows, own)

    def prefetch(self, rows: Array, limits: Array, later: Array) -> None:
        self.whole.prefetch(rows, np.minimum(limits, self._limit), np.minimum(later, self._limit))

    def gather(self, rows: Array) -> Array:
        costs = self.whole.gather(rows).astype(float)
        return np.where(costs >= self._limit, np.inf, costs)
