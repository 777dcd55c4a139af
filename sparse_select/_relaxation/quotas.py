"""Limits on how many rows each group gets, and a budget that must be spent in full.

Under either, a row may have to open though it serves nobody. Its level is then above its shares.
"""

import math
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from sparse_select_kernels.cpu.solver.quotas import choose_levels
from sparse_select_kernels.records import (
    AnyRowTerms,
    Array,
    Assignment,
    ColumnTerms,
    OpenRows,
    QuotaTerms,
)

from .._common.arrays import ranks_in_runs, spread_keys
from .constraint import Budget, RowConstraint, random_keys

if TYPE_CHECKING:
    from .problem import Problem

_ROUNDING = 1e-10


class Groups(NamedTuple):
    """The limits count included rows too."""

    of_row: Array
    least: Array
    most: Array


def one_group(rows: int) -> Groups:
    return Groups(np.zeros(rows, np.int64), np.zeros(1), np.full(1, np.inf))


class Quotas(Budget):
    is_plain = False
    obstacle = "subsets within the limits on the groups and on k"

    def __init__(
        self,
        penalty: Array,
        forced: Array,
        allowed: Array,
        budget: float,
        groups: Groups,
        spends_all: bool,
    ) -> None:
        """`budget` may be infinite."""
        super().__init__(penalty, forced, allowed, budget)
        self.groups, self.spends_all = groups, spends_all
        taken = np.bincount(groups.of_row[forced], minlength=groups.least.size)
        sizes = np.bincount(groups.of_row[allowed], minlength=taken.size)
        self._least, self._most = np.maximum(groups.least - taken, 0.0), groups.most - taken
        self._most_rows = min(budget, float(np.minimum(groups.most, sizes).sum()))

    @property
    def terms(self) -> QuotaTerms:
        total = self.row_terms.budget if self.spends_all else 0.0
        return QuotaTerms(*self.row_terms, total, self.groups.of_row, self._least, self._most)

    @property
    def most_rows(self) -> float:
        return self._most_rows

    def without_fixed_cost(self) -> tuple[RowConstraint, float]:
        """With a fixed count, each row pays the least penalty in any case."""
        constraint, paid = super().without_fixed_cost()
        is_free = self.allowed & ~self.forced
        if self.spends_all and is_free.any():
            least = float(self.penalty[is_free].min())
            constraint = self.with_penalty(np.where(is_free, self.penalty - least, 0.0))
            paid += least * self.row_terms.budget
        if self._is_just_a_budget() and not constraint.penalty.any():
            constraint = Budget(constraint.penalty, self.forced, self.allowed, self.budget)
        return constraint, paid

    def _is_just_a_budget(self) -> bool:
        is_limited = self._least.any() or (self._most < self.row_terms.budget).any()
        return self.has_budget and not is_limited

    def on_rows(self, rows: Array) -> Self:
        own = self.penalty[rows], self.forced[rows], self.allowed[rows]
        groups = self.groups._replace(of_row=self.groups.of_row[rows])
        return type(self)(*own, self.budget, groups, self.spends_all)

    def terms_of(self, rows: Array) -> AnyRowTerms:
        own = self.penalty[rows], self.forced[rows], self.groups.of_row[rows]
        return self.terms._replace(penalty=own[0], forced=own[1], group=own[2])

    # The bound

    def _choose(self, rows: Array, profits: Array) -> tuple[Array, Array, bool]:
        return choose_levels(self.terms, rows, profits, np.ones(rows.size))

    def row_prices(self, gains: Array, rows: Array) -> Array:
        prices = self._choose(rows, (gains - self.penalty)[rows])[1]
        return np.minimum(prices, 2 * gains.max() + 1e-300)[self.groups.of_row]

    def usual_row_prices(self, rows: Array, profits: Array) -> Array:
        groups, size = self.groups.of_row[rows], self._least.size
        counts, sums = np.bincount(groups, minlength=size), np.bincount(groups, profits, size)
        return np.where(counts, sums / np.maximum(counts, 1), profits.max())[self.groups.of_row]

    def suits_polish(self, gains: Array) -> bool:
        prices = self._choose(self.rows, (gains - self.penalty)[self.rows])[1]
        return bool(prices.min() == prices.max() and (prices[0] > 0) == self.has_budget)

    def needed_rows(self, gains: Array, rows: Array) -> Array:
        return rows[self._choose(rows, (gains - self.penalty)[rows])[0] > 0]

    def deciding_rows(self, gains: Array, spare: int) -> Array:
        profits = (gains - self.penalty)[self.rows]
        levels, prices, _ = self._choose(self.rows, profits)
        shortfalls = np.where(levels > 0, -np.inf, prices[self.groups.of_row[self.rows]] - profits)
        count = min(int(np.count_nonzero(levels)) + spare, levels.size)
        return np.sort(self.rows[np.argpartition(shortfalls, count - 1)[:count]])

    # Feasible points

    def _completed(self, levels: Array, limits: Array, total: float) -> Array:
        """What the quotas allow of `levels`, and the cheapest rest up to `limits` they need."""
        terms = self.terms._replace(least_total=max(self.terms.least_total, total))
        kept, raised = np.flatnonzero(levels), np.flatnonzero(limits > levels)
        # Among equal penalties, rows in use come first, and then an even spread of the others.
        order = levels[raised] - 1e-3 * spread_keys(raised) - 1
        penalties = self.penalty[raised] / (self.penalty.max() or 1.0)
        rows, profits = np.append(kept, raised), np.append(levels[kept], 1e-9 * order - penalties)
        pieces = np.append(levels[kept], (limits - levels)[raised])
        return np.bincount(rows, choose_levels(terms, rows, profits, pieces)[0], levels.size)

    def fit(self, terms: ColumnTerms, levels: Array, snap: float) -> Array:
        levels = np.where(levels > snap, np.where(levels < 1 - snap, levels, 1.0), 0.0)
        levels = np.maximum(levels * self.allowed, self.forced)
        needed = terms.coverage * (terms.outlier.max() == np.inf) - np.count_nonzero(self.forced)
        return np.minimum(self._completed(levels, self.allowed.astype(float), needed), 1.0)

    def admits(self, levels: Array) -> bool:
        sums = np.bincount(self.groups.of_row, levels, self._least.size)
        total, slack = sums.sum(), _ROUNDING * max(sums.sum(), 1.0)
        is_within = (sums >= self.groups.least - slack) & (sums <= self.groups.most + slack)
        is_spent = not self.spends_all or total >= self.budget - slack
        return bool(is_within.all() and total <= self.budget + slack and is_spent)

    def score(self, open_rows: OpenRows, assignment: Assignment) -> tuple[float, Array]:
        """Idle rows keep as much of their levels as the quotas need."""
        objective, needed = super().score(open_rows, assignment)
        given = np.bincount(open_rows.rows, open_rows.supply, needed.size).astype(float)
        if not self.admits(given):
            return math.inf, given
        levels = needed if self.admits(needed) else self._completed(needed, given, 0.0)
        return objective + float(self.penalty @ (levels - needed)), np.minimum(levels, 1.0)

    def repair(
        self, problem: "Problem", levels: Array, feasible: Array, unmet: float, caps: Array | None
    ) -> Array | None:
        """Any mixture of the two keeps to the quotas."""
        share = unmet
        while (share := 8 * share) < 1:
            mixed = levels + share * (feasible - levels)
            if not problem.assign(mixed, caps)[1].unmet.any():
                return mixed
        return None

    # Subsets

    def round(self, levels: Array, reduced_costs: Array) -> Array:
        ranks, rows = np.empty(self.rows.size), self.rows
        ranks[np.lexsort((reduced_costs[rows], -levels[rows]))] = np.arange(rows.size)
        chosen = np.zeros(levels.size, bool)
        chosen[rows] = self._choose(rows, max(levels.sum(), 0.5) - 0.499 - ranks)[0] > 0.5
        return chosen

    def round_randomly(self, levels: Array, rows: Array, random: np.random.Generator) -> Array:
        return self._choose(rows, 1 - random_keys(levels[rows], random))[0] > 0.5

    def fullest(self, chosen: Array, random: np.random.Generator) -> Array:
        chosen, rows = chosen.copy(), self.rows
        chosen[rows] = self._choose(rows, 1 + chosen[rows] + random.random(rows.size))[0] > 0.5
        return chosen

    def group_limits(self, rows: Array) -> tuple[Array, Array, Array]:
        if self._is_just_a_budget():
            return super().group_limits(rows)
        return self.groups.of_row[rows], self.groups.least, self.groups.most

    def spare_rows(self, count: int, random: np.random.Generator) -> Array:
        """Each group gets a few times the rows that it has in a random subset."""
        rows, groups = random.permutation(self.rows), self.groups.of_row
        shares = np.bincount(groups[rows], self._choose(rows, random.random(rows.size))[0])
        shares = shares if self.has_budget else np.minimum(shares, self._least[: shares.size] + 1)
        wanted = (shares * max(count / max(shares.sum(), 1), 1))[groups[rows]]
        order = np.argsort(groups[rows], kind="stable")
        ranks = ranks_in_runs(groups[rows][order])
        return rows[order[ranks < wanted[order]]]

    def reported_rows(self, problem: "Problem", chosen: Array) -> Array:
        if self.has_budget:
            return np.flatnonzero(chosen)
        return RowConstraint.reported_rows(self, problem, chosen)
