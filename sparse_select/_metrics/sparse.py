"""Sparse features, which are never made dense."""

from typing import Any

import numpy as np

from sparse_select_kernels import constants
from sparse_select_kernels.cpu.distances.sparse import Compressed, measure_sparse
from sparse_select_kernels.records import Array

from .._common.checks import require_exact_floats, require_real
from .base import BlockMetric, Measure, Stored
from .coordinates import LARGEST_COORDINATE

_HIGHEST = {constants.HALF_SQUARED: 2.001, constants.JACCARD: 1.0, constants.HAMMING: 1.0}


class SparseFeatures(BlockMetric):
    def __init__(self, form: int, params: dict[str, Any]) -> None:
        super().__init__(params)
        self._form, self.highest = form, _HIGHEST.get(form)

    def stored(self, sets: dict[str, Any]) -> list[Stored]:
        return [self._stored(points, name) for name, points in sets.items()]

    def _stored(self, points: Any, name: str) -> Stored:
        from scipy.sparse import csr_array

        if len(np.shape(points)) != 2 or 0 in np.shape(points):
            raise ValueError(f"{name} must have one point a row, but has shape {np.shape(points)}")
        matrix = csr_array(points)
        if matrix.nnz:
            require_exact_floats(require_real(matrix.data, name), name)
        matrix = matrix.astype(float, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        is_valid = np.abs(matrix.data) <= LARGEST_COORDINATE
        need = "finite, and at most 1e40 in size"
        if self._form == constants.HAMMING:
            is_valid, need = matrix.data == 1, "0 or 1 for hamming, or else dense"
        if not is_valid.all():
            row = np.searchsorted(matrix.indptr, is_valid.argmin(), "right") - 1
            raise ValueError(
                f"{name} must be {need}, but row {row} has {matrix.data[~is_valid][0]}"
            )
        return matrix

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        """Features that no point has are left out, as hashed ones can be millions."""
        from scipy.sparse import csr_array, hstack

        self._dimensions = float(sets[0].shape[1])
        used, result = np.unique(np.concatenate([matrix.indices for matrix in sets])), []
        for matrix in sets:
            lists = matrix.data, np.searchsorted(used, matrix.indices), matrix.indptr
            matrix = csr_array(lists, (matrix.shape[0], used.size + 1), copy=True)
            if self._form == constants.JACCARD:
                matrix.data[:] = 1.0
            if self._form == constants.HALF_SQUARED:  # As `Cosine` does.
                is_zero = csr_array(1.0 * (np.diff(matrix.indptr) == 0)[:, None])
                matrix = hstack([matrix, is_zero], "csr")
                counts, starts = np.diff(matrix.indptr), matrix.indptr[:-1]
                matrix.data /= np.repeat(np.maximum.reduceat(np.abs(matrix.data), starts), counts)
                matrix.data /= np.repeat(np.sqrt(np.add.reduceat(matrix.data**2, starts)), counts)
            result.append(matrix)
        return result

    def work_per_pair(self, targets: Stored) -> float:
        shares = np.bincount(targets.indices) / targets.shape[0]
        return 1.0 + 0.8 * float(shares @ shares)

    def to(self, targets: Stored) -> Measure:
        shared = _compressed(targets), _compressed(targets.tocsc()), self._norms(targets)
        return lambda own, out: measure_sparse(
            _compressed(own), self._norms(own), *shared, self._form, self._dimensions, out
        )

    def _norms(self, matrix: Stored) -> Array:
        terms = matrix.data**2 if self._form < constants.MANHATTAN else np.abs(matrix.data)
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        return np.bincount(rows, terms, matrix.shape[0]).astype(float)


def _compressed(matrix: Stored) -> Compressed:
    return Compressed(matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data)
