"""What a processor does for the solvers. `CPU` is here, and `GPU` in `_cuda`.

Pairs stay where the back end keeps them, and all else is on the host. Work is counted in the time
that one CPU core would need for it, in rough nanoseconds.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sparse_select_kernels.cpu.jit import Array
from sparse_select_kernels.cpu.solver import lists, scans
from sparse_select_kernels.cpu.solver.fill import Fill, fill_listed
from sparse_select_kernels.cpu.solver.lists import Columns, Lists, Pairs
from sparse_select_kernels.cpu.solver.runners import Admm
from sparse_select_kernels.cpu.solver.terms import Terms
from sparse_select_kernels.cpu.swaps.scan import Swaps, price_swaps

from .._memory import require_memory
from .blocks import Result, in_blocks, joined

_FILL_WORK_PER_PAIR = 15.0


@dataclass(frozen=True)
class Backend:
    speed: float  # The work that it does in a nanosecond.
    round_work: float  # What the driver spends on any round,
    iteration_work: float  # and ADMM on any iteration.
    block_work: float  # Limits on a block of rows whose pairs are measured together.
    block_rows: int
    block_pairs: int
    cheap_fill: int  # So many pairs are quicker to fill from than to narrow down.
    most_kept_pairs: Callable[[], float]
    require_memory: Callable[[int, str], None]
    in_blocks: Callable[..., list[Any]]
    fetched: Callable[[Any], Any]  # An array or a named tuple of them, on the host.

    price_rows: Callable[..., Array]
    lower_prices: Callable[..., Array]
    gather_pairs: Callable[..., Pairs]
    price_swaps: Callable[..., Swaps]

    as_lists: Callable[[Pairs, Array, int], Lists]
    joined: Callable[[list[Pairs]], Pairs]
    side_by_side: Callable[[list[Pairs]], Pairs]
    cheapest_first: Callable[[Pairs, int], Columns]
    fill_pairs: Callable[[Pairs, int, Terms, Array, Array], Fill]
    admm: Callable[..., Any]

    def map_rows(
        self, kernel: Callable[..., Result], costs: Any, rows: Array, row_work: float, *args: Any
    ) -> list[Result]:
        """`kernel(costs, block, *args)` for blocks of `rows`, on costs that are all at hand."""
        return self.in_blocks(
            lambda first, last: kernel(costs, rows[first:last], *args),
            rows.size,
            rows.size * row_work,
        )


def _fill_pairs(pairs: Pairs, width: int, terms: Terms, levels: Array, limits: Array) -> Fill:
    listed, work = lists.by_column(pairs, width), _FILL_WORK_PER_PAIR * (pairs.values.size + width)
    fill = partial(fill_listed, listed, terms=terms, levels=levels, limits=limits)
    return joined(in_blocks(fill, width, work))


CPU = Backend(
    speed=1,
    round_work=3e5,
    iteration_work=0,
    block_work=2e8,  # A block is as tall as these allow, because BLAS is slower on short ones.
    block_rows=720,
    block_pairs=2**21,
    cheap_fill=0,
    most_kept_pairs=lambda: 6e7,
    require_memory=require_memory,
    in_blocks=in_blocks,
    fetched=lambda value: value,
    price_rows=scans.price_rows,
    lower_prices=scans.lower_prices,
    gather_pairs=scans.gather_pairs,
    price_swaps=price_swaps,
    as_lists=lists.as_lists,
    joined=joined,
    side_by_side=lists.side_by_side,
    cheapest_first=lambda pairs, width: lists.sort_columns(lists.by_column(pairs, width)),
    fill_pairs=_fill_pairs,
    admm=Admm,
)
