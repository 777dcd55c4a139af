"""Smaller problems that stand in for a large one on points.

In few dimensions, nearby targets are merged into weighted cells, and one row will do for its
neighbours. In many dimensions nothing is near, so targets are sampled, and the rows that
count are the rare ones near the clusters' means. Nothing here needs to be trusted: subsets and
prices are judged on the whole problem.
"""

import math
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.cpu.runtime.clock import is_past
from sparse_select_kernels.records import Array, OpenRows, padded_width, plain_terms

from .._common.chunks import Chunks
from .._costs import source_for
from .._costs.cells import Cells
from .._costs.distances import Distances
from .._costs.geometry import Geometry
from .._costs.points import PointCosts
from .._costs.screens import Boxes, tree_of
from .._devices import is_on_gpu, on_host
from . import tuning
from .problem import Problem, padded_terms
from .stage import FEW_DIMENSIONS, Stage, Targets
from .start import greedy_subset

if TYPE_CHECKING:
    from scipy.spatial import KDTree


class Coarsening:
    def __init__(self, problem: Problem, random: np.random.Generator) -> None:
        self.problem, self._random = problem, random
        self.distances = cast(PointCosts, problem.source).distances
        geometry = self.distances.geometry
        if is_on_gpu(geometry.candidates):
            self.distances = Distances(
                geometry._replace(
                    candidates=on_host(geometry.candidates), targets=on_host(geometry.targets)
                )
            )
        self.geometry = self.distances.geometry
        self.has_cells = (
            type(self.distances) is Distances and geometry.targets.shape[1] <= FEW_DIMENSIONS
        )
        self._weight = problem.terms.weight[: problem.width]
        self.central_rows = np.zeros(0, np.int64)  # Those that a search has found worth trying.
        self._outlier = problem.terms.outlier[: problem.width]

    def _to(self, targets: Array | Chunks, is_ordered: bool = False) -> Distances:
        return self.distances.between(
            Geometry(self.geometry.candidates, targets, self.geometry.form, is_ordered=is_ordered)
        )

    # Targets

    def targets(self, count: float) -> Targets:
        """About `count` weighted targets, which cost any subset about what the problem's do."""
        width = self.problem.width
        if count > tuning.ALL_TARGETS_SHARE * width and not isinstance(
            self.geometry.targets, Chunks
        ):
            return self.all_targets
        if self.has_cells:
            cell_of, centroids = self._cells.cut(int(count))
            outlier = np.bincount(cell_of, self._outlier) / np.bincount(cell_of)
            return Targets(
                self._to(self.geometry.placed(centroids), is_ordered=True),
                np.bincount(cell_of, self._weight),
                outlier,
                cell_of,
            )
        chances = np.minimum(count * self._importance, 1.0)
        drawn = np.flatnonzero(self._draws < chances)
        return Targets(
            self._to(self.geometry.targets[drawn]),
            self._weight[drawn] / chances[drawn],
            self._outlier[drawn],
        )

    @cached_property
    def all_targets(self) -> Targets:
        """In few dimensions they are in the tree's order, so that a row's pairs lie together."""
        places = np.arange(self.problem.width)
        if not self.has_cells:
            return Targets(self.distances, self._weight, self._outlier, places)
        order = self.distances.screens.order
        places[order] = places.copy()
        in_order = self._to(self.geometry.targets[order], is_ordered=True)
        return Targets(in_order, self._weight[order], self._outlier[order], places)

    @cached_property
    def _cells(self) -> Cells:
        positive = self._weight + 1e-30 * (self._weight.max() or 1.0)
        return Cells(cast(Array, self.geometry.targets), positive, self.distances.screens.order)

    @cached_property
    def _draws(self) -> Array:
        """The same for every sample, so that a larger one holds each smaller one."""
        return self._random.random(self.problem.width)

    @cached_property
    def _importance(self) -> Array:
        """Half by weight, and half by cost to one row, so that far targets are not missed.

        See Bachem, Lucic and Krause, "Scalable k-means clustering via lightweight coresets" (2018).
        """
        weight = self._weight if self._weight.any() else np.ones(self._weight.size)
        row = self._random.choice(self.problem.rows, 1)
        paid = weight * np.minimum(self.problem.source.gather(row)[0], np.maximum(self._outlier, 0))
        return (
            weight / weight.sum() + (paid / paid.sum() if paid.any() else weight / weight.sum())
        ) / 2

    # Rows

    def spread_rows(self, count: int) -> Array:
        """About `count` allowed rows, ascending, that can serve the targets well between them."""
        problem, constraint = self.problem, self.problem.constraint
        if count >= tuning.ALL_ROWS_SHARE * problem.rows.size:
            return problem.rows
        parts = [self._well_placed_rows(count).ravel(), np.flatnonzero(constraint.forced)]
        parts.append(constraint.spare_rows(count // 2, self._random))
        if np.ptp(penalties := constraint.penalty[problem.rows]):
            parts.append(problem.rows[np.argpartition(penalties, count // 2)[: count // 2]])
        rows = np.unique(np.concatenate(parts))
        if rows.size < count // 2:  # The targets lie far from most rows.
            rows = np.union1d(rows, self._random.choice(problem.rows, count, replace=False))
        return rows

    def _well_placed_rows(self, count: int) -> Array:
        if self.has_cells:
            return self.nearest_rows(self.targets(count).points, 1)
        means = self._means(count // tuning.ROWS_PER_MEAN + 1)
        return self.nearest_rows(means, tuning.ROWS_PER_MEAN)

    def central(
        self, rows: Array, targets: Targets, labels: Array, steps: int, count: int
    ) -> Array:
        """For the cluster of each of `rows`, `count` allowed rows near its centre."""
        centres = self.centres(self.geometry.candidates[rows], targets, labels, steps)
        return self.nearest_rows(centres, count)

    def _means(self, count: int) -> Array:
        """The centres of a rough k-means clustering of a sample, and its worst served points."""
        sample = self.targets(max(tuning.SAMPLE_PER_MEAN * count, tuning.LEAST_TARGETS))
        means = sample.points[self._random.permutation(len(sample.points))[:count]]
        for _ in range(tuning.MEANS_ROUNDS):
            labels, costs = sample.distances.nearest(means)
            means = self.centres(means, sample, labels)
        worst = np.argsort(-sample.weight * np.minimum(costs, sample.outlier), kind="stable")
        return np.vstack([means, sample.points[worst[: count // 10 + 5]]])

    def centres(self, old: Array, targets: Targets, labels: Array, median_steps: int = 0) -> Array:
        """The means of the clusters that `labels` give, moved toward their medians by Weiszfeld."""
        from scipy.sparse import csc_array

        starts, points = np.arange(labels.size + 1), targets.points

        def means(weight: Array) -> Array:
            weight = (weight / (weight.max() or 1.0)).astype(points.dtype)
            mass = np.bincount(labels, weight, len(old))[:, None]
            sums = csc_array((weight, labels, starts), (len(old), labels.size)) @ points
            return self.geometry.placed(
                np.divide(sums, mass, out=old.astype(float), where=mass > 0)
            )

        centres = means(targets.weight)
        is_squared = self.geometry.form in (constants.SQUARED, constants.HALF_SQUARED)
        for _ in range(0 if is_squared else median_steps):
            lengths = targets.distances.measure_each(centres, labels)
            centres = means(targets.weight / (lengths + 1e-3 * lengths.mean() + 1e-150))
        return centres

    def nearest_rows(self, centres: Array, count: int) -> Array:
        """For each of `centres`, `count` allowed rows near it, which may repeat."""
        rows = self.problem.rows
        if self.has_cells:
            ranks = [*range(1, min(count, rows.size) + 1)]
            norm = 1 if self.geometry.form == constants.MANHATTAN else 2
            return rows[self._allowed_tree.query(centres, ranks, p=norm)[1]]
        labels, costs = (own[rows] for own in self._to_candidates.nearest(centres))
        order = np.argsort(labels + costs / (2 * costs.max() or 1.0))
        sizes = np.bincount(labels, minlength=len(centres))[:, None]
        near = rows[
            order[np.cumsum(sizes)[:, None] - sizes + np.minimum(np.arange(count), sizes - 1)]
        ]
        if (empty := np.flatnonzero(sizes == 0)).size:  # Every row is nearer to another centre.
            size, source = padded_width(empty.size), source_for(self._to(centres[empty]))
            assignment = source.assign(
                plain_terms(size), OpenRows(rows, np.ones(rows.size)), np.full(size, -np.inf)
            )
            near[empty] = rows[assignment.places, None]
        return near

    @cached_property
    def _to_candidates(self) -> Distances:
        return self._to(self.geometry.candidates)

    @cached_property
    def row_tree(self) -> "KDTree":
        if self.geometry.candidates is self.geometry.targets:
            return cast(Boxes, self.distances.screens).tree
        return tree_of(cast(Array, self.geometry.candidates))

    @cached_property
    def _row_places(self) -> Array:
        places = np.empty(self.problem.row_count, np.int64)
        places[self.row_tree.indices] = np.arange(places.size)
        return places

    @cached_property
    def _allowed_tree(self) -> "KDTree":
        rows = self.problem.rows
        return (
            self.row_tree
            if rows.size == self.problem.row_count
            else tree_of(self.geometry.candidates[rows])
        )

    # Stages

    def greedy_stage(self, deadline: float) -> tuple[Stage, Array]:
        """A first stage and a mask of its rows. Under a penalty, it grows until few are chosen."""
        constraint = self.problem.constraint
        count = math.ceil(
            constraint.budget if constraint.has_budget else self.problem.terms.coverage
        )
        while True:
            targets = self.targets(max(tuning.TARGETS_PER_CLUSTER * count, tuning.LEAST_TARGETS))
            is_costly = (
                not self.has_cells and self.problem.width < tuning.LEAST_CLUSTER_SIZE * count
            )
            each = tuning.ROWS_PER_SMALL_CLUSTER if is_costly else tuning.FIRST_ROWS_PER_CLUSTER
            rows = self.spread_rows(max(each * count, tuning.LEAST_FIRST_ROWS))
            stage = self.stage(rows, targets)
            levels = stage.problem.constraint.fit(
                stage.problem.terms, greedy_subset(stage.problem, deadline), 0.0
            )
            subset = stage.problem.constraint.round(levels, self._random.random(rows.size))
            count = int(subset.sum())
            is_roomy = rows.size == self.problem.rows.size or 3 * count < rows.size
            if constraint.has_budget or is_roomy or is_past(deadline):
                return stage, subset
            count *= 2

    def stage(self, rows: Array, targets: Targets) -> Stage:
        """`rows` may repeat."""
        rows = np.unique(rows)
        if self.has_cells:
            rows = rows[np.argsort(self._row_places[rows])]
        geometry = targets.distances.geometry._replace(
            candidates=self.geometry.candidates[rows], own_rows=None
        )
        terms = padded_terms(targets.weight, targets.outlier, self.problem.terms.coverage)
        problem = Problem(
            source_for(targets.distances.between(geometry)),
            terms,
            self.problem.constraint.on_rows(rows),
        )
        return Stage(problem=problem, whole=self.problem, rows=rows, targets=targets)
