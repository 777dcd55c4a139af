"""Measure the distances between points: whole rows of them, or only those under limits."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.cpu.distances import measure
from sparse_select_kernels.records import Array, Pairs

from .._backends.blocks import in_blocks
from .._backends.cpu import CPU
from .._common.checks import read_only
from .._points import Points
from .screens import Boxes, Products

_FORMS = {
    "euclidean": constants.EUCLIDEAN,
    "sqeuclidean": constants.SQUARED,
    "cosine": constants.HALF_SQUARED,  # Of unit vectors, which keeps small angles accurate.
    "manhattan": constants.MANHATTAN,
    "great_circle": constants.ARC,  # Of unit vectors too: chords order pairs as arcs do.
}
_FEW_AXES = 5
_BYTES_PER_COORDINATE = 16


class Distances:
    backend = CPU

    def __init__(self, points: Points) -> None:
        self._form, self.is_square = _FORMS[points.metric], points.targets is points.candidates
        size = points.candidates.size + (0 if self.is_square else points.targets.size)
        self.backend.require_memory(_BYTES_PER_COORDINATE * size, "working on the points")
        preparations = {"cosine": _unit_vectors, "great_circle": _on_unit_sphere}
        prepare = preparations.get(points.metric, lambda array: array)
        self._candidates = read_only(prepare(points.candidates))
        self._targets = self._candidates if self.is_square else read_only(prepare(points.targets))
        self.pair_work = 3 + 0.2 * self._targets.shape[1]
        self._is_squared = self._form != constants.MANHATTAN
        self._suits_products = self._is_squared and self._targets.shape[1] > _FEW_AXES

    @cached_property
    def screens(self) -> Boxes | Products:
        if self._suits_products:
            return Products(self._candidates, self._targets)
        return Boxes(self._candidates, self._targets, self._is_squared)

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
        if self._form == constants.ARC:
            return (1 + 1e-9) * constants.EARTH_DIAMETER * np.arcsin(np.minimum(furthest / 2, 1))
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
        radii = np.minimum(limits[columns], 1e150)
        if self._form == constants.ARC:  # chord = 2 sin(arc / diameter), with room for rounding
            half_angles = np.minimum(radii / constants.EARTH_DIAMETER, np.pi / 2)
            radii = (2 * (1 + 1e-12) * np.sin(half_angles)) ** 2
        elif self._form == constants.EUCLIDEAN:
            radii = radii**2
        elif self._form == constants.HALF_SQUARED:
            radii = 2 * radii
        return self._measure_within(columns, radii)

    def _measure_within(self, columns: Array, radii: Array) -> Callable[[Array], Pairs]:
        """`radii` are squared, unless the metric is Manhattan."""
        if not columns.size:
            return lambda rows: Pairs(np.zeros(rows.size, np.int64), columns, np.zeros(0))
        screen = self.screens.within(columns, radii)
        return lambda rows: measure.measure_marked(
            self._candidates, rows, self._targets, columns, screen(rows), self._form
        )


def _unit_vectors(points: Array) -> Array:
    units = points / np.abs(points).max(axis=1, keepdims=True).astype(float)  # Lest squares vanish.
    units /= np.sqrt((units * units).sum(axis=1, keepdims=True))
    return units


def _on_unit_sphere(degrees: Array) -> Array:
    latitude, longitude = np.radians(degrees.astype(float)).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)
