"""The scikit-learn estimator over `select`."""

import warnings
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import holding_interrupts
from sparse_select_kernels.records import Array

from ._api.frames import globe_columns
from ._api.precomputed import costs_among, most_central_first, require_meant
from ._api.select import DEFAULT_SELECT_TOL, select
from ._common.checks import (
    non_negative,
    number,
    positive_integer,
    real_array,
    require_all,
    require_exact_floats,
    require_no_text,
)
from ._common.extras import import_extra
from ._common.memory import require_memory
from ._costs import checked_costs, source_for
from ._costs.base import CostSource
from ._labels import in_order_of, labels_of
from ._points import METRICS, Points
from ._selection.labelling import label_targets

import_extra("sklearn", "sklearn")

from sklearn import base  # noqa: E402
from sklearn.exceptions import ConvergenceWarning  # noqa: E402
from sklearn.utils import check_random_state  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402

_FLOATS = [np.float64, np.float32]


class ExemplarSelector(
    base.ClassNamePrefixFeaturesOutMixin,
    base.TransformerMixin,
    base.ClusterMixin,
    base.BaseEstimator,
):
    """k-medoids clustering, with a proof of how far from the best clustering it can be.

    Args:
        n_clusters: How many exemplars to choose.
        penalty: What an exemplar costs. If given, it decides their number, not `n_clusters`.
        metric: One of those of `Points`, or `"precomputed"`, where `X[i, j]` is the distance of
            sample `i` to training sample `j`, and `inf` forbids the pair.
        outlier_cost: A sample this far from every exemplar costs just this, and has the label -1.
        capacity: The most samples, or weight, in a cluster. `ceil(n / n_clusters)` gives equal
            sizes. `labels_` keep to it, while `predict` gives the nearest exemplar.
        tol: The proven gap to aim for.
        time_limit: Stop, with a warning, after this many seconds.
        verbose: Show live progress on standard error.
        random_state: Seeds the search.
        prove: If False, only search, which is far quicker on many samples.
        exact: Go on until no better clustering exists.

    Attributes:
        medoid_indices_: The training sample behind each cluster. Clusters are in the order of
            their centres' coordinates or, if precomputed, of their centres' total distance from
            the samples. So shuffling the samples changes no label.
        cluster_centers_: Those samples; None for precomputed distances.
        labels_: Each training sample's cluster.
        inertia_: The weighted sum of the distances to the exemplars, without penalties.
        lower_bound_, gap_: The proof, which is about `inertia_` plus any penalties.

    Example:
        >>> import sparse_select as ss
        >>> model = ss.ExemplarSelector(2).fit([[0], [1], [2], [10], [11], [12]])
        >>> model.medoid_indices_, model.predict([[3], [9]]), model.inertia_
        (array([1, 4]), array([0, 1]), 4.0)
    """

    prove, exact, capacity = True, False, None  # For older pickles, which lack them.

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        penalty: float | None = None,
        metric: str = "euclidean",
        outlier_cost: float | None = None,
        capacity: float | None = None,
        tol: float = DEFAULT_SELECT_TOL,
        time_limit: float | None = None,
        verbose: bool = False,
        random_state: Any = 0,
        prove: bool = True,
        exact: bool = False,
    ) -> None:
        self.n_clusters, self.penalty, self.metric = n_clusters, penalty, metric
        self.outlier_cost, self.tol, self.time_limit = outlier_cost, tol, time_limit
        self.verbose, self.random_state, self.prove = verbose, random_state, prove
        self.exact, self.capacity = exact, capacity

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ExemplarSelector":
        """Choose exemplars. A weight of 2 repeats a sample, and a weight of 0 removes it."""
        if self.metric not in (metrics := (*METRICS, "precomputed")):
            raise ValueError(f"metric must be one of {', '.join(metrics)}, not {self.metric!r}")
        sample_weight = in_order_of(labels_of(X).rows, sample_weight, "sample_weight")
        X = self._validated(X, reset=True)
        require_meant(X, self.metric)
        costs, samples, weights = self._problem(X, _weights(sample_weight, len(X)))
        penalty = None if self.penalty is None else number(self.penalty, "penalty")
        outlier = None if self.outlier_cost is None else number(self.outlier_cost, "outlier_cost")
        selection = select(
            costs, self._count(len(X), samples.size) if penalty is None else None,
            penalty=penalty, weights=weights, outlier_cost=outlier,
            capacity=None if self.capacity is None else number(self.capacity, "capacity"),
            tol=self.tol, time_limit=self.time_limit, verbose=self.verbose, prove=self.prove,
            exact=self.exact, random_state=check_random_state(self.random_state).randint(2**31 - 1),
        )  # fmt: skip
        if not selection.indices.size:
            raise ValueError("no exemplar is worth its penalty; lower it, or raise outlier_cost")
        rows = selection.indices
        if (used := np.unique(selection.labels[selection.labels >= 0])).size:
            rows = rows[used]  # A sample at distance 0 from another exemplar has no cluster.
        if penalty is None and rows.size < self.n_clusters:
            message = (
                f"only {rows.size} distinct samples have weight, so there are no more clusters"
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        self.medoid_indices_ = samples[rows]
        self.cluster_centers_ = None if self.metric == "precomputed" else X[self.medoid_indices_]
        self.inertia_ = selection.cost - (penalty or 0.0) * selection.indices.size
        self.lower_bound_, self.gap_ = selection.lower_bound, selection.gap
        self._n_features_out = rows.size
        self.labels_ = self._labels(X)
        if self.capacity is not None:
            own = selection.labels
            self.labels_[samples] = np.where(own < 0, -1, np.searchsorted(used, own))
        return self

    def _problem(self, X: Array, weights: Array) -> tuple[Any, Array, Array]:
        """The costs among the samples that count, with their indices and weights."""
        samples = np.flatnonzero(weights)
        if self.metric == "precomputed":
            order = most_central_first(X, weights)
            samples = order[weights[order] > 0]
            return costs_among(X, samples), samples, weights[samples]
        self._points(X)  # Names a bad row by the caller's numbering.
        if self.capacity is not None:  # Copies of a sample may have to join different clusters.
            samples = samples[np.lexsort(X[samples].T[::-1])]
            return self._points(X[samples]), samples, weights[samples]
        distinct, first, copies = np.unique(
            X[samples], return_index=True, return_inverse=True, axis=0
        )
        merged = np.bincount(copies.ravel(), weights[samples])
        return self._points(distinct), samples[first], merged

    def _count(self, samples: int, distinct: int) -> int:
        if (count := positive_integer(self.n_clusters, "n_clusters")) > samples:
            raise ValueError(f"n_samples={samples} should be >= n_clusters={count}")
        return min(count, distinct)

    def _points(self, candidates: Any, targets: Array | None = None) -> Points:
        if self.metric == "great_circle" and (axes := self._globe_axes):
            candidates, targets = candidates[:, axes], None if targets is None else targets[:, axes]
        return Points(candidates, targets, self.metric)

    def _to_exemplars(self, X: Array) -> CostSource:
        if self.metric == "precomputed":
            return source_for(checked_costs(X[:, self.medoid_indices_].T))
        return source_for(self._points(self.cluster_centers_, X))

    @holding_interrupts()
    def _labels(self, X: Array) -> Array:
        outlier = np.inf if self.outlier_cost is None else self.outlier_cost
        return label_targets(self._to_exemplars(X), np.arange(self._n_features_out), outlier).labels

    def _validated(self, X: Any, *, reset: bool) -> Array:
        """scikit-learn's checks, after ours for what it would convert in silence."""
        if not reset:
            check_is_fitted(self)
        if hasattr(X, "columns"):
            require_no_text(X, "X")
        elif isinstance(X, np.ndarray) and X.size and X.dtype.kind in "iuf":
            require_exact_floats(real_array(X, "X"), "X")
        if reset and self.metric == "great_circle":
            headings = hasattr(X, "columns") and globe_columns(X, by_x_and_y=True)
            self._globe_axes = [list(X.columns).index(heading) for heading in headings or ()]
        is_precomputed = self.metric == "precomputed"
        X = validate_data(self, X, dtype=_FLOATS, reset=reset, ensure_all_finite=not is_precomputed)
        if is_precomputed and not X.min() > -np.inf:
            require_all(-np.inf < X, X, "X", "free of NaN and -inf")
        return X

    def predict(self, X: Any) -> Array:
        """The cluster of each sample's nearest exemplar, or -1 for an outlier."""
        return self._labels(self._validated(X, reset=False))

    def transform(self, X: Any) -> Array:
        """Each sample's distance to each exemplar."""
        return self._distances(self._validated(X, reset=False))

    def _distances(self, X: Array) -> Array:
        count = self._n_features_out
        require_memory(16 * len(X) * count, "the distances to the exemplars")
        return self._to_exemplars(X).gather(np.arange(count)).T.astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of `X`."""
        sample_weight = in_order_of(labels_of(X).rows, sample_weight, "sample_weight")
        nearest = self._distances(self._validated(X, reset=False)).min(axis=1)
        paid = nearest if self.outlier_cost is None else np.minimum(nearest, self.outlier_cost)
        weights = _weights(sample_weight, paid.size)
        return -float(weights @ np.where(weights > 0, paid, 0))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.metric == "precomputed"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    if (shape := np.asarray(sample_weight).shape) not in ((), (count,)):
        raise ValueError(f"sample_weight must have shape {(count,)}, not {shape}")
    weights = non_negative(sample_weight, "sample_weight", (count,), finite=True)
    if not weights.any():
        raise ValueError("sample_weight is zero for every sample")
    return weights
