"""The proof that no better subset exists, which can pause and go on.

One tree over the whole reduced instance comes first. If that does not end soon, and the relaxation
is undecided in separate places, most of the work goes to a search by regions. Either can finish.
"""

import math

import numpy as np

from ..._relaxation.relaxation import Relaxation
from ..._relaxation.stopping import Stop
from .. import tuning
from ..incumbent import Incumbent
from .budget_price import PriceSearch
from .partition import Partition
from .reduction import Reduction
from .regions import RegionSearch
from .tree import Effort, Found, Root, SearchTree

# The regions add up many rounded numbers, so they are allowed more than the prices' own rounding.
# That must still be a small share of the tolerance.
_ROUNDINGS, _ROUNDING_SHARE = 10, 0.01
# The tolerance falls with the best cost. Under an old one, the regions would take the best subset
# for an improvement on itself, again and again.
_STALE_TOLERANCE = 0.995


class Proof:
    def __init__(
        self, best: Incumbent, relaxation: Relaxation, reduction: Reduction, stop: Stop
    ) -> None:
        self._best, self.reduction, self._stop = best, reduction, stop
        levels, constraint = best.certificate.levels, best.problem.constraint
        reduction.gather(best.chosen.astype(float), np.where(levels > tuning.USED_LEVEL, levels, 0))
        self._root = Root(
            reduction.instance,
            levels[reduction.rows],
            reduction.prices,
            relaxation.working_set.price_scales,
        )
        self._bound, self._in_tree, self._in_regions = reduction.bound.value, Effort(), Effort()
        self._tree = SearchTree(
            self._root, constraint.on_rows(reduction.rows), self._bound, tries_rows=True
        )
        self._regions: RegionSearch | PriceSearch | None = None
        self._has_tried_regions, self._regions_tolerance = False, 0.0

    @property
    def bound(self) -> float:
        """An excess cost that no subset beats."""
        return self.reduction.proven(self._bound)

    @property
    def is_complete(self) -> bool:
        return self._bound > self.reduction.cutoff

    @property
    def work(self) -> float:
        return self._in_tree.work + self._in_regions.work

    @property
    def iterations(self) -> int:
        return self._in_tree.iterations + self._in_regions.iterations

    def step(self) -> None:
        reduction = self.reduction
        if self._regions and reduction.tolerance < _STALE_TOLERANCE * self._regions_tolerance:
            self._regions, self._has_tried_regions = None, False
        if self._tree.nodes > tuning.NODES_BEFORE_REGIONS and not self._has_tried_regions:
            self._regions, self._has_tried_regions = self._region_search(), True
            self._regions_tolerance = reduction.tolerance
        regions = self._regions
        if regions and self._in_regions.work < regions.work_ratio * self._in_tree.work:
            found = regions.step(reduction.cutoff)
            self._bound = max(self._bound, regions.bound - _ROUNDINGS * reduction.bound.rounding)
        else:
            found = self._tree.step(reduction.cutoff, self._in_tree)
            self._bound = max(self._bound, self._tree.bound)
        if found and reduction.offer(found):
            self._tree.instance = reduction.instance
            self._root = self._root._replace(instance=reduction.instance)
            self._regions, self._has_tried_regions = None, False

    def _region_search(self) -> RegionSearch | PriceSearch | None:
        best, reduction = self._best, self.reduction
        bound, tolerance, size = reduction.bound, reduction.tolerance, best.chosen.sum()
        is_resolved = _ROUNDINGS * bound.rounding < _ROUNDING_SHARE * tolerance
        is_resolved &= best.problem.constraint.is_plain
        if not is_resolved or best.cost == math.inf or size < tuning.LEAST_SIZE_FOR_REGIONS:
            return None
        partition = Partition(self._root)
        if partition.largest_share() > tuning.LARGEST_REGION_SHARE:
            return None
        if not best.problem.constraint.has_budget:
            return RegionSearch(partition, math.inf, tolerance, self._in_regions)
        known = Found(best.cost, best.chosen[reduction.rows])
        if not bound.budget_price > 0 or known.chosen.sum() < size:
            return None
        return PriceSearch(
            partition, bound.budget_price, known, tolerance, self._stop, self._in_regions
        )
