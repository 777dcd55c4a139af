"""A smaller problem that stands in for a large one, and the way back from its results."""

from typing import NamedTuple, cast

import numpy as np

from sparse_select_kernels.records import Array

from .._costs.distances import Distances
from .._costs.points import PointCosts
from . import tuning
from .certificate import Certificate
from .duplicates import shared_by_weight
from .problem import Problem

FEW_DIMENSIONS = 3


class Targets(NamedTuple):
    distances: Distances  # From all the candidates.
    weight: Array
    outlier: Array
    cell_of: Array | None = None  # For each of the problem's targets, unless these are a sample.

    @property
    def points(self) -> Array:
        return cast(Array, self.distances.geometry.targets)


class Stage(NamedTuple):
    """A smaller problem, on some `rows` of the `whole` and on stand-ins for its targets."""

    problem: Problem
    whole: Problem
    rows: Array
    targets: Targets

    @property
    def is_whole(self) -> bool:
        return self.rows.size == self.whole.rows.size and self.problem.width == self.whole.width

    def lifted_rows(self, values: Array) -> Array:
        lifted = np.zeros(self.whole.row_count, values.dtype)
        lifted[self.rows] = values
        return lifted

    def lifted_prices(self, excess: Array) -> Array:
        """Each target gets its cell's price for each unit of weight, in the user's units."""
        assert self.targets.cell_of is not None
        prices = self.problem.user_prices(excess)
        weight = self.whole.terms.weight[: self.whole.width]
        return shared_by_weight(prices, self.targets.weight, self.targets.cell_of, weight)

    def lifted_caps(self, certificate: Certificate) -> Array:
        """What each target is likely to pay at most: its cell's last unit, and the way there."""
        whole, cell_of = self.whole, self.targets.cell_of
        assert cell_of is not None
        paid = self.lifted_prices(self.problem.marginal_costs(certificate.levels))
        if self.targets.weight.size < whole.width:
            to_cells = cast(PointCosts, whole.source).distances.measure_each(
                self.targets.points, cell_of
            )
            paid += whole.terms.weight[: whole.width] * to_cells
        return whole.excess_prices(paid * (1 + 1e-9))

    def merged_prices(self, prices: Array | None) -> Array | None:
        if prices is None or self.targets.cell_of is None:
            return None
        return np.bincount(self.targets.cell_of, prices)


def is_large(problem: Problem, width: int | None = None) -> bool:
    """Whether to work from coarse to fine."""
    suits_stages = isinstance(problem.source, PointCosts) and problem.constraint.allows_merging
    return suits_stages and problem.width > (width or tuning.LARGE_WIDTH)


def has_large_clusters(problem: Problem) -> bool:
    """In few dimensions those have many near copies of each row, so stages pay on fewer targets."""
    if not is_large(problem, tuning.LARGE_WIDTH_FOR_LARGE_CLUSTERS):
        return False
    geometry = cast(PointCosts, problem.source).distances.geometry
    is_plane = (
        isinstance(geometry.targets, np.ndarray) and geometry.targets.shape[1] <= FEW_DIMENSIONS
    )
    return is_plane and problem.width > tuning.LARGE_CLUSTER * problem.constraint.budget
