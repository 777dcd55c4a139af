"""One yardstick for every method.

Methods stop on their own measures, and most hand back a point that is only nearly feasible. Each
is credited with the best feasible assignment that its rows allow, and measured against one bound.
"""

from typing import Any

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import now
from sparse_select_kernels.cpu.runtime.interrupts import holding_interrupts
from sparse_select_kernels.cpu.solver.bound import relative_gap
from sparse_select_kernels.records import Array

from ..._api.arguments import Batch
from ..._api.calls import DEFAULT_MAX_ITER
from ..._api.models import models_of
from ..._relaxation.certificate import Certificate
from ..._relaxation.cover import find_cover
from ..._relaxation.progress import Progress
from ..._relaxation.relaxation import Relaxation
from ..._relaxation.stopping import Counters, Stop

_BOUND_TOL = 1e-8


def row_sizes(assignment: Any, two_norm: bool) -> Array:
    """The norm that each row of a dense or sparse assignment pays for."""
    from scipy.sparse import csr_array

    shares = csr_array(assignment).maximum(0)
    return np.sqrt(shares.power(2).sum(axis=1)) if two_norm else shares.max(axis=1).toarray()


class Evaluator:
    @holding_interrupts()
    def __init__(self, costs: Array, time_limit: float, **model: Any) -> None:
        self._problem = models_of(Batch(costs), **model)[0].problem()
        stop = Stop(tol=_BOUND_TOL, max_iter=DEFAULT_MAX_ITER, deadline=now() + time_limit)
        counters = Counters()
        self._cover = find_cover(self._problem, stop, counters)
        relaxation = Relaxation(self._problem, counters, Progress(), cover=self._cover)
        relaxation.begin(stop.deadline)
        best = relaxation.solution(stop.tol, relaxation.run(stop))
        self.lower_bound, self._floor = best.lower_bound, best.floor

    @holding_interrupts()
    def score(self, sizes: Array) -> tuple[float, float]:
        """The objective and gap that these `row_sizes` lead to."""
        certificate = Certificate(self._problem, self._cover)
        certificate.offer_levels(sizes)
        objective = self._problem.in_user_units(certificate.upper, 0.0, 0.0)[0]
        return objective, relative_gap(objective, self.lower_bound, self._floor, 0.0)
