"""Square matrices that are probably not what they were passed as. Each test reads a sample."""

import numpy as np

from sparse_select_kernels.records import Array

_SAMPLED = 200
_ROUNDING = 1e-6


def _sample(matrix: Array) -> tuple[Array, Array]:
    """The entries among some evenly spaced items, and those of them that are off the diagonal."""
    step = len(matrix) // _SAMPLED + 1
    sample = np.asarray(matrix[::step, ::step], float)
    return sample, sample[~np.eye(len(sample), dtype=bool)]


def _is_square(matrix: Array) -> bool:
    return matrix.shape[0] == matrix.shape[1] > 2


def is_padded_triangle(matrix: Array) -> bool:
    """Whether one triangle holds distances, and the other one and the diagonal only zeros."""
    if not _is_square(matrix):
        return False
    sample, others = _sample(matrix)
    is_triangular = not (np.triu(sample).any() and np.tril(sample).any())
    return is_triangular and bool(np.count_nonzero(others) > others.size / 4)


def is_similarities(matrix: Array) -> bool:
    """Whether the diagonal has the largest values, so that each item is its own worst match."""
    if not _is_square(matrix):
        return False
    sample, others = _sample(matrix)
    diagonal = sample.diagonal()
    if not np.isfinite(sample).all() or others.min() >= diagonal.min():
        return False
    slack = _ROUNDING * np.abs(sample).max()
    if np.allclose(sample, sample.T, rtol=0, atol=slack):
        return bool(diagonal.max() >= others.max() - slack and diagonal.min() > others.mean())
    return len(sample) > 4 and bool((diagonal >= sample.max(axis=1) - slack).all())


def is_distances(matrix: Array) -> bool:
    """Whether the diagonal is zero, and most other entries are positive."""
    if not _is_square(matrix):
        return False
    sample, others = _sample(matrix)
    if not (np.isfinite(sample).all() and np.mean(others > 0) > 0.5):
        return False
    rounding = 1e-3 * np.median(others)  # The square root of a rounded square is far from 0.
    return bool(np.abs(sample.diagonal()).max() <= rounding and others.min() >= -rounding)
