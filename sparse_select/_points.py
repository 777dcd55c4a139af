"""Points, as a way to state costs without their matrix."""

from typing import Any

import numpy as np

from ._checks import Array, is_sparse, numeric_matrix, read_only, require_all, stored_type
from ._memory import require_memory

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan")
_LARGEST_COORDINATE = 1e40  # Keeps squared distances within the solvers' range.


class Points:
    """The distances from `candidates` to `targets`, computed in blocks and never held whole.

    Args:
        candidates: One point a row. The points are copied.
        targets: Points with as many coordinates; by default the candidates themselves.
        metric: `"euclidean"`, `"sqeuclidean"`, `"cosine"` (one minus the cosine) or `"manhattan"`.

    Example:
        >>> import sparse_select as ss
        >>> ss.select(ss.Points([[0.0], [1.0], [2.0], [50.0]]), k=2).indices
        array([1, 3])
    """

    def __init__(self, candidates: Any, targets: Any = None, metric: str = "euclidean") -> None:
        if metric not in METRICS:
            raise ValueError(f"metric must be one of {', '.join(METRICS)}, not {metric!r}")
        self._metric = metric
        self._candidates = _coordinates(
            candidates, "points" if targets is None else "candidates", metric
        )
        self._targets = (
            self._candidates
            if targets is None or targets is candidates
            else _coordinates(targets, "targets", metric)
        )
        if (ours := self._candidates.shape[1]) != (theirs := self._targets.shape[1]):
            raise ValueError(f"candidates have {ours} coordinates, but targets have {theirs}")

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


def _coordinates(points: Any, name: str, metric: str) -> Array:
    if is_sparse(points):
        raise TypeError(f"{name} must be dense; call its toarray() method, or reduce it first")
    array = numeric_matrix(points, name, "a matrix with one point a row")
    dtype = stored_type(array.dtype)
    require_memory(2 * array.size * dtype.itemsize, f"a copy of {name}")
    array = np.array(array, dtype, order="C")
    if not max(-float(array.min()), float(array.max())) <= _LARGEST_COORDINATE:
        is_moderate = np.abs(array, dtype=float) <= _LARGEST_COORDINATE
        require_all(is_moderate, array, name, f"finite and within {_LARGEST_COORDINATE:g} of 0")
    if metric == "cosine" and (zero := np.flatnonzero(~array.any(axis=1))).size:
        raise ValueError(f"row {zero[0]} of {name} is all zeros, so it has no cosine distance")
    return read_only(array)
