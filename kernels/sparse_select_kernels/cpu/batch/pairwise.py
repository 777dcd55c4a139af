"""The descent of `sparse_select._relaxation.pairwise`, for packed problems."""

import numpy as np

from ... import tuning
from ...constants import LARGEST_VALUE, PAIR_ASYMMETRY, PAIR_ROUNDING
from ...records import Answers, Array, Packed, RowTerms
from ..runtime.jit import hot_subroutine, kernel, subroutine
from ..runtime.ownership import uncounted
from ..solver.hull import coupling_of, improve_mix
from ..solver.subsets import ANY_SIZE
from .admm import solve
from .proof import offer_feasible_levels
from .relaxation import relax
from .subsets import best_of_subsets
from .tiny import (
    LOWER,
    ROUNDING,
    UPPER,
    Best,
    Tiny,
    copy_into,
    gap_of,
    is_ordinary,
    nothing_known,
    unpack,
    write,
)


@subroutine
def _interactions(given: Array, tiny: Tiny) -> tuple[Array, bool]:
    """The symmetric matrix with a zero diagonal, and whether `given` is valid."""
    count, places = tiny.places.size, tiny.places
    matrix, is_valid = np.zeros((tiny.rows.size, tiny.rows.size)), True
    for i in range(count):
        for k in range(i):
            one, other = given[i * count + k], given[k * count + i]
            is_valid &= abs(one - other) <= PAIR_ASYMMETRY * min(one, other) <= LARGEST_VALUE
            if places[i] >= 0 and places[k] >= 0:
                matrix[places[i], places[k]] = matrix[places[k], places[i]] = (one + other) / 2
    return matrix, is_valid


@hot_subroutine
def _objective(point: Best, interactions: Array) -> float:
    return point.values[UPPER] + 0.5 * coupling_of(point.levels, interactions, point.levels)


@subroutine
def _linearised(tiny: Tiny, interactions: Array, levels: Array) -> Tiny:
    penalty = tiny.row_terms.penalty.copy()
    for i in tiny.rows:
        for k in tiny.rows:
            penalty[i] += interactions[i, k] * levels[k]
    row_terms = RowTerms(penalty, tiny.row_terms.forced, np.inf)
    return Tiny(
        tiny.costs, tiny.width, tiny.stride, tiny.rows, tiny.places, tiny.highest, tiny.finite,
        tiny.terms, row_terms, tiny.fixed_cost, False,
    )  # fmt: skip


@subroutine
def _descend(
    tiny: Tiny, interactions: Array, point: Best, tol: float, max_iter: int
) -> tuple[Best, int, bool]:
    """The last point, the iterations, and whether the point is stationary."""
    most, size, iterations = tuning.SMALL_VERTICES, tiny.rows.size, 0
    vertices, linear, mix = np.empty((most, size)), np.empty(most), np.zeros(most)
    count, mixed = 0, np.inf
    while count + 2 <= most and point.values[UPPER] < np.inf:
        value = point.values[UPPER] + coupling_of(point.levels, interactions, point.levels)
        slack = (tol + 2 * PAIR_ROUNDING) * value
        if _objective(point, interactions) < mixed - 0.1 * slack:  # It beats the mixture.
            for vertex in range(count):
                mix[vertex] = 0.0
            copy_into(vertices[count], point.levels)
            linear[count], mix[count], count = point.values[UPPER], 1.0, count + 1
        best = nothing_known(tiny)
        convex = _linearised(tiny, interactions, point.levels)
        iterations += solve(convex, tol, max_iter - iterations, best)
        if gap_of(best) > tol or value - best.values[UPPER] <= slack:
            return point, iterations, gap_of(best) <= tol
        copy_into(vertices[count], best.levels)
        linear[count] = best.values[UPPER] - coupling_of(point.levels, interactions, best.levels)
        count += 1
        mixed = improve_mix(
            vertices[:count], linear[:count], interactions, mix[:count], 0.1 * slack
        )
        levels, point = np.zeros(size), nothing_known(tiny)
        for vertex in range(count):
            for i in range(size):
                levels[i] += mix[vertex] * vertices[vertex, i]
        offer_feasible_levels(tiny, levels, point)
    return point, iterations, False


@kernel
def pairwise_range(
    first: int,
    last: int,
    packed: Packed,
    answers: Answers,
    scratch: Array,
    pairs: Array,
    pairs_start: Array,
) -> None:
    packed, answers, scratch = uncounted((packed, answers, scratch))
    for index in range(first, last):
        tiny = unpack(packed, index, scratch)
        interactions, is_valid = _interactions(pairs[pairs_start[index] :], tiny)
        if not (is_valid and is_ordinary(tiny, packed, index)) or tiny.row_terms.forced[0]:
            continue
        tol = packed.tol[index] / 2  # The other half is for the distance from a convex solve.
        relaxed, iterations = relax(tiny, tol, packed, index, answers)
        point = best_of_subsets(tiny, relaxed.levels, ANY_SIZE, interactions)[1]
        if _objective(relaxed, interactions) < _objective(point, interactions):
            point = relaxed
        left = packed.max_iter[index] - iterations
        point, more, is_stationary = _descend(tiny, interactions, point, tol, left)
        if is_stationary and gap_of(relaxed) <= tol:
            point.values[UPPER] = _objective(point, interactions)
            for entry in LOWER, ROUNDING:
                point.values[entry] = relaxed.values[entry]
            copy_into(point.prices, relaxed.prices)
            write(tiny, point, iterations + more, packed, index, answers)
