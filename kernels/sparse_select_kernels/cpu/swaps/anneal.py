"""Try swaps, one row after another. Without a budget, also open or close single rows."""

import numpy as np

from ...records import Array, Subset
from ..runtime.jit import hot_kernel, hot_subroutine, kernel
from .subset import Restricted, best_allowed_exit, exchange, may_change, recount

_ROUNDING = 1e-13


@hot_subroutine
def _best_move(instance: Restricted, subset: Subset, row: int) -> tuple[float, int, int]:
    """The best move that involves `row`: its change in the objective, who enters and who leaves."""
    spare = instance.penalty.size
    if subset.is_open[row]:
        may_close = not instance.keeps_size and may_change(instance, subset, row, -1)
        return subset.loss[row] if may_close else np.inf, spare, row
    gain, loss, leaving = best_allowed_exit(instance, subset, row)
    if not instance.keeps_size and not loss < 0 and may_change(instance, subset, row, 1):
        return instance.penalty[row] - gain, row, spare
    return instance.penalty[row] - gain + loss, row, leaving


@kernel
def move_changes(instance: Restricted, subset: Subset) -> Array:
    changes = np.empty(instance.penalty.size)
    for row in range(changes.size):
        changes[row] = _best_move(instance, subset, row)[0]
    return changes


@hot_kernel
def sweep(
    instance: Restricted, subset: Subset, rows: Array, allowances: Array, best: Array, least: float
) -> tuple[float, float]:
    """Try each of `rows`, and take its move if that adds less than its allowance.

    Any subset that beats `least` is written to `best`. Returns the last and the least objective.
    """
    objective = recount(instance, subset)
    noise = _ROUNDING * objective
    for trial in range(rows.size + 1):
        change, entering, leaving = 0.0, 0, 0
        if trial < rows.size:
            change, entering, leaving = _best_move(instance, subset, rows[trial])
            if not change < allowances[trial] - noise:
                continue
        # Save the best just before a move that does not improve, or on a final tie.
        is_tie = trial == rows.size and objective <= least + noise
        if is_tie or (change >= 0 and objective < least - noise):
            if objective < least - noise:
                least = objective
            objective = least
            for row in range(best.size):
                best[row] = subset.is_open[row]
        if trial < rows.size:
            exchange(instance, subset, entering, leaving)
            objective += change
    return objective, least
