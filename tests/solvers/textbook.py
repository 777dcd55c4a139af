"""The textbook model in HiGHS, written apart from the library, as a judge of exact answers."""

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, LinearConstraint, milp


def best_rows(
    costs, k=None, penalty=0.0, weights=1.0, coverage=1, outlier_cost=np.inf, include=(), exclude=()
):
    """The rows of an optimal subset, or None if none is feasible."""
    height, width = costs.shape
    weights, outlier = np.broadcast_to(weights, width), np.broadcast_to(outlier_cost, width)
    rows, columns = np.nonzero(costs < np.inf)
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
    blocks = [
        [-of_row, sp.eye_array(rows.size), None],
        [None, of_column, sp.eye_array(width)],
        [sp.coo_array(np.ones((1, height))), None, None],
    ]
    low = [np.full(rows.size, -np.inf), np.full(width, coverage), [k or 0]]
    high = [np.zeros(rows.size), np.full(width, coverage), [k or height]]
    lowest, highest = np.zeros(objective.size), np.ones(objective.size)
    lowest[list(include)], highest[list(exclude)] = 1, 0
    highest[-width:] = np.where(outlier < np.inf, coverage, 0)
    result = milp(
        objective,
        constraints=LinearConstraint(sp.block_array(blocks), np.hstack(low), np.hstack(high)),
        bounds=Bounds(lowest, highest),
        integrality=np.arange(objective.size) < height,
        options={"mip_rel_gap": 0},
    )
    assert result.status in (0, 2), result.message
    return None if result.status else np.flatnonzero(result.x[:height] > 0.5)
