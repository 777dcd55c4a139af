"""The polish's linear system in the levels: its ordering, its cost and its entries.

Two rows are coupled when they share a column, so on geometric data a breadth-first order gathers
the entries near the diagonal.
"""

import numpy as np

from ...records import Array
from ..runtime.jit import hot_subroutine, kernel
from ..runtime.simd import LANES
from .cholesky import PANEL, Envelope
from .layout import Layout


@kernel
def entry_rows(layout: Layout) -> Array:
    """The row of each entry of the column index; padding gets the last, empty row."""
    row_count = layout.penalty.size
    pair_row = np.empty(layout.cost.size + 1, np.uint32)
    pair_row[layout.cost.size] = row_count - 1
    for i in range(row_count):
        for pair in range(layout.row_start[i], layout.row_start[i + 1]):
            pair_row[pair] = i
    rows = np.empty(layout.slot.size, np.uint32)
    for entry in range(rows.size):
        rows[entry] = pair_row[layout.slot[entry]]
    return rows


@kernel
def banded_order(layout: Layout, entry_row: Array, row_count: int, root: int) -> Array:
    """The real rows in reverse breadth-first order from `root`."""
    order = np.empty(row_count, np.int64)
    has_row, has_column = np.zeros(row_count, np.int64), np.zeros(layout.cap.size, np.int64)
    head = tail = row_count
    while head > 0:
        if head == tail:
            while has_row[root]:
                root = (root + 1) % row_count
            tail -= 1
            order[tail], has_row[root] = root, 1
        head -= 1
        for pair in range(layout.row_start[order[head]], layout.row_start[order[head] + 1]):
            j = layout.column[pair]
            if j == has_column.size or has_column[j]:
                continue
            has_column[j], strip = 1, j // LANES
            for entry in range(
                layout.strip_start[strip] + j % LANES, layout.strip_start[strip + 1], LANES
            ):
                i = entry_row[entry]
                if i < row_count and not has_row[i]:
                    tail -= 1
                    order[tail], has_row[i] = i, 1
    return order


@kernel
def envelope_starts(layout: Layout, entry_row: Array) -> Array:
    """The first column of each panel."""
    first = np.empty(layout.penalty.size // PANEL, np.int64)
    for panel in range(first.size):
        least = panel * PANEL
        for pair in range(layout.row_start[least], layout.row_start[least + PANEL]):
            j = layout.column[pair]
            if j < layout.cap.size:
                least = min(least, entry_row[layout.strip_start[j // LANES] + j % LANES])
        first[panel] = least // PANEL * PANEL
    return first


@hot_subroutine
def form_panel(
    layout: Layout,
    matrix: Envelope,
    panel: int,
    diagonal: Array,
    coupling: Array,
    entry_coupling: Array,
    entry_row: Array,
) -> None:
    """Write one panel of `diag(diagonal) + coupling @ entry_coupling.T`."""
    base = matrix.base[panel]
    for place in range(base + matrix.first[panel] * PANEL, base + (panel + 1) * PANEL * PANEL):
        matrix.values[place] = 0.0
    for i in range(panel * PANEL, (panel + 1) * PANEL):
        origin = base + i % PANEL
        for pair in range(layout.row_start[i], layout.row_start[i + 1]):
            j = layout.column[pair]
            if j == layout.cap.size:
                break
            entry, other = layout.strip_start[j // LANES] + j % LANES, -1
            factor = coupling[pair]
            while other != i:  # Unsigned indices skip Numba's test for negative ones.
                other = entry_row[np.uint64(entry)]
                term = factor * entry_coupling[np.uint64(entry)]
                matrix.values[np.uint64(origin + other * PANEL)] += term
                entry += LANES
        matrix.values[origin + i * PANEL] += diagonal[i]
        matrix.inverse_pivot[i] = matrix.values[origin + i * PANEL]
