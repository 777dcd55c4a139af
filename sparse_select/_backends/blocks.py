"""Cut a pass into blocks, run them on threads, and join their results."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.runtime.threads import map_in_order, thread_count
from sparse_select_kernels.records import Array

from .base import Result

Record = TypeVar("Record", bound=tuple[Array, ...])

_SMALLEST_BLOCK_WORK = 5e4  # What is worth waking a thread for.
_LARGEST_BLOCK_WORK = 7e6  # What may lie between two chances for Ctrl-C.
_ENTRIES_PER_THREAD = 2**20


def in_blocks(
    run: Callable[[int, int], Result],
    length: int,
    work: float,
    unit: int = 1,
    largest: float = _LARGEST_BLOCK_WORK,
) -> list[Result]:
    """`run(first, last)` for ranges that cover `length` and start at multiples of `unit`."""
    threads = int(work / _SMALLEST_BLOCK_WORK)
    threads = min(threads, thread_count()) if threads > 1 else 1
    count = threads * (int(work / (largest * threads)) + 1)
    if count == 1:
        deliver_interrupts()
        return [run(0, length)]
    step = unit * -(-length // (unit * count))
    return map_in_order(
        lambda first: run(first, min(first + step, length)), range(0, length, step), threads
    )


def in_turn(
    run: Callable[[int, int], Result], length: int, work: float, *, largest: float
) -> list[Result]:
    """`in_blocks`, one block after another, for a `run` that is parallel by itself."""
    step = int(length * min(largest / max(work, 1), 1)) or 1
    return map_in_order(
        lambda first: run(first, min(first + step, length)), range(0, max(length, 1), step), 1
    )


def joined(parts: list[Record]) -> Record:
    """Concatenate, field by field, the named tuples of arrays that blocks returned."""
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum([[field.size for field in part] for part in parts], axis=0)
    wholes = [np.empty(size, field.dtype) for size, field in zip(ends[-1], parts[0], strict=True)]

    def copy(index: int) -> None:
        for whole, field, end in zip(wholes, parts[index], ends[index], strict=True):
            whole[end - field.size : end] = field

    map_in_order(copy, range(len(parts)), int(ends.max()) // _ENTRIES_PER_THREAD)
    return type(parts[0])(*wholes)
