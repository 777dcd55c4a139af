"""Distances between points, of which a pass measures only those that it can use."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from sparse_select_kernels.cpu.distances import measure
from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.lists import Lists, Pairs, as_lists, side_by_side
from sparse_select_kernels.cpu.solver.scans import gather_pairs
from sparse_select_kernels.cpu.solver.terms import padded_width, plain_terms

from .._memory import require_memory
from .._points import Points
from .blocks import in_blocks
from .listed import WORK_PER_PAIR, ListedCosts
from .screens import Boxes, Products
from .seam import Result, Summary, joined

_FORMS = {
    "euclidean": measure.EUCLIDEAN,
    "sqeuclidean": measure.SQUARED,
    "cosine": measure.HALF_SQUARED,  # Of unit vectors, which keeps small angles accurate.
    "manhattan": measure.MANHATTAN,
}
_FEW_AXES = 5
_BLOCK_WORK = 2e8
_ROWS_IN_BLOCK, _PAIRS_IN_BLOCK = 720, 2**21
_SAMPLED_ROWS = 128
_TOLERATED_STALE = 0.001
_LOOKAHEAD_SHARES = 1.0, 0.7, 0.4, 0.2
_MOST_KEPT_PAIRS, _MOST_KEPT_SHARE = 6e7, 0.1


class PointCosts(ListedCosts):
    """It keeps every row's pairs under `_reach`, if they fit, so most passes measure nothing."""

    def __init__(self, points: Points) -> None:
        self.shape, self._form = points.shape, _FORMS[points.metric]
        self._is_square = points.targets is points.candidates
        require_memory(16 * (points.candidates.size + points.targets.size), "working on the points")
        prepare = _unit_vectors if points.metric == "cosine" else np.asarray
        self._candidates = prepare(points.candidates)
        self._targets = self._candidates if self._is_square else prepare(points.targets)
        self._pair_work = 3 + 0.2 * self._targets.shape[1]
        self._kept: Lists | None = None
        self._kept_rows = np.zeros(self.shape[0], bool)
        self._reach = np.full(padded_width(self.shape[1]), -np.inf)
        self._pairs_per_row = 0.0

    @cached_property
    def _screens(self) -> Boxes | Products:
        squared = self._form != measure.MANHATTAN
        if squared and self._targets.shape[1] > _FEW_AXES:
            return Products(self._candidates, self._targets)
        return Boxes(self._candidates, self._targets, squared)

    @property
    def row_work(self) -> float:
        fresh = self._screens.work_per_entry * self.shape[1] + self._pair_work * self._pairs_per_row
        return 0.1 * fresh + WORK_PER_PAIR * self._pairs_per_row if self._kept else fresh

    def summarise(self, rows: Array) -> Summary:
        wanted = self._everywhere(np.inf) > 0
        wanted[rows if self._is_square else []] = False
        lowest = self._lowest(rows, wanted) if wanted.any() else np.zeros(self.shape[1])
        lowest[~wanted[: lowest.size]] = 0.0
        # By the triangle inequality, through the first candidate.
        first, form = np.zeros(1, np.int64), self._form
        form = form if form == measure.MANHATTAN else measure.EUCLIDEAN
        radius = self._measure_all(first, self._candidates, form).max()
        highest = (1 + 1e-9) * (self._measure_all(first, self._targets, form)[0] + radius)
        highest = highest if form == self._form else highest**2
        return Summary(lowest, highest, np.full(lowest.size, float(rows.size)))

    def gather(self, rows: Array) -> Array:
        return self._measure_all(rows, self._targets, self._form)

    def _measure_all(self, rows: Array, targets: Array, form: int) -> Array:
        out = np.empty((rows.size, len(targets)))
        in_blocks(
            lambda first, last: measure.measure_all(
                self._candidates, rows[first:last], targets, form, out[first:last]
            ),
            rows.size, self._pair_work * out.size,
        )  # fmt: skip
        return out

    def map(
        self, kernel: Callable[..., Result], rows: Array, below: Array, *args: Any
    ) -> list[Result]:
        kept = self._kept if self._kept and self._kept_rows[rows].all() else None
        is_fresh = below[: self.shape[1]] > (self._reach[: self.shape[1]] if kept else -np.inf)
        if kept and not is_fresh.any():
            work = WORK_PER_PAIR * self._pairs_per_row * rows.size
            return in_blocks(lambda i, j: kernel(kept, rows[i:j], *args), rows.size, work)
        measured, plain = self._measurer(is_fresh, below), plain_terms(below.size)
        from_kept = below.copy()
        from_kept[: is_fresh.size][is_fresh] = -np.inf

        def run(first: int, last: int) -> Result:
            block = rows[first:last]
            pieces = [gather_pairs(kept, block, plain, from_kept)] if kept else []
            pairs = side_by_side([*pieces, measured(block)])
            return kernel(as_lists(pairs, block, self.shape[0]), block, *args)

        with self._screens.running():
            pairs_per_row = (
                measured(_sample(rows)).counts.mean()
                if rows.size > 4 * _SAMPLED_ROWS
                else is_fresh.sum() / 8
            )
            screening = self._screens.work_per_entry * is_fresh.sum()
            row_work = 1 + screening + self._pair_work * pairs_per_row
            most_rows = min(_ROWS_IN_BLOCK, _PAIRS_IN_BLOCK / (pairs_per_row + 1) + 8)
            largest = min(_BLOCK_WORK, most_rows * row_work)
            return in_blocks(run, rows.size, rows.size * row_work, largest=largest)

    def _measurer(self, is_fresh: Array, below: Array) -> Callable[[Array], Pairs]:
        """A function from rows to their fresh columns' pairs under `below`, and a few above."""
        columns = self._screens.order[
            is_fresh[self._screens.order] & (below[self._screens.order] > 0)
        ]
        if not columns.size:
            return lambda rows: Pairs(np.zeros(rows.size, np.int64), columns, np.zeros(0))
        radii = np.minimum(below[columns], 1e150)
        radii = {measure.EUCLIDEAN: radii**2, measure.HALF_SQUARED: 2 * radii}.get(
            self._form, radii
        )
        screen = self._screens.within(columns, radii)
        return lambda rows: measure.measure_marked(
            self._candidates, rows, self._targets, columns, screen(rows), self._form
        )

    def expect(self, rows: Array, below: Array, later: Array) -> None:
        is_stale = below > self._reach
        if self._kept and is_stale.sum() <= _TOLERATED_STALE * self.shape[1]:
            return
        most = min(_MOST_KEPT_PAIRS, _MOST_KEPT_SHARE * self.shape[0] * self.shape[1])
        for share in _LOOKAHEAD_SHARES:
            with np.errstate(invalid="ignore"):
                ahead = np.fmax(below + share * (later - below), below)
            held = self._reach if share == 1 else np.minimum(self._reach, ahead)
            reach = np.where(is_stale, ahead, held)
            self._pairs_per_row = float(self.pairs(_sample(rows), reach).counts.mean())
            if (size := self._pairs_per_row * rows.size) <= most:
                break
        else:
            self._kept, self._reach = None, np.full(reach.size, -np.inf)
            return
        require_memory(int(24 * size), f"keeping {size:,.0f} near pairs")
        blocks = self.map(gather_pairs, rows, reach, plain_terms(reach.size), reach)
        self._kept = None
        self._kept, self._reach = as_lists(joined(blocks), rows, self.shape[0]), reach
        self._kept_rows[:] = False
        self._kept_rows[rows] = True


def _sample(rows: Array) -> Array:
    return np.unique(np.random.default_rng(0).choice(rows, min(_SAMPLED_ROWS, rows.size // 16 + 1)))


def _unit_vectors(points: Array) -> Array:
    units = points / np.abs(points).max(axis=1, keepdims=True).astype(float)
    units /= np.sqrt(np.einsum("ij,ij->i", units, units))[:, None]
    return units
