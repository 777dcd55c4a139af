"""Passes over device costs. Results come back to the host, except for gathered pairs."""

from typing import Any

import cupy
import numpy as np

from ...cpu.solver.scans import cost_limits
from ...records import Array, ColumnTerms, Costs, DeviceArray, Lists, Pairs
from ..launch import Kernel, blocks_for, processors
from ..tuning import BLOCK, WARP
from . import structs

_SUMMARISE, _PRICE, _LOWER, _COUNT, _GATHER = (
    Kernel("solver/scans.cu", name)
    for name in ("summarise_columns", "price_pieces", "lower_toward", "count_below", "gather_below")
)
_WARPS_PER_PROCESSOR = 128  # Enough to even out their work.
_SHORTEST_PIECE = 512


def pieces_per_row(rows: int, length: int) -> int:
    wanted = blocks_for(processors() * _WARPS_PER_PROCESSOR, max(rows, 1))
    return max(min(wanted, length // _SHORTEST_PIECE), 1)


class Scan:
    """The arguments that start every pass, uploaded once."""

    def __init__(self, costs: Costs, rows: Array, terms: ColumnTerms, limits: Array) -> None:
        self.costs = _described(costs)
        self.filter = structs.Filter(
            offset=cupy.asarray(terms.offset),
            weight=cupy.asarray(terms.weight),
            limits=cupy.asarray(limits),
        )
        self.shape = rows.size, pieces_per_row(rows.size, limits.size)
        self.size, self.rows = rows.size * self.shape[1], cupy.asarray(rows)
        self.dtype = self.costs.values.dtype

    def run(self, kernel: Kernel, *arguments: Any) -> None:
        pieces = structs.Pieces(rows=self.rows, count=self.size, per_row=self.shape[1])
        blocks = blocks_for(self.size * WARP)
        kernel(blocks, BLOCK, self.costs, self.filter, pieces, *arguments, of=(self.dtype,))


def _described(costs: Costs) -> structs.Costs:
    if isinstance(costs, Lists):
        return structs.Costs(
            values=costs.values, begin=costs.begin, end=costs.end, columns=costs.columns, width=0
        )
    return structs.Costs(values=costs, begin=None, end=None, columns=None, width=costs.shape[1])


def summarise_columns(costs: DeviceArray, rows: Array, summary: Array) -> None:
    """Fold `rows` into the three lines of `summary`: least, greatest finite, and count."""
    width, signs = costs.shape[1], np.array([[1.0], [-1.0], [1.0]])
    slabs = min(blocks_for(processors() * _WARPS_PER_PROCESSOR * WARP, width), rows.size)
    found = cupy.asarray(signs * summary)
    blocks = blocks_for(slabs * width)
    _SUMMARISE(blocks, BLOCK, _described(costs), rows, rows.size, slabs, *found, of=(costs.dtype,))
    summary[:] = signs * found.get()


def price_rows(
    costs: Costs, rows: Array, terms: ColumnTerms, prices: Array, squares: bool
) -> Array:
    scan = Scan(costs, rows, terms, cost_limits(terms, prices))
    sums = cupy.empty(scan.shape)
    scan.run(_PRICE, prices, squares, sums)
    return sums.get().sum(axis=1)


def lower_prices(
    costs: Costs, rows: Array, terms: ColumnTerms, penalty: Array, gains: Array, prices: Array
) -> Array:
    """For `rows` whose `gains` exceed their penalty."""
    lowered = cupy.asarray(prices)
    scan = Scan(costs, rows, terms, cost_limits(terms, prices))
    scan.run(_LOWER, penalty[rows] / gains[rows], prices, lowered)
    return lowered.get()


def gather_pairs(costs: Costs, rows: Array, terms: ColumnTerms, limits: Array) -> Pairs:
    """The counts are on the host, and the pairs on the device."""
    scan = Scan(costs, rows, terms, limits)
    found = cupy.empty(scan.shape, np.int64)
    scan.run(_COUNT, found)
    counts = found.get()
    size = int(counts.sum())
    pairs = Pairs(counts.sum(axis=1), cupy.empty(size, np.uint32), cupy.empty(size))
    scan.run(_GATHER, np.cumsum(counts) - counts.ravel(), pairs.columns, pairs.values)
    return pairs
