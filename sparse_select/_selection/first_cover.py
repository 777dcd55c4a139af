"""With forbidden pairs: a first subset that serves every target, or a proof that there is none.

It is sought for a few targets, and then for more of those that it leaves out. Swaps usually find
it. Where they fail, the covering relaxation may show that there is none, and HiGHS has the last
word.
"""

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import is_past
from sparse_select_kernels.records import Array

from .._backends.cpu import CPU
from .._common.errors import InfeasibleError
from .._relaxation.cover import HardTargets
from .._relaxation.highs import Program, solve_program
from .._relaxation.problem import Problem
from .._relaxation.stopping import Counters, Stop
from . import tuning
from .covering import CoverWalk, HardColumns
from .restricted import restricted_of


def first_cover(
    problem: Problem, start: Array, random: np.random.Generator, stop: Stop
) -> Array | None:
    """The subset's levels, or None if neither was found. `start` is a mask of rows."""
    levels, deadline = start.astype(float), problem.first_deadline(stop.deadline)
    if not problem.assign(levels)[1].unmet.any():
        return levels
    hard, stop = HardTargets(problem), Stop(0.0, tuning.COVER_PROOF_ITERATIONS, deadline)
    while not is_past(deadline):
        chosen = _by_swaps(problem, hard, levels[problem.rows] > 0, random, deadline)
        if chosen is None:
            hard.least_cover(stop, Counters(), whole_rows=True)
            chosen = _by_highs(problem, hard, deadline)
        if chosen is None:
            break
        levels = np.bincount(problem.rows, chosen, problem.row_count)
        if not hard.grow(levels):
            return levels
    while hard.grow(hard.least_cover(stop, Counters(), whole_rows=True)) and not is_past(deadline):
        pass
    return None


def no_subset_error(problem: Problem) -> InfeasibleError:
    constraint = problem.constraint
    rows = f"{constraint.budget:g} rows" if constraint.has_budget else "rows"
    rows += " within the groups' limits" if constraint.group_limits(problem.rows)[0].size else ""
    return InfeasibleError(
        f"no {rows} serve every target through allowed pairs; allow more, or pass "
        f"outlier_cost{problem.source.infeasible_hint}"
    )


def _by_swaps(
    problem: Problem, hard: HardTargets, start: Array, random: np.random.Generator, deadline: float
) -> Array | None:
    constraint, rows, caps = problem.constraint, problem.rows, np.ones(hard.columns.size)
    free, coverage = np.zeros(rows.size), int(problem.terms.coverage)
    groups = constraint.group_limits(rows)
    instance = restricted_of(
        CPU, hard.pairs, caps, free, constraint.forced[rows], coverage, True, groups
    )
    walk = CoverWalk(instance, HardColumns(np.arange(caps.size), caps, 1.0), start)
    work = min(tuning.COVER_WORK_PER_PAIR * instance.cost.size, tuning.MOST_FIRST_COVER_WORK)
    for _ in range(int(work / tuning.LEAST_COVER_WALK) + 1):
        walk.walk(tuning.LEAST_COVER_WALK, random)
        if walk.least < np.inf:
            return walk.best_mask
        if is_past(deadline):
            break
    return None


def _by_highs(problem: Problem, hard: HardTargets, deadline: float) -> Array | None:
    from scipy.sparse import csc_array, vstack

    constraint, rows, (counts, columns, _) = problem.constraint, problem.rows, hard.pairs
    if columns.size > tuning.MOST_COVER_PAIRS:
        return None
    width, ones, count = hard.columns.size, np.ones(rows.size), constraint.most_rows
    groups, least, most = constraint.group_limits(rows)
    blocks = [
        csc_array((np.ones(columns.size), columns, np.cumsum([0, *counts])), (width, rows.size)),
        csc_array(ones[None]),
        csc_array((ones[: groups.size], (groups, np.arange(groups.size))), (least.size, rows.size)),
    ]
    program = Program(
        costs=0 * ones,
        matrix=vstack(blocks, "csc"),
        low=np.concatenate([np.full(width, problem.terms.coverage), [count], least]),
        high=np.concatenate([np.full(width, np.inf), [count], most]),
        least=constraint.forced[rows].astype(float),
        most=ones,
        whole=rows.size,
    )
    answer = solve_program(program, deadline, mip_max_nodes=tuning.COVER_NODES)
    if answer.bound == np.inf:
        raise no_subset_error(problem)
    return None if answer.values is None else answer.values > 0.5
