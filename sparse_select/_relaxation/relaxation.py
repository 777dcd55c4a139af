"""The main loop, shared by every convex problem and every cost source.

Few of a problem's pairs matter to its optimum. So each round solves it approximately on a working
set of rows and pairs, and then prices the whole matrix. That gives a bound, and shows which rows
the next working set needs. This is column generation, with ADMM in place of the simplex method.
"""

import math
from collections.abc import Callable

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import until
from sparse_select_kernels.cpu.solver.bound import lagrangian
from sparse_select_kernels.records import Array

from .._common.errors import InfeasibleError
from .._results import Checkpoint, Solution, Status
from . import tuning
from .admm import AdmmPhase
from .certificate import Certificate
from .polish import PolishPhase
from .problem import Problem
from .progress import Progress
from .start import Start, first_iterate, first_levels
from .stopping import Counters, Stop
from .working_set import WorkingSet


class Relaxation:
    """A solve that can pause and go on."""

    def __init__(
        self,
        problem: Problem,
        counters: Counters,
        progress: Progress,
        start: Start | None = None,
        cover: Array | None = None,
        deadline: float = math.inf,
    ) -> None:
        """Find a first feasible point. `cover` is from `find_cover`."""
        self.problem, self.counters, self._progress = problem, counters, progress
        self.certificate = Certificate(problem, cover)
        self.history: list[Checkpoint] = []
        self.rounds = 0
        self.likely_upper = math.inf  # About what the next round could lower the upper bound to.
        self._start, self._has_begun = start, False
        self._bounds: list[tuple[int, float]] = []  # After so many iterations.
        self._first_levels = first_levels(problem, start, deadline)
        self._offer_first_levels()

    def _offer_first_levels(self) -> None:
        start, caps = self._start, None
        if start and start.prices is not None:  # The pairs under these are tried first.
            caps = tuning.START_CAP_FACTOR * self.problem.excess_prices(start.prices)
        self.certificate.offer_levels(self._first_levels, caps)

    @property
    def levels(self) -> Array:
        """Those of the last iterate, which need not be feasible."""
        return self._iterate.levels if self._has_begun else self._first_levels

    @property
    def working_set(self) -> WorkingSet:
        self.begin(math.inf)
        return self._iterate.working_set

    def begin(self, deadline: float) -> None:
        """Find a first bound, unless that has been done, or `deadline` comes first."""
        if self._has_begun:
            return
        problem, certificate, counters = self.problem, self.certificate, self.counters
        with until(problem.first_deadline(deadline)):
            self._iterate = first_iterate(problem, certificate, self._first_levels, self._start)
            self._admm = AdmmPhase(problem, certificate, counters, self._iterate)
            self._polish = PolishPhase(problem, certificate, counters, self._iterate, self._admm)
            self._gap_to_halve, self._rounds_without_halving, self._rounds_unassigned = 1.0, 0, 0
            self._has_begun = True
            self._record()

    def run(self, stop: Stop, is_enough: Callable[[], bool] = lambda: False) -> Status | None:
        """Go on until the gap is `stop.tol` or `is_enough()`, or return the limit that ends it."""
        while self.certificate.gap > stop.tol and not is_enough():
            if limit := stop.limit_reached(self.counters):
                return limit
            with until(self.problem.first_deadline(stop.deadline)):
                self._round(stop)
                self.rounds += 1
        return None

    def _round(self, stop: Stop) -> None:
        if not self._has_begun:
            self.begin(stop.deadline)
            return
        self._solve_working_set(stop)
        self._raise_lower_bound()
        self._rounds_unassigned += 1
        if self._upper_bound_is_due(stop):
            self._lower_upper_bound()
        self._record()
        if self.problem.is_hard_to_meet:
            self._estimate_upper()

    def _estimate_upper(self) -> None:
        """Where feasible points are hard to find: the bound, and what it has still been gaining."""
        iterate, lower, iterations = self._iterate, self.certificate.lower, self.counters.iterations
        self._bounds.append((iterations, lower))
        earlier = [bound for at, bound in self._bounds if at <= tuning.RECENT_SHARE * iterations]
        penalty, coverage = self.problem.constraint.penalty, self.problem.terms.coverage
        value = lagrangian(penalty, coverage, iterate.levels, iterate.prices, iterate.gains)
        is_young = iterations < tuning.YOUNG_ITERATIONS  # Its bound may only have paused.
        if earlier and (lower or not is_young):
            self.likely_upper = lower + max(lower - earlier[-1], abs(value - lower) * is_young)

    def _solve_working_set(self, stop: Stop) -> None:
        """Renew the working set, and improve the iterate on it: by ADMM, or by the polish."""
        self._rounds_without_halving += 1
        if (gap := self.certificate.gap) <= 0.5 * self._gap_to_halve:
            self._gap_to_halve, self._rounds_without_halving = gap, 0
        is_stalled = self._rounds_without_halving > tuning.STALLED_ROUNDS
        capped = self._polish.capped() if self._polish.is_running else self._iterate.capped()
        if self._polish.is_running:
            has_polished = self._polish.go_on(capped, stop)
        else:
            has_polished = self._polish.is_due(is_stalled) and self._polish.start(capped, stop)
        if not has_polished:
            self._admm.go_on(capped, is_stalled, stop)

    def _raise_lower_bound(self) -> None:
        iterate = self._iterate
        iterate.working_set.prefetch(iterate.prices)
        iterate.gains = self.certificate.offer_prices(iterate.prices)
        if self.certificate.upper == math.inf and self.certificate.lower > self.problem.dearest:
            raise InfeasibleError(
                f"{self.problem.constraint.obstacle} cannot serve every target through allowed "
                f"pairs; loosen them, or pass outlier_cost{self.problem.source.infeasible_hint}"
            )

    def _upper_bound_is_due(self, stop: Stop) -> bool:
        """An assignment costs about as much as a round, so most rounds do without."""
        iterate, certificate = self._iterate, self.certificate
        return certificate.gap > stop.tol and (
            self._rounds_unassigned >= tuning.ASSIGN_EVERY
            or self._polish.is_running
            or stop.limit_reached(self.counters) is not None
            or certificate.may_close_gap(iterate.levels, iterate.prices, iterate.gains, stop.tol)
        )

    def _lower_upper_bound(self) -> None:
        levels, caps = self._iterate.levels, self._iterate.working_set.caps
        self._rounds_unassigned = 0
        self.certificate.offer_levels(levels, caps)
        is_nearly_whole = np.abs(levels - np.round(levels)).max() < tuning.NEARLY_WHOLE
        if is_nearly_whole and self.problem.constraint.is_linear:
            self.certificate.offer_levels(levels, caps, snap=tuning.NEARLY_WHOLE)

    def _record(self) -> None:
        self.history.append(self.certificate.checkpoint(self.certificate.upper, self.counters))
        self._progress.checkpoint(self.history[-1], self.certificate.gap)

    def solution(self, tol: float, limit: Status | None) -> Solution:
        """`limit` is what the last `run` returned."""
        certificate = self.certificate
        now = certificate.checkpoint(certificate.upper, self.counters)
        if (
            not self.history
            or now.objective < self.history[-1].objective
            or now.lower_bound > self.history[-1].lower_bound
        ):
            self.history.append(now)
        status = Status.OPTIMAL if certificate.gap <= tol else limit or Status.FEASIBLE
        return certificate.solution(status, self.history)
