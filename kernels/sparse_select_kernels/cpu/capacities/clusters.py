"""Whole targets assigned to open rows, with a log that can undo the latest changes.

A row may be overloaded, and a target that must be served may not be. Both count as violations.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array
from ..runtime.jit import hot_subroutine, inlined, kernel
from ..swaps.subset import Restricted

# Entries of `Clusters.totals`: the objective, the demand in violation, and how many violations.
COST, OVERLOAD, VIOLATIONS = range(3)
# Entries of `Clusters.counts`: the columns and the rows in the logs.
MOVED, FLIPPED = range(2)
_ROUNDING = 1 + 1e-12


class Demands(NamedTuple):
    capacity: Array
    demand: Array
    must_serve: Array
    usual: float  # An unserved column violates by its demand and this much.


class Clusters(NamedTuple):
    """After the instance's rows come two more: for the unserved columns, and for removed ones."""

    is_open: Array
    loads: Array
    servers: Array
    paid: Array
    following: Array  # A circular list for each row, whose head comes after the columns.
    previous: Array
    totals: Array
    moved: Array  # The log of columns, with what each had before; -1 where it is not in the log.
    old_servers: Array
    old_paid: Array
    flipped: Array  # The log of rows.
    counts: Array


@inlined
def overload(demands: Demands, row: int, load: float) -> float:
    return max(load - _ROUNDING * demands.capacity[row], 0.0)


@inlined
def _account(demands: Demands, clusters: Clusters, j: int, sign: float) -> None:
    """Add a column to its row's load and to the totals, or take it out."""
    row, before, after = clusters.servers[j], 0.0, 0.0
    if row < demands.capacity.size:
        before = overload(demands, row, clusters.loads[row])
        clusters.loads[row] += sign * demands.demand[j]
        after = overload(demands, row, clusters.loads[row])
    elif row == demands.capacity.size and demands.must_serve[j]:
        amount = demands.demand[j] + demands.usual
        before, after = (0.0, amount) if sign > 0 else (amount, 0.0)
    clusters.totals[COST] += sign * clusters.paid[j]
    clusters.totals[OVERLOAD] += after - before
    clusters.totals[VIOLATIONS] += int(after > 0) - int(before > 0)


@inlined
def _link(clusters: Clusters, j: int, row: int, cost: float) -> None:
    head = clusters.servers.size + row
    clusters.servers[j], clusters.paid[j] = row, cost
    clusters.following[j], clusters.previous[j] = clusters.following[head], head
    clusters.previous[clusters.following[head]] = clusters.following[head] = j


@hot_subroutine
def move(demands: Demands, clusters: Clusters, j: int, row: int, cost: float) -> None:
    if clusters.old_servers[j] < 0:
        clusters.old_servers[j], clusters.old_paid[j] = clusters.servers[j], clusters.paid[j]
        clusters.moved[clusters.counts[MOVED]] = j
        clusters.counts[MOVED] += 1
    _account(demands, clusters, j, -1.0)
    clusters.following[clusters.previous[j]] = clusters.following[j]
    clusters.previous[clusters.following[j]] = clusters.previous[j]
    _link(clusters, j, row, cost)
    _account(demands, clusters, j, 1.0)


@inlined
def flip(instance: Restricted, clusters: Clusters, row: int) -> None:
    """Open a shut row, or shut an open one."""
    clusters.is_open[row] = not clusters.is_open[row]
    clusters.totals[COST] += instance.penalty[row] * (1 if clusters.is_open[row] else -1)
    clusters.flipped[clusters.counts[FLIPPED]] = row
    clusters.counts[FLIPPED] += 1


@hot_subroutine
def end_trial(instance: Restricted, demands: Demands, clusters: Clusters, undo: bool) -> None:
    for j in clusters.moved[: clusters.counts[MOVED]]:
        if undo and clusters.servers[j] != clusters.old_servers[j]:
            move(demands, clusters, j, clusters.old_servers[j], clusters.old_paid[j])
        clusters.old_servers[j] = -1
    for row in clusters.flipped[: clusters.counts[FLIPPED] if undo else 0]:
        flip(instance, clusters, row)
    clusters.counts[MOVED] = clusters.counts[FLIPPED] = 0


@inlined
def cost_of(instance: Restricted, j: int, row: int) -> float:
    """What column j pays `row`, or pays if that is none of its rows."""
    listed = instance.by_column
    for entry in range(np.uint64(listed.starts[j]), np.uint64(listed.starts[j + 1])):
        if listed.places[entry] == row:
            return float(listed.values[entry])
    return float(instance.cap[j])


@kernel
def clusters_of(instance: Restricted, demands: Demands, is_open: Array, servers: Array) -> Clusters:
    height, width = instance.penalty.size, instance.cap.size
    clusters = Clusters(
        is_open=is_open.copy(),
        loads=np.zeros(height),
        servers=np.empty(width, np.int64),
        paid=np.empty(width),
        following=np.arange(width + height + 2),
        previous=np.arange(width + height + 2),
        totals=np.zeros(3),
        moved=np.empty(width, np.int64),
        old_servers=np.full(width, -1),
        old_paid=np.empty(width),
        flipped=np.empty(8 * height + 8, np.int64),
        counts=np.zeros(2, np.int64),
    )
    for row in range(height):
        clusters.totals[COST] += instance.penalty[row] * is_open[row]
    for j in range(width):
        _link(clusters, j, servers[j], cost_of(instance, j, servers[j]) * (servers[j] <= height))
        _account(demands, clusters, j, 1.0)
    return clusters
