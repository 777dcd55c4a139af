"""The first levels and prices of a run: from a warm start, or from a greedy subset."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import until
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


class Start(NamedTuple):
    """Where to begin. Prices are in the user's units."""

    levels: Array
    prices: Array | None = None
    is_trusted: bool = False  # If not, the prices are compared with a fresh guess.
    movement: float | None = None  # The expected relative change of a trusted price, if known.


def start_from(problem: Problem, solution: Solution | None) -> Start | None:
    if solution is None:
        return None
    return Start(problem.constraint.levels_of_solution(solution), solution.prices)


def first_levels(problem: Problem, start: Start | None, deadline: float) -> Array:
    constraint, terms = problem.constraint, problem.terms
    free_rows = problem.rows.size - np.count_nonzero(constraint.forced)
    usable_rows = min(free_rows, problem.width * np.ceil(terms.coverage))
    is_free = constraint.is_plain and not constraint.penalty.any()
    if is_free and constraint.row_terms.budget >= usable_rows:
        return constraint.allowed.astype(float)
    if start:
        return constraint.fit(terms, start.levels.astype(float), 0.0)
    levels = constraint.levels_of_subset(greedy_subset(problem, deadline), problem.width)
    return constraint.fit(terms, levels, 0.0)


def first_iterate(
    problem: Problem, certificate: Certificate, levels: Array, start: Start | None
) -> Iterate:
    """Price the whole matrix, at prices that suit `levels` or at those of `start`."""
    if start and start.movement:
        prices, movement = certificate.floor_prices, start.movement
    else:
        prices, movement = problem.constraint.first_prices(problem, levels)
    prices = np.maximum(prices, certificate.floor_prices)
    earlier = problem.excess_prices(start.prices) if start and start.prices is not None else None
    if start and start.is_trusted and earlier is not None:
        prices, earlier = earlier, None
    working_set = WorkingSet(problem, levels, prices, certificate.floor_prices, movement)
    working_set.prefetch(prices)
    gains = certificate.offer_prices(prices)
    if earlier is not None:
        bound = certificate.lower
        earlier_gains = certificate.offer_prices(earlier)
        if certificate.lower > bound:
            prices, gains = earlier, earlier_gains
            working_set = WorkingSet(problem, levels, prices, certificate.floor_prices, movement)
    return Iterate(levels=levels, prices=prices, gains=gains, working_set=working_set)


def greedy_subset(problem: Problem, deadline: float) -> Array:
    """Levels of 0 and 1. Past `deadline`, they may leave much of the budget unspent."""
    terms, row_terms, source = problem.terms, problem.constraint.row_terms, problem.source
    ceiling, levels = problem.ceiling, problem.constraint.forced.astype(float)
    unserved = np.where(ceiling < np.inf, ceiling, 2 * problem.ranges + problem.typical_price)
    order = np.tile(np.random.default_rng(0).permutation(problem.rows), tuning.GREEDY_SWEEPS)
    nearest, state = unserved.copy(), np.zeros(GREEDY_STATE, np.int64)
    to_read = min(problem.rows.size, int(tuning.GREEDY_WORK / source.row_work))
    size = LARGEST_SAMPLE
    with until(problem.first_deadline(deadline)):
        while order.size:
            deliver_interrupts()
            batch = order[: min(size, int(tuning.GREEDY_BATCH_WORK / source.row_work) + 1)]
            costs = source.view(np.unique(batch), problem.limits(nearest))
            read = open_greedily(
                costs, batch, terms, row_terms, to_read, unserved, nearest, levels, state
            )
            if not read:
                break
            # Few pairs beat a column's nearest so far, so each batch can be twice the last.
            order, size = order[read:], LARGEST_SAMPLE if read < batch.size else 2 * size
    return levels
