"""Branch and bound, region by region.

With many chosen rows, the relaxation is undecided in many separate places, and one tree would
multiply their sizes. So the rows are divided into regions, and each gets trees of its own.

A column belongs to the region of the row that serves it in the relaxation. Other rows are foreign
to it, and deal with it only through its price p: each earns `max(p - cost, 0)` if it opens, and the
column's cap falls to its cheapest foreign row's cost, or to p if that is more. This never
overstates a subset's cost, and leaves the regions independent. Rows and columns in no region are
loose, and deal through the prices alone. Under a budget, a region has a tree for each count of
rows, and a knapsack shares the budget out.

The regions' optima sum to a bound. Where their subsets, put together, cost more than that sum, the
regions grow and merge. This is CombiLP: Savchynskyy and others, "Global MAP-optimality by shrinking
the combinatorial search area with convex relaxation" (2013).
"""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.cpu.tree.regions import share_out
from sparse_select_kernels.cpu.tree.splits import improve
from sparse_select_kernels.records import Array

from .. import tuning
from .partition import LOOSE, Partition
from .region import Region
from .tree import Effort, Found

# Shares of the tolerance: for the regions' trees together, and for what the borders understate.
# A subset that has used both is still an improvement, by `_LEAST_GAIN`.
_FOR_TREES, _FOR_BORDERS, _LEAST_GAIN = 0.5, 0.4, 0.05
_TIE_BREAK = 1e-3


class _Share(NamedTuple):
    """A region's part in the best way to share the budget."""

    region: Region
    size: int  # Its count of rows; 0 without a budget.
    cutoff: float  # A higher value would lift the sum past the cutoff,
    rival: float  # or past that of another way.


class RegionSearch:
    """It steps like a `SearchTree`. The cutoff must lie `tolerance` below the best known cost.

    `work_ratio` is how much work it deserves, over that of one tree for the whole instance.
    """

    def __init__(
        self, partition: Partition, budget: float, tolerance: float, effort: Effort
    ) -> None:
        self._partition, self._root, self._effort = partition, partition.root, effort
        self._budget, self._tolerance = budget, tolerance
        instance, prices = self._root.instance, self._root.prices
        self._income = instance.coverage * math.fsum(prices)
        self._losses = instance.penalty - partition.gains
        self.bound = -math.inf
        self.work_ratio = (
            tuning.REGION_WORK_RATIO if budget == math.inf else tuning.SHARING_WORK_RATIO
        )
        self._regions: list[Region] = []
        self._renew_regions()

    def step(self, cutoff: float) -> Found | None:
        shares = self._share_out(cutoff)
        waiting = [share for share in shares[:-1] if not share.region.is_solved(share.size)]

        def advance(share: _Share) -> Effort:
            return share.region.advance(*share[1:], in_threads=len(waiting) == 1)

        for effort in map_in_order(advance, waiting, len(waiting)):
            self._effort.add(effort)
        if not shares or not all(share.region.is_ripe(share.size) for share in shares[:-1]):
            return None
        instance, chosen = self._root.instance, self._put_together(shares)
        found = Found(*improve(instance, chosen, np.flatnonzero(chosen | (self._root.levels > 0))))
        self._effort.work += tuning.WORK_PER_CHECKED_PAIR * instance.cost.size
        if found.cost < cutoff + (1 - _LEAST_GAIN) * self._tolerance:
            return found
        if self._partition.grow(chosen, _FOR_BORDERS * self._tolerance):
            self._renew_regions()
        elif not waiting:  # Only rounding can cause this.
            self.work_ratio = 0.0
        return None

    def _renew_regions(self) -> None:
        """Keep the regions that are as they were. One that has grown keeps its parts' bounds."""
        partition, members = self._partition, self._partition.members()
        loose_rows = members.pop(LOOSE, np.zeros(0, int))
        self._loose = Region(partition, loose_rows, self._price_bounds(loose_rows), 0.0)
        parts: dict[int, list[Region]] = {label: [] for label in members}
        is_new = np.ones(self._losses.size, bool)
        for region in self._regions:
            parts[partition.region_of[region.rows[0]]].append(region)
            is_new[region.rows] = False
        self._regions = []
        for label, rows in members.items():
            if parts[label] and parts[label][0].is_unchanged():
                self._regions.append(parts[label][0])
                continue
            bounds = self._price_bounds(rows[is_new[rows]])
            bounds = reduce(_least_sums, (part.bounds for part in parts[label]), bounds)
            tolerance = _FOR_TREES * self._tolerance * rows.size / is_new.size
            self._regions.append(Region(partition, rows, bounds, tolerance))

    def _price_bounds(self, rows: Array) -> Array:
        """What the prices prove for each count of `rows`; without a budget, for any count."""
        is_forced, losses = self._root.instance.forced[rows], self._losses[rows]
        sums = losses[is_forced].sum() + np.append(0.0, np.cumsum(np.sort(losses[~is_forced])))
        if self._budget == math.inf:
            return sums.min(keepdims=True)
        return np.append(np.full(np.count_nonzero(is_forced), np.inf), sums)

    def _share_out(self, cutoff: float) -> list[_Share]:
        """Raise the bound, and rule counts out. The loose rows come last. Empty past `cutoff`."""
        regions = [*self._regions, self._loose]
        self._effort.work += tuning.WORK_PER_REGION * len(regions)
        viable = [np.flatnonzero(region.bounds < np.inf) for region in regions]
        least = [int(counts[0]) for counts in viable if counts.size]
        total = int(self._budget) - sum(least) if self._budget < math.inf else 0
        if len(least) < len(regions) or total < 0:
            self.bound = math.inf
            return []
        values = [r.bounds[own[0] : own[-1] + 1] for r, own in zip(regions, viable, strict=True)]
        starts = np.cumsum([0, *map(len, values)])
        extras, sums = share_out(np.concatenate(values), starts, total)
        best, sums = self._income + sums.min(), self._income + sums
        self.bound = math.inf if best > cutoff else max(self.bound, best)
        shares = []
        for place, region in enumerate(regions if best <= cutoff else []):
            own_sums, extra = sums[starts[place] : starts[place + 1]], int(extras[place])
            others = best - values[place][extra]
            values[place][own_sums > cutoff] = np.inf
            own_sums[extra] = np.inf
            shares.append(
                _Share(region, least[place] + extra, cutoff - others, own_sums.min() - others)
            )
        return shares

    def _put_together(self, shares: list[_Share]) -> Array:
        forced, loose = self._root.instance.forced, self._loose.rows
        chosen = forced.copy()
        for region, size, *_ in shares[:-1]:
            chosen[region.rows] = region.found[size].chosen
        losses = self._losses + _TIE_BREAK * self._tolerance * (0.5 - self._root.levels)
        losses = np.where(forced, -np.inf, losses)[loose]
        size = shares[-1].size if self._budget < math.inf else int((losses < 0).sum())
        chosen[loose[np.argsort(losses, kind="stable")[:size]]] = True
        return chosen


def _least_sums(one: Array, other: Array) -> Array:
    """For each c, the least `one[a] + other[b]` with `a + b = c`."""
    sums = np.full(one.size + other.size - 1, np.inf)
    for b in np.flatnonzero(other < np.inf):
        np.minimum(sums[b : b + one.size], one + other[b], out=sums[b : b + one.size])
    return sums
