"""The estimator's square matrices, where `X[i, j]` is the distance from sample i to sample j."""

import numpy as np

from sparse_select_kernels.records import Array

from .._common.memory import require_memory
from . import suspects

_ROWS_AT_ONCE = 64


def require_meant(X: Array, metric: str) -> None:
    """Refuse a square matrix that `metric` would probably misread."""
    if metric != "precomputed":
        if suspects.is_distances(X):
            raise ValueError(
                "X is square with a zero diagonal, like a matrix of distances; pass "
                'metric="precomputed", or add a column of zeros if its rows are features'
            )
        return
    as_given = "or use ss.select(X.T, k) to take it as it is"
    if len(X) != X.shape[1]:
        raise ValueError(f"precomputed distances must be square, not {X.shape}")
    if suspects.is_padded_triangle(X):
        raise ValueError(f"one triangle of X is all zeros; pass X + X.T, {as_given}")
    if suspects.is_similarities(X):
        raise ValueError(
            "X has its largest values on the diagonal, like similarities; "
            f"pass distances such as X.max() - X, {as_given}"
        )


def most_central_first(distances: Array, weights: Array) -> Array:
    """The samples, in an order that does not depend on the order in which they came."""
    is_finite = distances.max() < np.inf
    finite = distances if is_finite else np.where(distances < np.inf, distances, 0)
    totals = _rounded(np.einsum("i,ij->j", weights, finite))
    _, copies, counts = np.unique(totals, return_inverse=True, return_counts=True)
    tied, squares = counts[copies] > 1, np.zeros(totals.size)
    if tied.any():
        squares[tied] = _rounded(np.einsum("i,ij,ij->j", weights, *[finite[:, tied]] * 2))
    return np.lexsort([squares, totals])


def _rounded(sums: Array) -> Array:
    """Single precision hides the order in which each sum was added up."""
    return (sums / (np.abs(sums).max() or 1)).astype(np.float32)


def costs_among(distances: Array, samples: Array) -> Array:
    """`distances.T[np.ix_(samples, samples)]`, in blocks that fit the cache."""
    require_memory(distances.itemsize * samples.size**2, "a copy of the distances")
    costs = np.empty((samples.size, samples.size), distances.dtype)
    for first in range(0, samples.size, _ROWS_AT_ONCE):
        block = slice(first, first + _ROWS_AT_ONCE)
        costs[:, block] = distances[samples[block]].take(samples, axis=1).T
    return costs
