"""Cost sources: the only code that touches a cost matrix."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeVar

import numpy as np

from sparse_select_kernels.cpu.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver.terms import TILE
from sparse_select_kernels.cpu.threads import map_in_order, thread_count

Result = TypeVar("Result")
Split = Literal["rows", "columns", "in order"]

_SMALLEST_BLOCK = 2**17  # Entries that are worth waking a thread for.
_LARGEST_BLOCK = 2**24  # Entries between two chances for Ctrl-C.


class CostSource(Protocol):
    shape: tuple[int, int]

    def map(
        self, kernel: Callable[..., Result], split: Split, rows: Array, *args: Any
    ) -> list[Result]:
        """Run `kernel` on blocks that cover `rows`, and list its results in the blocks' order.

        Split by "rows", or "in order" for a kernel that carries state, the call is
        `kernel(costs, rows, *args)`. By "columns" it is `kernel(costs, rows, first, last, *args)`.
        """

    def gather(self, rows: Array | slice, columns: Array | slice) -> Array:
        """The entries `costs[rows, columns]`."""


class DenseCosts:
    """A C-ordered, read-only float32 or float64 matrix, which kernels read in place."""

    def __init__(self, values: Array) -> None:
        self._values = values
        self.shape: tuple[int, int] = values.shape

    def map(
        self, kernel: Callable[..., Result], split: Split, rows: Array, *args: Any
    ) -> list[Result]:
        width = self.shape[1]
        entries = rows.size * width
        threads = 1 if split == "in order" else min(thread_count(), entries // _SMALLEST_BLOCK or 1)
        count = threads * -(-entries // (_LARGEST_BLOCK * threads))
        if count <= 1:
            deliver_interrupts()
            span = (0, width) if split == "columns" else ()
            return [kernel(self._values, rows, *span, *args)]
        blocks: list[tuple[Any, ...]]
        if split == "columns":
            step = TILE * -(-width // (TILE * count))
            blocks = [(rows, first, min(first + step, width)) for first in range(0, width, step)]
        else:
            step = -(-rows.size // count)
            blocks = [(rows[first : first + step],) for first in range(0, rows.size, step)]
        return map_in_order(lambda block: kernel(self._values, *block, *args), blocks, threads)

    def gather(self, rows: Array | slice, columns: Array | slice) -> Array:
        return self._values[rows, columns]


def joined(parts: list[Any]) -> tuple[Array, ...]:
    """Concatenate, field by field, the tuples of arrays that blocks returned."""
    return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
