"""How to split a node in two: on one row, or on a ball.

Where rows have near copies, shutting one hardly raises the bound. A ball is all rows that cost some
column less than a radius. One child shuts them all, and the other must open one of them.
"""

import numpy as np

from ... import tuning
from ...records import Array
from ..runtime.jit import hot_kernel, kernel
from ..swaps.anneal import sweep
from ..swaps.subset import Restricted, open_subset, recount
from .node import Node

_FULL = 0.98


@hot_kernel
def best_row(node: Node) -> int:
    """The undecided row that gains most; failing that, any that is not fixed; or else -1."""
    best, best_score = -1, -1.0
    for i in range(node.levels.size):
        level = node.levels[i]
        score = (min(level, 1 - level) + tuning.USED_LEVEL * level) * node.gains[i]
        if node.allowed[i] and not node.forced[i] and score > best_score:
            best, best_score = i, score
    return best


@hot_kernel
def best_ball(instance: Restricted, node: Node) -> tuple[int, float]:
    """A column, or -1, and a radius. It maximises `m (1 - m) d` over the balls.

    Here m is the sum of a ball's levels, and the radius halves the step d to the next used row.
    """
    listed, best, best_radius, best_score = instance.by_column, -1, 0.0, 0.0
    for j in range(instance.cap.size if instance.coverage == 1 else 0):
        mass = last = 0.0
        for entry in range(listed.starts[j], listed.starts[j + 1] + 1):
            level, cost = 1.0, instance.cap[j]  # The slack variable comes last.
            if entry < listed.starts[j + 1]:
                i, cost = listed.places[entry], listed.values[entry]
                level = 1.0 if node.forced[i] else node.levels[i]
            if cost >= node.radius[j] or mass > _FULL:
                break
            if level > tuning.USED_LEVEL:
                score, radius = mass * (1 - mass) * (cost - last), 0.5 * (last + cost)
                if score > best_score and last < radius:
                    best, best_radius, best_score = j, radius, score
                mass, last = mass + level, cost
    return best, best_radius


@kernel
def improve(instance: Restricted, chosen: Array, rows: Array) -> tuple[float, Array]:
    """Descend from the subset `chosen` by swaps of `rows`. The cost is summed afresh."""
    subset, swapped = open_subset(instance, chosen), chosen.copy()
    before = recount(instance, subset)
    for _ in range(2):
        sweep(instance, subset, rows, np.zeros(rows.size), swapped, np.inf)
    after = recount(instance, subset)
    for i in range(swapped.size):
        swapped[i] = subset.is_open[i]
    return (after, swapped) if after < before else (before, chosen)
