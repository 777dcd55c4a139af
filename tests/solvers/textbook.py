"""The textbook model in HiGHS, written apart from the library, as a judge of exact answers."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, milp


def best_rows(costs, k=None, **terms):
    """The rows of an optimal subset, or None if none is feasible."""
    result = solve(costs, k, **terms)
    return None if result is None else np.flatnonzero(result.x[: len(costs)] > 0.5)


def solve(
    costs,
    k=None,
    penalty=0.0,
    weights=1.0,
    coverage=1,
    outlier_cost=np.inf,
    include=(),
    exclude=(),
    max_cost=np.inf,
    groups=None,
    group_min=0,
    group_max=None,
    capacity=None,
    demand=None,
    split=False,
):
    height, width = costs.shape
    weights, outlier = np.broadcast_to(weights, width), np.broadcast_to(outlier_cost, width)
    rows, columns = np.nonzero((costs < np.inf) & (costs <= max_cost))
    pairs = np.arange(rows.size)
    # The variables are the levels, the shares, and each target's unserved units.
    objective = np.concatenate(
        [
            np.broadcast_to(penalty, height),
            weights[columns] * costs[rows, columns],
            weights * np.where(outlier < np.inf, outlier, 0),
        ]
    )
    of_row = sp.coo_array((np.ones(rows.size), (pairs, rows)), (rows.size, height))
    of_column = sp.coo_array((np.ones(rows.size), (columns, pairs)), (width, rows.size))
    constraints = [
        ([-of_row, sp.eye_array(rows.size), None], -np.inf, 0),
        ([None, of_column, sp.eye_array(width)], coverage, coverage),
        ([sp.coo_array(np.ones((1, height))), None, None], k or 0, k or height),
    ]
    for mask, least, most in group_limits(groups, group_min, group_max):
        constraints.append(([sp.coo_array(1.0 * mask[None]), None, None], least, most))
    if capacity is not None:
        demand = np.broadcast_to(weights if demand is None else demand, width)
        room = sp.diags_array(-1.0 * np.broadcast_to(capacity, height))
        constraints.append(([room, of_row.T * demand[columns], None], -np.inf, 0))
    blocks, low, high = zip(*constraints, strict=True)
    sizes = [next(block for block in line if block is not None).shape[0] for line in blocks]
    lowest, highest = np.zeros(objective.size), np.ones(objective.size)
    lowest[list(include)], highest[list(exclude)] = 1, 0
    highest[-width:] = np.where(outlier < np.inf, coverage, 0)
    matrix = sp.block_array(blocks)
    result = milp(
        objective,
        constraints=LinearConstraint(matrix, np.repeat(low, sizes), np.repeat(high, sizes)),
        bounds=Bounds(lowest, highest),
        integrality=(np.arange(objective.size) < height) | (capacity is not None and not split),
        options={"mip_rel_gap": 0},
    )
    assert result.status in (0, 2), result.message
    return None if result.status else result


def group_limits(groups, least, most):
    """Each group's mask, and its least and most rows."""

    def limit(value, label, default):
        value = value.get(label) if isinstance(value, dict) else value
        return default if value is None else value

    return [
        (np.equal(groups, label), limit(least, label, 0), limit(most, label, np.inf))
        for label in ([] if groups is None else np.unique(groups))
    ]
