"""The CPU as a `Backend`."""

from sparse_select_kernels import records
from sparse_select_kernels.cpu.solver import lists, runners, scans, two_norm
from sparse_select_kernels.cpu.solver.assignment import assign_listed
from sparse_select_kernels.cpu.swaps import scan
from sparse_select_kernels.records import Array, Assignment, Columns, ColumnTerms, OpenRows, Pairs

from .._common import memory
from . import blocks
from .base import Backend, Result

_ASSIGNMENT_WORK_PER_PAIR = 15.0


class Cpu:
    speed = 1.0
    round_work = 3e5
    iteration_work = 0.0
    block_work = 2e8
    block_rows = 720
    block_pairs = 2**21
    cheap_assignment = 0

    require_memory = staticmethod(memory.require_memory)
    in_blocks = staticmethod(blocks.in_blocks)
    price_rows = staticmethod(scans.price_rows)
    lower_prices = staticmethod(two_norm.lower_prices)
    gather_pairs = staticmethod(scans.gather_pairs)
    price_swaps = staticmethod(scan.price_swaps)
    as_lists = staticmethod(records.as_lists)
    joined = staticmethod(blocks.joined)
    side_by_side = staticmethod(lists.side_by_side)
    admm = staticmethod(runners.Admm)

    def most_kept_pairs(self) -> float:
        return 6e7

    def fetched(self, value: Result) -> Result:
        return value

    def cheapest_first(self, pairs: Pairs, width: int) -> Columns:
        return lists.sort_columns(lists.by_column(pairs, width))

    def assign_pairs(
        self, pairs: Pairs, width: int, terms: ColumnTerms, open_rows: OpenRows, limits: Array
    ) -> Assignment:
        listed = lists.by_column(pairs, width)

        def run(first: int, last: int) -> Assignment:
            return assign_listed(listed, first, last, terms, open_rows, limits)

        work = _ASSIGNMENT_WORK_PER_PAIR * (pairs.values.size + width)
        return blocks.joined(blocks.in_blocks(run, width, work))


CPU: Backend = Cpu()
