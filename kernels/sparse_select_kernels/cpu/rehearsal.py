"""Run stages on a toy problem, so that the cache has their kernels, which suit any costs."""

import gc
import sys

import numpy as np

from .solver.lists import Pairs, by_column
from .solver.runners import Admm, Polish, Subproblem
from .solver.terms import TILE
from .swaps.anneal import move_changes, sweep
from .swaps.crossover import differing_regions
from .swaps.subset import Core, open_subset

_PAIRS = Pairs(np.ones(2, np.int64), np.arange(2, dtype=np.uint32), np.zeros(2))
_ROWS, _COLUMNS = np.ones(2), np.ones(TILE)
_SET = Subproblem(*_PAIRS, 2 * _COLUMNS, _ROWS, _ROWS == 0, 1.0, 1.0)


def swaps() -> None:
    listed, is_open = by_column(_PAIRS, TILE), _ROWS > 0
    starts = np.array([0, 1, 2, 2])
    core = Core(starts, _PAIRS.columns, _PAIRS.values, listed, _COLUMNS, _ROWS, ~is_open, 1, True)
    subset = open_subset(core, is_open)
    sweep(core, subset, np.arange(2), _ROWS, is_open, np.inf)
    move_changes(core, subset)
    differing_regions(core, subset, subset)


def admm() -> None:
    method = Admm(_SET, _ROWS, _COLUMNS, _COLUMNS, 1.0, False)
    method.advance(1)
    method.carry_on_from(method.memory(), np.arange(2))


def polish() -> None:
    method = Polish(_SET)
    method.start(_ROWS, _COLUMNS, _COLUMNS, 1.0, 1.0, _COLUMNS, 1.0)
    method.advance(0.0, 1)


if __name__ == "__main__":
    gc.disable()
    for stage in sys.argv[1:]:
        {"swaps": swaps, "admm": admm, "polish": polish}[stage]()
