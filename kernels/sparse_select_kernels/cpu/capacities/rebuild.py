"""Simulated annealing by ruin and recreate, on whole targets under capacities.

A trial removes some columns around a random one, and may move a row. It puts the columns back one
by one, each where it adds least, and moves each changed cluster to its best row. Violations are
allowed, at a price that rises while they last. See Christiaens and Vanden Berghe, "Slack induction
by string removals for vehicle routing problems" (2020).
"""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...records import Array
from ..runtime.jit import hot_kernel, hot_subroutine, inlined
from ..solver.arrays import as_index
from ..swaps.subset import Restricted
from .clusters import (
    COST,
    MOVED,
    OVERLOAD,
    VIOLATIONS,
    Clusters,
    Demands,
    cost_of,
    end_trial,
    flip,
    move,
    overload,
)

# Entries of `Walk.scalars`: the price of a unit of violation, and the cost of the best clusters.
OVERLOAD_PRICE, LEAST = range(2)
_NOISE = 1e-12


class Walk(NamedTuple):
    scalars: Array
    best_open: Array
    best_servers: Array
    seed: Array  # The random generator's state.
    keys: Array  # Scratch for each column,
    savings: Array  # and for each row.
    hits: Array
    marks: Array


@inlined
def _uniform(walk: Walk) -> float:
    """Knuth's linear congruential generator, of which the high bits are used."""
    walk.seed[0] = walk.seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float(walk.seed[0] >> np.uint64(11)) * 2.0**-53


@hot_subroutine
def _remove_from(demands: Demands, clusters: Clusters, walk: Walk, row: int, share: float) -> None:
    width = clusters.servers.size
    j = clusters.following[width + row]
    while j < width:
        following = clusters.following[j]
        if share >= 1 or _uniform(walk) < share:
            move(demands, clusters, j, demands.capacity.size + 1, 0.0)
        j = following


@hot_subroutine
def _ruin_around(
    instance: Restricted, demands: Demands, clusters: Clusters, walk: Walk, j: int, size: float
) -> int:
    """Remove some columns of the open rows nearest to column j, and return one of those rows."""
    listed, left, picked = instance.by_column, 1 + int(tuning.RUINED_ROWS * _uniform(walk)), -1
    share, seen = min(tuning.RUINED_COLUMNS / size, 1.0) * (0.2 + _uniform(walk)), 0
    move(demands, clusters, j, demands.capacity.size + 1, 0.0)
    for row in listed.places[listed.starts[j] : listed.starts[j + 1]]:
        if clusters.is_open[row]:
            _remove_from(demands, clusters, walk, as_index(row), share)
            seen += 1
            picked = as_index(row) if seen * _uniform(walk) < 1 else picked
            if seen > left:
                break
    return picked


@hot_subroutine
def _move_a_row(
    instance: Restricted,
    demands: Demands,
    clusters: Clusters,
    walk: Walk,
    j: int,
    leaving: int,
    size: float,
) -> None:
    """Open a row near column j, and shut `leaving` or a far one. Without a budget, do just one."""
    listed, height = instance.by_column, instance.penalty.size
    count, draw = listed.starts[j + 1] - listed.starts[j], _uniform(walk)
    opens = instance.keeps_size or draw < 1 - tuning.LONE_MOVE_CHANCE
    shuts = instance.keeps_size or draw > tuning.LONE_MOVE_CHANCE
    if not count:
        return
    entering = as_index(listed.places[listed.starts[j] + int(count * _uniform(walk) ** 3)])
    if shuts and _uniform(walk) < tuning.FAR_MOVE_CHANCE:
        far = int(clusters.servers.size * _uniform(walk))
        leaving = _ruin_around(instance, demands, clusters, walk, far, size)
    if (opens and clusters.is_open[entering]) or (
        shuts and (leaving < 0 or instance.forced[leaving])
    ):
        return
    if shuts:
        _remove_from(demands, clusters, walk, leaving, 1.0)
        flip(instance, clusters, leaving)
    if opens:
        flip(instance, clusters, entering)
        for pair in range(instance.row_start[entering], instance.row_start[entering + 1]):
            if instance.cost[pair] < clusters.paid[instance.column[pair]]:
                move(demands, clusters, as_index(instance.column[pair]), height + 1, 0.0)


@hot_subroutine
def _put_back(instance: Restricted, demands: Demands, clusters: Clusters, walk: Walk) -> None:
    """In a random order, or roughly by demand, or by how little each paid before."""
    listed, price = instance.by_column, walk.scalars[OVERLOAD_PRICE]
    order, kind = clusters.moved[: clusters.counts[MOVED]], _uniform(walk)
    for place in range(order.size):
        j, key = order[place], _uniform(walk)
        if kind < tuning.BY_DEMAND_CHANCE:
            key = -demands.demand[j] * (1 + key)
        elif kind < tuning.BY_DEMAND_CHANCE + tuning.BY_COST_CHANCE:
            key = clusters.old_paid[j] * (1 + key)
        while place and walk.keys[place - 1] > key and order.size < tuning.MOST_SORTED:
            order[place], walk.keys[place] = order[place - 1], walk.keys[place - 1]
            place -= 1
        order[place], walk.keys[place] = j, key
    for j in order:
        demand, server, paid = demands.demand[j], instance.penalty.size, instance.cap[j]
        least = paid + price * (demand + demands.usual) * demands.must_serve[j]
        for entry in range(np.uint64(listed.starts[j]), np.uint64(listed.starts[j + 1])):
            row, cost = listed.places[entry], listed.values[entry]
            if cost >= least:
                break
            if clusters.is_open[row]:
                over = min(overload(demands, row, clusters.loads[row] + demand), demand)
                if cost + price * over < least:
                    least, server, paid = cost + price * over, as_index(row), cost
        move(demands, clusters, j, server, paid)


@hot_subroutine
def _recentre(
    instance: Restricted, demands: Demands, clusters: Clusters, walk: Walk, row: int
) -> None:
    """Move the row's cluster to the shut row that serves it best."""
    listed, width, price = instance.by_column, clusters.servers.size, walk.scalars[OVERLOAD_PRICE]
    first = j = clusters.following[width + row]
    radius, count = 0.0, 0
    while j < width:
        radius, j = max(radius, clusters.paid[j]), clusters.following[j]
    j = first
    while j < width:  # A row stays in the running while it has been near every column so far.
        for entry in range(np.uint64(listed.starts[j]), np.uint64(listed.starts[j + 1])):
            other, saving = listed.places[entry], clusters.paid[j] - listed.values[entry]
            if saving < -radius:
                break
            walk.savings[other] = saving + (walk.savings[other] if count else 0.0)
            walk.hits[other] = 1 + (walk.hits[other] if count else 0)
        count, j = count + 1, clusters.following[j]
    load, best = clusters.loads[row], row
    least = instance.penalty[row] + price * overload(demands, row, load)
    for entry in range(listed.starts[first], listed.starts[first + 1]):
        other = listed.places[entry]
        if listed.values[entry] - clusters.paid[first] > radius:
            break
        if walk.hits[other] == count and not clusters.is_open[other]:
            cost = instance.penalty[other] + price * overload(demands, other, load)
            if cost - walk.savings[other] < least:
                best, least = as_index(other), cost - walk.savings[other]
    if best != row:
        flip(instance, clusters, row)
        flip(instance, clusters, best)
        while clusters.following[width + row] < width:
            j = clusters.following[width + row]
            move(demands, clusters, j, best, cost_of(instance, j, best))


@hot_subroutine
def _recentre_changed(
    instance: Restricted, demands: Demands, clusters: Clusters, walk: Walk, trial: int
) -> None:
    width = clusters.servers.size
    for j in clusters.moved[: clusters.counts[MOVED]]:
        for row in clusters.servers[j], clusters.old_servers[j]:
            is_new = row < instance.penalty.size and walk.marks[row] != trial
            if is_new and clusters.servers[j] != clusters.old_servers[j]:
                walk.marks[row] = trial
                if clusters.following[width + row] < width and not instance.forced[row]:
                    _recentre(instance, demands, clusters, walk, row)


@hot_subroutine
def _keep_if_best(clusters: Clusters, walk: Walk) -> None:
    if not clusters.totals[VIOLATIONS] and clusters.totals[COST] < walk.scalars[LEAST]:
        walk.scalars[LEAST] = clusters.totals[COST] * (1 - _NOISE)
        for row in range(clusters.is_open.size):
            walk.best_open[row] = clusters.is_open[row]
        for j in range(clusters.servers.size):
            walk.best_servers[j] = clusters.servers[j]


@hot_kernel
def rebuild(
    instance: Restricted,
    demands: Demands,
    clusters: Clusters,
    walk: Walk,
    temperatures: Array,
    size: float,
) -> None:
    """A trial at each of `temperatures`. `size` is the usual number of columns in a cluster."""
    height, width, totals = instance.penalty.size, clusters.servers.size, clusters.totals
    while clusters.following[width + height + 1] < width:  # Those that have no row yet.
        j = clusters.following[width + height + 1]
        move(demands, clusters, j, height, instance.cap[j])
    _put_back(instance, demands, clusters, walk)
    end_trial(instance, demands, clusters, False)
    _keep_if_best(clusters, walk)
    for row in range(height):
        walk.marks[row] = -1
    for trial in range(temperatures.size):
        price, j = walk.scalars[OVERLOAD_PRICE], int(width * _uniform(walk))
        for _ in range(tuning.DRAWS_FOR_A_VIOLATION if totals[VIOLATIONS] and trial % 2 else 0):
            row = clusters.servers[j]
            if row == height or overload(demands, row, clusters.loads[row]):
                break
            j = int(width * _uniform(walk))
        before = totals[COST] + price * totals[OVERLOAD]
        allowance = -temperatures[trial] * np.log(_uniform(walk) + 1e-300)
        near = _ruin_around(instance, demands, clusters, walk, j, size)
        share = min(tuning.RUINED_COLUMNS / size, 1.0)  # Moving a large cluster takes long.
        if _uniform(walk) < tuning.ROW_MOVE_CHANCE * share**2:
            _move_a_row(instance, demands, clusters, walk, j, near, size)
        _put_back(instance, demands, clusters, walk)
        if _uniform(walk) < 2 * share:
            _recentre_changed(instance, demands, clusters, walk, trial)
        is_worse = totals[COST] + price * totals[OVERLOAD] > before + allowance
        end_trial(instance, demands, clusters, is_worse)
        _keep_if_best(clusters, walk)
        totals[OVERLOAD] *= totals[VIOLATIONS] > 0  # Rounding leaves some.
        change = tuning.OVERLOAD_PRICE_STEP ** (1 if totals[VIOLATIONS] else -1)
        walk.scalars[OVERLOAD_PRICE] = min(max(price * change, 1e-100), 1e100)
