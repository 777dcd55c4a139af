"""The expert's peer: Benders decomposition on one warm HiGHS model.

The method is that of Duran-Mateluna, Ales and Elloumi (EJOR 308, 2023). The master problem has
the levels and one cost variable for each target. Each round adds the cuts that the levels violate.
"""

import time

import highspy
import kmedoids
import numba
import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]


@numba.njit(cache=True)
def _separate(
    by_target: Matrix, levels: Matrix, estimates: Matrix
) -> tuple[Matrix, Matrix, NDArray[np.int32], NDArray[np.int32], Matrix]:
    """Each target's true cost, and the violated cuts: right-hand sides and CSR rows."""
    targets, rows = by_target.shape
    support = np.flatnonzero(levels > 1e-12)
    true_costs, sides = np.zeros(targets), np.empty(targets)
    starts = np.zeros(targets + 1, np.int32)
    indices, values = np.empty(targets * (rows + 1), np.int32), np.empty(targets * (rows + 1))
    cuts = size = 0
    for j in range(targets):
        open_costs, left, price = by_target[j][support], 1.0, 0.0
        while left > 1e-9:  # Few rows serve a target, so repeated minima beat a sort.
            nearest = np.argmin(open_costs)
            if open_costs[nearest] == np.inf:
                break
            price, open_costs[nearest] = open_costs[nearest], np.inf
            true_costs[j] += price * min(left, levels[support[nearest]])
            left -= levels[support[nearest]]
        if true_costs[j] > estimates[j] + 1e-8:
            for i in range(rows):
                if by_target[j, i] < price:
                    indices[size], values[size] = i, price - by_target[j, i]
                    size += 1
            indices[size], values[size], sides[cuts] = rows + j, 1.0, price
            size, cuts = size + 1, cuts + 1
            starts[cuts] = size
    return true_costs, sides[:cuts], starts[:cuts], indices[:size], values[:size]


def _first_levels(by_target: Matrix, count: int) -> Matrix:
    targets, rows = by_target.shape
    if targets == rows:
        chosen = kmedoids.fasterpam(by_target, count, random_state=0, n_cpu=1).medoids
    else:  # FasterPAM needs a square matrix, so start from the best of each random group.
        chosen, nearest = [], by_target.max(axis=1)
        for group in np.array_split(np.random.default_rng(0).permutation(rows), count):
            served = np.minimum(by_target[:, group], nearest[:, None])
            best = served.sum(axis=0).argmin()
            chosen.append(group[best])
            nearest = served[:, best]
    levels = np.zeros(rows)
    levels[chosen] = 1.0
    return levels


def benders(
    costs: Matrix, budget: float, weights: Matrix | None, tol: float, time_limit: float
) -> Matrix:
    """The best levels found by the time the gap is `tol`, or the time is up."""
    deadline = time.perf_counter() + time_limit
    rows, targets = costs.shape
    by_target = np.subtract(costs.T, costs.min(axis=0)[:, None], order="C")
    if weights is not None:
        by_target *= weights[:, None]
    highspy.Highs.resetGlobalScheduler(True)  # HiGHS refuses to run on other threads than before.
    model = highspy.Highs()
    model.setOptionValue("output_flag", False)
    model.setOptionValue("threads", 1)
    model.addVars(rows + targets, np.zeros(rows + targets), np.repeat([1, np.inf], [rows, targets]))
    model.changeColsCost(targets, np.arange(rows, rows + targets, dtype=np.int32), np.ones(targets))
    model.addRow(budget, budget, rows, np.arange(rows, dtype=np.int32), np.ones(rows))

    best = levels = _first_levels(by_target, int(budget))
    estimates, upper = np.zeros(targets), np.inf
    while True:
        true_costs, sides, starts, indices, values = _separate(by_target, levels, estimates)
        if true_costs.sum() < upper:
            best, upper = levels, true_costs.sum()
        left = deadline - time.perf_counter()
        if upper - estimates.sum() <= tol * upper or not sides.size or left <= 0:
            return best
        model.addRows(
            sides.size, sides, np.full(sides.size, np.inf), values.size, starts, indices, values
        )
        model.setOptionValue("time_limit", model.getRunTime() + left)
        model.run()
        if (status := model.getModelStatus()) == highspy.HighsModelStatus.kTimeLimit:
            return best
        assert status == highspy.HighsModelStatus.kOptimal, status
        levels, estimates = np.split(np.array(model.getSolution().col_value), [rows])
