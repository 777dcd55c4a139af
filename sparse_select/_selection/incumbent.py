"""The best subset so far, as judged on the whole problem."""

import numpy as np

from sparse_select_kernels.records import Array

from .._relaxation.certificate import Certificate
from .._relaxation.problem import Problem
from .._relaxation.progress import Progress
from .._relaxation.stopping import Counters
from .._results import Checkpoint

_MARGIN = 1 + 1e-6


class Incumbent:
    """`chosen` masks its rows, and `cost` is its excess objective; +inf until one is feasible."""

    def __init__(
        self, problem: Problem, certificate: Certificate, counters: Counters, progress: Progress
    ) -> None:
        self.problem, self.certificate = problem, certificate
        self.counters, self._progress = counters, progress
        self.history: list[Checkpoint] = []
        self.chosen, self.cost = problem.constraint.forced, np.inf
        self._bound = 0.0  # From branch and bound, which can prove more than the prices.

    @property
    def gap(self) -> float:
        return self.certificate.gap_of(self.cost, self._bound)

    def offer(self, chosen: Array, caps: Array | None = None) -> float:
        """Keep `chosen` unless it is worse, and return its cost.

        A subset is also a feasible point of the relaxation, so the certificate sees it too.
        """
        cost = self.certificate.offer_as_they_are(chosen.astype(float), caps)[0]
        self.keep(chosen, cost)
        return cost

    def keep(self, chosen: Array, cost: float) -> None:
        """`offer`, for a subset whose cost is known."""
        if cost <= self.cost:
            self.chosen, before, self.cost = chosen, self.cost, cost
            if cost < before:
                self.record()

    def raise_bound(self, bound: float) -> None:
        self._bound = max(self._bound, bound)
        self._report()

    def record(self) -> Checkpoint:
        self.history.append(self._report())
        return self.history[-1]

    def _report(self) -> Checkpoint:
        checkpoint = self.certificate.checkpoint(self.cost, self.counters, self._bound)
        self._progress.checkpoint(checkpoint, self.gap)
        return checkpoint

    def reduced_costs(self) -> Array:
        """Each row's `penalty + budget price - gain`, and +inf if it is excluded."""
        constraint, gains = self.problem.constraint, self.certificate.gains
        break_even = constraint.penalty + constraint.row_prices(gains, constraint.rows)
        return np.where(constraint.allowed, break_even - gains, np.inf)

    def live_reduced_costs(self) -> Array:
        """Also +inf if opening the row would lift the bound, by its reduced cost, past `cost`."""
        reduced_costs = self.reduced_costs()
        is_out = reduced_costs > _MARGIN * (self.cost - self.certificate.lower)
        return np.where(is_out, np.inf, reduced_costs)
