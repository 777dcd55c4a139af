"""The first levels and prices of a run."""

import numpy as np

from sparse_select_kernels.cpu.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.solver import start
from sparse_select_kernels.cpu.solver.fill import fit_levels
from sparse_select_kernels.cpu.solver.tuning import LARGEST_GROUP

from .._checks import Array
from .._results import Solution
from .problem import Problem

_GREEDY_SWEEPS = 3
_GREEDY_WORK, _GREEDY_BATCH_WORK = 2e9, 3e8


def first_levels(problem: Problem, warm_start: Solution | None) -> Array:
    terms = problem.terms
    levels = terms.forced.astype(float)
    enough = min(problem.rows.size - levels.sum(), problem.width * np.ceil(terms.coverage))
    if terms.budget >= enough and not terms.penalty.any():
        return problem.allowed.astype(float)
    if warm_start and terms.euclidean:
        _, rows, shares = warm_start._entries
        levels = np.sqrt(np.bincount(rows, shares**2, minlength=problem.row_count))
    elif warm_start:
        levels = warm_start.levels.copy()
    else:
        _open_greedily(problem, levels)
    return fit_levels(terms, problem.rows, levels, 0.0)


def _open_greedily(problem: Problem, levels: Array) -> None:
    terms, ceiling = problem.terms, problem.ceiling
    unserved = np.where(ceiling < np.inf, ceiling, 2 * problem.ranges + problem.scale)
    order = np.tile(np.random.default_rng(0).permutation(problem.rows), _GREEDY_SWEEPS)
    nearest, state = unserved.copy(), np.zeros(start.GREEDY_STATE, np.int64)
    # Few pairs beat a column's nearest so far, so a batch can be as long as all before it.
    size = LARGEST_GROUP
    to_read = min(problem.rows.size, int(_GREEDY_WORK / problem.source.row_work))
    while order.size:
        deliver_interrupts()
        batch = order[: min(size, int(_GREEDY_BATCH_WORK / problem.source.row_work) + 1)]
        costs = problem.source.view(np.unique(batch), problem.limits(nearest))
        read = start.open_greedily(costs, batch, terms, to_read, unserved, nearest, levels, state)
        if not read:
            break
        order, size = order[read:], LARGEST_GROUP if read < batch.size else 2 * size
    if terms.euclidean:
        levels *= np.sqrt(problem.width / max(levels.sum(), 1))


def first_prices(problem: Problem, levels: Array) -> tuple[Array, float]:
    """Prices that suit `levels`, and the share of itself by which a price is likely to move."""
    fill = problem.fill(levels)[1]
    marginal = fill.marginal
    if problem.terms.euclidean:
        return np.minimum(problem.padded(marginal), problem.ceiling), start.EUCLIDEAN_RATIO
    following = problem.fill(levels, extra_coverage=1.0)[1].marginal
    return start.start_prices(
        problem.terms, levels, fill, following, problem.ceiling, problem.scale
    )


def warm_prices(problem: Problem, warm_start: Solution) -> Array:
    excess = problem.padded(warm_start.prices) - problem.terms.weight * problem.terms.offset
    return np.clip(excess, 0.0, problem.ceiling)
