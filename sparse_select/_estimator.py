"""The scikit-learn estimator over `select`."""

import warnings
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import holding_interrupts
from sparse_select_kernels.records import Array

from ._api.frames import globe_columns
from ._api.model_checks import row_mask
from ._api.precomputed import costs_among, most_central_first, require_meant
from ._api.select import DEFAULT_SELECT_TOL, select
from ._common.arrays import mask_of
from ._common.checks import (
    is_sparse,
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
from ._metrics import ON_THE_GLOBE, MetricName, takes_sparse, usual_name
from ._points import Points, some_of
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
            sample `i` to training sample `j`, and `inf` forbids the pair. `"gower"` takes mixed
            DataFrames, and the metrics that `Points` allows on sparse matrices take those.
        metric_params: The metric's own keywords.
        init: The indices of some samples to start from. The result is never worse.
        max_iter: Stop, with a warning, after this many iterations of the relaxation.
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
        n_iter_: The iterations that the proof took.
        metric_params_: Also those that were fitted, such as ranges, which `predict` keeps to.
        lower_bound_, gap_: The proof, which is about `inertia_` plus any penalties.

    Example:
        >>> import sparse_select as ss
        >>> model = ss.ExemplarSelector(2).fit([[0], [1], [2], [10], [11], [12]])
        >>> model.medoid_indices_, model.predict([[3], [9]]), model.inertia_
        (array([1, 4]), array([0, 1]), 4.0)
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Older pickles lack the later parameters, and may lack the metric's fitted ones."""
        fitted = {"metric_params_": None} if "labels_" in state else {}
        if state.get("metric") == "gower" and fitted:  # Release 0.2.0 charged for no missing value.
            state = state | {"metric_params_": {"filled_share": 0.0} | state["metric_params_"]}
        super().__setstate__(vars(ExemplarSelector()) | fitted | state)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        penalty: float | None = None,
        metric: MetricName = "euclidean",
        metric_params: dict[str, Any] | None = None,
        init: Any = None,
        max_iter: int | None = None,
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
        self.exact, self.capacity, self.metric_params = exact, capacity, metric_params
        self.init, self.max_iter = init, max_iter

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> "ExemplarSelector":
        """Choose exemplars. A weight of 2 repeats a sample, and a weight of 0 removes it."""
        sample_weight = in_order_of(labels_of(X).rows, sample_weight, "sample_weight")
        X = self._validated(X, reset=True)
        if isinstance(X, np.ndarray) and self.metric != "gower":
            require_meant(X, str(self.metric))
        costs, samples, weights, places = self._problem(X, _weights(sample_weight, X.shape[0]))
        penalty = None if self.penalty is None else number(self.penalty, "penalty")
        outlier = None if self.outlier_cost is None else number(self.outlier_cost, "outlier_cost")
        count: Any = self._count(X.shape[0], samples.size) if penalty is None else None
        first_rows: Any = self._first_rows(places)
        selection = select(
            costs, count,
            penalty=penalty, weights=weights, outlier_cost=outlier,
            capacity=None if self.capacity is None else number(self.capacity, "capacity"),
            warm_start=first_rows, max_iter=self.max_iter,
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
        self.cluster_centers_ = None if self.metric == "precomputed" else _rows(X, samples[rows])
        self.n_iter_ = max(selection.history[-1].iteration, 1)
        self.inertia_ = selection.cost - (penalty or 0.0) * selection.indices.size
        self.lower_bound_, self.gap_ = selection.lower_bound, selection.gap
        self._n_features_out = rows.size
        self.labels_ = self._labels(X)
        if self.capacity is not None:
            own = selection.labels
            self.labels_[samples] = np.where(own < 0, -1, np.searchsorted(used, own))
        return self

    def _problem(self, X: Any, weights: Array) -> tuple[Any, Array, Array, Array]:
        """The costs among the samples that count, their indices and weights, and all places."""
        samples, places = np.flatnonzero(weights), np.full(weights.size, -1)
        if self.metric == "precomputed":
            if self.metric_params:
                raise TypeError('metric="precomputed" takes no metric_params')
            order = most_central_first(X, weights)
            samples = order[weights[order] > 0]
            places[samples] = np.arange(samples.size)
            return costs_among(X, samples), samples, weights[samples], places
        self.metric_params_ = self.metric_params
        points = self._points(X)  # Names a bad row by the caller's numbering.
        if samples.size < weights.size:
            points = self._points(_rows(X, samples))
        self.metric_params_ = points.metric_params
        keys = X[samples] if self.metric == "great_circle" else _keys(points.candidates)
        _, first, copies = np.unique(keys, return_index=True, return_inverse=True, axis=0)
        if self.capacity is not None:  # Copies of a sample may have to join different clusters.
            first = np.argsort(copies.ravel(), kind="stable")
            copies = np.argsort(first)
        places[samples] = copies.ravel()
        merged = np.bincount(places[samples], weights[samples])
        return some_of(points, first), samples[first], merged, places

    def _first_rows(self, places: Array) -> Array | None:
        if self.init is None:
            return None
        if isinstance(self.init, str):
            raise TypeError(f"init takes the indices of samples, not {self.init!r}; leave it out")
        rows = places[row_mask(self.init, "init", places.size)]
        return mask_of(rows[rows >= 0], places.max() + 1)

    def _count(self, samples: int, distinct: int) -> int:
        if (count := positive_integer(self.n_clusters, "n_clusters")) > samples:
            raise ValueError(f"n_samples={samples} should be >= n_clusters={count}")
        return min(count, distinct)

    def _points(self, candidates: Any, targets: Any = None) -> Points:
        if self.metric in ON_THE_GLOBE and (axes := self._globe_axes):
            candidates, targets = candidates[:, axes], None if targets is None else targets[:, axes]
        if self.metric == "gower" and targets is not None:  # Either may be a bare array.
            candidates, targets = (
                _as_frame(own, self.metric_params_) for own in (candidates, targets)
            )
        return Points(candidates, targets, self.metric, self.metric_params_)

    def _to_exemplars(self, X: Array) -> CostSource:
        if self.metric == "precomputed":
            return source_for(checked_costs(X[:, self.medoid_indices_].T))
        return source_for(self._points(self.cluster_centers_, X))

    @holding_interrupts()
    def _labels(self, X: Array) -> Array:
        outlier = np.inf if self.outlier_cost is None else self.outlier_cost
        return label_targets(self._to_exemplars(X), np.arange(self._n_features_out), outlier).labels

    def _validated(self, X: Any, *, reset: bool) -> Any:
        """scikit-learn's checks, after ours for what it would convert in silence."""
        if not reset:
            check_is_fitted(self)
        is_precomputed = self.metric == "precomputed"
        metric = None if is_precomputed else usual_name(self.metric)
        if metric == "gower" and hasattr(X, "columns"):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        if hasattr(X, "columns"):
            require_no_text(X, "X")
        elif isinstance(X, np.ndarray) and X.size and X.dtype.kind in "iuf":
            require_exact_floats(real_array(X, "X"), "X")
        if reset and metric in ON_THE_GLOBE:
            headings = hasattr(X, "columns") and globe_columns(X, by_x_and_y=True)
            self._globe_axes = [list(X.columns).index(heading) for heading in headings or ()]
        X = validate_data(
            self, X, reset=reset, accept_sparse=self.__sklearn_tags__().input_tags.sparse and "csr",
            dtype=[*_FLOATS, np.bool_, np.uint8] if metric in ("jaccard", "hamming") else _FLOATS,
            ensure_all_finite="allow-nan" if metric == "gower" else not is_precomputed,
        )  # fmt: skip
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
        require_memory(16 * X.shape[0] * count, "the distances to the exemplars")
        dtype = np.float32 if getattr(X, "dtype", None) == np.float32 else np.float64
        return self._to_exemplars(X).gather(np.arange(count)).T.astype(dtype, copy=False)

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
        tags.input_tags.sparse = takes_sparse(self.metric) and not self.metric_params
        tags.input_tags.allow_nan = self.metric == "gower"
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _rows(X: Any, rows: Array) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


def _as_frame(X: Any, params: Any) -> Any:
    """Under the headings that Gower's distance was fitted with."""
    import pandas

    headings = list(params["weights"])
    if hasattr(X, "iloc"):
        return X.set_axis(headings, axis=1)
    return X if hasattr(X, "columns") else pandas.DataFrame(X, columns=headings)


def _keys(stored: Any) -> Array:
    """Rows of numbers that are equal where the points are, and that order them."""
    if not is_sparse(stored):
        return np.nan_to_num(stored, nan=np.inf, posinf=np.inf)
    lists = zip(
        *(np.split(own, stored.indptr[1:-1]) for own in (stored.indices, stored.data)), strict=True
    )
    texts = [columns.astype(np.int64).tobytes() + values.tobytes() for columns, values in lists]
    return np.unique(np.array(texts, object), return_inverse=True)[1][:, None]


def _weights(sample_weight: Any, count: int) -> Array:
    if sample_weight is None:
        return np.ones(count)
    if (shape := np.asarray(sample_weight).shape) not in ((), (count,)):
        raise ValueError(f"sample_weight must have shape {(count,)}, not {shape}")
    weights = non_negative(sample_weight, "sample_weight", (count,), finite=True)
    if not weights.any():
        raise ValueError("sample_weight is zero for every sample")
    return weights
