"""Reduction by the prices: the rows and pairs that a better subset can use.

The slack is the distance from the prices' bound to the best subset's cost. A better subset opens no
row whose opening lifts the bound by more, and uses no pair that costs as much above its price.
"""

import math

import numpy as np

from sparse_select_kernels.cpu.solver.constraint import flip_costs
from sparse_select_kernels.records import Array

from .. import tuning
from ..incumbent import Incumbent
from ..restricted import gather_restricted
from .tree import Found

EXACT_GAP = 1e-9
_MARGIN = 1.001
_UNDER_A_UNIT, _LARGEST_WHOLE = 0.99, 1e12  # Beyond that cost, rounding can hide a unit.


def _are_whole(*arrays: Array | float) -> bool:
    return not any(np.any(np.floor(values) != values) for values in arrays)


class Reduction:
    """`instance` has those `rows`. Its caps start lower than the slack, and rise where they must.

    So it never overstates a subset's cost, and a bound on it holds for the problem.
    """

    def __init__(self, best: Incumbent) -> None:
        problem, certificate, terms = best.problem, best.certificate, best.problem.terms
        self._best, self._extra_coverage = best, tuning.FIRST_EXTRA_COVERAGE
        self.prices, constraint = certificate.prices, problem.constraint
        self.bound = constraint.bound(terms.coverage, self.prices, certificate.gains, problem.rows)
        self.slack = _MARGIN * (self._cost - self.bound.value)
        flips = flip_costs(constraint.terms, problem.rows, certificate.gains[problem.rows])
        self.rows = problem.rows[(flips <= self.slack) | best.chosen[problem.rows]]

    @property
    def _cost(self) -> float:
        return min(self._best.cost, self._best.problem.dearest)

    @property
    def likely_pairs(self) -> float:
        problem, size = self._best.problem, max(int(self._best.chosen.sum()), 1)
        share = min((problem.terms.coverage + self._extra_coverage) / size, 1.0)
        return share * problem.width * self.rows.size

    def gather(self, *levels: Array) -> None:
        """Gather the instance, with caps that suit each of `levels`."""
        problem, self._caps = self._best.problem, self.prices
        self._may_be_whole = self._cost < _LARGEST_WHOLE and _are_whole(self._cost)
        self._may_be_whole &= self._cost >= 1 and _are_whole(problem.constraint.penalty[self.rows])
        self._raise_caps(*levels)

    def _raise_caps(self, *levels: Array) -> None:
        problem, caps = self._best.problem, self._caps
        for own in levels:
            caps = np.maximum(caps, problem.marginal_costs(own, self._extra_coverage))
        caps = np.minimum(caps, self.prices + self.slack) if levels else caps + self.slack
        self._caps = np.minimum(
            np.ceil(caps) if self._may_be_whole else caps, problem.outlier_costs
        )
        self.instance = gather_restricted(problem, self.rows, self._caps)
        self.is_whole = self._may_be_whole and _are_whole(self.instance.cost, self.instance.cap)

    @property
    def tolerance(self) -> float:
        """A subset counts as better if it saves so much."""
        if self.is_whole:
            return _UNDER_A_UNIT
        return _UNDER_A_UNIT * EXACT_GAP * (self._cost - self._best.certificate.floor)

    @property
    def cutoff(self) -> float:
        return (math.ceil(self._cost) if self.is_whole else self._cost) - self.tolerance

    def proven(self, bound: float) -> float:
        """The bound on the problem that a `bound` on the instance's better subsets gives."""
        bound = min(bound, self.cutoff)
        return min(float(np.ceil(bound)) if self.is_whole else bound, self._best.cost)

    def offer(self, found: Found) -> bool:
        """Offer a subset. Returns whether the instance has changed, as it understated the cost."""
        chosen = np.zeros(self._best.problem.row_count, bool)
        chosen[self.rows[found.chosen]] = True
        if self._best.offer(chosen, self._caps) - found.cost <= tuning.UNDERSTATED * self.tolerance:
            return False
        before, self._extra_coverage = self._caps, self._extra_coverage + 1
        self._raise_caps(chosen.astype(float))
        return bool((self._caps > before).any())


def is_proven_by_whole_costs(best: Incumbent) -> bool:
    """Whether the bound is under a unit below the best subset, and better ones cost whole units."""
    if not (
        best.cost - best.certificate.lower < _UNDER_A_UNIT <= best.cost and _are_whole(best.cost)
    ):
        return False
    reduction = Reduction(best)
    reduction.gather()
    return reduction.bound.value > reduction.cutoff
