"""Distances between points, of which a pass measures only those that it can use."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, ColumnTerms, Lists, OpenRows, plain_terms

from .._backends.base import Result, map_rows
from .._devices import is_on_gpu
from .base import Summary
from .distances import Distances
from .listed import WORK_PER_PAIR, ListedCosts

_SAMPLED_ROWS = 128
_MOST_KEPT_SHARE = 0.1
_BYTES_PER_KEPT_PAIR = 24  # While its blocks are joined.
_TOLERATED_STALE = 0.001  # The share of columns that passes may measure afresh each time.
_LOOKAHEAD_SHARES = 1.0, 0.7, 0.4, 0.2
_USUAL_STALE = 0.1
_LEAST_FOR_NEAREST = 10_000  # Columns. Fewer are not worth compiling its kernels for.


class PointCosts(ListedCosts):
    """It keeps the pairs under `_kept_limits`, if they fit, so that most passes measure none."""

    def __init__(self, distances: Distances) -> None:
        self.distances, self.backend = distances, distances.backend
        self.shape = distances.geometry.shape
        self._kept: Lists | None = None
        self._is_kept = np.zeros(self.shape[0], bool)
        self._kept_limits, self._pairs_per_row = self._everywhere(-np.inf), 0.0

    @property
    def row_work(self) -> float:
        fresh = self.fresh_row_work
        return _USUAL_STALE * fresh + WORK_PER_PAIR * self._pairs_per_row if self._kept else fresh

    @property
    def fresh_row_work(self) -> float:
        return self._fresh_work(self.shape[1], self._pairs_per_row)

    def _fresh_work(self, columns: int, pairs: float) -> float:
        distances = self.distances
        return 1 + distances.work_per_entry * columns + distances.pair_work * pairs

    def _summarise(self, rows: Array) -> Summary:
        width, is_apart = self.shape[1], self._everywhere(np.inf) > 0
        if (own_rows := self.distances.geometry.own_rows) is not None:
            is_allowed = np.zeros(self.shape[0], bool)
            is_allowed[rows] = True
            is_apart[:width] = ~is_allowed[own_rows]
        lowest = np.where(
            is_apart[:width], self._lowest(rows, is_apart) if is_apart.any() else 0, 0.0
        )
        return Summary(lowest, self.distances.ceilings(), np.full(width, float(rows.size)))

    def gather(self, rows: Array) -> Array:
        return self.backend.fetched(self.distances.of_rows(rows))

    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        self._forget_unless_kept(rows)
        backend, kept, is_stale = self.backend, self._kept, limits > self._kept_limits
        kept_work = WORK_PER_PAIR * self._pairs_per_row if kept else 0.0
        if kept and not is_stale.any():
            return map_rows(backend, kernel, kept, rows, kept_work, *args)
        measured = self.distances.under(np.where(is_stale, limits, -np.inf))
        plain, from_kept = plain_terms(limits.size), np.where(is_stale, -np.inf, limits)

        def run(first: int, last: int) -> Result:
            block = rows[first:last]
            pieces = [backend.gather_pairs(kept, block, plain, from_kept)] if kept else []
            pairs = backend.side_by_side([*pieces, measured(block)])
            return kernel(backend.as_lists(pairs, block, self.shape[0]), block, *args)

        columns = int(is_stale.sum())
        is_large = rows.size > _SAMPLED_ROWS and rows.size * columns > backend.block_pairs
        pairs = measured(_sample(rows)).counts.mean() if is_large else columns / 8
        return self._in_blocks(run, rows, columns, pairs, kept_work)

    def _in_blocks(
        self,
        run: Callable[[int, int], Result],
        rows: Array,
        columns: int,
        pairs: float,
        kept_work: float = 0.0,
    ) -> list[Result]:
        """For rows that each have about so many `pairs` among so many `columns` to measure."""
        backend, row_work = self.backend, kept_work + self._fresh_work(columns, pairs)
        height = min(backend.block_rows, 8 + backend.block_pairs / (pairs + 1))
        largest = min(backend.block_work, row_work * height)
        return backend.in_blocks(run, rows.size, rows.size * row_work, largest=largest)

    def _sufficient_limits(self, terms: ColumnTerms, open_rows: OpenRows, wanted: Array) -> Array:
        """For whole rows, deal them into `coverage` groups. Each group's nearest is enough."""
        (rows, supply), groups = open_rows, math.ceil(terms.coverage)
        is_worthwhile = np.count_nonzero(wanted) > max(_LEAST_FOR_NEAREST, self.shape[1] / 4)
        are_whole = type(open_rows) is OpenRows and rows.size > 3 * groups and supply.min() == 1
        if not (is_worthwhile and are_whole and not is_on_gpu(self.distances.geometry.targets)):
            return super()._sufficient_limits(terms, open_rows, wanted)
        furthest = np.zeros(self.shape[1])
        for group in np.array_split(np.random.default_rng(0).permutation(rows), groups):
            furthest = np.maximum(
                furthest, self.distances.nearest(self.distances.geometry.candidates[group])[1]
            )
        limits = terms.outlier.copy()
        np.minimum(limits[: furthest.size], furthest, out=limits[: furthest.size])
        return np.where(wanted, np.nextafter(limits, np.inf), -np.inf)

    def _forget_unless_kept(self, rows: Array) -> None:
        """Another problem on this source may allow rows that the last one did not."""
        if self._kept and not self._is_kept[rows].all():
            self._kept, self._kept_limits = None, self._everywhere(-np.inf)

    def prefetch(self, rows: Array, limits: Array, later: Array) -> None:
        self._forget_unless_kept(rows)
        backend, is_stale = self.backend, limits > self._kept_limits
        if self._kept and is_stale.sum() <= _TOLERATED_STALE * self.shape[1]:
            return
        most = min(backend.most_kept_pairs(), _MOST_KEPT_SHARE * self.shape[0] * self.shape[1])
        for share in _LOOKAHEAD_SHARES:
            with np.errstate(invalid="ignore"):  # Infinite limits stay as they are.
                ahead = np.fmax(np.maximum(limits, 0) * (1 - share) + share * later, limits)
            held = self._kept_limits if share == 1 else np.minimum(self._kept_limits, ahead)
            kept_limits = np.where(is_stale | (self._kept is None), ahead, held)
            self._pairs_per_row = float(self.pairs(_sample(rows), kept_limits).counts.mean())
            if (size := self._pairs_per_row * rows.size) <= most:
                break
        else:
            self._kept, self._kept_limits = None, self._everywhere(-np.inf)
            return
        backend.require_memory(int(_BYTES_PER_KEPT_PAIR * size), f"keeping {size:,.0f} near pairs")
        if self._kept:
            blocks = self.map(
                backend.gather_pairs, rows, kept_limits, plain_terms(kept_limits.size), kept_limits
            )
        else:
            measured = self.distances.under(kept_limits)
            blocks = self._in_blocks(
                lambda first, last: measured(rows[first:last]),
                rows,
                self.shape[1],
                self._pairs_per_row,
            )
        self._kept = None  # Frees the old pairs before the new are joined.
        self._kept = backend.as_lists(backend.joined(blocks), rows, self.shape[0])
        self._kept_limits = kept_limits
        self._is_kept[:] = False
        self._is_kept[rows] = True


def _sample(rows: Array) -> Array:
    size = min(_SAMPLED_ROWS, rows.size // 16 + 1)
    return np.unique(np.random.default_rng(0).choice(rows, size))
