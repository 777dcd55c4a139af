"""The metrics. A new one is a subclass of `BlockMetric`, and a line in `_METRICS`."""

from collections.abc import Callable
from functools import partial
from typing import Any

from sparse_select_kernels import constants

from .base import Metric
from .bits import Bits
from .coordinates import Coordinates, Cosine, Globe
from .general import General
from .gower import Gower
from .sparse import SparseFeatures

MetricName = str | Callable[..., float]

# Each name's metric for dense points, and its form for sparse ones.
_METRICS: dict[str, tuple[Callable[[dict[str, Any]], Metric], int | None]] = {
    "euclidean": (partial(Coordinates, constants.EUCLIDEAN), constants.EUCLIDEAN),
    "sqeuclidean": (partial(Coordinates, constants.SQUARED), constants.SQUARED),
    "manhattan": (partial(Coordinates, constants.MANHATTAN), constants.MANHATTAN),
    "cosine": (Cosine, constants.HALF_SQUARED),
    "great_circle": (partial(Globe, constants.ARC), None),
    "haversine": (partial(Globe, constants.ANGLE), None),
    "jaccard": (partial(Bits, False), constants.JACCARD),
    "hamming": (partial(Bits, True), constants.HAMMING),
    "gower": (Gower, None),
}
_ALIASES = {"l1": "manhattan", "cityblock": "manhattan", "l2": "euclidean", "tanimoto": "jaccard"}
_IN_SCIPY = (
    "braycurtis", "canberra", "chebyshev", "correlation", "dice", "jensenshannon", "mahalanobis",
    "minkowski", "rogerstanimoto", "russellrao", "seuclidean", "sokalsneath", "yule",
)  # fmt: skip
METRICS = (*_METRICS, *_ALIASES, *_IN_SCIPY)
ON_THE_GLOBE = "great_circle", "haversine"


def usual_name(metric: MetricName) -> MetricName:
    if callable(metric):
        return metric
    if not isinstance(metric, str) or metric.lower() not in METRICS:
        raise ValueError(
            f"metric must be a function or one of {', '.join(METRICS)}, not {metric!r}"
        )
    return _ALIASES.get(metric.lower(), metric.lower())


def takes_sparse(metric: MetricName) -> bool:
    name = isinstance(metric, str) and _ALIASES.get(metric.lower(), metric.lower())
    return name in _METRICS and _METRICS[name][1] is not None


def metric_for(name: MetricName, params: dict[str, Any], *, is_sparse: bool) -> Metric:
    """`name` is a `usual_name`. SciPy's weights, `w`, send any of its metrics to SciPy."""
    if (
        callable(name)
        or name in _IN_SCIPY
        or ("w" in params and name not in (*ON_THE_GLOBE, "gower"))
    ):
        return General("cityblock" if name == "manhattan" else name, params)
    dense, form = _METRICS[name]
    if is_sparse and form is None:
        raise TypeError(f"{name} takes dense points; call their toarray() method")
    metric = SparseFeatures(form, params) if is_sparse and form is not None else dense(params)
    if odd := params.keys() - set(metric.keywords or ()):
        takes = (
            f"takes {', '.join(metric.keywords)}" if metric.keywords else "has no parameters here"
        )
        raise TypeError(f"metric_params has {min(odd)!r}, but {name} {takes}")
    return metric
