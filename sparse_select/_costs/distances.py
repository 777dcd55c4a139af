"""Measure the distances between points: whole rows of them, or only those under limits."""

from collections.abc import Callable
from functools import cached_property
from typing import cast

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.cpu.distances import measure
from sparse_select_kernels.records import Array, Pairs, read_only

from .._backends.base import Backend
from .._backends.blocks import in_blocks
from .._backends.cpu import CPU
from .._common.chunks import Chunks
from .._devices import is_on_gpu
from .geometry import DIAMETERS, Geometry, Items
from .screens import Boxes, Products, centre_and_exponent

_FEW_AXES = 5


class Distances:
    backend: Backend = CPU

    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self._form = geometry, geometry.form
        self._candidates = read_only(cast(Array, geometry.candidates))
        self._targets = read_only(cast(Array, geometry.targets))
        self.pair_work = 3 + 0.2 * self._targets.shape[1]
        self._is_squared = self._form != constants.MANHATTAN
        self._suits_products = self._is_squared and self._targets.shape[1] > _FEW_AXES

    @cached_property
    def _frame(self) -> tuple[Array, int]:
        return centre_and_exponent(self._candidates, self._targets)

    @cached_property
    def screens(self) -> Boxes | Products:
        if self._suits_products:
            return Products(self._targets, self._frame)
        return Boxes(self._targets, self._is_squared, self.geometry.is_ordered)

    def between(self, geometry: Geometry) -> "Distances":
        """The distances among other points on the host, which lie within the hull of ours."""
        other = distances_of(geometry)
        if type(other) is type(self) is Distances:  # What we have prepared suits them too.
            if self._suits_products:
                other._frame = self._frame
            if geometry.targets is self.geometry.targets:
                other.screens = self.screens
        return other

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """For each target, the place of about the nearest of `points`, and the distance to it."""
        places = self.screens.nearest(points)
        return places, self.measure_each(points, places)

    def measure_each(self, points: Array, places: Array) -> Array:
        """Target j's distance to `points[places[j]]`."""
        out, points = np.empty(places.size), read_only(points)

        def run(first: int, last: int) -> None:
            span = slice(first, last)
            measure.measure_each(points, places[span], self._targets[span], self._form, out[span])

        in_blocks(run, places.size, self.pair_work * places.size)
        return out

    @property
    def work_per_entry(self) -> float:
        return self.screens.work_per_entry

    def of_rows(self, rows: Array) -> Array:
        return self._measure_all(rows, self._targets, self._form)

    def ceilings(self) -> Array:
        """Above each target's distances, by the triangle inequality through the first candidate."""
        form = self._form if self._form == constants.MANHATTAN else constants.EUCLIDEAN
        to_candidates, to_targets = (
            self.backend.fetched(self._measure_all(np.zeros(1, np.int64), points, form))[0]
            for points in (self._candidates, self._targets)
        )
        furthest = (1 + 1e-9) * (to_targets + to_candidates.max())
        if diameter := DIAMETERS.get(self._form):
            return (1 + 1e-9) * diameter * np.arcsin(np.minimum(furthest / 2, 1))
        return furthest if form == self._form else furthest**2

    def _measure_all(self, rows: Array, targets: Array, form: int) -> Array:
        out = np.empty((rows.size, len(targets)))

        def run(first: int, last: int) -> None:
            measure.measure_all(self._candidates, rows[first:last], targets, form, out[first:last])

        in_blocks(run, rows.size, self.pair_work * out.size)
        return out

    def under(self, limits: Array) -> Callable[[Array], Pairs]:
        """A function from rows to all their pairs under `limits`, and a few others."""
        columns = self.screens.order[limits[self.screens.order] > 0]
        return self._measure_within(columns, self.radii(limits[columns]))

    def radii(self, limits: Array) -> Array:
        """The straight distances at which costs reach `limits`; squared, except for Manhattan."""
        limits = np.minimum(limits, 1e150)
        if diameter := DIAMETERS.get(self._form):  # chord = 2 sin(arc / diameter), and rounding
            half_angles = np.minimum(limits / diameter, np.pi / 2)
            return (2 * (1 + 1e-12) * np.sin(half_angles)) ** 2
        if self._form == constants.EUCLIDEAN:
            return limits**2
        return 2 * limits if self._form == constants.HALF_SQUARED else limits

    def _measure_within(self, columns: Array, radii: Array) -> Callable[[Array], Pairs]:
        if not columns.size:
            return lambda rows: Pairs(np.zeros(rows.size, np.int64), columns, np.zeros(0))
        screen = self.screens.within(columns, radii)
        return lambda rows: measure.measure_marked(
            self._candidates,
            rows,
            self._targets,
            columns,
            screen(self._candidates.take(rows, axis=0)),
            self._form,
        )


def distances_of(geometry: Geometry) -> Distances:
    if isinstance(geometry.candidates, Items):
        from .blockwise import BlockDistances

        return BlockDistances(geometry)
    if isinstance(geometry.candidates, Chunks) or isinstance(geometry.targets, Chunks):
        from .chunked import ChunkedDistances

        return ChunkedDistances(geometry)
    if is_on_gpu(geometry.candidates):
        from .cuda_distances import DeviceDistances

        return DeviceDistances(geometry)
    return Distances(geometry)
