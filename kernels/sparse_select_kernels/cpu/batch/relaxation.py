"""Solve the relaxations of packed problems, or prove a GPU's proposals for them."""

from ...records import ITERATIONS, Answers, Array, Packed
from ..runtime.jit import kernel, subroutine
from ..runtime.ownership import uncounted
from .admm import solve
from .proof import least_cost, offer_levels, offer_prices
from .tiny import LEAST, Best, Tiny, gap_of, is_ordinary, nothing_known, unpack, write


@subroutine
def relax(tiny: Tiny, tol: float, packed: Packed, index: int, answers: Answers) -> tuple[Best, int]:
    """The best point and its iterations.

    A problem that already has iterations in `answers` has proposed levels and excess prices there.
    """
    best, iterations = nothing_known(tiny), 0
    best.values[LEAST] = least_cost(tiny)
    if answers.figures[index, ITERATIONS] > 0:
        iterations = int(answers.figures[index, ITERATIONS])
        levels = answers.levels[packed.row_start[index] : packed.row_start[index + 1]]
        offer_levels(tiny, levels, 0.0, best)
        offer_prices(tiny, answers.prices[packed.column_start[index] :], best)
    if gap_of(best) > tol:
        iterations += solve(tiny, tol, packed.max_iter[index] - iterations, best)
    return best, iterations


@kernel
def solve_range(first: int, last: int, packed: Packed, answers: Answers, scratch: Array) -> None:
    packed, answers, scratch = uncounted((packed, answers, scratch))
    for index in range(first, last):
        tiny = unpack(packed, index, scratch)
        if is_ordinary(tiny, packed, index):
            best, iterations = relax(tiny, packed.tol[index], packed, index, answers)
            if gap_of(best) <= packed.tol[index]:
                write(tiny, best, iterations, packed, index, answers)
