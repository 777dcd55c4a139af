"""With forbidden pairs and a budget: a feasible point, or a proof that there is none.

Both come from the covering problem, which has the same allowed pairs at no cost, and a penalty of 1
for each row. Its optimum is the least budget that serves every target.
"""

import math

import numpy as np

from sparse_select_kernels.records import Array

from .._common.errors import InfeasibleError
from . import tuning
from .constraint import RowConstraint
from .problem import Problem
from .progress import Progress
from .relaxation import Relaxation
from .stopping import Counters, Stop


def find_cover(
    problem: Problem,
    stop: Stop,
    counters: Counters,
    known: Array | None = None,
    *,
    whole_rows: bool = False,
) -> Array | None:
    """Levels that serve every target, with at least half the budget to spare that any can.

    Forbidden pairs can leave iterates short of a column for ever; mixed with these they are not.
    `known` levels are tried first. `whole_rows` words the errors for `select`.
    """
    constraint, budget = problem.constraint, problem.constraint.budget
    if not (constraint.has_budget and problem.may_go_short.any()):
        return None
    free_pairs = problem.terms._replace(weight=np.zeros_like(problem.terms.weight))
    count_rows = RowConstraint(np.ones(problem.row_count), constraint.forced, constraint.allowed)
    covering = Relaxation(Problem(problem.source, free_pairs, count_rows), counters, Progress())
    covering.begin(stop.deadline)
    certificate, rounding = covering.certificate, tuning.BUDGET_ROUNDING * budget
    if known is not None:
        certificate.offer_as_they_are(np.maximum(known * constraint.allowed, constraint.forced))
    left = constraint.row_terms.budget  # The included rows are outside the covering objective.

    def is_infeasible() -> bool:
        return certificate.lower > left + 0.5 * rounding

    def is_feasible() -> bool:
        return certificate.upper <= left + rounding

    def is_decided() -> bool:
        has_spare = left - certificate.upper >= 0.5 * (left - certificate.lower)
        is_solved = certificate.gap <= tuning.BUDGET_ROUNDING
        return is_infeasible() or (is_feasible() and (has_spare or is_solved))

    limit = covering.run(stop._replace(tol=0.0), is_decided)
    remedy = f"or pass outlier_cost{problem.source.infeasible_hint}"
    if is_infeasible():
        least, name = certificate.lower + budget - left, "budget"
        if whole_rows:
            least, name = math.ceil(least * (1 - 0.25 * tuning.BUDGET_ROUNDING)), "k"
        raise InfeasibleError(
            f"the forbidden pairs need a {name} of at least {least:.10g} to serve every "
            f"target, but it is {budget:g}; that is a lower bound, so more may be needed; "
            f"raise it, {remedy}"
        )
    if not is_feasible():
        raise RuntimeError(
            f"{limit} was reached before the forbidden pairs gave either a feasible point or "
            f"a proof that there is none; raise that limit or the budget, {remedy}"
        )
    return certificate.levels
