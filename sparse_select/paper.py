"""The two ADMM algorithms of the AS3 supplement, as printed, for comparing methods.

Zhang, Liu, Yang, Wang and Zhu, "The More, The Better? Active Silencing of Non-Positive Transfer
for Efficient Multi-Domain Few-Shot Classification", ACM Multimedia 2022.

Both stop when their iterates move little, which does not bound the distance from the optimum.
"""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.records import Array

from ._api.projections import project_l1inf_ball, project_simplex, prox_linf
from ._common.checks import (
    non_negative,
    number,
    pair_penalties,
    positive_integer,
    real_array,
    require_all,
)
from ._common.errors import InfeasibleError

__all__ = ["Result", "algorithm1", "algorithm2"]

_MAX_SWEEPS = 100  # Over the rows, within one Z step of Algorithm 2.


class Result(NamedTuple):
    """The last iterate, and both errors at each iteration.

    A run converged if its last two errors are at most `eps`; otherwise a limit ended it.

    Attributes:
        assignment: `Z`, dense. Each entry is within `error2[-1]` of a matrix whose columns lie in
            the simplex and avoid the forbidden pairs.
        error1: The largest change in an entry of `Z`.
        error2: The largest difference between `Z` and its copy `A`.
    """

    assignment: Array
    error1: Array
    error2: Array


def algorithm1(
    costs: ArrayLike,
    budget: float,
    mu: float = 0.1,
    eps: float = 1e-6,
    max_iter: int = 10_000,
    *,
    time_limit: float | None = None,
) -> Result:
    """Minimise `<costs, Z>` with columns in the simplex and `sum_i max_j z_ij <= budget`.

    Args:
        costs: Shape `(candidates, targets)`. `+inf` forbids a pair.
        budget: At least 1.
        mu: ADMM's penalty parameter.
        eps: Stop when both errors are at most this.
        max_iter: Stop after this many iterations.
        time_limit: Stop after the iteration during which this many seconds have passed.

    Example:
        >>> from sparse_select.paper import algorithm1
        >>> result = algorithm1([[0, 1, 4], [1, 0, 1], [4, 1, 0]], budget=1)
        >>> abs(result.assignment).max(axis=1).round(3)
        array([0., 1., 0.])
    """
    matrix = _checked_costs(costs)
    if number(budget, "budget") < 1:
        raise InfeasibleError(f"budget must be at least 1 to cover a target, but is {budget}")
    return _admm(
        matrix, lambda point, _: project_l1inf_ball(point, budget), mu, eps, max_iter, time_limit
    )


def algorithm2(
    costs: ArrayLike,
    penalty: ArrayLike,
    pair_penalty: ArrayLike,
    mu: float = 0.1,
    eps: float = 1e-6,
    max_iter: int = 10_000,
    *,
    time_limit: float | None = None,
) -> Result:
    """Minimise `<costs, Z> + penalty . y + sum_{k<l} pair_penalty_kl y_k y_l`.

    Columns lie in the simplex, and `y_k = max_j z_kj`. Pair penalties make the problem and its Z
    step non-convex: the step minimises over one row at a time until `y` settles, and the run may
    end at a local solution or fail to converge.

    Args:
        costs: Shape `(candidates, targets)`. `+inf` forbids a pair.
        penalty: Non-negative; a scalar, or shape `(candidates,)`.
        pair_penalty: Non-negative; a scalar, or symmetric with shape `(candidates, candidates)`.
            The diagonal is ignored.
        mu, eps, max_iter, time_limit: As for `algorithm1`.

    Example:
        >>> from sparse_select.paper import algorithm2
        >>> result = algorithm2([[0, 1, 4], [1, 0, 1], [4, 1, 0]], 2.0, 0.1, mu=1.0)
        >>> abs(result.assignment).max(axis=1).round(3)
        array([0., 1., 0.])
    """
    matrix = _checked_costs(costs)
    penalties = non_negative(penalty, "penalty", (len(matrix),), finite=True)
    pairs = pair_penalties(pair_penalty, len(matrix))

    def z_step(point: Array, previous: Array) -> Array:
        if not pairs.any():
            return prox_linf(point, penalties / mu)
        z, levels = np.empty_like(point), np.abs(previous).max(axis=1)
        for _ in range(_MAX_SWEEPS):
            before = levels.copy()
            for row in range(len(z)):
                z[row] = prox_linf(point[row], (penalties[row] + pairs[row] @ levels) / mu)
                levels[row] = np.abs(z[row]).max()
            if np.abs(levels - before).max() <= eps:
                break
        return z

    return _admm(matrix, z_step, mu, eps, max_iter, time_limit)


def _admm(
    costs: Array,
    z_step: Callable[[Array, Array], Array],
    mu: float,
    eps: float,
    max_iter: int,
    time_limit: float | None,
) -> Result:
    """Run the loop that both algorithms share; `z_step` takes its point and the previous `Z`."""
    if not 0 < number(mu, "mu") < math.inf:
        raise ValueError(f"mu must be positive and finite, but is {mu}")
    eps, max_iter = number(eps, "eps"), positive_integer(max_iter, "max_iter")
    seconds = math.inf if time_limit is None else number(time_limit, "time_limit")
    deadline = time.perf_counter() + seconds

    z = a = np.eye(*costs.shape)
    multipliers = np.zeros_like(costs)
    error1, error2 = [], []
    for _ in range(max_iter):
        previous, z = z, z_step(a - multipliers / mu, z)
        a = project_simplex(z + (multipliers - costs) / mu, axis=0)
        multipliers += mu * (z - a)
        error1.append(np.abs(z - previous).max())
        error2.append(np.abs(z - a).max())
        if max(error1[-1], error2[-1]) <= eps or time.perf_counter() >= deadline:
            break
    return Result(z, np.array(error1), np.array(error2))


def _checked_costs(costs: ArrayLike) -> Array:
    matrix = np.asarray(real_array(costs, "costs"), np.float64, order="C")
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"costs must be 2-D and not empty, but has shape {matrix.shape}")
    require_all(matrix > -np.inf, matrix, "costs", "finite or +inf")
    if (unserved := np.flatnonzero(np.isinf(matrix).all(axis=0))).size:
        raise InfeasibleError(f"costs forbids every row in column {unserved[0]}")
    return matrix
