"""The best subset so far, as judged on the whole problem."""

from collections.abc import Callable

import numpy as np

from sparse_select_kernels.cpu.solver.bound import dual_bound

from .._checks import Array
from .._solver.certificate import Certificate
from .._solver.problem import Problem

_MARGIN = 1 + 1e-6


class Incumbent:
    """`chosen` masks its rows, and `cost` is its excess objective; +inf until one is feasible."""

    def __init__(
        self, problem: Problem, certificate: Certificate, on_progress: Callable[[float], None]
    ) -> None:
        self.problem, self.certificate, self._on_progress = problem, certificate, on_progress
        self.chosen, self.cost = problem.terms.forced, np.inf

    @property
    def gap(self) -> float:
        return self.certificate.gap_of(self.cost)

    def offer(self, chosen: Array, caps: Array | None = None) -> float:
        """Keep `chosen` unless it is worse, and return its cost."""
        cost = self.certificate.score(chosen.astype(float), caps)[0]
        if cost <= self.cost:
            self.chosen, before, self.cost = chosen, self.cost, cost
            if cost < before:
                self._on_progress(cost)
        return cost

    def shortfalls(self) -> Array:
        """How far each row's gain is from paying its way, and +inf if it is excluded."""
        problem, best = self.problem, self.certificate
        price = dual_bound(problem.terms, problem.rows, best.prices, best.gains[problem.rows])[2]
        return np.where(problem.allowed, price + problem.terms.penalty - best.gains, np.inf)

    def live_shortfalls(self) -> Array:
        """Opening a row lifts the bound by its shortfall. If that passes `cost`, it is +inf too."""
        shortfalls = self.shortfalls()
        is_out = shortfalls > _MARGIN * (self.cost - self.certificate.lower)
        return np.where(is_out, np.inf, shortfalls)
