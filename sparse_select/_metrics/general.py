"""Any metric of SciPy's `cdist`, or a function of two vectors."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._common.checks import is_sparse
from .._devices import on_host
from .base import BlockMetric, Measure, Stored
from .coordinates import dense_points

_NOT_ZERO_ON_ITSELF = "russellrao", "kulczynski1"
_ROUNDING = 1e-12


class General(BlockMetric):
    keywords = None

    def __init__(self, metric: str | Callable[..., float], params: dict[str, Any]) -> None:
        super().__init__(params)
        self._metric: Any = metric
        self.is_thread_safe = not callable(metric)

    def stored(self, sets: dict[str, Any]) -> list[Stored]:
        if any(map(is_sparse, sets.values())):
            raise TypeError(
                "sparse points take euclidean, sqeuclidean, cosine, manhattan, jaccard or hamming, "
                "with no metric_params; for any other metric, call their toarray() method"
            )
        arrays = [dense_points(on_host(points), name) for name, points in sets.items()]
        if arrays[0].shape[1] == arrays[-1].shape[1]:
            self._fit(arrays)
            self.to(arrays[0][:1])(arrays[0][:1], np.empty((1, 1)))  # SciPy checks the name.
        return arrays

    def _fit(self, arrays: list[Array]) -> None:
        """SciPy would fit these afresh to each block."""
        if self._metric == "seuclidean" and "V" not in self.params:
            variances = np.vstack(arrays).var(axis=0, ddof=1, dtype=float)
            self.params["V"] = np.where(variances > 0, variances, np.inf)
        if self._metric == "mahalanobis" and "VI" not in self.params:
            covariance = np.atleast_2d(np.cov(np.vstack(arrays).T))
            if np.linalg.matrix_rank(covariance) < len(covariance):
                raise ValueError(
                    "the points' covariance is singular, so mahalanobis is not defined; drop the "
                    "columns that follow from others, or pass metric_params={'VI': ...}"
                )
            self.params["VI"] = np.linalg.inv(covariance).T

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        return [array.astype(float, copy=False) for array in sets]

    def is_zero_on_itself(self, points: Stored) -> bool:
        return not (callable(self._metric) or self._metric in _NOT_ZERO_ON_ITSELF)

    def work_per_pair(self, targets: Stored) -> float:
        return 2000.0 if callable(self._metric) else 3 + 0.6 * targets.shape[1]

    def to(self, targets: Stored) -> Measure:
        from scipy.spatial.distance import cdist

        def measure(own: Array, out: Array) -> None:
            cdist(own, targets, self._metric, out=out, **self.params)
            if not callable(self._metric) and -_ROUNDING < out.min() < 0:
                np.maximum(out, 0.0, out=out)

        return measure
