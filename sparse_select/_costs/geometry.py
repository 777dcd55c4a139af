"""Points in the form in which they are measured."""

from typing import Any, NamedTuple

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.records import Array

from .._common.chunks import Chunks
from .._metrics.base import BlockMetric, Stored
from .._metrics.coordinates import Coordinates
from .._points import Points, metric_of

ON_A_SPHERE = constants.HALF_SQUARED, constants.ARC, constants.ANGLE
DIAMETERS = {constants.ARC: constants.EARTH_DIAMETER, constants.ANGLE: 2.0}


class Items:
    """Points under a `BlockMetric`. They keep their first numbers, for messages."""

    def __init__(self, stored: Stored, numbers: Array) -> None:
        self.stored, self.numbers, self.shape = stored, numbers, stored.shape

    def __len__(self) -> int:
        return self.numbers.size

    def __getitem__(self, rows: Array | slice) -> "Items":
        return Items(self.stored[rows], self.numbers[rows])


class Geometry(NamedTuple):
    candidates: Array | Chunks | Any  # `Items` under a `BlockMetric`.
    targets: Array | Chunks | Any
    form: Any  # One of the kernels' forms, or a `BlockMetric`.
    own_rows: Array | None = None  # For each target, a candidate at the same place.
    is_ordered: bool = False  # Whether targets that are near in the array are near in space.

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.candidates), len(self.targets)

    def placed(self, means: Array) -> Array:
        """Means of points as points: back on the sphere, if that is where the points lie."""
        if self.form in ON_A_SPHERE:
            lengths = np.linalg.norm(means, axis=1, keepdims=True)
            means = means / np.where(lengths > 0, lengths, 1.0)
        return means


def geometry_of(points: Points) -> Geometry:
    metric, is_square = metric_of(points), points.targets is points.candidates
    sets = metric.prepared([points.candidates, points.targets][: 2 - is_square])
    if isinstance(metric, BlockMetric):
        is_square = is_square and metric.is_zero_on_itself(sets[0])
        sets = [Items(own, np.arange(own.shape[0])) for own in sets]
    form = metric.form if isinstance(metric, Coordinates) else metric
    return Geometry(sets[0], sets[-1], form, np.arange(len(sets[0])) if is_square else None)
