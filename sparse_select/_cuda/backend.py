"""The GPU as a `Backend`."""

from collections.abc import Callable

import cupy

from sparse_select_kernels.cpu.interrupts import deliver_interrupts
from sparse_select_kernels.cuda.launch import fetched
from sparse_select_kernels.cuda.solver import admm, fill, lists, scans, swaps

from .._sources.backend import Backend
from .._sources.blocks import Result

_SPEED = 50
_BYTES_PER_KEPT_PAIR = 64  # Leaves room to join blocks, and for the screens.


def _in_blocks(
    run: Callable[[int, int], Result], length: int, work: float, *, largest: float = 5e9
) -> list[Result]:
    step, results = int(length * min(largest / max(work, 1), 1)) or 1, []
    for first in range(0, max(length, 1), step):
        deliver_interrupts()
        results.append(run(first, min(first + step, length)))
    return results


GPU = Backend(
    speed=_SPEED,
    round_work=1.5e8,
    iteration_work=admm.ITERATION_WORK,
    block_work=1e11,
    block_rows=2**31,
    block_pairs=2**27,
    cheap_fill=2**23,
    most_kept_pairs=lambda: cupy.cuda.Device().mem_info[1] / _BYTES_PER_KEPT_PAIR,
    require_memory=lambda size, purpose: None,  # A GPU refuses an allocation by itself.
    in_blocks=_in_blocks,
    fetched=fetched,
    price_rows=scans.price_rows,
    lower_prices=scans.lower_prices,
    gather_pairs=scans.gather_pairs,
    price_swaps=swaps.price_swaps,
    as_lists=lists.as_lists,
    joined=lists.joined,
    side_by_side=lists.side_by_side,
    cheapest_first=lists.cheapest_first,
    fill_pairs=fill.fill_pairs,
    admm=admm.Admm,
)
