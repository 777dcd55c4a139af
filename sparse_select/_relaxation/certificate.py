"""The best feasible point and the best bound found so far.

Both are computed afresh from whatever levels and prices are offered. So a fault in the method that
found those costs time, and cannot give a false answer.
"""

from collections.abc import Sequence

import numpy as np

from sparse_select_kernels.cpu.solver.assignment import largest_shares
from sparse_select_kernels.cpu.solver.bound import lagrangian, relative_gap
from sparse_select_kernels.records import Array

from .._results import Checkpoint, Entries, Solution, Status
from . import tuning
from .problem import Problem
from .stopping import Counters


class Certificate:
    """`upper` is a feasible point's excess objective, and `lower` holds on the whole problem.

    `floor` is the objective with every allowed row open for free, from which the gap is measured.
    """

    def __init__(self, problem: Problem, cover: Array | None = None) -> None:
        """`cover` is feasible levels that spend as little of the budget as was found."""
        self._problem, self._constraint, self._cover = problem, problem.constraint, cover
        self.upper, self.levels = np.inf, problem.constraint.allowed.astype(float)
        self.entries: Entries
        self.lower, self.prices = 0.0, np.zeros(problem.ceiling.size)
        self.gains, self._rounding = np.zeros(problem.row_count), 0.0
        self.floor, self.floor_prices = 0.0, self.prices
        if problem.terms.coverage > 1:
            assignment = problem.assign(self.levels)[1]
            self.floor = float(assignment.excess.sum())
            self.floor_prices = problem.padded(assignment.marginal)
            self.offer_prices(self.floor_prices)
            self.lower = max(self.lower, self.floor)

    @property
    def gap(self) -> float:
        return self.gap_of(self.upper)

    def gap_of(self, objective: float, bound: float = 0.0) -> float:
        """`bound` is one that is known by other means."""
        return relative_gap(objective, max(self.lower, bound), self.floor, self._rounding)

    def may_close_gap(self, levels: Array, prices: Array, gains: Array, tol: float) -> bool:
        """A cheap test of whether the objective of `levels` can be within `tol` of the bound."""
        penalty, coverage = self._constraint.penalty, self._problem.terms.coverage
        least = lagrangian(penalty, coverage, levels, prices, gains)
        return least - self.lower <= tol * (self.upper - self.floor)

    def offer_prices(self, prices: Array, gains: Array | None = None) -> Array:
        """Price the whole matrix, unless upper bounds on the `gains` are given, and return them."""
        if gains is None:
            gains = self._constraint.gains(self._problem, prices)
        bound, prices = self._constraint.prove(self._problem, prices, gains)
        if bound.value > self.lower:
            self.lower, self._rounding = bound.value, bound.rounding
            self.prices, self.gains = prices, gains
        return gains

    def offer_levels(
        self, levels: Array, caps: Array | None = None, snap: float = tuning.SNAP
    ) -> None:
        """Make `levels` feasible, and keep them if they are the best so far."""
        levels = self._constraint.fit(self._problem.terms, levels, snap)
        if unmet := self.offer_as_they_are(levels, caps)[1]:
            feasible = self.levels if self._cover is None else self._cover
            repaired = self._constraint.repair(self._problem, levels, feasible, unmet, caps)
            if repaired is not None:
                self.offer_as_they_are(repaired, caps)

    def offer_as_they_are(self, levels: Array, caps: Array | None = None) -> tuple[float, float]:
        """For levels within the constraint: their objective, and the most that a column lacks."""
        open_rows, assignment = self._problem.assign(levels, caps)
        objective, needed = self._constraint.score(open_rows, assignment)
        if objective < self.upper:
            rows = open_rows.rows[assignment.places]
            self.keep(objective, needed, Entries(assignment.counts, rows, assignment.shares))
        return objective, float(assignment.unmet.max())

    def keep(self, objective: float, levels: Array, entries: Entries) -> None:
        """For a point that has been checked."""
        if objective < self.upper:
            self.upper, self.levels, self.entries = objective, levels, entries

    def checkpoint(self, objective: float, counters: Counters, bound: float = 0.0) -> Checkpoint:
        """An excess `objective` and the bound, in the user's units."""
        objective, bound, _ = self._problem.in_user_units(
            objective, max(self.lower, bound), self.floor
        )
        return Checkpoint(counters.iterations, counters.seconds, objective, bound)

    def solution(self, status: Status, history: Sequence[Checkpoint]) -> Solution:
        if self.upper == np.inf:
            raise RuntimeError(
                f"{status} was reached before either a feasible point or a proof that there is "
                "none; raise that limit, or pass outlier_cost to let targets go unserved"
            )
        problem, entries, levels = self._problem, self.entries, self.levels.copy()
        if not self._constraint.is_linear:
            levels = largest_shares(self._constraint.forced, entries.rows, entries.shares)
        objective, bound, floor = problem.in_user_units(self.upper, self.lower, self.floor)
        return Solution(
            status=status,
            levels=levels,
            objective=objective,
            lower_bound=bound,
            floor=floor,
            gap=self.gap,
            prices=problem.user_prices(self.prices),
            n_iter=history[-1].iteration,
            seconds=history[-1].seconds,
            history=tuple(history),
            _entries=entries,
        )
