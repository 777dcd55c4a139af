"""The main loop, shared by every convex problem and every cost source."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from .._checks import Array
from .._errors import InfeasibleError
from .._results import Checkpoint, Solution, Status
from . import tuning
from .certificate import Certificate
from .limits import Limits
from .problem import Problem
from .progress import Progress
from .search import Search
from .solution import build_solution
from .start import first_levels, first_prices, warm_prices


def solve(
    problem: Problem, limits: Limits, warm_start: Solution | None, progress: Progress
) -> Solution:
    progress.started()
    cover = find_cover(problem, limits, warm_start.levels if warm_start else None)
    relaxation = Relaxation(problem, cover, limits, warm_start, progress)
    return relaxation.solution(relaxation.run(lambda: relaxation.certificate.gap <= limits.tol))


class Relaxation:
    """A solve that can pause and go on. `levels` are the last iterate's, not always feasible."""

    def __init__(
        self,
        problem: Problem,
        cover: Array | None,
        limits: Limits,
        warm_start: Solution | None,
        progress: Progress,
    ) -> None:
        """`cover` is from `find_cover`."""
        self._problem, self._limits, self._progress = problem, limits, progress
        self.certificate = Certificate(problem, cover)
        self._rounds = _rounds(problem, self.certificate, limits, warm_start)
        self.history: list[Checkpoint] = []
        self._round()

    def _round(self) -> None:
        self.levels = next(self._rounds)
        self.history.append(self._checkpoint())
        self._progress.checkpoint(self.history[-1], self.certificate.gap)

    def _checkpoint(self) -> Checkpoint:
        best = self.certificate
        values = self._problem.in_user_units(best.upper, best.lower, best.floor)
        return Checkpoint(self._limits.iterations, self._limits.seconds, *values[:2])

    def run(self, is_done: Callable[[], bool]) -> Status | None:
        """Do rounds until `is_done()`, or else return the limit that came first."""
        while not is_done():
            if limit := self._limits.reached():
                return limit
            self._round()
        return None

    def solution(self, limit: Status | None) -> Solution:
        if (now := self._checkpoint()).objective < self.history[-1].objective:
            self.history.append(now)
        status = Status.OPTIMAL if not limit or self.certificate.gap <= self._limits.tol else limit
        return build_solution(self._problem, self.certificate, status, tuple(self.history))


def _rounds(
    problem: Problem, certificate: Certificate, limits: Limits, warm_start: Solution | None
) -> Iterator[Array]:
    """Improve `certificate` for ever, and yield the levels after each pricing of the matrix."""
    levels = first_levels(problem, warm_start)
    certificate.offer_levels(levels)
    prices, ratio = first_prices(problem, levels)
    prices = np.maximum(prices, certificate.floor_prices)
    search = Search(problem, certificate, limits, levels, prices, ratio)
    search.working_set.announce(prices)
    gains = certificate.offer_prices(prices)
    if warm_start:
        bound, earlier = certificate.lower, warm_prices(problem, warm_start)
        earlier_gains = certificate.offer_prices(earlier)
        if certificate.lower > bound:
            search = Search(problem, certificate, limits, levels, earlier, ratio)
            gains = earlier_gains
    rounds_unfilled = 0
    while True:
        yield search.levels
        search.advance(gains)
        search.working_set.announce(search.prices)
        gains = certificate.offer_prices(search.prices)
        rounds_unfilled += 1
        if certificate.gap > limits.tol and (
            rounds_unfilled >= tuning.FILL_EVERY
            or search.is_polishing
            or limits.reached()
            or certificate.may_close_gap(search.levels, search.prices, gains, limits.tol)
        ):
            rounds_unfilled = 0
            _offer_levels(problem, certificate, search)


def _offer_levels(problem: Problem, certificate: Certificate, search: Search) -> None:
    levels, caps = search.levels, search.working_set.caps
    certificate.offer_levels(levels, caps)
    if (
        not problem.terms.euclidean
        and np.abs(levels - np.round(levels)).max() < tuning.NEARLY_WHOLE
    ):
        certificate.offer_levels(levels, caps, snap=tuning.NEARLY_WHOLE)


def find_cover(
    problem: Problem, limits: Limits, known: Array | None = None, *, whole_rows: bool = False
) -> Array | None:
    """Levels that serve every target, with at least half the budget to spare that any can.

    Forbidden pairs can leave iterates short of a column for ever; mixed with these they are not.
    `known` levels are tried first. `whole_rows` words the errors for `select`.
    """
    terms = problem.terms
    if not problem.may_go_short.any() or terms.budget == np.inf:
        return None
    count_rows = terms._replace(
        weight=np.zeros_like(terms.weight), penalty=np.ones(problem.row_count), budget=np.inf
    )
    covering = Problem(problem.source, count_rows, problem.allowed)
    certificate, budget = Certificate(covering), terms.budget + terms.forced.sum()
    if known is not None:
        certificate.score(np.maximum(known * problem.allowed, terms.forced), None)
    included = float(terms.forced.sum())  # They are outside the covering problem's objective.
    remedy = f"or pass outlier_cost{problem.source.infeasible_hint}"
    tol, limits.tol = limits.tol, 0.0
    for _ in _rounds(covering, certificate, limits, None):
        least, enough = certificate.lower + included, certificate.upper + included
        if least > budget * (1 + 0.5 * tuning.BUDGET_ROUNDING):
            name = "k" if whole_rows else "budget"
            if whole_rows:
                least = math.ceil(least * (1 - 0.25 * tuning.BUDGET_ROUNDING))
            raise InfeasibleError(
                f"the forbidden pairs need a {name} of at least {least:.10g} to serve every "
                f"target, but it is {budget:g}; that is a lower bound, so more may be needed; "
                f"raise it, {remedy}"
            )
        fits = enough <= budget * (1 + tuning.BUDGET_ROUNDING)
        is_settled = certificate.gap <= tuning.BUDGET_ROUNDING or limits.reached()
        if fits and (is_settled or budget - enough >= 0.5 * (budget - least)):
            break
        if limit := limits.reached():
            raise RuntimeError(
                f"{limit} was reached before the forbidden pairs gave either a feasible point or "
                f"a proof that there is none; raise that limit or the budget, {remedy}"
            )
    limits.tol = tol
    return certificate.levels
