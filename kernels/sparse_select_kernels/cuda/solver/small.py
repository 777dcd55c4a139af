"""Launch the kernel that proposes answers to many tiny problems."""

from collections.abc import Sequence
from typing import NamedTuple

import cupy
import numpy as np

from ...records import Array, ColumnTerms, DeviceArray, RowTerms, TwoNormTerms
from ..launch import Kernel
from ..tuning import SMALL_BLOCK
from .lists import starts_of

_SOLVE = Kernel("solver/small.cu", "solve_small")
_DOUBLES_PER_PAIR, _DOUBLES_PER_ROW, _DOUBLES_PER_COLUMN = 3, 13, 2
_SHARED_BYTES = 47 * 2**10


class Request(NamedTuple):
    shape: tuple[int, int]
    terms: ColumnTerms
    row_terms: RowTerms
    tol: float
    max_iter: int


def propose(costs: DeviceArray, requests: Sequence[Request]) -> list[tuple[int, Array, Array]]:
    """Each problem's iterations, levels and excess prices. `costs` has the matrices in a row."""
    rows, widths = np.array([request.shape for request in requests]).T
    terms = np.concatenate(
        [
            line
            for (_, width), own, row_terms, *_ in requests
            for line in (own.weight[:width], own.outlier[:width], row_terms.penalty)
        ]
    )
    sizes = rows * widths, 2 * widths + rows, 1 + rows + widths
    *_, ends_at = starts = [starts_of(size) for size in sizes]
    settings = [
        (one.row_terms.budget, isinstance(one.row_terms, TwoNormTerms), one.tol, one.max_iter)
        for one in requests
    ]
    table = np.column_stack([*(start[:-1] for start in starts), rows, widths, settings])
    doubles = _DOUBLES_PER_PAIR * sizes[0] + _DOUBLES_PER_ROW * rows + _DOUBLES_PER_COLUMN * widths
    room, ends = int(doubles.max()), cupy.zeros(int(ends_at[-1]))
    is_shared = 8 * room <= _SHARED_BYTES
    scratch = None if is_shared else cupy.empty(len(requests) * room)
    _SOLVE(
        len(requests), SMALL_BLOCK, table, costs, terms, ends, room, scratch,
        of=(costs.dtype, is_shared), shared=8 * room * is_shared,
    )  # fmt: skip
    found = ends.get()
    return [
        (int(found[first]), found[first + 1 : first + 1 + count], found[first + 1 + count : last])
        for first, last, count in zip(ends_at[:-1], ends_at[1:], rows, strict=True)
    ]
