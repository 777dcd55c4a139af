"""Launch the kernel that proposes answers to many tiny problems."""

import cupy
import numpy as np

from ...records import ITERATIONS, Answers, DeviceArray, Packed
from ..launch import Kernel
from ..tuning import SMALL_BLOCK

_SOLVE = Kernel("solver/small.cu", "solve_small")
_DOUBLES_PER_PAIR, _DOUBLES_PER_ROW, _DOUBLES_PER_COLUMN = 3, 13, 2
_SHARED_BYTES = 47 * 2**10


def propose(first: int, last: int, costs: DeviceArray, packed: Packed, answers: Answers) -> None:
    """Write iterations, levels and excess prices for the problems `first` to `last`."""
    count, own = last - first, slice(first, last)
    row_start, column_start = (
        start[first : last + 1] for start in (packed.row_start, packed.column_start)
    )
    of_rows, of_columns = (slice(start[0], start[-1]) for start in (row_start, column_start))
    rows, widths = np.diff(row_start), np.diff(column_start)
    is_valid = (packed.budget[own] >= 1) & (packed.tol[own] >= 0)
    table = np.column_stack([
        packed.pair_start[own], row_start[:-1] - row_start[0], column_start[:-1] - column_start[0],
        rows, widths, packed.budget[own], packed.has_two_norm[own], packed.tol[own],
        packed.max_iter[own] * is_valid,
    ])  # fmt: skip
    doubles = (_DOUBLES_PER_PAIR * rows + _DOUBLES_PER_COLUMN) * widths + _DOUBLES_PER_ROW * rows
    room = int(doubles.max())
    is_shared = 8 * room <= _SHARED_BYTES
    scratch = None if is_shared else cupy.empty(count * room)
    counts, levels, prices = (cupy.zeros(int(size)) for size in (count, rows.sum(), widths.sum()))
    _SOLVE(
        count, SMALL_BLOCK, table, costs, packed.weight[of_columns], packed.outlier[of_columns],
        packed.penalty[of_rows], counts, levels, prices, room, scratch,
        of=(costs.dtype, is_shared), shared=8 * room * is_shared,
    )  # fmt: skip
    answers.figures[own, ITERATIONS] = counts.get()
    answers.levels[of_rows], answers.prices[of_columns] = levels.get(), prices.get()
