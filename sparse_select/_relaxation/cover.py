"""With forbidden pairs and a budget: a feasible point, or a proof that there is none.

Both come from the covering problem, which has the same allowed pairs at no cost, and a penalty of 1
for each row. Its optimum is the least budget that serves every target.
"""

import math

import numpy as np

from sparse_select_kernels.records import Array, Pairs, as_lists

from .._common.errors import InfeasibleError
from .._costs.sparse import StoredPairs
from . import tuning
from .constraint import RowConstraint
from .problem import Problem, padded_terms
from .progress import Progress
from .relaxation import Relaxation
from .stopping import Counters, Stop


class HardTargets:
    """The columns that a cover is sought for. They start few, as a few usually decide it."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._random = problem, np.random.default_rng(0)
        self.columns = np.zeros(0, np.int64)
        self._add(np.flatnonzero(problem.may_go_short), tuning.FIRST_COVERED)
        if self.pairs.values.size < tuning.MANY_ALLOWED_ROWS * self.columns.size:
            self._add(np.flatnonzero(problem.may_go_short), problem.width)

    def _add(self, columns: Array, count: int) -> None:
        """`pairs` has the allowed pairs of the allowed rows, at no cost, in these columns alone."""
        problem = self._problem
        self.columns = np.union1d(self.columns, self._random.permutation(columns)[:count])
        caps, places = np.zeros(problem.ceiling.size), np.zeros(problem.width, np.uint32)
        caps[self.columns], places[self.columns] = np.inf, np.arange(self.columns.size)
        counts, columns, costs = problem.backend.fetched(problem.pairs(problem.rows, caps))
        self.pairs = Pairs(counts, places[columns], np.zeros(costs.size))

    def grow(self, levels: Array) -> bool:
        """Take in some of the columns that `levels` leave short, if there are any."""
        short = np.flatnonzero(self._problem.assign(levels)[1].unmet)
        if (short := np.setdiff1d(short, self.columns)).size:
            self._add(short, self.columns.size // tuning.COVERED_GROWTH + 1)
        return bool(short.size)

    def least_cover(self, stop: Stop, counters: Counters, *, whole_rows: bool) -> Array:
        """Levels that serve the columns, with a quarter or more of the budget that any can spare.

        For `whole_rows`, the levels are only a hint, and may exceed the budget.
        """
        problem, width, rows = self._problem, self.columns.size, self._problem.rows
        constraint, ones = problem.constraint, np.ones(rows.size)
        covering = Problem(
            StoredPairs(as_lists(self.pairs, np.arange(rows.size), rows.size), width),
            padded_terms(np.zeros(width), np.full(width, np.inf), problem.terms.coverage),
            RowConstraint(ones, constraint.forced[rows], ones > 0),
        )
        relaxation = Relaxation(covering, counters, Progress())
        relaxation.begin(stop.deadline)
        found, budget = relaxation.certificate, constraint.most_rows
        left = budget - int(constraint.forced.sum())  # Those are outside the objective.
        rounding = tuning.BUDGET_ROUNDING * budget

        def is_decided() -> bool:
            if whole_rows and found.gap <= tuning.WHOLE_COVER_GAP:
                return True
            has_spare = left - found.upper >= 0.5 * (left - found.lower)
            is_settled = has_spare or found.gap <= tuning.BUDGET_ROUNDING
            return found.lower > left + 0.5 * rounding or (
                found.upper <= left + rounding and is_settled
            )

        limit = relaxation.run(stop._replace(tol=0.0), is_decided)
        restriction = problem.source.restriction
        remedy = f"or pass outlier_cost{problem.source.infeasible_hint}"
        if found.lower > left + 0.5 * rounding:
            least, name = found.lower + budget - left, "budget"
            if whole_rows:
                least, name = math.ceil(least * (1 - 0.25 * tuning.BUDGET_ROUNDING)), "k"
            given = "it is" if budget == constraint.budget else "the groups allow"
            raise InfeasibleError(
                f"{restriction} need a {name} of at least {least:.10g} to serve every "
                f"target, but {given} {budget:g}; that is a lower bound, so more may be "
                f"needed; raise it, {remedy}"
            )
        if found.upper > left + rounding and not whole_rows:
            raise RuntimeError(
                f"{limit} was reached before {restriction} gave either a feasible point or "
                f"a proof that there is none; raise that limit or the budget, {remedy}"
            )
        # Half of the spare budget goes to the columns that have not been looked at.
        growth = 0.5 + 0.5 * max(left / found.upper, 1.0) if found.upper else 1.0
        is_all = width == np.count_nonzero(problem.may_go_short)
        levels = np.minimum(found.levels * (1.0 if is_all else growth), 1.0)
        return np.bincount(rows, levels, problem.row_count)


def find_cover(
    problem: Problem, stop: Stop, counters: Counters, known: Array | None = None
) -> Array | None:
    """Levels that serve every target with some budget to spare; failing that, the `known` ones.

    Forbidden pairs can leave iterates short of a column for ever; mixed with these they are not.
    """
    if not problem.is_hard_to_meet:
        return None
    hard, constraint = HardTargets(problem), problem.constraint
    try:
        while hard.grow(levels := hard.least_cover(stop, counters, whole_rows=False)):
            pass
    except RuntimeError:
        if known is None:
            raise
        levels = constraint.fit(problem.terms, known, 0.0)
        if problem.assign(levels)[1].unmet.any():
            raise
    return levels if constraint.is_plain else constraint.fit(problem.terms, levels, 0.0)
