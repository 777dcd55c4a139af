"""Prepare points for the kernels that screen their pairs."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.distances import screens
from sparse_select_kernels.cpu.distances.screens import PANEL, Marks
from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.terms import TILE

from .._devices import on_host

Screen = Callable[[Array], Marks]  # From rows to their marks.

_CENTRE_SAMPLE = 255
_POINTS_AT_ONCE = 4096
_BOXED_AXES = 16  # With more, boxes rule out too little to be worth ordering the targets for.


def _in_panels(values: Array, padding: float) -> Array:
    result = np.full((-(-len(values) // PANEL) * PANEL, *values.shape[1:]), padding, values.dtype)
    result[: len(values)] = values
    return result


def widened(radii: Array, depth: int) -> Array:
    """Allow for the rounding of a sum over `depth` axes."""
    return radii * (1 + (depth + 8) * 2.0**-50) + 1e-300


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
        depth = self._targets.shape[1]
        radii = _in_panels(widened(radii, depth), -1.0)
        tiles = self._targets[_in_panels(columns, columns[-1])].reshape(-1, TILE, depth)
        tiles = np.ascontiguousarray(tiles.transpose(0, 2, 1), float)
        boxes = tiles.min(axis=2).T.copy(), tiles.max(axis=2).T.copy()
        shared = tiles, radii, *boxes, radii.reshape(-1, TILE).max(axis=1), self._squared
        return lambda rows: screens.screen_by_boxes(self._candidates[rows].astype(float), *shared)

    def running(self) -> AbstractContextManager[None]:
        return nullcontext()


class Products:
    """Squared distances from float32 matrix products, less the most that rounding can add."""

    def __init__(self, candidates: Array, targets: Array) -> None:
        depth = targets.shape[1]
        self.order = np.arange(len(targets), dtype=np.uint32)
        self.work_per_entry = 0.1 + 0.016 * depth
        # An inner product errs by under `depth` roundings of the norms' product; 16 cover the rest.
        self._error = (depth + 16) * 2.0**-24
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
            reach = 0.5 * (1 + self._error) * self._scale**2 * radii + 2.0**-60
            bars = _in_panels((halves[columns] - reach).astype(np.float32), np.inf)
        panels = targets.take(_in_panels(columns, 0), axis=0)
        return lambda rows: screens.screen_by_products(
            candidates[rows], candidate_halves[rows].astype(np.float32), panels, bars
        )

    def running(self) -> AbstractContextManager[None]:
        return _BLAS.on_one_thread()


class _Blas:
    """Our threads each call BLAS, so it must start none. The setting is the whole process's."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._limiter: Any = None

    @staticmethod
    @cache
    def _controller() -> Any:
        import scipy.linalg  # noqa: F401  # Loads the library that Numba's products use.
        from threadpoolctl import ThreadpoolController

        return ThreadpoolController().select(user_api="blas")

    @contextmanager
    def on_one_thread(self) -> Iterator[None]:
        with self._lock:
            self._limiter = self._limiter if self._users else self._controller().limit(limits=1)
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._limiter.restore_original_limits()


_BLAS = _Blas()
