"""A SciPy sparse matrix, in which a missing entry is a forbidden pair."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, Lists

from .._backends.base import Result, map_rows
from .._common.checks import real_array
from .._common.memory import require_memory
from .base import Summary, is_valid_cost, refuse_cost
from .listed import WORK_PER_PAIR, ListedCosts

_BYTES_PER_PAIR, _BYTES_PER_LINE = 40, 200


class StoredPairs(ListedCosts):
    def __init__(self, lists: Lists, width: int) -> None:
        self._lists, self.shape = lists, (lists.begin.size, width)

    @property
    def row_work(self) -> float:
        return WORK_PER_PAIR * (self._lists.values.size / self.shape[0] + 4)

    def _summarise(self, rows: Array) -> Summary:
        _, columns, values = self.pairs(rows, self._everywhere(np.inf))
        lowest, highest = np.repeat([[np.inf], [-np.inf]], self.shape[1], axis=1)
        columns = columns.astype(np.intp)  # The only type for which `at` has a fast path.
        np.minimum.at(lowest, columns, values)
        np.maximum.at(highest, columns, values)
        return Summary(lowest, highest, np.bincount(columns, minlength=lowest.size).astype(float))

    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        return map_rows(self.backend, kernel, self._lists, rows, self.row_work, *args)

    def view(self, rows: Array, limits: Array) -> Lists:
        return self._lists


class SparseCosts(StoredPairs):
    infeasible_hint = (
        "; a sparse matrix is taken as costs, so if its rows are features, such as TF-IDF, "
        "pass ss.Points(matrix) instead"
    )

    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2 or 0 in matrix.shape:
            raise ValueError(f"costs must be candidates x targets, but has shape {matrix.shape}")
        size = _BYTES_PER_PAIR * matrix.nnz + _BYTES_PER_LINE * sum(matrix.shape)
        require_memory(size, "the sparse costs")
        matrix = _with_stored_zeros(matrix) if matrix.format == "dia" else matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        values, starts = real_array(matrix.data, "costs"), matrix.indptr.astype(np.int64)
        if not (is_valid := is_valid_cost(values)).all():
            bad = is_valid.argmin()
            row = int(np.searchsorted(starts, bad, "right")) - 1
            refuse_cost(row, matrix.indices[bad], values[bad])
        _require_diagonal(matrix)
        kept = np.flatnonzero(values < np.inf)
        starts = np.searchsorted(kept, starts)
        columns, values = matrix.indices[kept].astype(np.uint32), values[kept].astype(float)
        super().__init__(Lists(starts[:-1], starts[1:], columns, values), matrix.shape[1])


def _require_diagonal(matrix: Any) -> None:
    """SciPy drops zeros in most operations, and so would forbid each point to serve itself."""
    count = matrix.shape[0]
    if count == matrix.shape[1] and count > 1:
        rows = np.repeat(np.arange(count, dtype=matrix.indices.dtype), np.diff(matrix.indptr))
        if not (rows == matrix.indices).any():
            raise ValueError(
                "the sparse costs are square but store no diagonal, so no point could serve "
                "itself; call costs.setdiag(0) on a CSR matrix to allow that, or "
                "costs.setdiag(np.inf) if it is meant; if the rows are features, pass "
                "ss.Points(costs)"
            )


def _with_stored_zeros(diagonals: Any) -> Any:
    """SciPy's own conversion drops them, which would forbid the free pairs."""
    places = np.arange(1, diagonals.data.size + 1).reshape(diagonals.data.shape)
    matrix = type(diagonals)((places, diagonals.offsets), shape=diagonals.shape).tocsr()
    matrix.data = diagonals.data.ravel()[matrix.data - 1]
    return matrix
