"""One round of work on the working set: ADMM, or the polish once it is the better buy."""

import copy

import numpy as np

from sparse_select_kernels.cpu.solver.runners import Admm, Polish, Subproblem

from .._checks import Array
from . import tuning
from .certificate import Certificate
from .limits import Limits
from .problem import Problem
from .working_set import WorkingSet

_AT_CAP = 1 - 1e-9
_ROUNDING = 1e-17  # Of the prices' total spread: no Newton step resolves a smaller gap.


class Search:
    """The current `levels` and `prices`, which need not be feasible, and the state behind them."""

    def __init__(
        self,
        problem: Problem,
        certificate: Certificate,
        limits: Limits,
        levels: Array,
        prices: Array,
        ratio: float,
    ) -> None:
        self._problem, self._certificate, self._limits = problem, certificate, limits
        self.levels, self.prices = levels, prices
        self.working_set = WorkingSet(problem, levels, prices, certificate.floor_prices, ratio)
        self._admm: Admm | None = None
        self._polish: Polish | None = None
        self._polish_can_continue = False
        self._scale, self._leash_slack = tuning.FIRST_SCALE, 1.0
        self._admm_work = self._work_before_polish = 0.0
        self._gap_to_halve, self._rounds_without_halving = 1.0, 0

    @property
    def is_polishing(self) -> bool:
        return self._polish is not None

    def advance(self, gains: Array) -> None:
        """Do a round's work, given each row's gain at the current prices."""
        self._rounds_without_halving += 1
        if (gap := self._certificate.gap) <= 0.5 * self._gap_to_halve:
            self._gap_to_halve, self._rounds_without_halving = gap, 0
        is_stalled = self._rounds_without_halving > tuning.STALLED_ROUNDS
        capped = self._capped()
        if self._polish:
            if self._continue_polish(gains, capped):
                return
            self._polish, self._work_before_polish = None, 2 * self._admm_work
            self.prices = self._certificate.prices
        elif self._polish_is_due(is_stalled) and self._start_polish(gains, capped, is_repeat=False):
            return
        working = self.working_set
        is_settled = self._admm and is_stalled and not working.lacks_pairs(capped)
        if not is_settled or working.lacks_rows(self.prices, gains):
            self._renew_admm(gains, capped, is_stalled)
        self._run_admm()

    def _capped(self) -> Array:
        if self._polish:
            return self._polish.capped(self.working_set.spread)
        return self.prices >= _AT_CAP * self.working_set.caps

    def _adopt(self, method: Admm | Polish) -> None:
        self.levels, self.prices = np.zeros(self._problem.row_count), method.prices
        self.levels[self.working_set.rows] = method.levels

    def _renew(self, gains: Array, capped: Array, only_grow: bool) -> Subproblem:
        return self.working_set.renew(
            self.levels, self.prices, gains, capped, self._certificate.gap, only_grow
        )

    def _steps_between_interrupts(self, method: Admm | Polish) -> int:
        speed = 1 if isinstance(method, Polish) else self._problem.backend.speed
        steps = int(tuning.WORK_BETWEEN_INTERRUPTS * speed / method.step_work) + 1
        return min(steps, self._limits.iterations_left)

    def _renew_admm(self, gains: Array, capped: Array, is_stalled: bool) -> None:
        working, places = self.working_set, np.full(self._problem.row_count, -1)
        places[working.rows] = np.arange(working.rows.size)
        earlier, self._admm = self._admm.memory() if self._admm else None, None
        if (
            not is_stalled
        ):  # The penalty that suited the last digits of one set is no start for another.
            self._scale = min(max(self._scale, tuning.LEAST_NEW_SCALE), tuning.GREATEST_NEW_SCALE)
        self._admm = self._problem.backend.admm(
            self._renew(gains, capped, only_grow=is_stalled),
            self.levels[working.rows], self.prices, working.spread,
            self._scale, self._problem.terms.euclidean,
        )  # fmt: skip
        if earlier:
            self._admm.carry_on_from(earlier, places[working.rows])

    def _run_admm(self) -> None:
        admm, limits, problem = self._admm, self._limits, self._problem
        assert admm
        overhead = problem.pass_work + problem.backend.round_work
        worthwhile = min(
            tuning.WORK_PER_PASS * overhead / admm.step_work, tuning.FIRST_ROUND + limits.iterations
        )
        count = int(
            max(tuning.LEAST_ITERATIONS, tuning.ROUND_SHARE * limits.iterations, worthwhile)
        )
        while count and not limits.reached():
            steps = min(count, self._steps_between_interrupts(admm))
            admm.advance(steps)
            count, limits.iterations = count - steps, limits.iterations + steps
            self._admm_work += steps * admm.step_work
        self._scale = admm.scale
        self._adopt(admm)

    def _polish_is_due(self, is_stalled: bool) -> bool:
        if not self._admm or self._problem.terms.euclidean:
            return False
        backend = self._problem.backend  # The polish is the host's, so a GPU waits longer for it.
        least_work = tuning.ITERATIONS_BEFORE_POLISH * backend.speed
        least_work *= self._admm.step_work - backend.iteration_work
        has_waited = self._admm_work >= max(self._work_before_polish, least_work)
        return has_waited and (is_stalled or self._certificate.gap < tuning.POLISH_BELOW_GAP)

    def _start_polish(self, gains: Array, capped: Array, is_repeat: bool) -> bool:
        """Polish, unless it needs too much memory or more work than ADMM has had so far."""
        working, best = self.working_set, self._certificate
        budget_price, before = working.budget_price(self.prices, gains), copy.copy(working)
        self._polish = None
        backend = self._problem.backend
        polish = Polish(backend.fetched(self._renew(gains, capped, only_grow=is_repeat)))
        entries = self._problem.row_count * self._problem.width
        fits = polish.size <= np.clip(tuning.POLISH_BYTES_PER_ENTRY * entries, *tuning.POLISH_BYTES)
        expected_work = tuning.STEPS_WORTH_WAITING * polish.step_work * backend.speed
        if not fits or (expected_work > self._admm_work and not is_repeat):
            self._work_before_polish = expected_work if fits else 2 * self._admm_work
            self.working_set = before
            return False
        self._admm, self._polish = None, polish
        # A far-off upper bound, from huge costs or a repair, says nothing about the prices.
        distance = min(best.upper - best.lower, float(working.spread.sum()))
        polish.start(
            self.levels[working.rows],
            self.prices,
            working.spread,
            budget_price,
            distance,
            best.prices,
            min(tuning.LEASH_PER_ROOT_GAP * np.sqrt(best.gap), tuning.LEASH) * self._leash_slack,
        )
        self._run_polish(tuning.POLISH_FIRST_STAGE * distance)
        return True

    def _continue_polish(self, gains: Array, capped: Array) -> bool:
        assert self._polish
        gap = self._polish.gap
        is_on_track = self._certificate.upper - self._certificate.lower <= 3 * gap
        if not is_on_track:
            lacks_rows = self.working_set.lacks_rows(self.prices, gains)
            if not lacks_rows or not self._polish_can_continue:
                # The tether is costing more than it saves.
                self._leash_slack = min(tuning.LEASH_GROWTH * self._leash_slack, 1e12)
            if lacks_rows or self.working_set.lacks_pairs(capped):
                return self._start_polish(gains, capped, is_repeat=True)
        if not self._polish_can_continue:
            return False
        self._run_polish(tuning.POLISH_NEXT_STAGE * gap)
        return True

    def _run_polish(self, wanted_gap: float) -> None:
        polish, limits, best = self._polish, self._limits, self._certificate
        assert polish
        enough = 0.3 * limits.tol * (best.lower - best.floor)
        wanted_gap = max(wanted_gap, enough) if polish.gap > enough else wanted_gap
        while wanted_gap < polish.gap < np.inf and not limits.reached():
            before = polish.steps
            if not (left := tuning.POLISH_MAX_STEPS - before):
                break
            polish.advance(wanted_gap, min(self._steps_between_interrupts(polish), left))
            limits.iterations += polish.steps - before
        self._polish_can_continue = (
            _ROUNDING * self.working_set.spread.sum() < polish.gap <= wanted_gap
        )
        if polish.gap < best.upper - best.floor:
            self._adopt(polish)
