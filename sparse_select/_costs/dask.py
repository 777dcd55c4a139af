"""A Dask array. Workers read its chunks, and only gains and cheap pairs come back."""

import importlib
from collections.abc import Callable
from typing import Any

import dask
import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import allowing_interrupts
from sparse_select_kernels.cpu.solver.lists import side_by_side
from sparse_select_kernels.cpu.solver.scans import gather_pairs
from sparse_select_kernels.records import (
    Array,
    Pairs,
    as_lists,
    padded_width,
    plain_terms,
    read_only,
)

from .._backends.base import Result
from .._common.checks import real_array, stored_type
from .base import Summary, refuse_cost
from .dense import WORK_PER_ENTRY, DenseCosts
from .listed import ListedCosts

_WORK_PER_TASK = 3e6


class DaskCosts(ListedCosts):
    """Every task is pure, so Dask can repeat those of a worker that dies."""

    keeps_to_limits = True

    def __init__(self, array: Any) -> None:
        if array.ndim != 2 or not array.size > 0:
            raise ValueError(
                f"costs must be candidates x targets, but has shape {array.shape}; "
                "if that is unknown, call its compute_chunk_sizes() method"
            )
        real_array(np.empty(0, array.dtype), "costs")
        self.shape, self._chunks = array.shape, array.to_delayed()
        self._row_starts, self._column_starts = (np.cumsum([0, *sizes]) for sizes in array.chunks)

    @property
    def row_work(self) -> float:
        return WORK_PER_ENTRY * self.shape[1] + _WORK_PER_TASK * self._chunks.size / self.shape[0]

    def _bands(self, rows: Array) -> list[tuple[Any, int, Array]]:
        """For each band of chunks that has rows: its chunks, first row, and share of `rows`."""
        shares = np.split(rows, np.searchsorted(rows, self._row_starts[1:-1]))
        bands = zip(self._chunks, self._row_starts, shares, np.diff(self._row_starts), strict=False)
        return [(chunks, int(first), share) for chunks, first, share, height in bands if height]

    def _spans(self, chunks: Any) -> list[tuple[Any, int, int]]:
        spans = zip(chunks, self._column_starts, self._column_starts[1:], strict=False)
        return [(chunk, int(first), int(last)) for chunk, first, last in spans if first < last]

    def _summarise(self, rows: Array) -> Summary:
        bands = [
            [
                dask.delayed(_inspect)(chunk, share - top, top, first)
                for chunk, first, _ in self._spans(chunks)
            ]
            for chunks, top, share in self._bands(rows)
        ]
        stacks = [dask.delayed(_merged)(*stack) for stack in zip(*bands, strict=True)]
        parts = _compute(stacks)
        if bad := [part for part in parts if isinstance(part, tuple)]:
            refuse_cost(*min(bad))
        return Summary(*np.hstack(parts))

    def map(
        self, kernel: Callable[..., Result], rows: Array, limits: Array, *args: Any
    ) -> list[Result]:
        # By name, as a pickled kernel would compile again on each worker.
        call = dask.delayed(_Call(kernel.__module__, kernel.__name__, self.shape[0], limits, args))
        tasks: list[Any] = []
        for chunks, top, share in self._bands(rows):
            if share.size or not (rows.size or tasks):
                pieces = [
                    dask.delayed(_cheap_pairs)(chunk, share - top, first, last, call)
                    for chunk, first, last in self._spans(chunks)
                ]
                tasks.append(dask.delayed(_run)(call, share, *pieces))
        return _compute(tasks)


class _Call:
    """What all the tasks of a pass share. Dask sends it once, and does not look inside."""

    def __init__(
        self, module: str, name: str, row_count: int, limits: Array, args: tuple[Any, ...]
    ) -> None:
        self.module, self.name, self.row_count = module, name, row_count
        self.limits, self.args = limits, args


def _compute(tasks: list[Any]) -> list[Any]:
    with allowing_interrupts():
        return list(dask.compute(*tasks))


def _readable(chunk: Any) -> Array:
    array = real_array(chunk, "costs")
    return read_only(np.require(array, stored_type(array.dtype), ["C", "A"]))


def _inspect(chunk: Any, rows: Array, top: int, left: int) -> Array | tuple[int, int, float]:
    found = DenseCosts(_readable(chunk)).inspect(rows)
    if isinstance(found, Summary):
        return np.array(found)
    return top + found[0], left + found[1], found[2]


def _merged(*parts: Any) -> Array | tuple[int, int, float]:
    if bad := [part for part in parts if isinstance(part, tuple)]:
        return min(bad)
    lowest, highest, finite = np.stack(parts, axis=1)
    return np.array([lowest.min(axis=0), highest.max(axis=0), finite.sum(axis=0)])


def _cheap_pairs(chunk: Any, rows: Array, first: int, last: int, call: _Call) -> Pairs:
    limits = np.full(padded_width(last - first), -np.inf)
    limits[: last - first] = call.limits[first:last]
    pairs = gather_pairs(_readable(chunk), rows, plain_terms(limits.size), limits)
    return pairs._replace(columns=pairs.columns + np.uint32(first))


def _run(call: _Call, rows: Array, *pieces: Pairs) -> Any:
    kernel = getattr(importlib.import_module(call.module), call.name)
    return kernel(as_lists(side_by_side(list(pieces)), rows, call.row_count), rows, *call.args)
