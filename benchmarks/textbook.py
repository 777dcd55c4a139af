"""HiGHS on the textbook model: a level for each row, and a share for each pair."""

from typing import NamedTuple

import highspy
import numpy as np
import scipy.sparse as sp


class Result(NamedTuple):
    is_optimal: bool
    cost: float


def solve_textbook(
    costs,
    k=None,
    penalty=0.0,
    capacity=None,
    demand=None,
    split=True,
    time_limit=np.inf,
    enough=-np.inf,
):
    """It stops at a subset that costs `enough`."""
    height, width = costs.shape
    blocks = [
        [-sp.kron(sp.eye_array(height), np.ones((width, 1))), sp.eye_array(costs.size)],
        [None, sp.kron(np.ones((1, height)), sp.eye_array(width))],
        [sp.coo_array(np.ones((1, height))), None],
    ]
    low = [np.full(costs.size, -np.inf), np.ones(width), k or 0]
    high = [np.zeros(costs.size), np.ones(width), k or height]
    if capacity is not None:
        blocks += [
            [
                -sp.diags_array(np.broadcast_to(capacity, height)),
                sp.kron(sp.eye_array(height), demand[None]),
            ]
        ]
        low, high = [*low, np.full(height, -np.inf)], [*high, np.zeros(height)]
    matrix, model = sp.block_array(blocks, format="csc"), highspy.HighsLp()
    model.num_row_, model.num_col_ = matrix.shape
    model.col_cost_ = np.append(np.broadcast_to(penalty, height), costs)
    model.col_lower_, model.col_upper_ = np.zeros(matrix.shape[1]), np.ones(matrix.shape[1])
    model.row_lower_, model.row_upper_ = np.hstack(low), np.hstack(high)
    model.a_matrix_.start_, model.a_matrix_.index_ = matrix.indptr, matrix.indices
    model.a_matrix_.value_ = matrix.data
    whole, real = highspy.HighsVarType.kInteger, highspy.HighsVarType.kContinuous
    model.integrality_ = [whole] * height + [real if split else whole] * costs.size
    solver = highspy.Highs()
    options = {"output_flag": False, "threads": 1, "mip_rel_gap": 0.0}
    for name, value in (
        options | {"time_limit": float(time_limit), "objective_target": float(enough)}
    ).items():
        solver.setOptionValue(name, value)
    solver.passModel(model)
    solver.resetGlobalScheduler(True)  # Another package may have started it with more threads.
    assert solver.run() != highspy.HighsStatus.kError
    is_optimal = solver.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return Result(is_optimal, solver.getInfo().objective_function_value)
