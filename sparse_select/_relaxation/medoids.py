"""Stages for metrics under which points have no mean. A cluster's best members take its place."""

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.records import Array

from .._costs.geometry import Items
from .._costs.points import PointCosts
from . import tuning
from .coarsening import Coarsening
from .problem import Problem
from .stage import Targets

_ENTRIES_AT_ONCE = 2**21


def coarsening_of(problem: Problem, random: np.random.Generator) -> Coarsening:
    assert isinstance(problem.source, PointCosts)
    has_means = not isinstance(problem.source.distances.geometry.candidates, Items)
    return (Coarsening if has_means else MedoidCoarsening)(problem, random)


class MedoidCoarsening(Coarsening):
    def _well_placed_rows(self, count: int) -> Array:
        """The best members of clusters around random rows, and rows for the worst served."""
        each = tuning.ROWS_PER_MEDOID
        sample = self.targets(max(tuning.SAMPLE_PER_MEAN * count / each, tuning.LEAST_TARGETS))
        near = self._random.choice(self.problem.rows, (count // each + 1, 1), replace=False)
        for _ in range(tuning.MEDOID_ROUNDS):
            labels, costs = sample.distances.nearest(self.geometry.candidates[near[:, 0]])
            near = self.central(near[:, 0], sample, labels, 0, each)
        worst = np.argsort(-sample.weight * np.minimum(costs, sample.outlier), kind="stable")
        worst = worst[: count // 30 + 5]
        return np.append(near, self._nearest_pairs(sample.points[worst])[1])

    def _nearest_pairs(self, targets: Array) -> tuple[Array, Array]:
        """For each allowed row, the place of its nearest target; and each target's nearest row."""
        distances, rows = self._to(targets), self.problem.rows
        places = []
        nearest = np.zeros(len(targets), np.int64)
        lowest = np.full(len(targets), np.inf)
        for block in np.array_split(
            rows, min(rows.size * len(targets) // _ENTRIES_AT_ONCE + 1, rows.size)
        ):
            costs = distances.of_rows(block)
            places.append(costs.argmin(axis=1))
            better = np.flatnonzero(costs.min(axis=0) < lowest)
            nearest[better] = block[costs[:, better].argmin(axis=0)]
            lowest[better] = costs[:, better].min(axis=0)
        return np.concatenate(places), nearest

    def central(
        self, rows: Array, targets: Targets, labels: Array, steps: int, count: int
    ) -> Array:
        """Each row joins the cluster whose most central target is nearest, and is tried on it."""
        candidates, near = self.geometry.candidates, np.repeat(rows[:, None], count, axis=1)
        costs = targets.distances.measure_each(candidates[rows], labels)
        order = np.lexsort((costs, labels))
        clusters, firsts = np.unique(labels[order], return_index=True)
        joined = self._nearest_pairs(targets.points[order[firsts]])[0]
        by_cluster = self.problem.rows[np.argsort(joined, kind="stable")]
        members = np.split(by_cluster, np.cumsum(np.bincount(joined, minlength=clusters.size))[:-1])
        for cluster, own, served in zip(
            clusters, members, np.split(order, firsts[1:]), strict=True
        ):
            deliver_interrupts()
            served, own = self._random.permutation(served), np.append(own, rows[cluster])
            # A few targets narrow the members down, and all of the sample's rank the rest.
            for tried, kept in (served[: tuning.FIRST_JUDGES], 8 * count), (served, count):
                paid = np.minimum(
                    self._to(targets.points[tried]).of_rows(own), targets.outlier[tried]
                )
                totals = paid @ targets.weight[tried] * (served.size / tried.size)
                own = own[
                    np.argsort(totals + self.problem.constraint.penalty[own], kind="stable")[:kept]
                ]
            near[cluster, : own.size] = own
        return near
