"""Points, as a way to state costs without their matrix."""

import copy
from collections.abc import Mapping
from typing import Any

from ._api.frames import globe_columns, require_only_coordinates
from ._common.checks import is_sparse
from ._devices import common_device, is_on_gpu, use_device
from ._labels import NO_LABELS, Labels, is_pandas
from ._metrics import ON_THE_GLOBE, MetricName, metric_for, usual_name
from ._metrics.base import Metric, Stored
from ._metrics.bits import are_bits
from ._metrics.coordinates import Coordinates


class Points:
    """The distances from `candidates` to `targets`, computed in blocks and never held whole.

    Args:
        candidates: One point a row, in an array, a DataFrame or a sparse matrix. They are copied,
            and stay on a GPU if they are on one.
            A Dask array, or a memory map of over 1 GiB, is not copied but read in chunks.
        targets: Points with as many coordinates; by default the candidates themselves.
        metric: A name or a function of a candidate and a target; docs/metrics.md lists the names.
            The default is `"great_circle"` for a DataFrame with latitudes and longitudes, and
            else `"euclidean"`.
        metric_params: The metric's own keywords, such as `{"p": 3}` for `"minkowski"`.

    A DataFrame's index labels the points.

    Example:
        >>> import sparse_select as ss
        >>> ss.select(ss.Points([[0.0], [1.0], [2.0], [50.0]]), k=2).indices
        array([1, 3])
    """

    # Arrays have no labels or headings, and the pickles of release 0.1.0 have none of these.
    _labels = NO_LABELS
    _headings: tuple[str, ...] | None = None
    _metric_params: Mapping[str, Any] = {}

    def __init__(
        self,
        candidates: Any,
        targets: Any = None,
        metric: MetricName | None = None,
        metric_params: Mapping[str, Any] | None = None,
    ) -> None:
        if metric is None:
            frames = [points for points in (candidates, targets) if hasattr(points, "columns")]
            is_globe = any(globe_columns(frame, by_x_and_y=False) for frame in frames)
            metric = "great_circle" if is_globe else "euclidean"
        metric = usual_name(metric)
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

        params, sets = dict(metric_params or {}), {name: candidates}
        sets |= {} if is_square else {"targets": targets}
        has_sparse = any(map(is_sparse, sets.values()))
        is_unpacked = metric == "hamming" and not (has_sparse or params.keys() & {"packed", "w"})
        if is_unpacked and not all(map(are_bits, sets.values())):
            params = {"w": None}  # SciPy compares any values.
        definition = metric_for(metric, params, is_sparse=has_sparse)
        self._device = common_device(sets.values()) if isinstance(definition, Coordinates) else None
        if self._device and not (is_on_gpu(candidates) and is_on_gpu(targets)):
            raise ValueError("candidates and targets must both be on the GPU, or both on the host")
        with use_device(self._device):
            stored = definition.stored(sets)
        self._candidates, self._targets = stored[0], stored[-1]
        self._metric, self._metric_params = metric, params
        if (ours := self._candidates.shape[1]) != (theirs := self._targets.shape[1]):
            raise ValueError(f"candidates have {ours} coordinates, but targets have {theirs}")

    @property
    def candidates(self) -> Stored:
        """As they are stored: bits are packed, and Gower's columns are scaled and coded."""
        return self._candidates

    @property
    def targets(self) -> Stored:
        return self._targets

    @property
    def metric(self) -> MetricName:
        return self._metric

    @property
    def metric_params(self) -> dict[str, Any]:
        """Also those that were fitted to the points. Pass them on to measure others alike."""
        return dict(self._metric_params)

    @property
    def shape(self) -> tuple[int, int]:
        """That of the cost matrix: candidates x targets."""
        return self._candidates.shape[0], self._targets.shape[0]

    def __repr__(self) -> str:
        return (
            f"Points({self.shape[0]} candidates x {self.shape[1]} targets, "
            f"{self._candidates.shape[1]} coordinates, {self._metric})"
        )


def _coordinate_columns(points: Any, name: str, metric: MetricName) -> Any:
    """A DataFrame without the columns that are no coordinates. Anything else is unchanged."""
    if not hasattr(points, "columns"):
        return points
    if metric in ON_THE_GLOBE:
        headings = globe_columns(points, by_x_and_y=True)
        return points[headings] if headings else points
    require_only_coordinates(points, name)
    return points


def _is_reordered(own: Any, wanted: Any) -> bool:
    return list(own) != list(wanted) and set(own) == set(wanted) and len(set(own)) == len(own)


def metric_of(points: Points) -> Metric:
    return metric_for(points.metric, points.metric_params, is_sparse=is_sparse(points.candidates))


def some_of(points: Points, rows: Any) -> Points:
    """Some rows of points that are their own targets, without labels."""
    other = copy.copy(points)
    other._candidates = other._targets = points.candidates[rows]
    other._labels = NO_LABELS
    return other
