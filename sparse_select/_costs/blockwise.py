"""Distances under a `BlockMetric`, which has no screen: every pair of a block is measured."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import cast

import numpy as np

from sparse_select_kernels.constants import LARGEST_VALUE
from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.solver.scans import gather_pairs
from sparse_select_kernels.records import Array, Pairs, padded_width, plain_terms, read_only

from .._backends.base import Result
from .._backends.blocks import in_turn, joined
from .._backends.cpu import CPU, Cpu
from .._metrics.base import BlockMetric, Measure
from .distances import Distances
from .geometry import Geometry, Items

_ENTRIES_AT_ONCE, _LEAST_ROWS = 2**17, 16
_WORK_AT_ONCE = 5e7
_SAMPLED_ROWS, _BEYOND_THE_SAMPLE = 32, 1000.0


class _OneThread(Cpu):
    """A user's function need not be safe in threads."""

    def in_blocks(  # type: ignore[override]
        self, run: Callable[[int, int], Result], length: int, work: float, *, largest: float = 0.0
    ) -> list[Result]:
        return in_turn(run, length, work, largest=_WORK_AT_ONCE)


class BlockDistances(Distances):
    def __init__(self, geometry: Geometry) -> None:
        self.geometry, self.pair_work = geometry, 3.0
        self._rows, self._columns = cast(Items, geometry.candidates), cast(Items, geometry.targets)
        self._metric: BlockMetric = geometry.form
        self.backend = CPU if self._metric.is_thread_safe else _OneThread()

    @cached_property
    def work_per_entry(self) -> float:
        return self._metric.work_per_pair(self._columns.stored)

    @cached_property
    def _to_targets(self) -> Measure:
        return self._metric.to(self._columns.stored)

    def _measured(self, measure: Measure, own: Items, targets: Items, out: Array | None) -> Array:
        out = np.empty((len(own), len(targets))) if out is None else out
        if out.size:
            measure(own.stored, out)
        if (
            out.size
            and self._metric.highest is None
            and not (out.min() >= 0 and out.max() <= LARGEST_VALUE)
        ):
            i, j = np.argwhere(~((out >= 0) & (out <= LARGEST_VALUE)))[0]
            raise ValueError(
                f"the metric gives {out[i, j]} for candidate {own.numbers[i]} and target "
                f"{targets.numbers[j]}; a distance must be a finite number of at least 0"
            )
        return out

    def _spans(self, height: int, width: int) -> list[slice]:
        """Of rows whose distances fit the cache, and leave chances for Ctrl-C."""
        step = max(_ENTRIES_AT_ONCE // (width + 1), _LEAST_ROWS)
        step = min(step, int(_WORK_AT_ONCE / (1 + width * self.work_per_entry)) + 1)
        return [slice(first, first + step) for first in range(0, max(height, 1), step)]

    def of_rows(self, rows: Array) -> Array:
        candidates, targets = self._rows, self._columns
        out, measure = np.empty((rows.size, len(targets))), self._to_targets

        def run(first: int, last: int) -> None:
            for span in self._spans(last - first, len(targets)):
                block = candidates[rows[first:last][span]]
                self._measured(measure, block, targets, out[first:last][span])

        self.backend.in_blocks(run, rows.size, self.work_per_entry * out.size)
        return out

    def under(self, limits: Array) -> Callable[[Array], Pairs]:
        targets = self._columns
        columns = np.flatnonzero(limits[: len(targets)] > 0).astype(np.uint32)
        if 2 * columns.size > len(targets):  # Then the targets are not worth arranging anew.
            columns, measure = np.arange(len(targets), dtype=np.uint32), self._to_targets
        else:
            measure = self._metric.to((targets := targets[columns]).stored)
        own_limits = np.full(padded_width(columns.size + 1), -np.inf)
        own_limits[: columns.size], plain = limits[columns], plain_terms(own_limits.size)

        def of_span(rows: Array) -> Pairs:
            block = read_only(self._measured(measure, self._rows[rows], targets, None))
            pairs = gather_pairs(block, np.arange(rows.size), plain, own_limits)
            return Pairs(pairs.counts, columns[pairs.columns], pairs.values.copy())

        return lambda rows: joined([of_span(rows[s]) for s in self._spans(rows.size, columns.size)])

    def _blocks_from(self, points: Items) -> Iterator[tuple[slice, Array]]:
        """Spans of `points`, each with its distances to all targets."""
        for span in self._spans(len(points), len(self._columns)):
            deliver_interrupts()
            yield span, self._measured(self._to_targets, points[span], self._columns, None)

    def nearest(self, points: Items) -> tuple[Array, Array]:  # type: ignore[override]
        places, costs = np.zeros(len(self._columns), np.int64), np.full(len(self._columns), np.inf)
        for span, block in self._blocks_from(points):
            lowest = block.min(axis=0)
            better = np.flatnonzero(lowest < costs)
            places[better] = span.start + block[:, better].argmin(axis=0)
            costs[better] = lowest[better]
        return places, costs

    def measure_each(self, points: Items, places: Array) -> Array:  # type: ignore[override]
        out = np.empty(places.size)
        for span, block in self._blocks_from(points):
            own = np.flatnonzero((span.start <= places) & (places < span.stop))
            out[own] = block[places[own] - span.start, own]
        return out

    def ceilings(self) -> Array:
        """Far above a sample, if the metric has no limit. Only speed depends on these."""
        height, width = self.geometry.shape
        if self._metric.highest is not None:
            return np.full(width, self._metric.highest)
        sample = self.of_rows(np.arange(0, height, height // _SAMPLED_ROWS + 1))
        return np.full(width, _BEYOND_THE_SAMPLE * (sample.max() or 1.0))
