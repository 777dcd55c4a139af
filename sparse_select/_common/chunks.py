"""Points that stay where they are, on disk or on Dask's workers, and are read a chunk at a time."""

import sys
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.cpu.runtime.interrupts import allowing_interrupts
from sparse_select_kernels.records import Array, read_only

from .checks import stored_type

Output = TypeVar("Output")
Prepare = Callable[[Array], Array]

LARGE_FILE_BYTES = 2**30  # A smaller memory map is simply copied.
_VALUES_AT_ONCE = 2**23


def is_dask(value: object) -> bool:
    dask = sys.modules.get("dask.array")
    return bool(dask and isinstance(value, dask.Array))


def is_chunked(value: object) -> bool:
    return is_dask(value) or (isinstance(value, np.memmap) and value.nbytes > LARGE_FILE_BYTES)


def _loaded(chunk: ArrayLike, prepare: Prepare) -> Array:
    array = np.asarray(chunk)
    return read_only(prepare(np.require(array, stored_type(array.dtype), ["C", "A"])))


def _call(
    function: Callable[..., Output], chunk: ArrayLike, prepare: Prepare, *args: object
) -> Output:
    return function(_loaded(chunk, prepare), *args)


class Chunks:
    """The rows of `array`, to which `prepare` is applied as they are read."""

    def __init__(self, array: Any, prepare: Prepare = np.asarray) -> None:
        self._prepare, self._is_dask = prepare, is_dask(array)
        self._array = array.rechunk({1: -1}) if self._is_dask else array
        self.shape = len(array), prepare(np.ones((1, array.shape[1]))).shape[1]
        if self._is_dask:
            starts = np.cumsum([0, *array.chunks[0]]).tolist()
            handles = self._array.to_delayed().ravel()
        else:
            starts = [*range(0, len(array), _VALUES_AT_ONCE // array.shape[1] + 1), len(array)]
            handles = [array[first:last] for first, last in pairwise(starts)]
        spans = [slice(first, last) for first, last in pairwise(starts)]
        self._chunks = [
            (span, handle)
            for span, handle in zip(spans, handles, strict=True)
            if span.stop > span.start
        ]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Array) -> Array:
        """A few rows, brought to this process."""
        with allowing_interrupts():
            return _loaded(self._array[rows], self._prepare)

    def beside(self, points: Array) -> "Chunks":
        """Prepared `points` that are in memory, as chunks whose tasks run where ours do."""
        if self._is_dask:
            points = sys.modules["dask.array"].from_array(points, chunks=("auto", -1))
        return Chunks(points)

    def is_like(self, other: "Chunks") -> bool:
        return self._is_dask == other._is_dask

    def for_tasks(self, rows: Array) -> Any:
        """Those rows as an argument for `map`. Dask moves them from worker to worker."""
        if not self._is_dask:
            return self[rows]
        return sys.modules["dask"].delayed(_loaded)(self._array[rows], self._prepare)

    def map(
        self, function: Callable[..., Output], arguments: Callable[[slice], tuple[Any, ...]]
    ) -> list[Output]:
        """`function(chunk, *arguments(its rows))` for each chunk, wherever that chunk is."""
        calls: Iterator[tuple[Any, ...]] = (
            (function, handle, self._prepare, *arguments(span)) for span, handle in self._chunks
        )
        if not self._is_dask:
            return [_call(*call) for call in calls]
        dask = sys.modules["dask"]
        with allowing_interrupts():
            return list(dask.compute(*(dask.delayed(_call)(*call) for call in calls)))
