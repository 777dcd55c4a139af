"""Cut a pass into blocks, and run them on threads."""

from collections.abc import Callable

from sparse_select_kernels.cpu.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.threads import map_in_order, thread_count

from .seam import LARGEST_BLOCK_WORK, SMALLEST_BLOCK_WORK, Result


def in_blocks(
    run: Callable[[int, int], Result],
    length: int,
    work: float,
    unit: int = 1,
    largest: float = LARGEST_BLOCK_WORK,
) -> list[Result]:
    """`run(first, last)` for ranges that cover `length` and start at multiples of `unit`."""
    threads = min(thread_count(), int(work / SMALLEST_BLOCK_WORK) or 1)
    count = threads * (int(work / (largest * threads)) + 1)
    if count == 1:
        deliver_interrupts()
        return [run(0, length)]
    step = unit * -(-length // (unit * count))
    return map_in_order(
        lambda first: run(first, min(first + step, length)), range(0, length, step), threads
    )
