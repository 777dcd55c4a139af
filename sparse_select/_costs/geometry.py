"""Points in the coordinates in which they are measured.

Cosine and great-circle distances follow from the straight distance between unit vectors, so those
points become unit vectors first. A form says how a cost follows from coordinates' differences.
"""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.records import Array

from .._common.checks import read_only
from .._common.chunks import Chunks, is_chunked
from .._common.memory import require_memory
from .._devices import is_on_gpu
from .._points import Points

_BYTES_PER_COORDINATE = 16


def _unit_vectors(points: Array) -> Array:
    units = points / np.abs(points).max(axis=1, keepdims=True).astype(float)  # Lest squares vanish.
    units /= np.sqrt((units * units).sum(axis=1, keepdims=True))
    return units


def _on_unit_sphere(degrees: Array) -> Array:
    latitude, longitude = np.radians(degrees.astype(float)).T
    ring = np.cos(latitude)
    return np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1)


def _unchanged(points: Array) -> Array:
    return points


# Each metric's form, and how its points are prepared.
_METRICS = {
    "euclidean": (constants.EUCLIDEAN, _unchanged),
    "sqeuclidean": (constants.SQUARED, _unchanged),
    "cosine": (constants.HALF_SQUARED, _unit_vectors),  # This keeps small angles accurate.
    "manhattan": (constants.MANHATTAN, _unchanged),
    "great_circle": (constants.ARC, _on_unit_sphere),  # Chords order pairs as arcs do.
}


class Geometry(NamedTuple):
    candidates: Array | Chunks
    targets: Array | Chunks
    form: int
    own_rows: Array | None = None  # For each target, a candidate at the same place.
    is_ordered: bool = False  # Whether targets that are near in the array are near in space.

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.candidates), len(self.targets)

    def placed(self, means: Array) -> Array:
        """Means of points as points: back on the sphere, if that is where the points lie."""
        if self.form in (constants.HALF_SQUARED, constants.ARC):
            lengths = np.linalg.norm(means, axis=1, keepdims=True)
            means = means / np.where(lengths > 0, lengths, 1.0)
        return means


def geometry_of(points: Points) -> Geometry:
    form, prepare = _METRICS[points.metric]

    def prepared(array: Array) -> Array | Chunks:
        if is_chunked(array):
            return Chunks(array, prepare)
        if not is_on_gpu(array):
            require_memory(_BYTES_PER_COORDINATE * array.size, "working on the points")
        return read_only(prepare(array))

    candidates = prepared(points.candidates)
    if points.targets is points.candidates:
        return Geometry(candidates, candidates, form, own_rows=np.arange(len(candidates)))
    return Geometry(candidates, prepared(points.targets), form)
