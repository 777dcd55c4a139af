"""The main loop, shared by every convex problem and every cost source."""

from collections.abc import Iterator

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
from .solution import build_solution, in_user_units
from .start import first_levels, first_prices, warm_prices


def solve(
    problem: Problem, limits: Limits, warm_start: Solution | None, progress: Progress
) -> Solution:
    certificate, history = Certificate(problem, find_cover(problem, limits)), []
    for _ in _rounds(problem, certificate, limits, warm_start):
        values = in_user_units(
            problem.terms, certificate.upper, certificate.lower, certificate.floor
        )
        history.append(Checkpoint(limits.iterations, limits.seconds, *values[:2]))
        progress.checkpoint(history[-1], certificate.gap)
        if status := Status.OPTIMAL if certificate.gap <= limits.tol else limits.reached():
            break
    assert status
    return build_solution(problem, certificate, status, tuple(history))


def _rounds(
    problem: Problem, certificate: Certificate, limits: Limits, warm_start: Solution | None
) -> Iterator[None]:
    """Improve `certificate` for ever, pausing after each pricing of the whole matrix."""
    levels = first_levels(problem, warm_start)
    certificate.offer_levels(levels)
    prices, ratio = first_prices(problem, levels)
    prices = np.maximum(prices, certificate.floor_prices)
    gains = certificate.offer_prices(prices)
    if warm_start:
        bound, earlier = certificate.lower, warm_prices(problem, warm_start)
        earlier_gains = certificate.offer_prices(earlier)
        if certificate.lower > bound:
            prices, gains = earlier, earlier_gains
    search = Search(problem, certificate, limits, levels, prices, ratio)
    rounds_unfilled = 0
    while True:
        yield
        search.advance(gains)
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


def find_cover(problem: Problem, limits: Limits) -> Array | None:
    """Levels that serve every target, with at least half the budget to spare that any can.

    Forbidden pairs can leave iterates short of a column for ever; mixed with these they are not.
    """
    terms = problem.terms
    if not problem.has_forbidden_pairs or terms.budget == np.inf:
        return None
    count_rows = terms._replace(
        weight=np.zeros_like(terms.weight), penalty=np.ones(problem.row_count), budget=np.inf
    )
    covering = Problem(problem.source, count_rows, problem.allowed)
    certificate, budget = Certificate(covering), terms.budget + terms.forced.sum()
    tol, limits.tol = limits.tol, 0.0
    for _ in _rounds(covering, certificate, limits, None):
        if certificate.lower > budget * (1 + 0.5 * tuning.BUDGET_ROUNDING):
            raise InfeasibleError(
                f"the forbidden pairs need a budget of at least {certificate.lower:.10g} to serve "
                f"every target, but it is {budget:g}; raise it, or pass outlier_cost"
            )
        fits = certificate.upper <= budget * (1 + tuning.BUDGET_ROUNDING)
        is_settled = certificate.gap <= tuning.BUDGET_ROUNDING or limits.reached()
        if fits and (
            is_settled or budget - certificate.upper >= 0.5 * (budget - certificate.lower)
        ):
            break
        if limit := limits.reached():
            raise RuntimeError(
                f"{limit} was reached before the forbidden pairs gave either a feasible point or "
                "a proof that there is none; raise that limit or the budget, or pass outlier_cost"
            )
    limits.tol = tol
    return certificate.levels
