"""ADMM's part in a round: renew the working set, and iterate on it for a while.

The iterations themselves are the back end's; the kernels' `solver/admm.py` states them.
"""

import numpy as np

from sparse_select_kernels.records import Array

from .._backends.base import AdmmMethod
from .._backends.cpu import CPU
from . import tuning
from .certificate import Certificate
from .iterate import Iterate
from .problem import Problem
from .stopping import Counters, Stop


class AdmmPhase:
    def __init__(
        self, problem: Problem, certificate: Certificate, counters: Counters, iterate: Iterate
    ) -> None:
        self._problem, self._certificate = problem, certificate
        self._counters, self._iterate = counters, iterate
        self._rho_factor = tuning.FIRST_RHO
        self.method: AdmmMethod | None = None
        self.work = 0.0  # Of all iterations so far.

    def go_on(self, capped: Array, is_stalled: bool, stop: Stop) -> None:
        """A stalled run keeps its working set while that lacks nothing, so that it converges."""
        iterate, method = self._iterate, self.method
        if (
            not (method and is_stalled)
            or iterate.working_set.lacks_pairs(capped)
            or iterate.lacks_rows()
        ):
            del method  # Its memory is needed for the next.
            method = self._renew(capped, is_stalled)
        self._run(method, stop)

    def _renew(self, capped: Array, is_stalled: bool) -> AdmmMethod:
        iterate, working_set = self._iterate, self._iterate.working_set
        earlier, self.method = self.method.memory() if self.method else None, None
        earlier_places = np.full(self._problem.row_count, -1)
        earlier_places[working_set.rows] = np.arange(working_set.rows.size)
        # The rho that suited the last digits on one set is no start for another.
        if not is_stalled:
            self._rho_factor = min(
                max(self._rho_factor, tuning.LEAST_NEW_RHO), tuning.GREATEST_NEW_RHO
            )
        subproblem = working_set.renew(
            iterate.levels,
            iterate.prices,
            iterate.gains,
            capped,
            self._certificate.gap,
            only_grow=is_stalled,
        )
        levels, scales = iterate.levels[working_set.rows], working_set.price_scales
        backend = self._problem.backend
        if not self._problem.constraint.is_plain:
            subproblem, backend = subproblem._replace(pairs=backend.fetched(subproblem.pairs)), CPU
        self.method = backend.admm(subproblem, levels, iterate.prices, scales, self._rho_factor)
        if earlier:
            self.method.carry_on_from(earlier, earlier_places[working_set.rows])
        return self.method

    def _run(self, method: AdmmMethod, stop: Stop) -> None:
        """Iterate for about as long as the pricing that follows, and longer as the run goes on."""
        counters, backend = self._counters, self._problem.backend
        balanced = (
            tuning.WORK_PER_PASS * (self._problem.pass_work + backend.round_work) / method.step_work
        )
        balanced = min(balanced, tuning.FIRST_ROUND + counters.iterations)
        count = int(
            max(tuning.LEAST_ITERATIONS, tuning.ROUND_SHARE * counters.iterations, balanced)
        )
        at_once = int(tuning.WORK_BETWEEN_INTERRUPTS * backend.speed / method.step_work) + 1
        while count and not stop.limit_reached(counters):
            steps = min(count, at_once, stop.iterations_left(counters))
            method.advance(steps)
            count -= steps
            counters.iterations += steps
            self.work += steps * method.step_work
        self._rho_factor = method.rho_factor
        self._iterate.move_to(method.levels, method.prices)
