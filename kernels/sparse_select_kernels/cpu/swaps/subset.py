"""A subset of a restricted instance's rows, kept so that a swap is priced in one pass over a row.

Swapping row i in and row r out changes the objective by `loss_r - relief_ir - gain_i + penalty_i`.
The gain is what columns save by moving to i, the loss is what closing r alone would add, and the
relief is the part of that loss which i makes up for. See Resende and Werneck, "A fast swap-based
local search procedure for location problems" (2007).
"""

from typing import NamedTuple

import numpy as np

from ...records import CHEAPEST, FREE, GROUPS, READ, Array, Columns, Subset
from ..runtime.jit import hot_subroutine, inlined, kernel
from ..solver.arrays import as_index


class Restricted(NamedTuple):
    """Some rows' pairs below `cap`, which is what a column pays for a unit that none serves."""

    row_start: Array
    column: Array
    cost: Array
    by_column: Columns  # Cheapest first.
    cap: Array
    penalty: Array
    forced: Array
    coverage: int
    keeps_size: bool  # Whether only swaps are allowed, or also opening or closing one row.
    group: Array  # Of each row; empty without quotas.
    least: Array  # How many rows each group may have.
    most: Array


_UNKNOWN = 2**32 - 1


@inlined
def _list_servers(instance: Restricted, subset: Subset, j: int) -> np.int64:
    """List a column's cheapest open rows, and return how many pairs that read."""
    listed, unit = instance.by_column, 0
    first = entry = np.uint64(listed.starts[j])
    while entry < np.uint64(listed.starts[j + 1]) and unit <= instance.coverage:
        if subset.is_open[listed.places[entry]]:
            subset.servers[j, unit] = listed.places[entry]
            subset.paid[j, unit] = listed.values[entry]
            unit += 1
        entry += np.uint64(1)
    for bought in range(unit, instance.coverage + 1):
        subset.servers[j, bought], subset.paid[j, bought] = instance.penalty.size, instance.cap[j]
    return np.int64(entry - first)


@inlined
def _add_to_losses(instance: Restricted, subset: Subset, j: int, sign: float) -> float:
    """Add a column to its servers' losses, or take it out. Returns what it pays."""
    spent = 0.0
    for unit in range(instance.coverage):
        cost = subset.paid[j, unit]
        subset.loss[subset.servers[j, unit]] += sign * (subset.paid[j, instance.coverage] - cost)
        spent += cost
    return spent


@hot_subroutine
def find_cheapest(subset: Subset) -> None:
    cheapest = subset.loss.size - 1
    for row in subset.members[: subset.counts[FREE]]:
        cheapest = row if subset.loss[row] < subset.loss[cheapest] else cheapest
    subset.counts[CHEAPEST] = cheapest


@hot_subroutine
def recount(instance: Restricted, subset: Subset) -> float:
    """The objective, summed afresh. So are the losses, which drift beside huge costs."""
    objective = 0.0
    for row in range(instance.penalty.size):
        subset.loss[row] = np.inf if instance.forced[row] else -instance.penalty[row]
        objective += instance.penalty[row] * subset.is_open[row]
    subset.loss[-1] = np.inf
    for j in range(instance.cap.size):
        objective += _add_to_losses(instance, subset, j, 1.0)
    find_cheapest(subset)
    return objective


@kernel
def open_subset(instance: Restricted, is_open: Array) -> Subset:
    rows, width = instance.penalty.size, instance.cap.size
    subset = Subset(
        is_open=np.zeros(rows + 1, np.uint8),
        members=np.empty(rows + 1, np.uint32),
        places=np.empty(rows + 1, np.int64),
        servers=np.empty((width, instance.coverage + 1), np.uint32),
        paid=np.empty((width, instance.coverage + 1)),
        loss=np.empty(rows + 1),
        counts=np.zeros(GROUPS + instance.least.size, np.int64),
        relief=np.zeros(rows + 1),
    )
    for row in range(rows):
        subset.is_open[row], subset.members[subset.counts[FREE]] = is_open[row], row
        subset.places[row] = subset.counts[FREE]
        subset.counts[FREE] += is_open[row] and not instance.forced[row]
    for row in range(instance.group.size):
        subset.counts[GROUPS + instance.group[row]] += is_open[row]
    for j in range(width):
        _list_servers(instance, subset, j)
    recount(instance, subset)
    return subset


@inlined
def _add_reliefs(subset: Subset, columns: Array, costs: Array) -> float:
    """For a shut row with these pairs. Returns its gain."""
    coverage, gain = subset.servers.shape[1] - 1, 0.0
    for pair in range(columns.size):
        j, cost = columns[pair], costs[pair]
        last, following = subset.paid[j, coverage - 1], subset.paid[j, coverage]
        gain += max(last - cost, 0.0)
        relief = max(following - max(cost, last), 0.0)
        subset.relief[subset.servers[j, 0]] += relief
        for unit in range(1, coverage if relief else 0):
            subset.relief[subset.servers[j, unit]] += relief
    return gain


@hot_subroutine
def best_exit(subset: Subset, columns: Array, costs: Array) -> tuple[float, float, int]:
    """For a shut row with these pairs: its gain, and then the least loss of a row, and that row."""
    coverage, gain = subset.servers.shape[1] - 1, _add_reliefs(subset, columns, costs)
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
def may_change(instance: Restricted, subset: Subset, row: int, change: int) -> bool:
    """Whether the row's group may gain or lose one."""
    if not instance.group.size:
        return True
    g = instance.group[row]
    return bool(instance.least[g] <= subset.counts[GROUPS + g] + change <= instance.most[g])


@inlined
def best_allowed_exit(instance: Restricted, subset: Subset, row: int) -> tuple[float, float, int]:
    """`best_exit` for one of the instance's rows, among the swaps that keep to the quotas."""
    span = slice(instance.row_start[row], instance.row_start[row + 1])
    if not instance.group.size:
        return best_exit(subset, instance.column[span], instance.cost[span])
    gain = _add_reliefs(subset, instance.column[span], instance.cost[span])
    least, leaving, may_grow = np.inf, instance.penalty.size, may_change(instance, subset, row, 1)
    for other in subset.members[: subset.counts[FREE]]:
        loss, subset.relief[other] = subset.loss[other] - subset.relief[other], 0.0
        if loss < least and (
            instance.group[other] == instance.group[row]
            or (may_grow and may_change(instance, subset, other, -1))
        ):
            least, leaving = loss, as_index(other)
    subset.counts[READ] += subset.counts[FREE]
    return gain, least, leaving


@inlined
def _withdraw(instance: Restricted, subset: Subset, j: int, row: int) -> None:
    """Take `row` off a column's list. Its last entry is unknown, but no cheaper than it was."""
    unit = 0
    while unit <= instance.coverage and subset.servers[j, unit] != row:
        unit += 1
    if unit <= instance.coverage:
        _add_to_losses(instance, subset, j, -1.0)
        for later in range(unit, instance.coverage):
            subset.servers[j, later] = subset.servers[j, later + 1]
            subset.paid[j, later] = subset.paid[j, later + 1]
        subset.servers[j, instance.coverage] = _UNKNOWN


@inlined
def _insert(instance: Restricted, subset: Subset, j: int, row: int, cost: float) -> None:
    unit = instance.coverage
    if subset.servers[j, unit] != _UNKNOWN:
        _add_to_losses(instance, subset, j, -1.0)
    while unit and cost < subset.paid[j, unit - 1]:
        subset.servers[j, unit] = subset.servers[j, unit - 1]
        subset.paid[j, unit] = subset.paid[j, unit - 1]
        unit -= 1
    subset.servers[j, unit], subset.paid[j, unit] = row, cost
    _add_to_losses(instance, subset, j, 1.0)


@hot_subroutine
def exchange(instance: Restricted, subset: Subset, entering: int, leaving: int) -> None:
    """Open one row and close another. The spare row stands for none."""
    spare, free, cheapest = instance.penalty.size, subset.counts[FREE], subset.counts[CHEAPEST]
    least, place = subset.loss[cheapest], free if leaving == spare else subset.places[leaving]
    moved = np.int64(subset.members[free - 1]) if entering == spare else entering
    subset.members[place], subset.places[moved] = moved, place
    subset.counts[FREE] += int(entering != spare) - int(leaving != spare)
    subset.is_open[entering], subset.is_open[leaving] = 1, 0
    for row, change in (entering, 1), (leaving, -1):
        if row < instance.group.size:
            subset.counts[GROUPS + instance.group[row]] += change
    coming = range(
        np.uint64(instance.row_start[entering]), np.uint64(instance.row_start[entering + 1])
    )
    going = range(
        np.uint64(instance.row_start[leaving]), np.uint64(instance.row_start[leaving + 1])
    )
    read = 8 * (len(coming) + len(going))  # These pairs cost far more than one in a list.
    for pair in going:
        _withdraw(instance, subset, instance.column[pair], leaving)
    for pair in coming:
        if instance.cost[pair] <= subset.paid[instance.column[pair], instance.coverage]:
            _insert(instance, subset, instance.column[pair], entering, instance.cost[pair])
    for pair in going:
        j = instance.column[pair]
        if subset.servers[j, instance.coverage] == _UNKNOWN:
            read += int(_list_servers(instance, subset, j))
            _add_to_losses(instance, subset, j, 1.0)
    subset.counts[READ] += read
    if cheapest in (leaving, spare) or subset.loss[cheapest] > least:
        find_cheapest(subset)


@inlined
def set_cap(instance: Restricted, subset: Subset, j: int, cap: float) -> None:
    """Change a column's cap, to one that is still above all its pairs."""
    _add_to_losses(instance, subset, j, -1.0)
    instance.cap[j] = cap
    for unit in range(instance.coverage + 1):
        if subset.servers[j, unit] == instance.penalty.size:
            subset.paid[j, unit] = cap
    _add_to_losses(instance, subset, j, 1.0)
