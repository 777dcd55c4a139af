"""The constraint on the rows: which levels y are feasible, and what the rows pay.

The loops of the relaxation and of the search call these methods, and never ask which subclass they
have. The compiled parts, ADMM's projection among them, are in the kernels' `solver/constraint.py`.
docs/architecture.md lists all that a new constraint needs.
"""

import copy
import math
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np

from sparse_select_kernels.cpu.solver import max_norm
from sparse_select_kernels.cpu.solver.bound import dual_bound
from sparse_select_kernels.cpu.solver.constraint import fit_levels, price_ceilings
from sparse_select_kernels.cpu.solver.start import start_prices
from sparse_select_kernels.records import (
    AnyRowTerms,
    Array,
    Assignment,
    ColumnTerms,
    OpenRows,
    RowTerms,
)

from .._results import Solution
from . import tuning

if TYPE_CHECKING:
    from .problem import Problem


NO_GROUPS = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)


class Bound(NamedTuple):
    value: float
    rounding: float  # The error that has been taken off `value`.
    budget_price: float


class RowConstraint:
    """`0 <= y <= 1`, where row i pays `penalty_i * y_i`. Included rows have 1, and excluded ones 0.

    Its methods take and return levels for all rows, and subsets as boolean masks.
    """

    is_linear: ClassVar[bool] = True  # If so, the problem is a linear program.
    is_plain: ClassVar[bool] = True  # If so, `row_terms` say all, as the GPU's kernels need.
    allows_merging: ClassVar[bool] = True  # Whether one target can stand in for several.
    obstacle: ClassVar[str] = "the limits on the rows"  # For an error's message.
    _record: ClassVar[type[RowTerms]] = RowTerms

    def __init__(
        self, penalty: Array, forced: Array, allowed: Array, budget: float = math.inf
    ) -> None:
        """`budget` counts the `forced` rows too."""
        self.penalty, self.forced, self.allowed, self.budget = penalty, forced, allowed, budget
        self.has_budget = budget < math.inf  # If so, the search must keep a subset's size.
        left = budget - np.count_nonzero(forced) if self.has_budget else budget
        self.row_terms = self._record(penalty=penalty, forced=forced, budget=float(left))

    @cached_property
    def rows(self) -> Array:
        """The allowed rows."""
        return np.flatnonzero(self.allowed)

    def with_penalty(self, penalty: Array) -> Self:
        other = copy.copy(self)
        other.penalty, other.row_terms = penalty, self.row_terms._replace(penalty=penalty)
        return other

    def without_fixed_cost(self) -> tuple["RowConstraint", float]:
        """Take out the penalties that every feasible point pays, lest they dilute the gap."""
        paid = float(self.penalty[self.forced].sum())
        return self.with_penalty(np.where(self.forced, 0.0, self.penalty)) if paid else self, paid

    @property
    def terms(self) -> AnyRowTerms:
        """All that the bound's kernels need."""
        return self.row_terms

    @property
    def most_rows(self) -> float:
        return self.budget

    def on_rows(self, rows: Array) -> Self:
        """For a problem that has only `rows`, which hold the forced ones."""
        return type(self)(self.penalty[rows], self.forced[rows], self.allowed[rows], self.budget)

    def terms_of(self, rows: Array) -> AnyRowTerms:
        """The terms of some rows, which hold the forced ones."""
        return self.row_terms._replace(penalty=self.penalty[rows], forced=self.forced[rows])

    # The bound

    def gains(self, problem: "Problem", prices: Array) -> Array:
        """What each row would earn at `prices`, `sum_j max(price_j - cost_ij, 0)`."""
        return problem.sum_gains(prices, squares=False)

    def bound(self, coverage: float, prices: Array, gains: Array, rows: Array) -> Bound:
        """What `prices` prove if just `rows` are allowed."""
        return Bound(*dual_bound(self.terms, coverage, rows, prices, gains[rows]))

    def row_prices(self, gains: Array, rows: Array) -> Array | float:
        """What a row must gain beyond its penalty to be taken, if just `rows` are allowed."""
        return self.bound(1.0, gains[:0], gains, rows).budget_price

    def usual_row_prices(self, rows: Array, profits: Array) -> Array | float:
        """An estimate of `row_prices`, from the `profits` of some `rows` that are in use."""
        return max(float(profits.mean()), 0.0) if self.has_budget else 0.0

    def suits_polish(self, gains: Array) -> bool:
        """Whether the problem is, near these gains, the linear program that `row_terms` state."""
        return self.is_linear and self.is_plain

    def ceilings(self, terms: ColumnTerms, highest: Array, finite: Array) -> Array:
        """Excess prices that some optimum stays within, from the columns' `Summary`."""
        left = self.most_rows - np.count_nonzero(self.forced)
        row_terms = self.row_terms._replace(budget=float(left))
        return price_ceilings(row_terms, terms, self.rows.size, highest, finite)

    def prove(self, problem: "Problem", prices: Array, gains: Array) -> tuple[Bound, Array]:
        """The bound on the whole problem that `prices` lead to, and the prices that prove it."""
        return self.bound(problem.terms.coverage, prices, gains, self.rows), prices

    def needed_rows(self, gains: Array, rows: Array) -> Array:
        """Those of `rows` that a working set must keep to stay feasible."""
        return rows[:0]

    def deciding_rows(self, gains: Array, spare: int) -> Array:
        """The rows whose gains make up the bound, and `spare` more that come next."""
        profits = gains - self.penalty
        rows = np.flatnonzero((profits > 0) & self.allowed & ~self.forced)
        if rows.size > (count := self.row_terms.budget + spare):
            count = math.ceil(count)
            rows = rows[np.argpartition(-profits[rows], count - 1)[:count]]
        return np.union1d(rows, np.flatnonzero(self.forced))

    # Feasible points

    def is_hard_to_meet(self, has_forbidden_pairs: bool) -> bool:
        """Whether levels that are nearly optimal may still leave a column short."""
        return has_forbidden_pairs and self.most_rows < math.inf

    def fit(self, terms: ColumnTerms, levels: Array, snap: float) -> Array:
        """Feasible levels near `levels`, with those within `snap` of 0 or 1 rounded there."""
        return fit_levels(self.row_terms, terms, self.rows, levels, snap)

    def open_rows(self, levels: Array) -> OpenRows:
        return OpenRows(*max_norm.row_supplies(self.row_terms, levels))

    def score(self, open_rows: OpenRows, assignment: Assignment) -> tuple[float, Array]:
        """The excess objective of an assignment to `open_rows`, and the levels that it needs."""
        return max_norm.score(self.row_terms, open_rows.rows, assignment)

    def repair(
        self, problem: "Problem", levels: Array, feasible: Array, unmet: float, caps: Array | None
    ) -> Array | None:
        """Add a little of the `feasible` levels to `levels`, which leave `unmet` of some column."""
        share = min(unmet, 1.0)
        while True:
            raised = np.minimum(levels + share * feasible, 1.0)
            if share == 1 or not problem.assign(raised, caps)[1].unmet.any():
                return raised
            share = min(4 * share, 1.0)

    # The start

    def levels_of_subset(self, is_open: Array, width: int) -> Array:
        return is_open

    def levels_of_solution(self, solution: Solution) -> Array:
        return solution.levels

    def first_prices(self, problem: "Problem", levels: Array) -> tuple[Array, float]:
        """Prices that suit `levels`, and the expected relative change of a price."""
        assignment = problem.assign(levels)[1]
        following = problem.assign(levels, extra_coverage=1.0)[1].marginal
        coverage, ceiling, typical = problem.terms.coverage, problem.ceiling, problem.typical_price
        return start_prices(
            self.row_terms, coverage, levels, assignment, following, ceiling, typical
        )

    # Subsets

    def round(self, levels: Array, reduced_costs: Array) -> Array:
        """The included rows and those with the highest levels; of equals, the most profitable."""
        free = self.rows[~self.forced[self.rows]]
        order = np.lexsort((reduced_costs[free], -levels[free]))
        chosen = self.forced.copy()
        chosen[free[order[: self._rounded_count(levels[free])]]] = True
        return chosen

    def _rounded_count(self, free_levels: Array) -> int:
        return math.ceil(free_levels.sum() - 0.5)

    def round_randomly(self, levels: Array, rows: Array, random: np.random.Generator) -> Array:
        """A mask of `rows`, in which each has about its level as its chance."""
        return self.forced[rows] | (random.random(rows.size) < levels[rows])

    def crossover(self, changes: Array, extra_rows: Array) -> Array:
        """Which regions to take from another subset, given what each adds in cost and in rows."""
        return changes <= 0

    def fullest(self, chosen: Array, random: np.random.Generator) -> Array:
        """The subset, with as many more rows as it may have."""
        return chosen

    def group_limits(self, rows: Array) -> tuple[Array, Array, Array]:
        """For the search among `rows`: each one's group, and each group's least and most."""
        return NO_GROUPS

    def spare_rows(self, count: int, random: np.random.Generator) -> Array:
        """Up to about `count` rows that a smaller problem needs to keep its choices."""
        return self.rows[:0]

    def reported_rows(self, problem: "Problem", chosen: Array) -> Array:
        """A row that serves nobody is not charged, and so not listed."""
        return np.flatnonzero(self.score(*problem.assign(chosen.astype(float)))[1])


class Budget(RowConstraint):
    """Also `sum y <= budget`. A subset has exactly that many rows."""

    def repair(
        self, problem: "Problem", levels: Array, feasible: Array, unmet: float, caps: Array | None
    ) -> Array | None:
        """Then mix in more of `feasible`, which spends less, to get back within the budget."""
        raised = super().repair(problem, levels, feasible, unmet, caps)
        assert raised is not None
        rounding = tuning.BUDGET_ROUNDING * self.budget
        over, slack = raised.sum() - self.budget, self.budget - feasible.sum()
        if over <= rounding:
            return raised
        if slack < -rounding:
            return None
        return raised + over / (over + max(slack, 0.0)) * (feasible - raised)

    def _rounded_count(self, free_levels: Array) -> int:
        return int(self.row_terms.budget)

    def round_randomly(self, levels: Array, rows: Array, random: np.random.Generator) -> Array:
        keys, count = random_keys(levels[rows], random), int(self.budget)
        keys[self.forced[rows]] = -1.0
        chosen = np.zeros(rows.size, bool)
        chosen[np.argpartition(keys, count - 1)[:count]] = True
        return chosen

    def crossover(self, changes: Array, extra_rows: Array) -> Array:
        """A region that takes more rows is paired with one that gives up as many."""
        take = (changes <= 0) & (extra_rows == 0)
        for size in np.unique(extra_rows[extra_rows > 0]):
            more, fewer = np.flatnonzero(extra_rows == size), np.flatnonzero(extra_rows == -size)
            count = min(more.size, fewer.size)
            more, fewer = (side[np.argsort(changes[side])[:count]] for side in (more, fewer))
            take[more] = take[fewer] = changes[more] + changes[fewer] <= 0
        return take

    def reported_rows(self, problem: "Problem", chosen: Array) -> Array:
        return np.flatnonzero(chosen)


def random_keys(levels: Array, random: np.random.Generator) -> Array:
    """Rosen's Pareto sampling takes the least keys. Each is under 1 with its level's chance."""
    draws = random.random(levels.size)
    return draws / (1 - draws) * (1 + 1e-6 - levels) / (levels + 1e-6)
