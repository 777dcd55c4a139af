"""The polish's part in a round: when an interior-point method takes over from ADMM.

ADMM can crawl through the last digits, and a few Newton steps do not. They start once ADMM has had
as much work as they would need, so they at most double the time where they do not help. The steps
themselves are in the kernels' `solver/polish.py`.
"""

import copy

import numpy as np

from sparse_select_kernels.cpu.solver.runners import Polish
from sparse_select_kernels.records import Array, RowTerms

from . import tuning
from .admm import AdmmPhase
from .certificate import Certificate
from .iterate import Iterate
from .problem import Problem
from .stopping import Counters, Stop

_ROUNDING = 1e-17  # Of the sum of the price scales: no Newton step resolves a smaller gap.


class PolishPhase:
    def __init__(
        self,
        problem: Problem,
        certificate: Certificate,
        counters: Counters,
        iterate: Iterate,
        admm: AdmmPhase,
    ) -> None:
        self._problem, self._certificate, self._counters = problem, certificate, counters
        self._iterate, self._admm = iterate, admm
        self._method: Polish | None = None
        self._can_go_on = False
        self._radius_factor = 1.0
        self._work_to_wait = 0.0  # What ADMM must have had before the next start.

    @property
    def is_running(self) -> bool:
        return self._method is not None

    def capped(self) -> Array:
        assert self._method
        return self._method.capped(self._iterate.working_set.price_scales)

    def is_due(self, is_stalled: bool) -> bool:
        if not (self._admm.method and self._problem.constraint.suits_polish(self._iterate.gains)):
            return False
        backend = self._problem.backend  # The polish is the host's, so a GPU waits longer for it.
        least_work = tuning.ITERATIONS_BEFORE_POLISH * backend.speed
        least_work *= self._admm.method.step_work - backend.iteration_work
        has_waited = self._admm.work >= max(self._work_to_wait, least_work)
        return has_waited and (is_stalled or self._certificate.gap < tuning.POLISH_BELOW_GAP)

    def start(self, capped: Array, stop: Stop, is_repeat: bool = False) -> bool:
        """Polish on a new working set, unless that needs too much memory or work."""
        problem, best, iterate = self._problem, self._certificate, self._iterate
        self._method = None
        budget_price = float(np.min(iterate.working_set.row_prices(iterate.gains)))
        working_set = copy.copy(iterate.working_set)  # ADMM keeps its own if we do not start.
        subproblem = working_set.renew(
            iterate.levels, iterate.prices, iterate.gains, capped, best.gap, only_grow=is_repeat
        )
        pairs, row_terms = problem.backend.fetched(subproblem.pairs), subproblem.row_terms[:3]
        method = Polish(subproblem._replace(pairs=pairs, row_terms=RowTerms(*row_terms)))
        del subproblem, pairs
        entries = problem.row_count * problem.width
        if method.size > np.clip(tuning.POLISH_BYTES_PER_ENTRY * entries, *tuning.POLISH_BYTES):
            self._work_to_wait = 2 * self._admm.work
            return False
        expected_work = tuning.STEPS_WORTH_WAITING * method.step_work * problem.backend.speed
        if expected_work > self._admm.work and not is_repeat:
            self._work_to_wait = expected_work
            return False

        self._method, self._admm.method, iterate.working_set = method, None, working_set
        # A far-off upper bound, from huge costs or a repair, says nothing about the prices.
        distance = min(best.upper - best.lower, float(working_set.price_scales.sum()))
        radius = min(tuning.RADIUS_PER_ROOT_GAP * np.sqrt(best.gap), tuning.PROXIMAL_RADIUS)
        method.start(
            levels=iterate.levels[working_set.rows],
            prices=iterate.prices,
            price_scales=working_set.price_scales,
            budget_price=budget_price,
            gap=distance,
            proximal_centre=best.prices,
            proximal_radius=radius * self._radius_factor,
        )
        self._run(method, tuning.POLISH_FIRST_STAGE * distance, stop)
        return True

    def go_on(self, capped: Array, stop: Stop) -> bool:
        """Take more steps, or else hand the best known prices back to ADMM and return False."""
        if self._step_or_restart(capped, stop):
            return True
        self._method, self._work_to_wait = None, 2 * self._admm.work
        self._iterate.prices = self._certificate.prices
        return False

    def _step_or_restart(self, capped: Array, stop: Stop) -> bool:
        assert self._method
        best, gap = self._certificate, self._method.gap
        if not best.upper - best.lower <= tuning.POLISH_GAP_RATIO * gap:
            # The whole problem's gap has not followed the working set's.
            lacks_rows = self._iterate.lacks_rows()
            if not (lacks_rows and self._can_go_on):  # Then the proximal term is holding it back.
                self._radius_factor = min(tuning.RADIUS_GROWTH * self._radius_factor, 1e12)
            if lacks_rows or self._iterate.working_set.lacks_pairs(capped):
                return self.start(capped, stop, is_repeat=True)
        if not self._can_go_on:
            return False
        self._run(self._method, tuning.POLISH_NEXT_STAGE * gap, stop)
        return True

    def _run(self, method: Polish, wanted_gap: float, stop: Stop) -> None:
        counters, best = self._counters, self._certificate
        enough = tuning.POLISH_TOL_SHARE * stop.tol * (best.lower - best.floor)
        if method.gap > enough:
            wanted_gap = max(wanted_gap, enough)
        at_once = int(tuning.WORK_BETWEEN_INTERRUPTS / method.step_work) + 1
        while wanted_gap < method.gap < np.inf and method.steps < tuning.POLISH_MAX_STEPS:
            if stop.limit_reached(counters):
                break
            before = method.steps
            left = min(tuning.POLISH_MAX_STEPS - before, stop.iterations_left(counters))
            method.advance(wanted_gap, min(at_once, left))
            counters.iterations += method.steps - before
        resolution = _ROUNDING * self._iterate.working_set.price_scales.sum()
        self._can_go_on = resolution < method.gap <= wanted_gap
        if method.gap < best.upper - best.floor:
            self._iterate.move_to(method.levels, method.prices)
