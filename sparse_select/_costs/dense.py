"""A matrix in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.constants import LARGEST_VALUE, TILE
from sparse_select_kernels.cpu.solver.assignment import assign_columns
from sparse_select_kernels.cpu.solver.scans import summarise_columns
from sparse_select_kernels.records import (
    Array,
    Assignment,
    ColumnTerms,
    Costs,
    OpenRows,
    padded_width,
)

from .._backends.base import Result, map_rows
from .._backends.blocks import in_blocks, joined
from .base import CostSource, Summary, is_valid_cost, refuse_cost

WORK_PER_ENTRY = 0.4
_ENTRIES_SEARCHED_AT_ONCE = 2**20


class DenseCosts(CostSource):
    """A C-ordered, read-only float32 or float64 matrix, which kernels read in place."""

    def __init__(self, values: Array) -> None:
        self.values, self.shape = values, values.shape

    @property
    def row_work(self) -> float:
        return WORK_PER_ENTRY * self.shape[1]

    def _summarise(self, rows: Array) -> Summary:
        summary = self.inspect(rows)
        if not isinstance(summary, Summary):
            refuse_cost(*summary)
        return summary

    def inspect(self, rows: Array) -> Summary | tuple[int, int, float]:
        """The summary of `rows`, or else the row, column and value of the first bad cost."""
        others = [np.delete(np.arange(self.shape[0]), rows)] if rows.size < self.shape[0] else []
        for group in *others, rows:
            summary = np.repeat([[np.inf], [-np.inf], [0.0]], padded_width(self.shape[1]), axis=1)
            self._fold_into(summary, group)
            if max(-summary[0].min(), summary[1].max()) > LARGEST_VALUE:
                return self._first_bad_cost()
        return Summary(*summary[:, : self.shape[1]])

    def _fold_into(self, summary: Array, rows: Array) -> None:
        def run(first: int, last: int) -> None:
            summarise_columns(self.values, rows, first, last, *summary)

        in_blocks(run, self.shape[1], rows.size * self.row_work, TILE)

    def _first_bad_cost(self) -> tuple[int, int, float]:
        step, first = _ENTRIES_SEARCHED_AT_ONCE // self.shape[1] + 1, 0
        while is_valid_cost(block := self.backend.fetched(self.values[first : first + step])).all():
            first += step
        row, column = divmod(int(is_valid_cost(block).argmin()), self.shape[1])
        return first + row, column, block[row, column]

    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        return map_rows(self.backend, kernel, self.values, rows, self.row_work, *args)

    def view(self, rows: Array, limits: Array) -> Costs:
        return self.values

    def assign(self, terms: ColumnTerms, open_rows: OpenRows, limits: Array) -> Assignment:
        def run(first: int, last: int) -> Assignment:
            return assign_columns(self.values, first, last, terms, open_rows, limits)

        return joined(in_blocks(run, self.shape[1], open_rows.rows.size * self.row_work, TILE))

    def gather(self, rows: Array) -> Array:
        return self.values[rows]
