"""Swaps that look for a subset which serves every column, where few subsets do.

At a prohibitive cap, each such subset is walled off from the next. So the caps start low, and rise
for the columns that stay unserved. Each swap serves one of those, even if the objective rises. See
Gao and others, "An efficient local search heuristic with row weighting for the unicost set covering
problem" (2015).
"""

import numpy as np

from ... import tuning
from ...records import Array, Subset
from ..runtime.jit import hot_kernel, hot_subroutine
from ..solver.arrays import as_index
from .subset import Restricted, best_allowed_exit, exchange, find_cheapest, recount, set_cap

_TENURE = 2  # A row that has left stays out for so many swaps.
_KEPT = 0.5  # The share of a cap's rise that is kept once every column is served.


@hot_subroutine
def _best_swap(
    instance: Restricted, subset: Subset, j: int, draw: int, left_at: Array, step: int
) -> tuple[int, int]:
    """Among some of the rows that can serve column j. The spare row stands for none."""
    starts, places, _ = instance.by_column
    count, spare = starts[j + 1] - starts[j], instance.penalty.size
    least, entering, leaving = np.inf, spare, spare
    stride = count // tuning.ROWS_TRIED_TO_COVER + 1
    for tried in range(0, count, stride):
        row = places[starts[j] + (draw + tried) % count]
        if not subset.is_open[row] and left_at[row] + _TENURE < step:
            gain, loss, exiting = best_allowed_exit(instance, subset, as_index(row))
            if instance.penalty[row] - gain + loss < least:
                least, entering, leaving = instance.penalty[row] - gain + loss, row, exiting
    return entering, leaving


@hot_kernel
def seek_covers(
    instance: Restricted,
    subset: Subset,
    columns: Array,
    lowest_caps: Array,
    rise: float,
    draws: Array,
    left_at: Array,
    best: Array,
    least: float,
) -> float:
    """One swap for each of `draws`. The instance's caps of `columns` are changed.

    A subset that serves those columns and beats `least` is written to `best`. Returns its cost.
    """
    spare, newest = instance.penalty.size, instance.penalty.size
    for step in range(draws.size):
        unserved = 0
        for j in columns:
            if subset.servers[j, instance.coverage - 1] == spare:
                set_cap(instance, subset, j, instance.cap[j] + rise)
                unserved += 1
        target, rank = columns[draws[step] % columns.size], draws[step] % max(unserved, 1)
        for j in columns[: columns.size if unserved else 0]:
            if subset.servers[j, instance.coverage - 1] == spare:
                target, rank = j if rank == 0 else target, rank - 1
        if not unserved:
            cost = recount(instance, subset)
            for row in range(best.size if cost < least else 0):
                best[row] = subset.is_open[row]
            least = min(cost, least)
            for j in columns:
                set_cap(
                    instance, subset, j, lowest_caps[j] + _KEPT * (instance.cap[j] - lowest_caps[j])
                )
        held, subset.loss[newest] = subset.loss[newest], np.inf  # The newest row may not leave.
        find_cheapest(subset)
        entering, leaving = _best_swap(instance, subset, target, draws[step] >> 24, left_at, step)
        subset.loss[newest], newest = held, entering
        if entering != spare:
            exchange(instance, subset, entering, leaving)
            left_at[leaving] = step
    return least
