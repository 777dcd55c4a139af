"""Replace the budget by a price on each row, under which regions need not share anything.

For any price q, the best subset of any size with `cost + q * size`, less `q * k`, is a bound. It is
the optimum itself if that subset has k rows. So q is searched for by the chord method, between a
larger and a smaller subset. If no price gives k rows, the regions share the budget out, which is
slower, but has little left to prove.
"""

import math

import numpy as np

from sparse_select_kernels.cpu.swaps.crossover import differing_regions
from sparse_select_kernels.cpu.swaps.subset import open_subset
from sparse_select_kernels.cpu.tree.regions import share_out
from sparse_select_kernels.cpu.tree.splits import improve
from sparse_select_kernels.records import Array

from ..._relaxation.stopping import Stop
from .. import tuning
from .partition import Partition
from .regions import RegionSearch
from .roots import with_budget_price
from .tree import Effort, Found

_ROUNDING = 0.01  # Of the tolerance.
_SIZE_EXPONENT = 1.5  # In a plane, the price falls with about this power of the size.


class PriceSearch:
    """It steps like a `SearchTree`. `best` is the best known subset, of k rows."""

    def __init__(
        self,
        partition: Partition,
        price: float,
        best: Found,
        tolerance: float,
        stop: Stop,
        effort: Effort,
    ) -> None:
        self._instance, self._size = partition.root.instance, _size(best)
        self._tolerance, self._stop, self._effort = tolerance, stop, effort
        self._known = {0: best}  # By the sign of `size - k`: the latest subset.
        self.bound, self._prices_tried, self._is_sharing = -math.inf, 0, False
        instance = self._instance._replace(penalty=self._instance.penalty + price, keeps_size=False)
        partition.root = partition.root._replace(instance=instance)
        self._start(partition, price)

    @property
    def work_ratio(self) -> float:
        return self._regions.work_ratio

    def _start(self, partition: Partition, price: float) -> None:
        self._partition, self._price = partition, price
        self._regions = RegionSearch(partition, math.inf, self._tolerance, self._effort)

    def step(self, cutoff: float) -> Found | None:
        if self._is_sharing:
            found = self._regions.step(cutoff)
            self.bound = max(self.bound, self._regions.bound)
            return found
        charge = self._price * self._size
        least = min(own.cost + self._price * _size(own) for own in self._known.values())
        is_decisive = least - self._tolerance > cutoff + charge - _ROUNDING * self._tolerance
        priced_cutoff = cutoff + charge if is_decisive else least - self._tolerance
        found = self._regions.step(priced_cutoff)
        self.bound = max(self.bound, min(self._regions.bound, priced_cutoff) - charge)
        if self._regions.bound == math.inf and is_decisive:
            self.bound = math.inf
        elif self._regions.bound == math.inf:
            self._start_sharing()
        elif found:
            self._learn(found.chosen)
        best = self._known[0]
        return best if best.cost < cutoff + (1 - _ROUNDING) * self._tolerance else None

    def _learn(self, chosen: Array) -> None:
        """Pass the local gains of a new subset on to the known ones, and move the price."""
        new = self._evaluated(chosen)
        side = int(np.sign(_size(new) - self._size))
        self._known[side] = new if side or new.cost < self._known[0].cost else self._known[0]
        for other in [own for own in self._known.values() if own is not new]:
            for size in {_size(other), self._size}:
                mixed = self._mixed(other.chosen, chosen, size)
                place = int(np.sign(size - self._size))
                if mixed and mixed.cost < self._known[place].cost:
                    self._known[place] = mixed
        best = self._known[0]
        if best.cost + self._price * (self._size - _size(new)) - new.cost < 0.5 * self._tolerance:
            return  # A subset of k rows is as good, so this price may yet prove it.
        self._prices_tried += 1
        if self._prices_tried > tuning.MOST_PRICES:
            self._start_sharing()
            return
        price = self._price * (_size(new) / self._size) ** (_SIZE_EXPONENT * self._prices_tried)
        if len(self._known) == 3:
            smaller, larger = self._known[-1], self._known[1]
            price = (smaller.cost - larger.cost) / (_size(larger) - _size(smaller))
        price = float(np.clip(price, self._price / 2, 2 * self._price))
        root = with_budget_price(
            self._partition.root, self._instance, price, self._tolerance, self._stop
        )
        self._effort.work += tuning.WORK_PER_RESOLVED_PAIR * self._instance.cost.size
        self._start(Partition(root), price)

    def _start_sharing(self) -> None:
        self._partition.root = self._partition.root._replace(instance=self._instance)
        self._regions = RegionSearch(self._partition, self._size, self._tolerance, self._effort)
        self._is_sharing = True

    def _evaluated(self, chosen: Array) -> Found:
        return Found(*improve(self._instance, chosen, np.zeros(0, np.int64)))

    def _mixed(self, ours: Array, theirs: Array, size: int) -> Found | None:
        """The best subset of this size that takes each region where they differ from either."""
        instance = self._instance
        regions, changes = differing_regions(
            instance, open_subset(instance, ours), open_subset(instance, theirs)
        )
        names = np.unique(regions[ours != theirs])
        extras = np.bincount(regions, theirs.astype(int) - ours)[names].astype(int)
        starts = np.cumsum([0, *(np.abs(extras) + 1)])
        values = np.full(starts[-1], np.inf)
        kept = np.maximum(-extras, 0)
        taken = np.maximum(extras, 0)
        values[starts[:-1] + kept] = 0.0
        values[starts[:-1] + taken] = np.minimum(changes[names], values[starts[:-1] + taken])
        total = size - np.count_nonzero(ours) + kept.sum()
        if not names.size or total < 0:
            return None
        counts, sums = share_out(values, starts, total)
        if sums.min() == np.inf:
            return None
        is_taken = np.where(extras == 0, changes[names] < 0, counts == taken)
        return self._evaluated(np.where(np.isin(regions, names[is_taken]), theirs, ours))


def _size(subset: Found) -> int:
    return int(np.count_nonzero(subset.chosen))
