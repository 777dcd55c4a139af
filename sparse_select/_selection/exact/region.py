"""One region's trees: one for each count of its rows that may be best, or one without a budget."""

import math
from functools import cached_property

import numpy as np

from sparse_select_kernels.records import Array

from ..._relaxation.constraint import Budget, RowConstraint
from .. import tuning
from .partition import Partition
from .tree import Effort, Found, Root, SearchTree


class Region:
    """`bounds` has a bound on its value for each count; +inf where that leads to no better subset.

    Its value is the cost in its own instance, less the prices of that instance's columns.
    """

    def __init__(self, partition: Partition, rows: Array, bounds: Array, tolerance: float) -> None:
        self._partition, self._tolerance = partition, tolerance
        self.rows, self.bounds = rows, bounds
        self._extent = partition.extent(rows)
        self.found: dict[int, Found] = {}
        self._trees: dict[int, SearchTree] = {}

    def is_unchanged(self) -> bool:
        return self._extent == self._partition.extent(self.rows)

    def is_solved(self, size: int) -> bool:
        return size in self._trees and self._trees[size].bound == math.inf

    def is_ripe(self, size: int) -> bool:
        """Whether its best subset of this size is unlikely to change much."""
        is_searched = self.is_solved(size) or self._trees[size].nodes > tuning.RIPE_NODES
        return is_searched and size in self.found

    @cached_property
    def _root(self) -> Root:
        return self._partition.root_of(self.rows)

    def advance(self, size: int, cutoff: float, rival: float, *, in_threads: bool) -> Effort:
        """Search the subsets of this size for a while, or until their bound passes `rival`."""
        root, effort = self._root, Effort()
        income = root.instance.coverage * math.fsum(root.prices)
        if size not in self._trees:
            rows = root.instance.penalty, root.instance.forced, np.ones(root.levels.size, bool)
            constraint = Budget(*rows, size) if root.instance.keeps_size else RowConstraint(*rows)
            self._trees[size] = SearchTree(root, constraint, -math.inf, tries_rows=False)
        tree, own_cutoff = self._trees[size], math.inf
        if size in self.found:
            own_cutoff = self.found[size].cost - self._tolerance
        while True:
            if found := tree.step(min(cutoff + income, own_cutoff), effort, in_threads=in_threads):
                self.found[size], own_cutoff = found, found.cost - self._tolerance
            self.bounds[size] = max(self.bounds[size], min(tree.bound, own_cutoff) - income)
            if (
                tree.bound == math.inf
                or self.bounds[size] > rival
                or effort.work > tuning.REGION_WORK
            ):
                return effort
