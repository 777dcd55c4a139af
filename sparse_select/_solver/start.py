"""The first levels and prices of a run."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver import start
from sparse_select_kernels.cpu.solver.fill import fit_levels

from .problem import Problem

_GREEDY_SWEEPS = 3


class Guess(NamedTuple):
    """Where to start: levels, and optionally prices in the caller's units."""

    levels: Array
    prices: Array | None = None


def first_levels(problem: Problem) -> Array:
    terms = problem.terms
    levels = terms.forced.astype(float)
    if terms.budget == 0:
        return levels
    enough = min(problem.rows.size - levels.sum(), problem.width * np.ceil(terms.coverage))
    if terms.budget >= enough and not terms.penalty.any():
        return problem.allowed.astype(float)
    unserved = np.where(problem.ceiling < np.inf, problem.ceiling, 2 * problem.ranges + problem.scale)
    order = np.tile(np.random.default_rng(0).permutation(problem.rows), _GREEDY_SWEEPS)
    state = unserved, unserved.copy(), levels, np.zeros(start.GREEDY_STATE, np.int64)
    problem.source.map(start.open_greedily, "in order", order, terms, problem.rows.size, *state)
    if terms.euclidean:
        return levels * np.sqrt(problem.width / max(levels.sum(), 1))
    return fit_levels(terms, problem.rows, levels, 0.0)


def first_prices(problem: Problem, levels: Array) -> tuple[Array, float]:
    """Prices that suit `levels`, and the share of itself by which a price is likely to move."""
    marginal = problem.fill(levels)[1].marginal
    if problem.terms.euclidean:
        return np.minimum(problem.padded(marginal), problem.ceiling), start.EUCLIDEAN_RATIO
    following = problem.fill(levels, extra_coverage=1.0)[1].marginal
    return start.start_prices(
        problem.terms, levels, marginal, following, problem.ceiling, problem.scale
    )
