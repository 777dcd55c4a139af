"""The first levels and prices of a run: from a warm start, or from a greedy subset."""

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.solver.start import GREEDY_STATE, open_greedily
from sparse_select_kernels.records import Array
from sparse_select_kernels.tuning import LARGEST_SAMPLE

from .._results import Solution
from . import tuning
from .certificate import Certificate
from .iterate import Iterate
from .problem import Problem
from .working_set import WorkingSet


def first_iterate(
    problem: Problem, certificate: Certificate, warm_start: Solution | None
) -> Iterate:
    """Also offer its levels and prices to `certificate`."""
    levels = _first_levels(problem, warm_start)
    certificate.offer_levels(levels)
    prices, movement = problem.constraint.first_prices(problem, levels)
    prices = np.maximum(prices, certificate.floor_prices)
    working_set = WorkingSet(problem, levels, prices, certificate.floor_prices, movement)
    working_set.prefetch(prices)
    gains = certificate.offer_prices(prices)
    if warm_start:
        bound, earlier = certificate.lower, _excess_prices(problem, warm_start)
        earlier_gains = certificate.offer_prices(earlier)
        if certificate.lower > bound:
            prices, gains = earlier, earlier_gains
            working_set = WorkingSet(problem, levels, prices, certificate.floor_prices, movement)
    return Iterate(levels=levels, prices=prices, gains=gains, working_set=working_set)


def _first_levels(problem: Problem, warm_start: Solution | None) -> Array:
    constraint, terms = problem.constraint, problem.terms
    free_rows = problem.rows.size - np.count_nonzero(constraint.forced)
    usable_rows = min(free_rows, problem.width * np.ceil(terms.coverage))
    if constraint.row_terms.budget >= usable_rows and not constraint.penalty.any():
        return constraint.allowed.astype(float)
    if warm_start:
        levels = constraint.levels_of_solution(warm_start).copy()
    else:
        levels = constraint.levels_of_subset(_greedy_subset(problem), problem.width)
    return constraint.fit(terms, levels, 0.0)


def _greedy_subset(problem: Problem) -> Array:
    terms, row_terms, source = problem.terms, problem.constraint.row_terms, problem.source
    ceiling, levels = problem.ceiling, problem.constraint.forced.astype(float)
    unserved = np.where(ceiling < np.inf, ceiling, 2 * problem.ranges + problem.typical_price)
    order = np.tile(np.random.default_rng(0).permutation(problem.rows), tuning.GREEDY_SWEEPS)
    nearest, state = unserved.copy(), np.zeros(GREEDY_STATE, np.int64)
    to_read = min(problem.rows.size, int(tuning.GREEDY_WORK / source.row_work))
    size = LARGEST_SAMPLE
    while order.size:
        deliver_interrupts()
        batch = order[: min(size, int(tuning.GREEDY_BATCH_WORK / source.row_work) + 1)]
        costs = source.view(np.unique(batch), problem.limits(nearest))
        read = open_greedily(
            costs, batch, terms, row_terms, to_read, unserved, nearest, levels, state
        )
        if not read:
            break
        # Few pairs beat a column's nearest so far, so a batch can be as long as all before it.
        order, size = order[read:], LARGEST_SAMPLE if read < batch.size else 2 * size
    return levels


def _excess_prices(problem: Problem, solution: Solution) -> Array:
    excess = problem.padded(solution.prices) - problem.terms.weight * problem.terms.offset
    return np.clip(excess, 0.0, problem.ceiling)
