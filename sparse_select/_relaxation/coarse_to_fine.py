"""The relaxation of a large problem on points, by way of smaller ones.

Each stage solves a smaller problem, and offers its levels and prices to the whole problem's
certificate. Any prices prove a bound there, so the result is as sound as any other. If the gap is
still too wide, the next stage is finer and starts from this one. The last is the problem itself.
"""

import functools
import math
from functools import cached_property
from typing import cast

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import uninterrupted
from sparse_select_kernels.records import Array

from .._costs.boxes import GainBounds
from .._costs.points import PointCosts
from .._devices import is_on_gpu
from . import tuning
from .certificate import Certificate
from .coarsening import Coarsening
from .duplicates import shared_by_weight
from .iterate import Iterate
from .progress import Progress
from .relaxation import Relaxation
from .stage import Stage, Targets
from .start import Start
from .stopping import Counters, Stop

_NEARLY = 0.99  # Repeated growth may round to just under its goal.


class CoarseToFine(Relaxation):
    def __init__(
        self, coarsening: Coarsening, counters: Counters, progress: Progress, subset: Array
    ) -> None:
        """`subset` is a mask of rows to start from."""
        super().__init__(coarsening.problem, counters, progress, Start(subset))
        self.coarsening, self._clusters = coarsening, max(int(subset.sum()), 1)
        self._subset, self._subset_cost = subset, self.certificate.upper
        self._resolution = 0.0  # The cells for each cluster that the last stage aimed at.
        self._last: tuple[Stage, Relaxation] | None = None
        self.stage_to_search: tuple[Stage, Relaxation] | None = None

    @property
    def has_near_copies(self) -> bool:
        """Whether so many rows are nearly the same that the last digits of the gap come slowly."""
        return (
            self.coarsening.has_cells and self.problem.width > tuning.NEAR_COPIES * self._clusters
        )

    def _round(self, stop: Stop) -> None:
        if self.coarsening.has_cells:
            self._round_on_cells(stop)
        elif self.rounds < len(tuning.ROW_SHARES):
            self._round_on_likely_rows(tuning.ROW_SHARES[self.rounds], stop)
        else:
            super()._round(stop)
            if self._has_begun and self.certificate.gap > stop.tol:
                self._offer_lowered(self._iterate)

    def _round_on_likely_rows(self, share: float, stop: Stop) -> None:
        """In many dimensions: all targets, and the `share` of rows that gain most on a sample."""
        problem = self.problem
        if self._start and self._start.prices is not None:
            prices = problem.excess_prices(self._start.prices)
        else:
            prices = problem.constraint.first_prices(problem, self._first_levels)[0]
        sampled = tuning.SAMPLED_PER_CLUSTER * self._clusters / problem.width
        sampled = float(np.clip(sampled, *tuning.SAMPLED_SHARES))
        is_sampled = np.random.default_rng(self.rounds).random(prices.size) < sampled
        gains = problem.gains_of(problem.rows, np.where(is_sampled, prices, 0.0)) / sampled
        constraint, losses = problem.constraint, problem.constraint.penalty.copy()
        losses += constraint.row_prices(np.bincount(problem.rows, gains, losses.size), problem.rows)
        order = np.argsort(losses[problem.rows] - gains, kind="stable")
        rows = problem.rows[order[: math.ceil(share * order.size)]]
        if self._last:
            rows = np.append(rows, self._last[0].rows)
        stage, relaxation = self._next_stage(rows, self.coarsening.all_targets)
        self._solve(
            stage,
            relaxation,
            stop._replace(
                tol=max(tuning.STAGE_TOL_SHARE * stop.tol, tuning.ROW_STAGE_TOLS[self.rounds])
            ),
        )
        self._offer_levels(stage, relaxation)
        self._record()

    def _round_on_cells(self, stop: Stop) -> None:
        likely_upper, self.likely_upper = self.likely_upper, math.inf
        if self._last and self.certificate.gap_of(likely_upper) <= tuning.GAP_DOUBT * stop.tol:
            self._offer_levels(*self._last)  # It is costly, so it waits until it is needed.
            self._record()
            return
        if self._last and self._last[0].is_whole:
            stage, relaxation = self._last
        else:
            # A stage's prices lose about 0.3 over its cells for each cluster.
            needed = tuning.CELLS_TIMES_TOL / max(stop.tol, 1e-9)
            self._resolution = self._next_resolution(needed)
            cells = self._resolution * self._clusters
            rows = self.coarsening.spread_rows(int(tuning.ROWS_PER_CELL * cells))
            stage, relaxation = self._next_stage(rows, self.coarsening.targets(cells))
        if self._resolution <= tuning.MOST_CELLS_TO_SEARCH or not self.stage_to_search:
            self.stage_to_search = stage, relaxation

        if stage.is_whole:  # It differs only in its order, which makes its passes quicker.
            self._solve(
                stage,
                relaxation,
                stop._replace(
                    tol=max(
                        stop.tol,
                        min(self.certificate.gap, tuning.WHOLE_STAGE_GAP) / tuning.WHOLE_STAGE_GAIN,
                    )
                ),
            )
            with uninterrupted():
                self._adopt(stage, relaxation.certificate)
        else:
            tol = max(tuning.STAGE_TOL_SHARE * stop.tol, tuning.STAGE_TOL / self._resolution)
            prices = self._solve(stage, relaxation, stop._replace(tol=tol))
            if (
                self._resolution >= _NEARLY * needed
                or self.certificate.gap < 1
                or stop.deadline < math.inf
            ):
                self._start = Start(self._first_levels, self._offer_by_boxes(prices))
                self.likely_upper = self._likely_upper(stage, relaxation)
        self._record()

    def _next_resolution(self, needed: float) -> float:
        """Grow by equal factors, so as to arrive at the `needed` one."""
        if self._resolution >= _NEARLY * needed or self.certificate.gap < tuning.LATER_CELL_GAP:
            return tuning.LATER_CELL_GROWTH * self._resolution
        least = max(
            tuning.FIRST_CELLS_PER_CLUSTER,
            tuning.LEAST_CELLS / self._clusters,
            tuning.LEAST_CELL_GROWTH * self._resolution,
        )
        steps = max(math.floor(math.log(needed / least, tuning.CELL_GROWTH)), 0)
        return max(needed / tuning.CELL_GROWTH**steps, least)

    def _next_stage(self, rows: Array, targets: Targets) -> tuple[Stage, Relaxation]:
        """On `rows` and those in use, from the last stage's levels and prices."""
        used = np.flatnonzero(self._first_levels + self._subset)
        stage = self.coarsening.stage(
            np.concatenate([rows, used, self.coarsening.central_rows]), targets
        )
        levels = self._first_levels[stage.rows]
        prices = stage.merged_prices(self._start.prices if self._start else None)
        start = Start(np.where(levels > tuning.CARRIED_LEVEL, levels, 0.0), prices, is_trusted=True)
        return stage, Relaxation(stage.problem, Counters(), Progress(), start)

    def _solve(self, stage: Stage, relaxation: Relaxation, stop: Stop) -> Array:
        """Returns the prices for the whole problem, in the user's units."""
        before, left = relaxation.counters.iterations, stop.iterations_left(self.counters)
        relaxation.begin(stop.deadline)
        relaxation.run(stop._replace(max_iter=before + left))
        self.counters.iterations += relaxation.counters.iterations - before
        self._last, prices = (stage, relaxation), stage.lifted_prices(relaxation.certificate.prices)
        self._first_levels = stage.lifted_rows(relaxation.certificate.levels)
        self._start = Start(self._first_levels, prices, is_trusted=True)
        return prices

    def _offer_levels(self, stage: Stage, relaxation: Relaxation) -> None:
        self.certificate.offer_levels(self._first_levels, stage.lifted_caps(relaxation.certificate))

    def _adopt(self, stage: Stage, found: Certificate) -> None:
        prices = self.problem.padded(found.prices[stage.targets.cell_of])
        self.certificate.offer_prices(prices, stage.lifted_rows(found.gains))
        self.certificate.offer_as_they_are(
            stage.lifted_rows(found.levels), stage.lifted_caps(found)
        )

    def _likely_upper(self, stage: Stage, relaxation: Relaxation) -> float:
        """Merging understates the cost of the stage's levels by about as much as the subset's."""
        own, rows = stage.problem, self._subset[stage.rows].astype(float)
        saving = own.constraint.score(*own.assign(rows))[0] - relaxation.certificate.upper
        return self._subset_cost - saving

    @cached_property
    def _gain_bounds(self) -> GainBounds:
        coarsening = self.coarsening
        return GainBounds(
            coarsening.distances, coarsening.row_tree.indices, self.problem.terms.weight
        )

    def _offer_by_boxes(self, prices: Array) -> Array:
        """Prove a bound from `prices`, after lowering those at which a row would gain too much.

        Near copies of the most profitable row would otherwise fill the whole budget. Lowering the
        prices around it loses its excess only once.
        """
        problem, constraint = self.problem, self.problem.constraint
        penalty = np.where(constraint.allowed & ~constraint.forced, constraint.penalty, np.inf)
        row_prices = self._row_prices(problem.excess_prices(prices))
        if problem.terms.coverage == 1:
            prices = self._lowered(prices, np.maximum(penalty + row_prices, 0.0))
        if not constraint.is_plain:  # The rows that count are then the best of each group.
            penalty = penalty + row_prices - np.abs(row_prices).max()
        excess = problem.excess_prices(prices)
        prices, count = problem.user_prices(excess), np.ceil(max(constraint.row_terms.budget, 1))
        gains = self._gain_bounds.upper_bounds(prices, penalty, count, self._clusters)
        self._offer_with_upper_bounds(excess, gains)
        return prices

    def _lowered(self, prices: Array, break_even: Array) -> Array:
        """Lowering need not be exact, so it works on cells, finer than the stage's."""
        coarsening, weight = self.coarsening, self.problem.terms.weight[: self.problem.width]
        cells = coarsening.targets(tuning.LOWERING_CELLS * self._resolution * self._clusters)
        assert cells.cell_of is not None
        bounds = GainBounds(cells.distances, coarsening.row_tree.indices, cells.weight)
        accuracy = tuning.LOWERING_ACCURACY / self._resolution
        lowered = bounds.lowered(
            np.bincount(cells.cell_of, prices), break_even, accuracy, self._clusters
        )
        return shared_by_weight(lowered, cells.weight, cells.cell_of, weight)

    def _offer_lowered(self, iterate: Iterate) -> None:
        """Lower the prices as `_offer_by_boxes` does, if few rows gain too much."""
        problem, constraint = self.problem, self.problem.constraint
        break_even = constraint.penalty + self._row_prices(iterate.prices)
        rows = np.flatnonzero((iterate.gains > break_even) & ~constraint.forced)
        rows = rows[break_even[rows] > 0]
        if (
            problem.terms.coverage > 1
            or not 0 < rows.size < tuning.MOST_LOWERED_SHARE * problem.rows.size
        ):
            return
        lower = problem.backend.lower_prices
        parts = problem.map_rows(
            lower, rows, iterate.prices, break_even, iterate.gains, iterate.prices
        )
        gains = iterate.gains.copy()
        gains[rows] = break_even[rows] * (1 + 1e-9)
        self._offer_with_upper_bounds(functools.reduce(np.minimum, parts), gains)

    def _offer_with_upper_bounds(self, excess: Array, gains: Array) -> None:
        """The gains that decide the bound are made exact, so that the prices alone reproduce it."""
        problem, constraint = self.problem, self.problem.constraint
        is_exact, spare = np.zeros(gains.size, bool), tuning.FIRST_SPARE_ROWS
        while not is_exact[constraint.deciding_rows(gains, 0)].all():
            rows = constraint.deciding_rows(gains, spare)
            rows, spare = rows[~is_exact[rows]], tuning.SPARE_ROW_GROWTH * spare
            gains[rows], is_exact[rows] = problem.gains_of(rows, excess), True
        self.certificate.offer_prices(excess, np.where(constraint.allowed, gains, 0.0))

    def _row_prices(self, excess: Array) -> Array | float:
        """The usual profit of the rows in use."""
        constraint = self.problem.constraint
        levels = np.where(constraint.forced, 0.0, self.levels)
        if not levels.any() or (constraint.is_plain and not constraint.has_budget):
            return 0.0
        count = min(self._clusters, tuning.ROWS_FOR_BUDGET_PRICE)
        count = count if constraint.is_plain else tuning.ROWS_FOR_GROUP_PRICES * self._clusters
        rows = np.unique(
            np.random.default_rng(0).choice(levels.size, count, p=levels / levels.sum())
        )
        profits = self.problem.gains_of(rows, excess) - constraint.penalty[rows]
        return constraint.usual_row_prices(rows, profits)


def suits_stages(coarsening: Coarsening, subset: Array) -> bool:
    """Whether a relaxation with about as many open rows as `subset` is solved sooner by stages."""
    problem = coarsening.problem
    has_many_each = problem.width > tuning.LEAST_CLUSTER_SIZE * np.count_nonzero(subset)
    is_on_host = not is_on_gpu(cast(PointCosts, problem.source).distances.geometry.targets)
    return is_on_host and (coarsening.has_cells or bool(has_many_each))
