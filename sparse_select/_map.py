"""The points that a `Selection` keeps for its plot, so that it need not keep them all."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.records import Array

from ._devices import on_host
from ._metrics.coordinates import Coordinates
from ._points import Points, metric_of

_MOST_TARGETS, _LEAST_TARGETS, _MOST_VALUES = 50_000, 1000, 2**19


class Map(NamedTuple):
    metric: str
    headings: tuple[str, ...] | None  # Of the coordinates.
    shown: Array  # The targets that are kept,
    targets: Array  # their coordinates,
    weights: Array  # and their weights.
    chosen: Array  # The chosen rows' coordinates.


def map_of(points: Points, rows: Array, weights: Array) -> Map | None:
    """None for points that have no coordinates to draw."""
    if not isinstance(metric_of(points), Coordinates):
        return None
    count, dimensions = points.targets.shape
    most = min(max(_MOST_VALUES // dimensions, _LEAST_TARGETS), _MOST_TARGETS)
    shown = np.arange(count)
    if count > most:
        shown = np.random.default_rng(0).choice(count, most, replace=False, shuffle=False)
    targets, chosen = (
        np.asarray(on_host(own)) for own in (points.targets[shown], points.candidates[rows])
    )
    metric = str(points.metric)
    if metric == "haversine":
        metric, targets, chosen = "great_circle", np.degrees(targets), np.degrees(chosen)
    return Map(metric, points._headings, shown, targets, weights[shown], chosen)
