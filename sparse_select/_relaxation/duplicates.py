"""Targets at the same place are solved as one, with the sum of their weights."""

from dataclasses import replace

import numpy as np

from sparse_select_kernels.records import Array

from .._costs import source_for
from .._costs.distances import distances_of
from .._costs.geometry import geometry_of
from .._costs.points import PointCosts
from .._devices import is_on_gpu, on_host
from .._points import Points
from .._results import Entries, Selection, Solution, entries_of
from .jobs import Job, Model
from .problem import padded_terms

_LEAST_WIDTH = 1000
_MOST_DISTINCT_SHARE = 0.9


def shared_by_weight(
    prices: Array, merged_weight: Array, merged_into: Array, weight: Array
) -> Array:
    """Each target's part of the price of the target that it was merged into."""
    units = np.divide(prices, merged_weight, np.zeros(merged_weight.size), where=merged_weight > 0)
    return weight * units[merged_into]


class Duplicates:
    def __init__(self, weight: Array, firsts: Array, merged_into: Array) -> None:
        """`firsts` has one target of each place, and `merged_into` every target's place."""
        self.firsts, self.merged_into, self._weight = firsts, merged_into, weight
        self.merged_weight = np.bincount(merged_into, weight)

    def entries(self, merged: Entries) -> Entries:
        counts = merged.counts[self.merged_into]
        shifts = np.cumsum(merged.counts)[self.merged_into] - np.cumsum(counts)
        places = np.arange(counts.sum()) + np.repeat(shifts, counts)
        return Entries(counts=counts, rows=merged.rows[places], shares=merged.shares[places])

    def solution(self, merged: Solution) -> Solution:
        """A price is shared in proportion to the weights, which keeps every gain."""
        prices = shared_by_weight(merged.prices, self.merged_weight, self.merged_into, self._weight)
        return replace(merged, prices=prices, _entries=self.entries(entries_of(merged)))

    def selection(self, merged: Selection) -> Selection:
        return replace(
            merged,
            labels=merged.labels[self.merged_into],
            target_costs=merged.target_costs[self.merged_into],
            relaxation=self.solution(merged.relaxation),
            _entries=self.entries(entries_of(merged)),
        )


def merge_duplicates(job: Job) -> tuple[Job, Duplicates | None]:
    """The job with its duplicate targets merged, if it has enough of them to matter."""
    costs, terms, constraint = job.model
    width = costs.shape[1]
    if not (
        isinstance(costs, Points | PointCosts)
        and constraint.allows_merging
        and width >= _LEAST_WIDTH
    ):
        return job, None
    points = costs.targets if isinstance(costs, Points) else costs.distances.geometry.targets
    if not (type(points) is np.ndarray or is_on_gpu(points)):
        return job, None
    if not (groups := _equal_rows(on_host(points), terms.outlier[:width])):
        return job, None
    found = Duplicates(terms.weight[:width], *groups)

    geometry = geometry_of(costs) if isinstance(costs, Points) else costs.distances.geometry
    own_rows = None if geometry.own_rows is None else geometry.own_rows[found.firsts]
    geometry = geometry._replace(targets=geometry.targets[found.firsts], own_rows=own_rows)
    terms = padded_terms(found.merged_weight, terms.outlier[found.firsts], terms.coverage)
    start = job.warm_start and replace(
        job.warm_start, prices=np.bincount(found.merged_into, job.warm_start.prices).astype(float)
    )
    return job._replace(
        model=Model(source_for(distances_of(geometry)), terms, constraint), warm_start=start
    ), found


def _equal_rows(points: Array, outlier: Array) -> tuple[Array, Array] | None:
    """One of each group of targets that agree in both, and every target's group."""
    words: Array = np.ascontiguousarray(points).view(np.uint32 if points.itemsize > 1 else np.uint8)
    factors = np.random.default_rng(0).integers(2**63, size=words.shape[1], dtype=np.uint64)
    hashes = np.einsum("ij,j->i", words, factors) + outlier.view(np.uint64)
    if np.count_nonzero(np.diff(np.sort(hashes))) >= _MOST_DISTINCT_SHARE * hashes.size:
        return None
    _, firsts, groups = np.unique(hashes, return_index=True, return_inverse=True)
    twins = firsts[groups]
    is_equal = (words[twins] == words).all(axis=1) & (outlier[twins] == outlier)
    firsts, groups = np.unique(
        np.where(is_equal, twins, np.arange(twins.size)), return_inverse=True
    )
    return firsts, groups
