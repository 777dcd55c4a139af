"""Distances between points, of which a pass measures only those that it can use."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array, Lists, plain_terms

from .._backends.base import Result, map_rows
from .base import Summary
from .distances import Distances
from .listed import WORK_PER_PAIR, ListedCosts

_SAMPLED_ROWS = 128
_MOST_KEPT_SHARE = 0.1
_BYTES_PER_KEPT_PAIR = 24  # While its blocks are joined.
_TOLERATED_STALE = 0.001  # The share of columns that passes may measure afresh each time.
_LOOKAHEAD_SHARES = 1.0, 0.7, 0.4, 0.2
_USUAL_STALE = 0.1


class PointCosts(ListedCosts):
    """It keeps the pairs under `_kept_limits`, if they fit, so that most passes measure none."""

    def __init__(self, shape: tuple[int, int], distances: Distances) -> None:
        self.shape, self._distances, self.backend = shape, distances, distances.backend
        self._kept: Lists | None = None
        self._is_kept = np.zeros(shape[0], bool)
        self._kept_limits, self._pairs_per_row = self._everywhere(-np.inf), 0.0

    @property
    def row_work(self) -> float:
        fresh = self._fresh_work(self.shape[1], self._pairs_per_row)
        return _USUAL_STALE * fresh + WORK_PER_PAIR * self._pairs_per_row if self._kept else fresh

    def _fresh_work(self, columns: int, pairs: float) -> float:
        distances = self._distances
        return 1 + distances.screens.work_per_entry * columns + distances.pair_work * pairs

    def _summarise(self, rows: Array) -> Summary:
        width, is_apart = self.shape[1], self._everywhere(np.inf) > 0
        is_apart[rows if self._distances.is_square else []] = False
        lowest = np.where(
            is_apart[:width], self._lowest(rows, is_apart) if is_apart.any() else 0, 0.0
        )
        return Summary(lowest, self._distances.ceilings(), np.full(width, float(rows.size)))

    def gather(self, rows: Array) -> Array:
        return self.backend.fetched(self._distances.of_rows(rows))

    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        self._forget_unless_kept(rows)
        backend, kept, is_stale = self.backend, self._kept, limits > self._kept_limits
        kept_work = WORK_PER_PAIR * self._pairs_per_row if kept else 0.0
        if kept and not is_stale.any():
            return map_rows(backend, kernel, kept, rows, kept_work, *args)
        measured = self._distances.under(np.where(is_stale, limits, -np.inf))
        plain, from_kept = plain_terms(limits.size), np.where(is_stale, -np.inf, limits)

        def run(first: int, last: int) -> Result:
            block = rows[first:last]
            pieces = [backend.gather_pairs(kept, block, plain, from_kept)] if kept else []
            pairs = backend.side_by_side([*pieces, measured(block)])
            return kernel(backend.as_lists(pairs, block, self.shape[0]), block, *args)

        columns = int(is_stale.sum())
        is_large = rows.size > _SAMPLED_ROWS and rows.size * columns > backend.block_pairs
        pairs = measured(_sample(rows)).counts.mean() if is_large else columns / 8
        row_work = kept_work + self._fresh_work(columns, pairs)
        height = min(backend.block_rows, 8 + backend.block_pairs / (pairs + 1))
        largest = min(backend.block_work, row_work * height)
        return backend.in_blocks(run, rows.size, rows.size * row_work, largest=largest)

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
        blocks = self.map(
            backend.gather_pairs, rows, kept_limits, plain_terms(kept_limits.size), kept_limits
        )
        self._kept = None  # Frees the old pairs before the new are joined.
        self._kept = backend.as_lists(backend.joined(blocks), rows, self.shape[0])
        self._kept_limits = kept_limits
        self._is_kept[:] = False
        self._is_kept[rows] = True


def _sample(rows: Array) -> Array:
    size = min(_SAMPLED_ROWS, rows.size // 16 + 1)
    return np.unique(np.random.default_rng(0).choice(rows, size))
