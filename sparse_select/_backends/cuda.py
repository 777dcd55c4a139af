"""The GPU as a `Backend`."""

from collections.abc import Callable

import cupy

from sparse_select_kernels.cuda import launch
from sparse_select_kernels.cuda.solver import admm, assignment, lists, scans, swaps

from .base import Backend, Result
from .blocks import in_turn

_BYTES_PER_KEPT_PAIR = 64  # Leaves room to join blocks, and for the screens.


class _Gpu:
    speed = 50.0
    round_work = 1.5e8
    iteration_work = admm.ITERATION_WORK
    block_work = 1e11
    block_rows = 2**31
    block_pairs = 2**27
    cheap_assignment = 2**23

    fetched = staticmethod(launch.fetched)
    price_rows = staticmethod(scans.price_rows)
    lower_prices = staticmethod(scans.lower_prices)
    gather_pairs = staticmethod(scans.gather_pairs)
    price_swaps = staticmethod(swaps.price_swaps)
    as_lists = staticmethod(lists.as_lists)
    joined = staticmethod(lists.joined)
    side_by_side = staticmethod(lists.side_by_side)
    cheapest_first = staticmethod(lists.cheapest_first)
    assign_pairs = staticmethod(assignment.assign_pairs)
    admm = staticmethod(admm.Admm)

    def most_kept_pairs(self) -> float:
        return cupy.cuda.Device().mem_info[1] / _BYTES_PER_KEPT_PAIR

    def require_memory(self, size: int, purpose: str) -> None:
        """A GPU refuses an allocation by itself."""

    def in_blocks(
        self, run: Callable[[int, int], Result], length: int, work: float, *, largest: float = 5e9
    ) -> list[Result]:
        return in_turn(run, length, work, largest=largest)


GPU: Backend = _Gpu()
