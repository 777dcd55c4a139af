"""Prepare points for the kernels that screen their pairs."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from sparse_select_kernels.constants import TILE
from sparse_select_kernels.cpu.distances import screens
from sparse_select_kernels.cpu.distances.nearest import nearest_by_boxes, nearest_by_products
from sparse_select_kernels.cpu.distances.products import PRODUCT_ROWS
from sparse_select_kernels.cpu.distances.screens import PANEL, Marks
from sparse_select_kernels.cpu.runtime.simd import WIDE_LANES
from sparse_select_kernels.records import Array, read_only

from .._backends.blocks import in_blocks
from .._devices import on_host

if TYPE_CHECKING:
    from scipy.spatial import KDTree

Screen = Callable[[Array], Marks]  # From candidates' coordinates to their marks.

_CENTRE_SAMPLE = 255
_VALUES_AT_ONCE = 2**15
_LARGE_TREE = 20_000  # From here on, the time to build a tree shows.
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


def tree_of(points: Array) -> "KDTree":
    """Its `indices` order the points so that each half of a range lies together."""
    from scipy.spatial import KDTree

    return KDTree(points, TILE // 8, compact_nodes=len(points) < _LARGE_TREE)


class Boxes:
    """For few axes, and for the Manhattan distance: differences, among nearby targets only."""

    def __init__(self, targets: Array, squared: bool, is_ordered: bool) -> None:
        """`is_ordered` says that the targets are in a tree's order already."""
        self._targets, self._squared = targets, squared
        self.order = np.arange(len(targets), dtype=np.uint32)
        if targets.shape[1] <= _BOXED_AXES and not is_ordered:
            self.order = self.tree.indices.astype(np.uint32)
        self.work_per_entry = 0.04 * targets.shape[1]

    @cached_property
    def tree(self) -> "KDTree":
        """Of the targets."""
        return tree_of(self._targets)

    def _boxed(self, columns: Array) -> tuple[Array, Array, Array]:
        """Those targets in tiles, and each tile's lowest and highest corner."""
        tiles = _in_tiles(self._targets, _in_panels(columns, columns[-1])).astype(float, copy=False)
        return tiles, tiles.min(axis=2).T.copy(), tiles.max(axis=2).T.copy()

    @cached_property
    def all_boxed(self) -> tuple[Array, Array, Array]:
        return self._boxed(self.order)

    def within(self, columns: Array, radii: Array) -> Screen:
        dimensions = self._targets.shape[1]
        radii = _in_panels(widened(radii, dimensions), -1.0)
        tiles, lows, highs = (
            self.all_boxed if columns.size == self.order.size else self._boxed(columns)
        )
        shared = tiles, radii, lows, highs, radii.reshape(-1, TILE).max(axis=1), self._squared
        return lambda points: screens.screen_by_boxes(points.astype(float), *shared)

    def nearest(self, points: Array) -> Array:
        tiles, lows, highs = self.all_boxed
        padding = -len(points) % WIDE_LANES
        axes = np.array(np.pad(points, [(0, padding), (0, 0)], "edge").T, float, order="C")
        places = np.zeros(len(tiles) * TILE)

        def run(first: int, last: int) -> None:
            scratch = np.empty(axes.shape[1] + TILE)
            nearest_by_boxes(
                axes, len(points), tiles, lows, highs, first, last, self._squared, scratch, places
            )

        in_blocks(run, len(tiles), len(tiles) * 0.3 * (axes.size + 20 * tiles[0].size))
        result = np.empty(self.order.size, np.int64)
        result[self.order] = places[: result.size]
        return result


def products_work(dimensions: int) -> float:
    return 0.1 + 0.016 * dimensions


class Products:
    """Squared distances from float32 matrix products, less the most that rounding can add."""

    def __init__(self, targets: Array, frame: tuple[Array, int]) -> None:
        """`frame` is the `centre_and_exponent` of the targets and of all candidates."""
        self._targets, dimensions = targets, targets.shape[1]
        self.order = np.arange(len(targets), dtype=np.uint32)
        self.work_per_entry = products_work(dimensions)
        # An inner product errs by under one rounding of |x| |y| for each axis; 16 cover the rest.
        self._error = (dimensions + 16) * 2.0**-24
        self._centre, self._scale = frame[0], 2.0 ** (40 - frame[1])

    def _rounded(self, points: Array, rows: Array, lanes: int) -> tuple[Array, Array]:
        """`points[rows]`, centred and in float32, in groups x axes x `lanes`, and their bars.

        A bar is a little under half the squared norm. That of the padding is NaN.
        """
        groups = -(-rows.size // lanes)
        rounded = np.zeros((groups, points.shape[1], lanes), np.float32)
        bars, points = np.full(groups * lanes, np.nan), read_only(points)

        def run(first: int, last: int) -> None:
            span = slice(first * lanes, last * lanes)
            screens.round_points(
                points, rows[span], self._centre, self._scale, rounded[first:last], bars[span]
            )

        if lanes > 1:
            in_blocks(run, groups, rounded.size)
        else:  # A block of candidates is on one of the threads already.
            run(0, groups)
        return rounded, 0.5 * (1 - self._error) * bars

    def _block(self, points: Array) -> tuple[Array, Array]:
        rows = np.resize(
            np.arange(len(points), dtype=np.uint32), len(points) - len(points) % -PRODUCT_ROWS
        )
        rounded, bars = self._rounded(points, rows, 1)
        bars[len(points) :] = np.nan
        return rounded[:, :, 0].reshape(len(rounded), points.shape[1]), bars.astype(np.float32)

    @cached_property
    def _all_tiles(self) -> tuple[Array, Array]:
        return self._rounded(self._targets, self.order, TILE)

    def within(self, columns: Array, radii: Array) -> Screen:
        is_all = columns.size == self.order.size
        tiles, halves = self._all_tiles if is_all else self._rounded(self._targets, columns, TILE)
        slack = np.zeros(halves.size)
        with np.errstate(over="ignore"):  # A bar of -inf lets every pair through.
            slack[: radii.size] = 0.5 * (1 + self._error) * self._scale**2 * radii + 2.0**-60
            bars = (halves - slack).astype(np.float32)
        return lambda points: screens.screen_by_products(*self._block(points), tiles, bars)

    def nearest(self, points: Array) -> Array:
        tiles, block = self._all_tiles[0], self._block(points)
        best = np.full(len(tiles) * TILE, -np.inf, np.float32)
        places = np.zeros(len(tiles) * TILE, np.int32)

        def run(first: int, last: int) -> None:
            span = slice(first * TILE, last * TILE)
            nearest_by_products(*block, tiles[first:last], best[span], places[span])

        in_blocks(run, len(tiles), self.work_per_entry * len(points) * places.size)
        return places[: self.order.size].astype(np.int64)


def _in_tiles(points: Array, columns: Array) -> Array:
    """The points `columns` as tiles x axes x points, with the last tile filled up."""
    columns = np.resize(columns, (-(-columns.size // TILE), TILE))
    tiles = np.empty((len(columns), points.shape[1], TILE), points.dtype)
    step = _VALUES_AT_ONCE // tiles[0].size + 1  # A transposition is quick within the cache.
    for first in range(0, len(tiles), step):
        span = slice(first, first + step)
        tiles[span] = points.take(columns[span], axis=0).transpose(0, 2, 1)
    return tiles
