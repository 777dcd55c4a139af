"""From excess objectives and prices back to the caller's units."""

from sparse_select_kernels.cpu.solver.fill import largest_shares

from .._results import Checkpoint, Solution, Status
from .certificate import Certificate
from .problem import Problem


def build_solution(
    problem: Problem, certificate: Certificate, status: Status, history: tuple[Checkpoint, ...]
) -> Solution:
    terms, entries = problem.terms, certificate.entries
    levels = largest_shares(terms, entries.rows, entries.shares)
    values = problem.in_user_units(certificate.upper, certificate.lower, certificate.floor)
    prices = (certificate.prices + terms.weight * terms.offset)[: problem.width]
    last = history[-1]
    return Solution(
        status,
        levels,
        *values,
        certificate.gap,
        prices,
        last.iteration,
        last.seconds,
        history,
        entries,
    )
