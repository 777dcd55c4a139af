"""A subset of a core's rows, with what it takes to price a swap in one pass over a row's pairs."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, hot_subroutine, inlined, kernel
from ..solver.lists import Columns


class Core(NamedTuple):
    """Some rows' pairs below `cap`, the price at which a column buys what they do not serve."""

    row_start: Array
    column: Array
    cost: Array
    by_column: Columns  # Cheapest first.
    cap: Array
    penalty: Array
    forced: Array
    coverage: int
    has_budget: bool


class Subset(NamedTuple):
    """Per-row arrays end in a spare entry, the server of units that are bought at their cap."""

    is_open: Array
    members: Array  # The open rows that may close; `counts[FREE]` of them.
    places: Array  # Where each of those stands in `members`.
    servers: Array  # Columns x (coverage + 1): each one's open rows, cheapest first.
    paid: Array  # Their costs. The last is only in reserve.
    loss: Array  # What closing a row adds to the objective; +inf if it must stay.
    counts: Array
    relief: Array  # Scratch, all zero between uses.


# Entries of `counts`. The `CHEAPEST` row has the least loss, or nearly. `READ` counts the pairs
# that exchanges have visited, as a measure of work.
FREE, CHEAPEST, READ = range(3)
_UNKNOWN = 2**32 - 1


@inlined
def _serve(core: Core, subset: Subset, j: int) -> np.int64:
    """List a column's cheapest open rows, and return how many pairs that read."""
    listed, unit = core.by_column, 0
    first = entry = np.uint64(listed.starts[j])
    while entry < np.uint64(listed.starts[j + 1]) and unit <= core.coverage:
        if subset.is_open[listed.places[entry]]:
            subset.servers[j, unit] = listed.places[entry]
            subset.paid[j, unit] = listed.values[entry]
            unit += 1
        entry += np.uint64(1)
    for bought in range(unit, core.coverage + 1):
        subset.servers[j, bought], subset.paid[j, bought] = core.penalty.size, core.cap[j]
    return np.int64(entry - first)


@inlined
def _book(core: Core, subset: Subset, j: int, sign: float) -> float:
    """Add a column to its servers' losses, or take it out. Returns what it pays."""
    spent = 0.0
    for unit in range(core.coverage):
        cost = subset.paid[j, unit]
        subset.loss[subset.servers[j, unit]] += sign * (subset.paid[j, core.coverage] - cost)
        spent += cost
    return spent


@hot_subroutine
def _find_cheapest(subset: Subset) -> None:
    cheapest = subset.loss.size - 1
    for row in subset.members[: subset.counts[FREE]]:
        cheapest = row if subset.loss[row] < subset.loss[cheapest] else cheapest
    subset.counts[CHEAPEST] = cheapest


@hot_subroutine
def recount(core: Core, subset: Subset) -> float:
    """The objective, summed afresh. So are the losses, which drift beside huge costs."""
    objective = 0.0
    for row in range(core.penalty.size):
        subset.loss[row] = np.inf if core.forced[row] else -core.penalty[row]
        objective += core.penalty[row] * subset.is_open[row]
    subset.loss[-1] = np.inf
    for j in range(core.cap.size):
        objective += _book(core, subset, j, 1.0)
    _find_cheapest(subset)
    return objective


@kernel
def open_subset(core: Core, is_open: Array) -> Subset:
    rows, width = core.penalty.size, core.cap.size
    subset = Subset(
        np.zeros(rows + 1, np.uint8), np.empty(rows + 1, np.uint32), np.empty(rows + 1, np.int64),
        np.empty((width, core.coverage + 1), np.uint32), np.empty((width, core.coverage + 1)),
        np.empty(rows + 1), np.zeros(3, np.int64), np.zeros(rows + 1),
    )  # fmt: skip
    for row in range(rows):
        subset.is_open[row], subset.members[subset.counts[FREE]] = is_open[row], row
        subset.places[row] = subset.counts[FREE]
        subset.counts[FREE] += is_open[row] and not core.forced[row]
    for j in range(width):
        _serve(core, subset, j)
    recount(core, subset)
    return subset


@hot_subroutine
def best_exit(subset: Subset, columns: Array, costs: Array) -> tuple[float, float, int]:
    """For a shut row with these pairs: its gain, and then the least loss of a row, and that row."""
    coverage, gain = subset.servers.shape[1] - 1, 0.0
    for pair in range(columns.size):
        j, cost = columns[pair], costs[pair]
        last, following = subset.paid[j, coverage - 1], subset.paid[j, coverage]
        gain += max(last - cost, 0.0)
        relief = max(following - max(cost, last), 0.0)
        subset.relief[subset.servers[j, 0]] += relief
        for unit in range(1, coverage if relief else 0):
            subset.relief[subset.servers[j, unit]] += relief
    leaving = subset.counts[CHEAPEST]
    least = subset.loss[leaving] - subset.relief[leaving]
    if subset.counts[FREE] <= columns.size * coverage:
        for row in subset.members[: subset.counts[FREE]]:
            loss, subset.relief[row] = subset.loss[row] - subset.relief[row], 0.0
            leaving, least = row if loss < least else leaving, min(loss, least)
    else:
        for j in columns:
            for unit in range(coverage):
                row = subset.servers[j, unit]
                loss, subset.relief[row] = subset.loss[row] - subset.relief[row], 0.0
                leaving, least = row if loss < least else leaving, min(loss, least)
    return gain, least, leaving


@inlined
def _withdraw(core: Core, subset: Subset, j: int, row: int) -> None:
    """Take `row` off a column's list. The reserve is then unknown, but no cheaper than it was."""
    unit = 0
    while unit <= core.coverage and subset.servers[j, unit] != row:
        unit += 1
    if unit <= core.coverage:
        _book(core, subset, j, -1.0)
        for later in range(unit, core.coverage):
            subset.servers[j, later] = subset.servers[j, later + 1]
            subset.paid[j, later] = subset.paid[j, later + 1]
        subset.servers[j, core.coverage] = _UNKNOWN


@inlined
def _insert(core: Core, subset: Subset, j: int, row: int, cost: float) -> None:
    unit = core.coverage
    if subset.servers[j, unit] != _UNKNOWN:
        _book(core, subset, j, -1.0)
    while unit and cost < subset.paid[j, unit - 1]:
        subset.servers[j, unit] = subset.servers[j, unit - 1]
        subset.paid[j, unit] = subset.paid[j, unit - 1]
        unit -= 1
    subset.servers[j, unit], subset.paid[j, unit] = row, cost
    _book(core, subset, j, 1.0)


@hot_subroutine
def exchange(core: Core, subset: Subset, entering: int, leaving: int) -> None:
    """Open one row and close another. The spare row stands for none."""
    spare, free, cheapest = core.penalty.size, subset.counts[FREE], subset.counts[CHEAPEST]
    least, place = subset.loss[cheapest], free if leaving == spare else subset.places[leaving]
    moved = np.int64(subset.members[free - 1]) if entering == spare else entering
    subset.members[place], subset.places[moved] = moved, place
    subset.counts[FREE] += int(entering != spare) - int(leaving != spare)
    subset.is_open[entering], subset.is_open[leaving] = 1, 0
    coming = range(np.uint64(core.row_start[entering]), np.uint64(core.row_start[entering + 1]))
    going = range(np.uint64(core.row_start[leaving]), np.uint64(core.row_start[leaving + 1]))
    read = 8 * (len(coming) + len(going))  # These pairs cost far more than one in a list.
    for pair in going:
        _withdraw(core, subset, core.column[pair], leaving)
    for pair in coming:
        if core.cost[pair] <= subset.paid[core.column[pair], core.coverage]:
            _insert(core, subset, core.column[pair], entering, core.cost[pair])
    for pair in going:
        j = core.column[pair]
        if subset.servers[j, core.coverage] == _UNKNOWN:
            read += int(_serve(core, subset, j))
            _book(core, subset, j, 1.0)
    subset.counts[READ] += read
    if cheapest in (leaving, spare) or subset.loss[cheapest] > least:
        _find_cheapest(subset)
