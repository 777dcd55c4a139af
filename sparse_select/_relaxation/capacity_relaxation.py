"""The main loop under capacities, where a feasible point takes a linear program."""

import math

import numpy as np

from .._results import Status
from . import tuning
from .capacity_program import CapacityProgram, links_of
from .relaxation import Relaxation
from .stopping import Stop


class CapacityBound(Relaxation):
    """It only raises the bound. `likely_upper` tells how far that has come."""

    def _offer_first_levels(self) -> None:
        pass

    def _upper_bound_is_due(self, stop: Stop) -> bool:
        return False

    def run_to(self, stop: Stop) -> Status | None:
        """Go on until the bound is likely to be within `stop.tol` of the relaxation's optimum.

        Also stop if near copies of rows swell the working set, as the last digits then take long.
        """
        width = self.problem.width
        most = max(tuning.MOST_BOUND_PAIRS, tuning.MOST_BOUND_PAIRS_PER_COLUMN * width)

        def is_enough() -> bool:
            is_swollen = self.rounds > 1 and self.working_set.pair_count > most
            if is_swollen and self._iterate.capped()[:width].mean() < tuning.FEW_CAPPED:
                return True
            return self.certificate.gap_of(self.likely_upper) <= stop.tol

        return self.run(stop, is_enough)


class CapacityRelaxation(CapacityBound):
    _next_due, _deadline = 0, math.inf

    def _upper_bound_is_due(self, stop: Stop) -> bool:
        self._deadline, found = stop.deadline, self.certificate
        if stop.limit_reached(self.counters):
            return found.gap > stop.tol
        is_near = found.gap_of(self.likely_upper) <= max(stop.tol, tuning.PROGRAM_GAP)
        return is_near and self.counters.iterations >= self._next_due and found.gap > stop.tol

    def _lower_upper_bound(self) -> None:
        """The best shares for the iterate's levels; if that is cheap or fails, free the levels."""
        problem, found, working_set = self.problem, self.certificate, self.working_set
        self._next_due = 2 * self.counters.iterations
        rows, links = working_set.rows, links_of(problem, working_set.rows, working_set.caps)
        levels = problem.constraint.fit(problem.terms, self.levels, tuning.CAPACITY_SUPPORT_LEVEL)
        is_small = links.rows.size <= tuning.SMALL_PROGRAM
        if not is_small:
            rows = np.flatnonzero(levels)
            links = links_of(problem, rows, working_set.caps)
        program = CapacityProgram(problem, rows, links, float(working_set.price_scales.mean()))
        solved = None if is_small else program.solve_relaxed(levels, self._deadline)
        if not solved and (solved := program.solve_relaxed(None, self._deadline)):
            found.offer_prices(solved[1])
        if solved:
            found.keep(*solved[0])
