"""ADMM on the device, behind the interface of the CPU's `runners.Admm`."""

from typing import NamedTuple

import cupy
import numpy as np

from ...records import Array, Subproblem, TwoNormTerms
from ...tuning import admm_step_work
from ..grid import GridKernel
from ..launch import Kernel, blocks_for
from ..tuning import BLOCK, GRID_BLOCK, WARP
from . import structs
from .lists import by_column, starts_of

_START = Kernel("solver/admm.cu", "start_iterate")
_CARRY = Kernel("solver/admm.cu", "carry_state")
_ITERATE = GridKernel("solver/admm.cu", "iterate")
_SCALARS, _DOUBLES_PER_LINE = len(structs.Scalars._fields), 4
_LONG_ROW, _LONG_ROW_SHARE = 1024, 1 / 1024  # Of all pairs: a warp would hold the others up.
_PAIRS_PER_THREAD = 2
_SHORT_ROW, _MANY_ROWS = 100, 2500
_DEEP_COLUMN, _MANY_COLUMNS = 100, 100_000

ITERATION_WORK = 1e6  # What an iteration takes however few its pairs.


class Memory(NamedTuple):
    layout: structs.Layout
    iterate: structs.Iterate
    rho_factor: float


class Admm:
    def __init__(
        self,
        subproblem: Subproblem,
        levels: Array,
        prices: Array,
        price_scales: Array,
        rho_factor: float,
    ) -> None:
        (counts, columns, costs), row_terms = subproblem.pairs, subproblem.row_terms
        rows, width, size = counts.size, subproblem.cap.size, costs.size
        slot = cupy.argsort(columns)
        listed = by_column(subproblem.pairs, width, slot)
        penalty, charge = cupy.asarray(
            np.array([row_terms.penalty, np.ones(rows)]) * ~row_terms.forced
        )
        self._layout = structs.Layout(
            rows=rows,
            width=width,
            row_start=cupy.asarray(starts_of(counts)),
            row_order=cupy.asarray(np.argsort(-counts, kind="stable")),
            long_rows=int(np.count_nonzero(counts > max(_LONG_ROW, _LONG_ROW_SHARE * size))),
            column=columns,
            cost=cupy.empty(size),
            price_scale=cupy.empty(size),
            column_start=listed.starts,
            slot=slot,
            entry_row=listed.places,
            entry_cost=listed.values,
            column_scale=cupy.asarray(price_scales),
            cap=cupy.asarray(subproblem.cap),
            penalty=penalty,
            charge=charge,
            budget=row_terms.budget,
            coverage=subproblem.coverage,
            two_norm=isinstance(row_terms, TwoNormTerms),
        )
        self._iterate = structs.Iterate(
            state=cupy.empty(size),
            anchor=cupy.empty(size),
            levels=cupy.asarray(levels),
            anchor_levels=cupy.empty(rows),
            norms=cupy.empty(rows),
            lines=cupy.empty(2 * _DOUBLES_PER_LINE * rows),
            thresholds=cupy.empty(width),
        )
        self._scalars = structs.Scalars(rho_factor=rho_factor)
        self._column_blocks = blocks_for(width * WARP)
        self._threads = max(size // _PAIRS_PER_THREAD, width, GRID_BLOCK)
        row_team = 8 if size < _SHORT_ROW * rows and rows > _MANY_ROWS else WARP
        column_team = WARP if size > _DEEP_COLUMN * width else 4 if width > _MANY_COLUMNS else 8
        self._teams = row_team, column_team
        _START(self._column_blocks, BLOCK, self._layout, self._iterate, prices, rho_factor)
        self.levels, self.prices = levels, prices
        self.step_work = ITERATION_WORK + admm_step_work(size, rows, width)

    @property
    def rho_factor(self) -> float:
        return float(self._scalars.rho_factor)

    def memory(self) -> Memory:
        return Memory(self._layout, self._iterate, self.rho_factor)

    def carry_on_from(self, earlier: Memory, was: Array) -> None:
        state = earlier.layout, earlier.iterate, self._layout, self._iterate
        _CARRY(self._column_blocks, BLOCK, *state, was, earlier.rho_factor / self.rho_factor)

    def advance(self, count: int) -> None:
        ends = cupy.empty(_SCALARS + self.levels.size + self.prices.size)
        _ITERATE(
            self._threads, self._layout, self._iterate, self._scalars, count, ends,
            of=self._teams,
        )  # fmt: skip
        parts = np.split(ends.get(), [_SCALARS, _SCALARS + self.levels.size])
        scalars, self.levels, self.prices = parts
        self._scalars = structs.Scalars(*scalars)
