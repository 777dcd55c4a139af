"""ADMM on the device, behind the interface of the CPU's `runners.Admm`."""

from typing import NamedTuple

import cupy
import numpy as np

from ...cpu.jit import Array
from ...cpu.solver.lists import Pairs
from ...cpu.solver.runners import Subproblem, admm_step_work
from ..grid import GridKernel
from ..launch import DeviceArray, Kernel, blocks_for
from ..tuning import BLOCK, GRID_BLOCK, WARP
from .lists import by_column, starts_of

_START = Kernel("solver/admm.cu", "start_iterate")
_CARRY = Kernel("solver/admm.cu", "carry_state")
_ITERATE = GridKernel("solver/admm.cu", "iterate")
_SCALARS, _DOUBLES_PER_LINE = 6, 4
_LONG_ROW, _LONG_ROW_SHARE = 1024, 1 / 1024  # Of all pairs: a warp would hold the others up.
_PAIRS_PER_THREAD = 2
_SHORT_ROW, _MANY_ROWS = 100, 2500
_DEEP_COLUMN, _MANY_COLUMNS = 100, 100_000

ITERATION_WORK = 1e6  # What an iteration takes however few its pairs.


class Memory(NamedTuple):
    layout: tuple[object, ...]
    iterate: tuple[DeviceArray, ...]
    scale: float


class Admm:
    def __init__(
        self,
        subproblem: Subproblem,
        levels: Array,
        prices: Array,
        spread: Array,
        scale: float,
        euclidean: bool,
    ) -> None:
        counts, columns, costs, cap, penalty, forced, budget, coverage = subproblem
        rows, width, size = counts.size, cap.size, costs.size
        slot = cupy.argsort(columns)
        listed = by_column(Pairs(counts, columns, costs), width, slot)
        long_rows = np.count_nonzero(counts > max(_LONG_ROW, _LONG_ROW_SHARE * size))
        self._layout = (
            rows, width, cupy.asarray(starts_of(counts)),
            cupy.asarray(np.argsort(-counts, kind="stable")), long_rows,
            columns, *cupy.empty((2, size)), listed.starts, slot, listed.places, listed.values,
            cupy.asarray(spread), cupy.asarray(cap),
            *cupy.asarray(np.array([penalty * ~forced, ~forced])), budget, coverage, euclidean,
        )  # fmt: skip
        self._iterate = (
            *cupy.empty((2, size)), cupy.asarray(levels), *cupy.empty((2, rows)),
            cupy.empty(2 * _DOUBLES_PER_LINE * rows), cupy.empty(width),
        )  # fmt: skip
        self._scalars = np.r_[scale, np.zeros(_SCALARS - 1)]
        self._column_blocks = blocks_for(width * WARP)
        self._threads = max(size // _PAIRS_PER_THREAD, width, GRID_BLOCK)
        row_team = 8 if size < _SHORT_ROW * rows and rows > _MANY_ROWS else WARP
        column_team = WARP if size > _DEEP_COLUMN * width else 4 if width > _MANY_COLUMNS else 8
        self._teams = row_team, column_team
        _START(self._column_blocks, BLOCK, self._layout, self._iterate, prices, scale)
        self.levels, self.prices = levels, prices
        self.step_work = ITERATION_WORK + admm_step_work(size, rows, width)

    @property
    def scale(self) -> float:
        return float(self._scalars[0])

    def memory(self) -> Memory:
        return Memory(self._layout, self._iterate, self.scale)

    def carry_on_from(self, earlier: Memory, was: Array) -> None:
        state = *earlier[:2], self._layout, self._iterate
        _CARRY(self._column_blocks, BLOCK, *state, was, earlier.scale / self.scale)

    def advance(self, count: int) -> None:
        ends = cupy.empty(_SCALARS + self.levels.size + self.prices.size)
        _ITERATE(
            self._threads, self._layout, self._iterate, self._scalars, count, ends,
            of=self._teams,
        )  # fmt: skip
        parts = np.split(ends.get(), [_SCALARS, _SCALARS + self.levels.size])
        self._scalars, self.levels, self.prices = parts
