"""The best feasible point and the best bound found so far."""

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.bound import dual_bound, may_close_gap, relative_gap
from sparse_select_kernels.cpu.solver.fill import fit_levels, score_fill

from .._results import Entries
from . import tuning
from .problem import Problem


class Certificate:
    """Whatever is offered, `upper` is a feasible point's and `lower` holds on the whole problem."""

    def __init__(self, problem: Problem, cover: Array | None = None) -> None:
        """`cover` is feasible levels that spend as little of the budget as was found."""
        self._problem, self._cover, terms = problem, cover, problem.terms
        self.upper, self.levels = np.inf, problem.allowed.astype(float)
        self.entries: Entries
        self.floor, self.prices = 0.0, np.zeros(problem.ceiling.size)
        self.gains = np.zeros(problem.row_count)
        self.floor_prices, self._rounding = self.prices, 0.0
        self.lower = 0.0
        if terms.coverage > 1:
            fill = problem.fill(self.levels)[1]
            self.floor, self.floor_prices = float(fill.excess.sum()), problem.padded(fill.marginal)
            self.offer_prices(self.floor_prices)
            self.lower = max(self.lower, self.floor)

    @property
    def gap(self) -> float:
        return self.gap_of(self.upper)

    def gap_of(self, objective: float) -> float:
        return relative_gap(objective, self.lower, self.floor, self._rounding)

    def may_close_gap(self, levels: Array, prices: Array, gains: Array, tol: float) -> bool:
        slack = tol * (self.upper - self.floor)
        return may_close_gap(self._problem.terms, levels, prices, gains, self.lower, slack)

    def offer_prices(self, prices: Array) -> Array:
        """Price the whole matrix, and return each row's gain."""
        problem = self._problem
        gains = problem.gains(prices)
        if problem.terms.euclidean:
            prices = problem.affordable_prices(prices, gains)
        bound, rounding, _ = dual_bound(problem.terms, problem.rows, prices, gains[problem.rows])
        if bound > self.lower:
            self.lower, self.prices, self._rounding = bound, prices, rounding
            self.gains = gains
        return gains

    def offer_levels(
        self, levels: Array, caps: Array | None = None, snap: float = tuning.SNAP
    ) -> float:
        """Make `levels` feasible, and return their objective."""
        levels = fit_levels(self._problem.terms, self._problem.rows, levels, snap)
        objective, unmet = self.score(levels, caps)
        return self._repair(levels, caps, unmet) if unmet else objective

    def score(self, levels: Array, caps: Array | None) -> tuple[float, float]:
        """Offer `levels` as they are: their objective, and the most that a column lacks."""
        rows, fill = self._problem.fill(levels, caps)
        objective, norms = score_fill(self._problem.terms, rows, fill)
        if objective < self.upper:
            self.upper, self.levels = objective, norms
            self.entries = Entries(fill.counts, rows[fill.places], fill.shares)
        return objective, float(fill.unmet.max())

    def _repair(self, levels: Array, caps: Array | None, unmet: float) -> float:
        """Add a little of a feasible point, then mix in the cover to get back within budget."""
        problem, cover, share = self._problem, self._cover, min(unmet, 1.0)
        feasible = self.levels if cover is None else cover
        if problem.terms.euclidean:
            return self.score(levels + tuning.SNAP * feasible, caps)[0]
        while True:
            raised = np.minimum(levels + share * feasible, 1.0)
            if share == 1 or not problem.fill(raised, caps)[1].unmet.any():
                break
            share = min(4 * share, 1.0)
        budget = problem.terms.budget + problem.terms.forced.sum()
        if (over := raised.sum() - budget) > tuning.BUDGET_ROUNDING * budget:
            if (slack := budget - feasible.sum()) < -tuning.BUDGET_ROUNDING * budget:
                return np.inf
            raised += over / (over + max(slack, 0.0)) * (feasible - raised)
        return self.score(raised, caps)[0]
