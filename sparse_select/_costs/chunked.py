"""Distances between points that are read a chunk at a time.

A task measures a block of candidates against one chunk of targets, and returns only the near pairs.
Every task is pure, so Dask can repeat those of a worker that dies.
"""

from collections.abc import Callable

import numpy as np

from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.cpu.solver.lists import side_by_side
from sparse_select_kernels.records import Array, Pairs

from .._backends.base import Result
from .._backends.blocks import in_turn, joined
from .._backends.cpu import Cpu
from .._common.chunks import Chunks
from .distances import Distances
from .geometry import Geometry
from .screens import products_work

_ROWS_AT_ONCE = 720


class _ByChunks(Cpu):
    """A block of rows reads every chunk, so blocks are tall, and run one after another."""

    block_work = 1e11
    block_rows = 2**14
    block_pairs = 2**24

    def in_blocks(  # type: ignore[override]
        self,
        run: Callable[[int, int], Result],
        length: int,
        work: float,
        *,
        largest: float = block_work,
    ) -> list[Result]:
        return in_turn(run, length, work, largest=largest)


class ChunkedDistances(Distances):
    backend = _ByChunks()

    @property
    def work_per_entry(self) -> float:
        return products_work(self._targets.shape[1])

    def _map(
        self,
        function: Callable[..., Result],
        rows: Array,
        targets: Array | Chunks,
        arguments: Callable[[slice], tuple[object, ...]],
    ) -> list[Result]:
        """`function(targets' chunk, the candidates of rows, *arguments(the chunk's span))`."""
        candidates = self.geometry.candidates
        if not isinstance(targets, Chunks):
            targets = (
                Chunks(targets)
                if not isinstance(candidates, Chunks)
                else candidates.beside(targets)
            )
        block = (
            candidates.for_tasks(rows)
            if isinstance(candidates, Chunks) and candidates.is_like(targets)
            else candidates[rows]
        )
        return targets.map(function, lambda span: (block, *arguments(span)))

    def _measure_all(self, rows: Array, targets: Array, form: int) -> Array:
        return np.hstack(self._map(_all_pairs, rows, targets, lambda _: (form,)))

    def nearest(self, points: Array) -> tuple[Array, Array]:
        targets = self.geometry.targets
        if not isinstance(targets, Chunks):
            return _nearest(targets, points, self._form)
        places, costs = zip(*targets.map(_nearest, lambda _: (points, self._form)), strict=True)
        return np.concatenate(places), np.concatenate(costs)

    def under(self, limits: Array) -> Callable[[Array], Pairs]:
        def arguments(span: slice) -> tuple[object, ...]:
            return self._form, limits[span], span.start

        return lambda rows: side_by_side(self._map(_near_pairs, rows, self._targets, arguments))


def _nearest(targets: Array, points: Array, form: int) -> tuple[Array, Array]:
    return Distances(Geometry(points, targets, form)).nearest(points)


def _all_pairs(targets: Array, candidates: Array, form: int) -> Array:
    distances = Distances(Geometry(candidates, targets, form))
    return distances.of_rows(np.arange(len(candidates)))


def _near_pairs(targets: Array, candidates: Array, form: int, limits: Array, first: int) -> Pairs:
    if not len(candidates):
        return Pairs(np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0))
    measured = Distances(Geometry(candidates, targets, form)).under(limits)
    blocks = np.array_split(np.arange(len(candidates)), len(candidates) // _ROWS_AT_ONCE + 1)
    pairs = joined(map_in_order(measured, blocks, len(blocks)))
    return pairs._replace(columns=pairs.columns + np.uint32(first))
