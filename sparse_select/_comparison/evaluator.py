"""One yardstick for every method.

Methods stop on their own measures, and most hand back a point that is only nearly feasible. Each
is credited with the best feasible assignment that its rows allow, and measured against one bound.
"""

import time
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.interrupts import holding_interrupts

from .._arguments import Batch
from .._calls import DEFAULT_MAX_ITER
from .._checks import Array
from .._solver import driver
from .._solver.certificate import Certificate
from .._solver.jobs import problem_of
from .._solver.limits import Limits
from .._solver.progress import Progress

_BOUND_TOL = 1e-8


def row_sizes(assignment: Any, euclidean: bool) -> Array:
    """The norm that each row of a dense or sparse assignment pays for."""
    from scipy.sparse import csr_array

    shares = csr_array(assignment).maximum(0)
    return np.sqrt(shares.power(2).sum(axis=1)) if euclidean else shares.max(axis=1).toarray()


class Evaluator:
    @holding_interrupts()
    def __init__(self, costs: Array, time_limit: float, **model: Any) -> None:
        self._problem = problem_of(Batch(costs).tasks(**model)[0])
        limits = Limits(_BOUND_TOL, DEFAULT_MAX_ITER, time.perf_counter() + time_limit)
        with limits.running():
            self._cover = driver.find_cover(self._problem, limits)
            best = driver.solve(self._problem, limits, None, Progress())
        self.lower_bound, self._floor = best.lower_bound, best.floor

    @holding_interrupts()
    def score(self, sizes: Array) -> tuple[float, float]:
        """The objective and gap that these `row_sizes` lead to."""
        certificate = Certificate(self._problem, self._cover)
        certificate.offer_levels(sizes)
        objective = self._problem.in_user_units(certificate.upper, 0.0, 0.0)[0]
        excess = max(objective - self.lower_bound, 0.0)
        return objective, excess / (objective - self._floor) if excess else 0.0
