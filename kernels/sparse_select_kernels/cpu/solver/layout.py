"""The working set in memory: pairs by row for the row step, and an index of them by column."""

from typing import NamedTuple

import numpy as np

from ...records import Array, Subproblem
from ..runtime.jit import kernel
from ..runtime.simd import LANES, WIDE_LANES


class Layout(NamedTuple):
    """Rows are padded to whole vectors with pairs in a spare column, whose price stays 0.

    At least one empty row follows the real ones, to fill a wide vector.

    Columns are indexed in strips of LANES, interleaved, so that a vector holds an entry of each.
    Their padding points at a spare pair just past the last row.
    """

    row_start: Array
    column: Array
    cost: Array
    strip_start: Array
    slot: Array  # The pair behind each entry of the column index, in row order.
    cap: Array  # The cost of each column's slack variable.
    penalty: Array
    charge: Array  # 1 for the rows that count against the budget, else 0.
    budget: float
    coverage: float


@kernel
def lay_out(order: Array, subproblem: Subproblem) -> Layout:
    """Arrange the rows of `subproblem` in this `order`."""
    counts, columns, costs = subproblem.pairs
    penalty, forced, budget = subproblem.row_terms[:3]
    cap = subproblem.cap
    row_count, spare = order.size, cap.size
    source = np.zeros(counts.size + 1, np.int64)
    for i in range(counts.size):
        source[i + 1] = source[i] + counts[i]
    padded_count = (row_count // WIDE_LANES + 1) * WIDE_LANES
    row_start = np.zeros(padded_count + 1, np.int64)
    row_penalty, charge = np.zeros(padded_count), np.zeros(padded_count)
    for i in range(padded_count):
        length = counts[order[i]] if i < row_count else 0
        row_start[i + 1] = row_start[i] + (length + LANES - 1) // LANES * LANES
        if i < row_count and not forced[order[i]]:
            row_penalty[i], charge[i] = penalty[order[i]], 1.0

    size = row_start[padded_count]
    column, cost = np.empty(size, np.uint32), np.empty(size)
    degree = np.zeros(spare, np.int64)
    for i in range(row_count):
        pair, padding_cost = row_start[i], 0.0
        for gathered in range(source[order[i]], source[order[i] + 1]):
            j = columns[gathered]
            column[pair], cost[pair], padding_cost = j, costs[gathered], cap[j]
            degree[j] += 1
            pair += 1
        for padding in range(pair, row_start[i + 1]):
            column[padding], cost[padding] = spare, padding_cost

    strip_start = np.zeros(spare // LANES + 1, np.int64)
    cursor = degree
    for strip in range(spare // LANES):
        longest = 0
        for lane in range(LANES):
            longest = max(longest, degree[strip * LANES + lane])
            cursor[strip * LANES + lane] = strip_start[strip] + lane
        strip_start[strip + 1] = strip_start[strip] + longest * LANES
    slot = np.empty(strip_start[spare // LANES], np.uint32)
    for entry in range(slot.size):
        slot[entry] = size
    for pair in range(size):
        j = column[pair]
        if j < spare:
            slot[cursor[j]] = pair
            cursor[j] += LANES
    return Layout(
        row_start=row_start,
        column=column,
        cost=cost,
        strip_start=strip_start,
        slot=slot,
        cap=cap,
        penalty=row_penalty,
        charge=charge,
        budget=budget,
        coverage=subproblem.coverage,
    )
