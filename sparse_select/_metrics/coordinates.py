"""The metrics on dense coordinates, whose far pairs can be ruled out without measuring them.

Cosine and great-circle distances follow from the straight distance between unit vectors, so those
points become unit vectors first. A form says how a cost follows from coordinates' differences.
"""

from typing import Any

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.records import Array, read_only

from .._common.checks import (
    numeric_matrix,
    require_all,
    require_exact_floats,
    require_real,
    stored_copy,
)
from .._common.chunks import Chunks, is_chunked
from .._common.memory import require_memory
from .._devices import is_on_gpu, on_host
from .._labels import is_pandas
from .base import Metric, Stored

LARGEST_DEGREES = 90, 360  # Of a latitude and a longitude.
LARGEST_COORDINATE = 1e40  # Keeps squared distances within the solvers' range.
_LEAST_SPREAD = 1e-60  # Keeps the squares of squared distances from underflowing.
_SAMPLED = 64
_BYTES_PER_COORDINATE = 16


def dense_points(points: Any, name: str) -> Array:
    """A checked copy, on the same device."""
    array = numeric_matrix(points, name, "a matrix with one point a row")
    require_exact_floats(array, name)
    if is_pandas(points, "DataFrame") and array.dtype.kind == "f":  # Joining columns has rounded.
        for place in np.flatnonzero([dtype.kind in "iu" for dtype in points.dtypes]):
            require_exact_floats(points.iloc[:, place].to_numpy(), name)
    array = stored_copy(array, f"a copy of {name}", copies=2)
    if not max(-float(array.min()), float(array.max())) <= LARGEST_COORDINATE:
        is_moderate = np.abs(array, dtype=float) <= LARGEST_COORDINATE
        require_all(is_moderate, array, name, f"finite and within {LARGEST_COORDINATE:g} of 0")
    return read_only(array)


class Coordinates(Metric):
    def __init__(self, form: int, params: dict[str, Any]) -> None:
        super().__init__(params)
        self.form = form

    def stored(self, sets: dict[str, Any]) -> list[Stored]:
        arrays = [self._stored(points, name) for name, points in sets.items()]
        if self.form != constants.HALF_SQUARED and arrays[0].shape[1] == arrays[-1].shape[1]:
            _require_spread(arrays[0], arrays[-1])
        return arrays

    def _stored(self, points: Any, name: str) -> Stored:
        if not is_chunked(points):
            return self._checked(points, name)
        if points.ndim != 2 or not points.size > 0:
            raise ValueError(
                f"{name} must be a matrix with one point a row, but has shape {points.shape}; "
                "if that is unknown, call its compute_chunk_sizes() method"
            )
        require_real(np.empty(0, points.dtype), name)
        Chunks(points).map(self._check, lambda span: (f"{name}[{span.start}:{span.stop}]",))
        return points

    def _checked(self, points: Any, name: str) -> Array:
        return dense_points(points, name)

    def _check(self, chunk: Array, name: str) -> None:
        self._checked(chunk, name)

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        for array in sets:
            if not (is_chunked(array) or is_on_gpu(array)):
                require_memory(_BYTES_PER_COORDINATE * array.size, "working on the points")
        return [
            Chunks(a, self._placed) if is_chunked(a) else read_only(self._placed(a)) for a in sets
        ]

    def _placed(self, points: Array) -> Array:
        return points


class Cosine(Coordinates):
    """Half the squared distance of unit vectors, which keeps small angles accurate.

    Zero vectors get an axis of their own, so they are at distance 1 from all others.
    """

    def __init__(self, params: dict[str, Any]) -> None:
        super().__init__(constants.HALF_SQUARED, params)

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        self._has_zeros = any(
            any(Chunks(a).map(_has_zero_row, lambda _: ())) if is_chunked(a) else _has_zero_row(a)
            for a in sets
        )
        return super().prepared(sets)

    def _placed(self, points: Array) -> Array:
        if self._has_zeros:
            points = np.concatenate([points, ~points.any(axis=1, keepdims=True)], axis=1)
        # Scaling first keeps the squares from vanishing.
        units = points / np.abs(points).max(axis=1, keepdims=True).astype(float)
        units /= np.sqrt((units * units).sum(axis=1, keepdims=True))
        return units


def _has_zero_row(points: Array) -> bool:
    return not points.any(axis=1).all()


class Globe(Coordinates):
    """A latitude and a longitude, on the unit sphere. Chords order pairs as arcs do."""

    def _checked(self, points: Any, name: str) -> Array:
        array, metric, unit = dense_points(points, name), "great_circle", "degrees"
        limits: tuple[float, ...] = LARGEST_DEGREES
        if self.form == constants.ANGLE:
            metric, unit = "haversine", 'radians; for degrees, use "great_circle"'
            limits = tuple(np.radians(limits) * (1 + 1e-7))  # Rounded to float32, pi / 2 is more.
        if array.shape[1] != 2:
            raise ValueError(
                f"{metric} needs latitude and longitude, but {name} has {array.shape[1]} columns"
            )
        for axis, (angle, limit) in enumerate(zip(["latitude", "longitude"], limits, strict=True)):
            if (sizes := np.abs(array[:, axis])).max() > limit:
                row = int((sizes > limit).argmax())
                raise ValueError(
                    f"row {row} of {name} has the {angle} {float(array[row, axis]):g}, beyond "
                    f"{limit:g}; {metric} takes latitude, then longitude, in {unit}"
                )
        return array

    def _placed(self, points: Array) -> Array:
        angles = points.astype(float)
        latitude, longitude = (np.radians(angles) if self.form == constants.ARC else angles).T
        ring = np.cos(latitude)
        return np.stack(
            [ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=1
        )


def _require_spread(candidates: Array, targets: Array) -> None:
    """Refuse points whose usual distance is so small that its square would vanish."""
    sample = np.asarray(on_host(targets[:: len(targets) // _SAMPLED + 1]), float)
    spreads = np.abs(sample - np.asarray(on_host(candidates[len(candidates) // 2]))).max(axis=1)
    if np.count_nonzero(spreads > _LEAST_SPREAD) < np.count_nonzero(spreads) / 2:
        raise ValueError(
            f"most points are within {_LEAST_SPREAD:g} of each other, which is too close to "
            "measure; multiply them by a large number"
        )
