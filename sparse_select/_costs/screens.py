"""Prepare points for the kernels that screen their pairs."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from sparse_select_kernels.constants import TILE
from sparse_select_kernels.cpu.distances import screens
from sparse_select_kernels.cpu.distances.products import PRODUCT_ROWS
from sparse_select_kernels.cpu.distances.screens import PANEL, Marks
from sparse_select_kernels.records import Array

from .._devices import on_host

Screen = Callable[[Array], Marks]  # From rows to their marks.

_CENTRE_SAMPLE = 255
_POINTS_AT_ONCE, _TILES_AT_ONCE = 4096, 8
_BOXED_AXES = 16  # With more, boxes rule out too little to be worth ordering the targets for.


def _in_panels(values: Array, padding: float) -> Array:
    result = np.full((-(-len(values) // PANEL) * PANEL, *values.shape[1:]), padding, values.dtype)
    result[: len(values)] = values
    return result


def widened(radii: Array, dimensions: int) -> Array:
    """Allow for the rounding of a sum over `dimensions` axes."""
    return radii * (1 + (dimensions + 8) * 2.0**-50) + 1e-300


def centre_and_exponent(candidates: Array, targets: Array) -> tuple[Array, int]:
    """A point among the targets, and a power of two that no coordinate is further from it than."""
    sample = on_host(targets[:: len(targets) // _CENTRE_SAMPLE + 1])
    centre = np.median(sample, axis=0).astype(float)
    extent = max(
        np.abs(on_host(corner) - centre).max()
        for points in ([targets] if candidates is targets else [candidates, targets])
        for corner in (points.min(axis=0), points.max(axis=0))
    )
    return centre, max(int(np.frexp(extent)[1]), -400)


class Boxes:
    """For few axes, and for the Manhattan distance: differences, among nearby targets only."""

    def __init__(self, candidates: Array, targets: Array, squared: bool) -> None:
        self._candidates, self._targets, self._squared = candidates, targets, squared
        self.order = np.arange(len(targets), dtype=np.uint32)
        if targets.shape[1] <= _BOXED_AXES:
            from scipy.spatial import KDTree

            self.order = KDTree(targets, TILE // 8).indices.astype(np.uint32)
        self.work_per_entry = 0.04 * targets.shape[1]

    def within(self, columns: Array, radii: Array) -> Screen:
        dimensions = self._targets.shape[1]
        radii = _in_panels(widened(radii, dimensions), -1.0)
        tiles = _in_tiles(self._targets, _in_panels(columns, columns[-1])).astype(float, copy=False)
        boxes = tiles.min(axis=2).T.copy(), tiles.max(axis=2).T.copy()
        shared = tiles, radii, *boxes, radii.reshape(-1, TILE).max(axis=1), self._squared
        return lambda rows: screens.screen_by_boxes(self._candidates[rows].astype(float), *shared)


class Products:
    """Squared distances from float32 matrix products, less the most that rounding can add."""

    def __init__(self, candidates: Array, targets: Array) -> None:
        dimensions = targets.shape[1]
        self.order = np.arange(len(targets), dtype=np.uint32)
        self.work_per_entry = 0.1 + 0.016 * dimensions
        # An inner product errs by under one rounding of |x| |y| for each axis; 16 cover the rest.
        self._error = (dimensions + 16) * 2.0**-24
        self._centre, exponent = centre_and_exponent(candidates, targets)
        self._scale = 2.0 ** (40 - exponent)
        self._candidates = self._rounded(candidates)
        self._targets = self._candidates if targets is candidates else self._rounded(targets)

    def _rounded(self, points: Array) -> tuple[Array, Array]:
        """Centred float32 points, and a little under half their squared norms."""
        rounded, halves = np.empty(points.shape, np.float32), np.empty(len(points))
        for first in range(0, len(points), _POINTS_AT_ONCE):
            span = slice(first, first + _POINTS_AT_ONCE)
            rounded[span] = centred = (points[span] - self._centre) * self._scale
            halves[span] = 0.5 * (1 - self._error) * np.einsum("ij,ij->i", centred, centred)
        return rounded, halves

    def within(self, columns: Array, radii: Array) -> Screen:
        (candidates, candidate_halves), (targets, halves) = self._candidates, self._targets
        with np.errstate(over="ignore"):  # A bar of -inf lets every pair through.
            slack = 0.5 * (1 + self._error) * self._scale**2 * radii + 2.0**-60
            bars = _in_panels((halves[columns] - slack).astype(np.float32), np.inf)
        tiles = self._all_tiles if columns.size == len(targets) else _in_tiles(targets, columns)

        def screen(rows: Array) -> Marks:
            block = np.resize(rows, -(-rows.size // PRODUCT_ROWS) * PRODUCT_ROWS)
            own_bars = candidate_halves[block].astype(np.float32)
            own_bars[rows.size :] = np.nan  # The padding is above no bar.
            return screens.screen_by_products(candidates[block], own_bars, tiles, bars)

        return screen

    @cached_property
    def _all_tiles(self) -> Array:
        return _in_tiles(self._targets[0], self.order)


def _in_tiles(points: Array, columns: Array) -> Array:
    """The points `columns` as tiles x axes x points, with the last tile filled up."""
    columns = np.resize(columns, (-(-columns.size // TILE), TILE))
    tiles = np.empty((len(columns), points.shape[1], TILE), points.dtype)
    for first in range(0, len(tiles), _TILES_AT_ONCE):
        span = slice(first, first + _TILES_AT_ONCE)
        tiles[span] = points[columns[span]].transpose(0, 2, 1)
    return tiles
