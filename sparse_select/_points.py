"""Points, as a way to state costs without their matrix."""

from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from ._api.frames import globe_columns, require_only_coordinates
from ._common.checks import (
    is_sparse,
    numeric_matrix,
    read_only,
    require_all,
    require_exact_floats,
    require_real,
    stored_copy,
)
from ._common.chunks import Chunks, is_chunked
from ._devices import common_device, is_on_gpu, on_host, use_device
from ._labels import NO_LABELS, Labels, is_pandas

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan", "great_circle")
LARGEST_DEGREES = 90, 360  # Of a latitude and a longitude.
_LARGEST_COORDINATE = 1e40  # Keeps squared distances within the solvers' range.
_LEAST_SPREAD = 1e-60  # Keeps the squares of squared distances from underflowing.
_SAMPLED = 64


class Points:
    """The distances from `candidates` to `targets`, computed in blocks and never held whole.

    Args:
        candidates: One point a row. The points are copied, and stay on a GPU if they are on one.
            A Dask array, or a memory map of over 1 GiB, is not copied but read in chunks.
        targets: Points with as many coordinates; by default the candidates themselves.
        metric: `"euclidean"`, `"sqeuclidean"`, `"cosine"` (one minus the cosine), `"manhattan"`, or
            `"great_circle"` (kilometres between latitudes and longitudes in degrees). The default
            is `"great_circle"` for a DataFrame with such headings, and else `"euclidean"`.

    A DataFrame's index labels the points.

    Example:
        >>> import sparse_select as ss
        >>> ss.select(ss.Points([[0.0], [1.0], [2.0], [50.0]]), k=2).indices
        array([1, 3])
    """

    # Arrays have neither, nor do the pickles of release 0.1.0.
    _labels = NO_LABELS
    _headings: tuple[str, ...] | None = None

    def __init__(self, candidates: Any, targets: Any = None, metric: str | None = None) -> None:
        if metric is None:
            frames = [points for points in (candidates, targets) if hasattr(points, "columns")]
            is_globe = any(globe_columns(frame, by_x_and_y=False) for frame in frames)
            metric = "great_circle" if is_globe else "euclidean"
        if metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
        name = "points" if targets is None else "candidates"
        is_square = targets is None or targets is candidates
        candidates = _coordinate_columns(candidates, name, metric)
        targets = candidates if is_square else _coordinate_columns(targets, "targets", metric)
        if hasattr(candidates, "columns"):
            if hasattr(targets, "columns") and _is_reordered(targets.columns, candidates.columns):
                targets = targets[list(candidates.columns)]
            if all(isinstance(heading, str) for heading in candidates.columns):
                self._headings = tuple(candidates.columns)
        indexes = [p.index if is_pandas(p, "DataFrame") else None for p in (candidates, targets)]
        if any(index is not None for index in indexes):
            self._labels = Labels(*indexes)

        self._metric = metric
        self._device = common_device([candidates, targets])
        if self._device and not (is_on_gpu(candidates) and is_on_gpu(targets)):
            raise ValueError("candidates and targets must both be on the GPU, or both on the host")
        with use_device(self._device):
            self._candidates = self._targets = _coordinates(candidates, name, metric)
            if not is_square:
                self._targets = _coordinates(targets, "targets", metric)
        if (ours := self._candidates.shape[1]) != (theirs := self._targets.shape[1]):
            raise ValueError(f"candidates have {ours} coordinates, but targets have {theirs}")
        if metric != "cosine":
            with use_device(self._device):
                _require_spread(self._candidates, self._targets)

    @property
    def candidates(self) -> Array:
        return self._candidates

    @property
    def targets(self) -> Array:
        return self._targets

    @property
    def metric(self) -> str:
        return self._metric

    @property
    def shape(self) -> tuple[int, int]:
        """That of the cost matrix: candidates x targets."""
        return len(self._candidates), len(self._targets)

    def __repr__(self) -> str:
        return (
            f"Points({self.shape[0]} candidates x {self.shape[1]} targets, "
            f"{self._candidates.shape[1]} coordinates, {self._metric})"
        )


def _coordinate_columns(points: Any, name: str, metric: str) -> Any:
    """A DataFrame without the columns that are no coordinates. Anything else is unchanged."""
    if not hasattr(points, "columns"):
        return points
    if metric == "great_circle":
        headings = globe_columns(points, by_x_and_y=True)
        return points[headings] if headings else points
    require_only_coordinates(points, name)
    return points


def _is_reordered(own: Any, wanted: Any) -> bool:
    return list(own) != list(wanted) and set(own) == set(wanted) and len(set(own)) == len(own)


def _coordinates(points: Any, name: str, metric: str) -> Array:
    if is_sparse(points):
        raise TypeError(f"{name} must be dense; call its toarray() method, or reduce it first")
    if is_chunked(points):
        if points.ndim != 2 or not points.size > 0:
            raise ValueError(
                f"{name} must be a matrix with one point a row, but has shape {points.shape}; "
                "if that is unknown, call its compute_chunk_sizes() method"
            )
        require_real(np.empty(0, points.dtype), name)
        Chunks(points).map(_check_chunk, lambda span: (f"{name}[{span.start}:{span.stop}]", metric))
        return points
    array = numeric_matrix(points, name, "a matrix with one point a row")
    require_exact_floats(array, name)
    if is_pandas(points, "DataFrame") and array.dtype.kind == "f":  # Joining columns has rounded.
        for place in np.flatnonzero([dtype.kind in "iu" for dtype in points.dtypes]):
            require_exact_floats(points.iloc[:, place].to_numpy(), name)
    array = stored_copy(array, f"a copy of {name}", copies=2)
    if not max(-float(array.min()), float(array.max())) <= _LARGEST_COORDINATE:
        is_moderate = np.abs(array, dtype=float) <= _LARGEST_COORDINATE
        require_all(is_moderate, array, name, f"finite and within {_LARGEST_COORDINATE:g} of 0")
    if metric == "cosine" and (zero := np.flatnonzero(~array.any(axis=1))).size:
        raise ValueError(f"row {int(zero[0])} of {name} is all zeros, so it has no cosine distance")
    if metric == "great_circle":
        _require_degrees(array, name)
    return read_only(array)


def _check_chunk(chunk: Array, name: str, metric: str) -> None:
    _coordinates(chunk, name, metric)


def _require_degrees(array: Array, name: str) -> None:
    if array.shape[1] != 2:
        raise ValueError(
            f"great_circle needs latitude and longitude, but {name} has {array.shape[1]} columns"
        )
    for axis, (angle, limit) in enumerate(
        zip(["latitude", "longitude"], LARGEST_DEGREES, strict=True)
    ):
        if (sizes := np.abs(array[:, axis])).max() > limit:
            row = int((sizes > limit).argmax())
            raise ValueError(
                f"row {row} of {name} has the {angle} {float(array[row, axis]):g}, beyond {limit}; "
                "great_circle takes latitude, then longitude, in degrees"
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
