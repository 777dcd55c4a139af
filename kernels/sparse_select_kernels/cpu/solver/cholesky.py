"""Cholesky factorisation within an envelope, for the polish's normal equations.

LAPACK would ignore the envelope, run on its own threads, and stop at the vanishing pivots that a
degenerate optimum brings. Rows are stored in panels of PANEL, column after column, from the
panel's first nonzero column to the diagonal block.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array
from ..runtime.access import load_repeated, load_wide, store
from ..runtime.jit import hot_subroutine
from ..runtime.simd import WIDE_LANES, total
from ..runtime.team import PROGRESS, Thread, increment, wait_for

PANEL = WIDE_LANES
_VANISHED = 1e-15  # A pivot this small beside its diagonal entry is rounding noise.


class Envelope(NamedTuple):
    first: Array  # Each panel's first column, a multiple of PANEL.
    base: Array  # Entry (i, j) is `values[base[i // PANEL] + j * PANEL + i % PANEL]`.
    values: Array
    inverse_pivot: Array  # Before factoring, the diagonal.


@hot_subroutine
def _eliminate(matrix: Envelope, panel: int, other: int, column: int) -> None:
    """Finish four columns of `panel`, which lie in the diagonal block of panel `other`."""
    values, mine = matrix.values, matrix.base[panel]
    theirs = matrix.base[other] + column % PANEL
    here = mine + column * PANEL
    sum0, sum1 = load_wide(values, here), load_wide(values, here + PANEL)
    sum2, sum3 = load_wide(values, here + 2 * PANEL), load_wide(values, here + 3 * PANEL)
    start = max(matrix.first[panel], matrix.first[other])
    for k in range(start * PANEL, column * PANEL, PANEL):
        left = load_wide(values, mine + k)
        sum0 -= left * load_repeated(values, theirs + k)
        sum1 -= left * load_repeated(values, theirs + k + 1)
        sum2 -= left * load_repeated(values, theirs + k + 2)
        sum3 -= left * load_repeated(values, theirs + k + 3)
    store(values, here, sum0)
    store(values, here + PANEL, sum1)
    store(values, here + 2 * PANEL, sum2)
    store(values, here + 3 * PANEL, sum3)
    for lane in range(4):
        j = column + lane
        entries = load_wide(values, mine + j * PANEL)
        for k in range(column * PANEL, j * PANEL, PANEL):
            entries -= load_wide(values, mine + k) * load_repeated(values, theirs + k + lane)
        if panel == other:
            store(values, mine + j * PANEL, entries)
            pivot = values[theirs + j * PANEL + lane]
            is_sound = pivot > _VANISHED * matrix.inverse_pivot[j]
            matrix.inverse_pivot[j] = 1 / np.sqrt(pivot) if is_sound else 0.0
        store(values, mine + j * PANEL, entries * matrix.inverse_pivot[j])


@hot_subroutine
def factor_panel(thread: Thread, matrix: Envelope, panel: int, finished: int) -> None:
    """Factor one panel, once those above it are done. The team had `finished` before panel 0."""
    for column in range(matrix.first[panel], (panel + 1) * PANEL, 4):
        other = column // PANEL
        if thread.size > 1:
            wait_for(thread.signals, PROGRESS, finished + min(other + 1, panel))
        _eliminate(matrix, panel, other, column)
    increment(thread.signals, PROGRESS)


@hot_subroutine
def solve(matrix: Envelope, x: Array) -> None:
    """Overwrite `x` with the solution; rows whose pivot vanished get 0."""
    values = matrix.values
    for panel in range(matrix.first.size):
        base, top = matrix.base[panel], panel * PANEL
        even = load_wide(x, top)
        odd = even * 0.0
        for j in range(matrix.first[panel], top, 2):
            even -= load_wide(values, base + j * PANEL) * load_repeated(x, j)
            odd -= load_wide(values, base + (j + 1) * PANEL) * load_repeated(x, j + 1)
        store(x, top, even + odd)
        for j in range(top, top + PANEL):
            x[j] *= matrix.inverse_pivot[j]
            for i in range(j + 1, top + PANEL):
                x[i] -= values[base + j * PANEL + i - top] * x[j]
    for panel in range(matrix.first.size - 1, -1, -1):
        base, top = matrix.base[panel], panel * PANEL
        for j in range(top + PANEL - 1, top - 1, -1):
            for i in range(j + 1, top + PANEL):
                x[j] -= values[base + j * PANEL + i - top] * x[i]
            x[j] *= matrix.inverse_pivot[j]
        known = load_wide(x, top)
        for j in range(matrix.first[panel], top):
            x[j] -= total(load_wide(values, base + j * PANEL) * known)
