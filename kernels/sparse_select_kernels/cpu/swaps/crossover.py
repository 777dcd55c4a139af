"""Where two subsets differ, the regions that can be taken from either on their own."""

from typing import Any

import numpy as np

from ...records import Array, Subset
from ..runtime.jit import hot_subroutine, kernel
from .subset import Restricted


@hot_subroutine
def _root(parents: Array, row: Any) -> int:
    while parents[row] != row:
        parents[row] = parents[parents[row]]
        row = parents[row]
    return row


@kernel
def differing_regions(instance: Restricted, ours: Subset, theirs: Subset) -> tuple[Array, Array]:
    """Each row's region, named after one of its rows, and what taking theirs there would add.

    Rows that only one subset opens share a region if they serve a column in common.
    """
    rows = instance.penalty.size
    regions, changes = np.arange(rows + 1), np.zeros(rows + 1)
    for j in range(instance.cap.size):
        first, change = rows, 0.0
        for unit in range(instance.coverage):
            change += theirs.paid[j, unit] - ours.paid[j, unit]
            for row in ours.servers[j, unit], theirs.servers[j, unit]:
                if row < rows and ours.is_open[row] != theirs.is_open[row]:
                    first = _root(regions, np.int64(row)) if first == rows else first
                    regions[_root(regions, np.int64(row))] = first
        changes[first] += change
    totals = np.zeros(rows)
    for row in range(rows):
        regions[row] = _root(regions, row)
        opened = np.float64(theirs.is_open[row]) - np.float64(ours.is_open[row])
        totals[regions[row]] += changes[row] + opened * instance.penalty[row]
    return regions[:rows], totals
