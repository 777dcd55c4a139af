"""One round of work on the working set: ADMM, or the polish once it is the better buy."""

import copy

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.runners import Admm, Polish, Subproblem

from . import tuning
from .certificate import Certificate
from .limits import Limits
from .problem import Problem
from .working_set import WorkingSet

_AT_CAP = 1 - 1e-9


class Search:
    """The current `levels` and `prices`, which need not be feasible, and the state behind them."""

    def __init__(self, problem: Problem, levels: Array, prices: Array, ratio: float) -> None:
        self._problem, self.levels, self.prices = problem, levels, prices
        self.working_set = WorkingSet(problem, levels, prices, ratio)
        self._admm: Admm | None = None
        self._polish: Polish | None = None
        self._polish_can_continue = False
        self._scale = tuning.FIRST_SCALE
        self._admm_work = 0.0
        self._work_before_polish = 0.0
        self._gap_to_halve, self._rounds_without_halving = 1.0, 0

    @property
    def is_polishing(self) -> bool:
        return self._polish is not None

    def advance(self, gains: Array, certificate: Certificate, limits: Limits) -> None:
        """Do a round's work, given each row's gain at the current prices."""
        gap, self._rounds_without_halving = certificate.gap, self._rounds_without_halving + 1
        if gap <= 0.5 * self._gap_to_halve:
            self._gap_to_halve, self._rounds_without_halving = gap, 0
        is_stalled = self._rounds_without_halving > tuning.STALLED_ROUNDS
        if self._polish:
            if self._continue_polish(self._polish, gains, certificate, limits):
                return
            self._polish, self._work_before_polish = None, 2 * self._admm_work
        elif self._polish_is_due(gap, is_stalled):
            if self._start_polish(gains, self._capped(), certificate, limits, only_grow=False):
                return
        self._run_admm(gains, gap, limits, is_stalled)

    def _capped(self) -> Array:
        return self.prices >= _AT_CAP * self.working_set.caps

    def _adopt(self, method: Admm | Polish) -> None:
        self.levels, self.prices = np.zeros(self._problem.row_count), method.prices
        self.levels[self.working_set.rows] = method.levels

    def _renew(
        self, gains: Array, capped: Array, gap: float, cap_margin: float, only_grow: bool
    ) -> Subproblem:
        return self.working_set.renew(
            self.levels, self.prices, gains, capped, gap, cap_margin, only_grow
        )

    def _run_admm(self, gains: Array, gap: float, limits: Limits, is_stalled: bool) -> None:
        problem, working = self._problem, self.working_set
        if not (self._admm and is_stalled) or working.lacks(self.prices, gains, self._capped()):
            places = np.full(problem.row_count, -1)
            places[working.rows] = np.arange(working.rows.size)
            subproblem = self._renew(gains, self._capped(), gap, tuning.CAP_MARGIN, is_stalled)
            start = self.levels[working.rows], self.prices, working.spread, self._scale
            earlier, self._admm = self._admm, Admm(subproblem, *start, problem.terms.euclidean)
            if earlier:
                self._admm.carry_on_from(earlier, places[working.rows])
        admm = self._admm
        assert admm
        pass_work = tuning.PASS_WORK_PER_ENTRY * problem.rows.size * problem.width
        worthwhile = tuning.WORK_PER_PASS * (pass_work + tuning.ROUND_WORK) / admm.step_work
        worthwhile = min(worthwhile, tuning.FIRST_ROUND + limits.iterations)
        count = int(max(tuning.LEAST_ITERATIONS, tuning.ROUND_SHARE * limits.iterations, worthwhile))
        while count and not limits.reached():
            batch = min(count, _steps_between_interrupts(admm, limits))
            admm.advance(batch)
            count, limits.iterations = count - batch, limits.iterations + batch
            self._admm_work += batch * admm.step_work
        self._scale = admm.scale
        self._adopt(admm)

    def _polish_is_due(self, gap: float, is_stalled: bool) -> bool:
        if not self._admm or self._problem.terms.euclidean:
            return False
        least_work = tuning.POLISH_PATIENCE * tuning.EXPECTED_NEWTON_STEPS * 4 * self._admm.step_work
        has_waited = self._admm_work >= max(self._work_before_polish, least_work)
        return has_waited and (gap < tuning.POLISH_BELOW_GAP or is_stalled)

    def _start_polish(
        self, gains: Array, capped: Array, certificate: Certificate, limits: Limits, only_grow: bool
    ) -> bool:
        working, gap = self.working_set, certificate.gap
        budget_price = working.budget_price(self.prices, gains)
        before = copy.copy(working)
        polish = Polish(self._renew(gains, capped, gap, tuning.POLISH_CAP_MARGIN, only_grow))
        expected_work = tuning.POLISH_PATIENCE * tuning.EXPECTED_NEWTON_STEPS * polish.step_work
        memory = max(tuning.POLISH_BYTES, self._problem.row_count * self._problem.width // 2)
        if polish.size > memory or (expected_work > self._admm_work and not only_grow):
            self._work_before_polish = expected_work if polish.size <= memory else 2 * self._admm_work
            self.working_set = before
            return False
        self._admm, self._polish = None, polish
        # A far-off upper bound, from huge costs or a repair, says nothing about the prices.
        distance = min(certificate.upper - certificate.lower, float(working.spread.sum()))
        start = self.levels[working.rows], self.prices, working.spread, budget_price
        polish.start(*start, tuning.POLISH_START_GAP * distance, tuning.POLISH_INSET, certificate.prices, tuning.POLISH_LEASH)
        self._run_polish(polish, tuning.POLISH_FIRST_STAGE * distance, certificate, limits)
        return True

    def _continue_polish(
        self, polish: Polish, gains: Array, certificate: Certificate, limits: Limits
    ) -> bool:
        capped = polish.capped(self.working_set.spread)
        is_on_track = certificate.upper - certificate.lower <= 3 * polish.gap
        if not is_on_track and self.working_set.lacks(self.prices, gains, capped):
            return self._start_polish(gains, capped, certificate, limits, only_grow=True)
        if self._polish_can_continue:
            self._run_polish(polish, 1e-3 * polish.gap, certificate, limits)
            return True
        return False

    def _run_polish(
        self, polish: Polish, wanted_gap: float, certificate: Certificate, limits: Limits
    ) -> None:
        enough = 0.3 * limits.tol * (certificate.lower - certificate.floor)
        wanted_gap = max(wanted_gap, enough) if polish.gap > enough else wanted_gap
        is_sound = True
        while is_sound and polish.gap > wanted_gap and not limits.reached():
            steps = polish.steps
            is_sound = polish.advance(wanted_gap, min(_steps_between_interrupts(polish, limits), 20))
            is_sound &= polish.steps < tuning.POLISH_MAX_STEPS
            limits.iterations += polish.steps - steps
        self._polish_can_continue = is_sound and polish.gap > 1e-17 * self.working_set.spread.sum()
        self._adopt(polish)


def _steps_between_interrupts(method: Admm | Polish, limits: Limits) -> int:
    return min(int(tuning.WORK_BETWEEN_INTERRUPTS / method.step_work) + 1, limits.iterations_left)
