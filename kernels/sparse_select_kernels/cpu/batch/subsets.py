"""Choose the subsets of packed problems, by enumeration."""

import numpy as np

from ... import tuning
from ...records import Answers, Array, Packed, Subsets
from ..runtime.jit import hot_subroutine, kernel, subroutine
from ..runtime.ownership import uncounted
from ..solver.constraint import has_budget
from ..solver.heap import heapify, pop
from ..solver.subsets import ANY_SIZE, search_subsets
from .proof import offer_feasible_levels
from .relaxation import relax
from .tiny import (
    LOWER,
    ROUNDING,
    UPPER,
    Best,
    Tiny,
    gap_of,
    is_ordinary,
    nothing_known,
    unpack,
    write,
    write_figures,
)


@hot_subroutine
def _included(tiny: Tiny) -> int:
    count = 0
    for is_forced in tiny.row_terms.forced:
        count += is_forced
    return count


@hot_subroutine
def has_few_subsets(tiny: Tiny, size: int) -> bool:
    rows = tiny.rows.size - _included(tiny)
    subsets = 2.0**rows if size == ANY_SIZE else 1.0
    for taken in range(size - _included(tiny)):
        subsets *= (rows - taken) / (taken + 1)
    return subsets <= 2**tuning.ENUMERATED_ROWS


@subroutine
def best_of_subsets(tiny: Tiny, levels: Array, size: int, pairs: Array) -> tuple[Array, Best]:
    """The levels of the best subset, and its assignment.

    Where subsets are too many, it keeps the fully open rows and tries those with the next levels.
    """
    count, rows, forced = levels.size, tiny.rows, _included(tiny)
    if not has_few_subsets(tiny, size):
        keys, items, rows = np.empty(count), np.arange(count), np.empty(count, np.int64)
        for i in range(count):
            keys[i] = -np.inf if tiny.row_terms.forced[i] else -levels[i]
        heapify(keys, items, count)
        for place in range(count):
            rows[place] = pop(keys, items, count - place)[1]
            forced += place == forced and levels[rows[place]] == 1 and not pairs.size
        rows = rows[: max(forced + tuning.ENUMERATED_ROWS, size)]
    chosen, best = np.zeros(count), nothing_known(tiny)
    penalty = tiny.row_terms.penalty
    places, _ = search_subsets(tiny.costs, rows, rows, forced, size, tiny.terms, penalty, pairs)
    for place in places:
        chosen[rows[place]] = 1.0
    offer_feasible_levels(tiny, chosen, best)
    return chosen, best


@hot_subroutine
def _write_plan(tiny: Tiny, chosen: Array, packed: Packed, index: int, subsets: Subsets) -> None:
    start, label = packed.column_start[index], 0
    labels, costs = subsets.labels[start:], subsets.target_costs[start:]
    for j in range(tiny.width):
        labels[j], costs[j] = -1, np.inf
    for given, i in enumerate(tiny.places):
        is_chosen = i >= 0 and (chosen[i] > 0 or tiny.row_terms.forced[i])
        subsets.is_chosen[packed.row_start[index] + given] = is_chosen
        for j in range(tiny.width if is_chosen else 0):
            if tiny.costs[i, j] < min(costs[j], tiny.terms.outlier[j]):
                labels[j], costs[j] = label, tiny.costs[i, j]
        label += is_chosen


@kernel
def select_range(
    first: int,
    last: int,
    packed: Packed,
    answers: Answers,
    scratch: Array,
    subsets: Subsets,
    is_exact: bool,
) -> None:
    """A budget is the count of rows. A subset that may not be the best is left to the search."""
    packed, answers, scratch = uncounted((packed, answers, scratch))
    for index in range(first, last):
        tiny = unpack(packed, index, scratch)
        tol, budget = packed.tol[index], packed.budget[index]
        size = int(budget) if has_budget(budget) else ANY_SIZE
        if not is_ordinary(tiny, packed, index) or size > min(tiny.rows.size, tiny.width):
            continue
        relaxed, iterations = relax(tiny, tol, packed, index, answers)
        chosen, best = best_of_subsets(tiny, relaxed.levels, size, np.empty((0, 0)))
        best.values[LOWER], best.values[ROUNDING] = relaxed.values[LOWER], relaxed.values[ROUNDING]
        is_best = has_few_subsets(tiny, size) and best.values[UPPER] < np.inf
        if gap_of(relaxed) <= tol and (is_best or gap_of(best) <= (0.0 if is_exact else tol)):
            if is_exact:
                best.values[LOWER] = best.values[UPPER]
            write(tiny, relaxed, iterations, packed, index, answers)
            write_figures(tiny, best, iterations, subsets.figures[index])
            _write_plan(tiny, best.levels if size == ANY_SIZE else chosen, packed, index, subsets)
