"""Find the highest gains among points in few dimensions, without pricing most of them.

It is branch and bound over a k-d tree of the candidates. A node whose bound on the gains is too low
to matter is dropped, and any other is halved. The kernels' `gain_bounds.py` derives the bound.
"""

from typing import cast

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.cpu.distances import gain_bounds
from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.records import Array

from .distances import Distances
from .geometry import DIAMETERS
from .screens import Boxes

_ARC = np.array([1 / 2, 0, 1 / 48, 3 / 1280, 15 / 43008])  # asin(x / 2)
_SERIES = {
    constants.EUCLIDEAN: np.array([1.0, 0, 0, 0, 0]),
    constants.MANHATTAN: np.array([1.0, 0, 0, 0, 0]),
    constants.SQUARED: np.array([0, 1.0, 0, 0, 0]),
    constants.HALF_SQUARED: np.array([0, 0.5, 0, 0, 0]),
    **{form: diameter * _ARC for form, diameter in DIAMETERS.items()},
}
_PAIRS_AT_ONCE = 2e7


def halved(ranges: Array) -> Array:
    """The children of the tree's nodes, each of which is a line with its first and its end."""
    middles = ranges.sum(axis=1) // 2
    return np.column_stack([ranges[:, 0], middles, middles, ranges[:, 1]]).reshape(-1, 2)


def _in_three_dimensions(points: Array) -> Array:
    result = np.zeros((len(points), 3))
    result[:, : points.shape[1]] = points
    return result


class GainBounds:
    def __init__(self, distances: Distances, row_order: Array, weight: Array) -> None:
        """`row_order` is that of a k-d tree of the candidates."""
        geometry, screens = distances.geometry, cast(Boxes, distances.screens)
        self._distances, self._row_order, self._order = distances, row_order, screens.order
        self._points = _in_three_dimensions(geometry.candidates[row_order])
        tiles, lows, highs = screens.all_boxed
        self._size = len(tiles) * constants.TILE
        self._axes = [*(tiles[:, axis].ravel() for axis in range(tiles.shape[1]))]
        self._axes += [np.zeros(self._size)] * (3 - len(self._axes))
        self._corners = np.hstack([_in_three_dimensions(lows.T), _in_three_dimensions(highs.T)])
        self._weight = self._in_order(weight)

    def _in_order(self, values: Array) -> Array:
        result = np.zeros(self._size)
        result[: self._order.size] = values[self._order]
        return result

    def _priced(self, prices: Array) -> gain_bounds.PricedTargets:
        price, form = self._in_order(prices), self._distances.geometry.form
        limits = np.divide(price, self._weight, out=np.zeros(price.size), where=self._weight > 0)
        reach = self._distances.radii(np.maximum(limits.reshape(-1, constants.TILE).max(axis=1), 0))
        tiles = np.column_stack(
            [self._corners, reach if form == constants.MANHATTAN else np.sqrt(reach)]
        )
        starts = np.arange(0, len(tiles), gain_bounds.GROUP)
        groups = np.hstack(
            [np.minimum.reduceat(tiles[:, :3], starts), np.maximum.reduceat(tiles[:, 3:], starts)]
        )
        x, y, z = self._axes
        return gain_bounds.PricedTargets(
            x=x,
            y=y,
            z=z,
            weight=self._weight,
            price=price,
            tile_boxes=np.ascontiguousarray(tiles),
            group_boxes=np.ascontiguousarray(groups),
            series=_SERIES[form],
            is_manhattan=form == constants.MANHATTAN,
            is_euclidean=form == constants.EUCLIDEAN,
        )

    def upper_bounds(self, prices: Array, break_even: Array, count: float, clusters: int) -> Array:
        """A bound on each row's gain, which is tight for the `count` highest positive profits.

        `prices` are weighted raw costs. About `clusters` rows are open at such prices.
        """
        targets, candidates, ranges = self._start(prices, break_even, clusters)
        profits, least = np.zeros(0), 0.0
        while len(ranges):
            highest, at_centres, _ = self._tighten(targets, candidates, ranges, clusters, False)
            if count < np.inf:  # A centre can recur in a child, so only one level's are counted.
                profits = at_centres[at_centres > least]
                if profits.size >= count:
                    least = np.partition(profits, -int(count))[-int(count)]
            ranges = halved(
                ranges[(highest >= least) & (highest > 0) & (np.diff(ranges)[:, 0] > 1)]
            )
        bounds = np.empty(self._row_order.size)
        bounds[self._row_order] = candidates.bounds
        return bounds

    def lowered(self, prices: Array, break_even: Array, accuracy: float, clusters: int) -> Array:
        """`prices`, lowered until no row gains much more than `1 + accuracy` times `break_even`."""
        targets, candidates, ranges = self._start(prices, break_even, clusters)
        while len(ranges):
            highest, _, error = self._tighten(targets, candidates, ranges, clusters, True)
            ranges = halved(
                ranges[(highest > 0) & ~(error < accuracy) & (np.diff(ranges)[:, 0] > 1)]
            )
        result = np.zeros(prices.size)
        result[self._order] = targets.price[: self._order.size]
        return result

    def _start(
        self, prices: Array, break_even: Array, clusters: int
    ) -> tuple[gain_bounds.PricedTargets, gain_bounds.Candidates, Array]:
        count = self._row_order.size
        ranges = np.array([[0, count]])
        while len(ranges) < min(16 * clusters, count // 2):
            ranges = halved(ranges)
        bounds = np.full(count, np.inf)
        candidates = gain_bounds.Candidates(
            points=self._points, break_even=break_even[self._row_order], bounds=bounds
        )
        return self._priced(prices), candidates, ranges

    def _tighten(
        self,
        targets: gain_bounds.PricedTargets,
        candidates: gain_bounds.Candidates,
        ranges: Array,
        clusters: int,
        lowers_prices: bool,
    ) -> Array:
        out = np.empty((len(ranges), 3))
        step = int(_PAIRS_AT_ONCE / (self._size / clusters + 500)) + 1

        def run(first: int) -> None:
            span = slice(first, first + step)
            tiles = np.empty(len(targets.tile_boxes) + 1, np.int64)
            gain_bounds.bound_gains(
                targets, candidates, ranges[span], lowers_prices, tiles, out[span]
            )

        # Lowering changes the prices that later nodes read, so it keeps to one thread.
        map_in_order(run, range(0, len(ranges), step), 1 if lowers_prices else len(ranges))
        return out.T
