"""The main loop, shared by every convex problem and every cost source.

Few of a problem's pairs matter to its optimum. So each round solves it approximately on a working
set of rows and pairs, and then prices the whole matrix. That gives a bound, and shows which rows
the next working set needs. This is column generation, with ADMM in place of the simplex method.
"""

from collections.abc import Callable

import numpy as np

from sparse_select_kernels.records import Array

from .._results import Checkpoint, Solution, Status
from . import tuning
from .admm import AdmmPhase
from .certificate import Certificate
from .polish import PolishPhase
from .problem import Problem
from .progress import Progress
from .start import first_iterate
from .stopping import Counters, Stop


class Relaxation:
    """A solve that can pause and go on."""

    def __init__(
        self,
        problem: Problem,
        counters: Counters,
        progress: Progress,
        warm_start: Solution | None = None,
        cover: Array | None = None,
    ) -> None:
        """Find a first feasible point and a first bound. `cover` is from `find_cover`."""
        self._problem, self._counters, self._progress = problem, counters, progress
        self.certificate = Certificate(problem, cover)
        self._iterate = first_iterate(problem, self.certificate, warm_start)
        self._admm = AdmmPhase(problem, self.certificate, counters, self._iterate)
        self._polish = PolishPhase(problem, self.certificate, counters, self._iterate, self._admm)
        self._gap_to_halve, self._rounds_without_halving, self._rounds_unassigned = 1.0, 0, 0
        self.history: list[Checkpoint] = []
        self._record()

    @property
    def levels(self) -> Array:
        """Those of the last iterate, which need not be feasible."""
        return self._iterate.levels

    def run(self, stop: Stop, is_enough: Callable[[], bool] = lambda: False) -> Status | None:
        """Go on until the gap is `stop.tol` or `is_enough()`, or return the limit that ends it."""
        while self.certificate.gap > stop.tol and not is_enough():
            if limit := stop.limit_reached(self._counters):
                return limit
            self._solve_working_set(stop)
            self._raise_lower_bound()
            self._rounds_unassigned += 1
            if self._upper_bound_is_due(stop):
                self._lower_upper_bound()
            self._record()
        return None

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

    def _upper_bound_is_due(self, stop: Stop) -> bool:
        """An assignment costs about as much as a round, so most rounds do without."""
        iterate, certificate = self._iterate, self.certificate
        return certificate.gap > stop.tol and (
            self._rounds_unassigned >= tuning.ASSIGN_EVERY
            or self._polish.is_running
            or stop.limit_reached(self._counters) is not None
            or certificate.may_close_gap(iterate.levels, iterate.prices, iterate.gains, stop.tol)
        )

    def _lower_upper_bound(self) -> None:
        levels, caps = self._iterate.levels, self._iterate.working_set.caps
        self._rounds_unassigned = 0
        self.certificate.offer_levels(levels, caps)
        is_nearly_whole = np.abs(levels - np.round(levels)).max() < tuning.NEARLY_WHOLE
        if is_nearly_whole and self._problem.constraint.is_linear:
            self.certificate.offer_levels(levels, caps, snap=tuning.NEARLY_WHOLE)

    def _record(self) -> None:
        self.history.append(self.certificate.checkpoint(self.certificate.upper, self._counters))
        self._progress.checkpoint(self.history[-1], self.certificate.gap)

    def solution(self, tol: float, limit: Status | None) -> Solution:
        """`limit` is what the last `run` returned."""
        certificate = self.certificate
        now = certificate.checkpoint(certificate.upper, self._counters)
        if now.objective < self.history[-1].objective:  # A subset was offered since.
            self.history.append(now)
        status = limit if limit and certificate.gap > tol else Status.OPTIMAL
        return certificate.solution(status, self.history)
