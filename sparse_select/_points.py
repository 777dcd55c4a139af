"""Points, as a way to state costs without their matrix."""

from typing import Any

import numpy as np

from ._checks import Array, is_sparse, numeric_matrix, read_only, require_all, stored_copy
from ._devices import common_device, entered, is_on_gpu

METRICS = ("euclidean", "sqeuclidean", "cosine", "manhattan")
_LARGEST_COORDINATE = 1e40  # Keeps squared distances within the solvers' range.


class Points:
    """The distances from `candidates` to `targets`, computed in blocks and never held whole.

    Args:
        candidates: One point a row. The points are copied, and stay on a GPU if they are on one.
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
        self._device = common_device([candidates] if targets is None else [candidates, targets])
        if self._device and not (is_on_gpu(candidates) and (targets is None or is_on_gpu(targets))):
            raise ValueError("candidates and targets must both be on the GPU, or both on the host")
        with entered(self._device):
            name = "points" if targets is None else "candidates"
            self._candidates = self._targets = _coordinates(candidates, name, metric)
            if targets is not None and targets is not candidates:
                self._targets = _coordinates(targets, "targets", metric)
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
    array = stored_copy(array, f"a copy of {name}", copies=2)
    if not max(-float(array.min()), float(array.max())) <= _LARGEST_COORDINATE:
        is_moderate = np.abs(array, dtype=float) <= _LARGEST_COORDINATE
        require_all(is_moderate, array, name, f"finite and within {_LARGEST_COORDINATE:g} of 0")
    if metric == "cosine" and (zero := np.flatnonzero(~array.any(axis=1))).size:
        raise ValueError(f"row {int(zero[0])} of {name} is all zeros, so it has no cosine distance")
    return read_only(array)
