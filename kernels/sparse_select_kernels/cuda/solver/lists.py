"""Lists of pairs on the device. The counts of `Pairs` stay on the host, which sizes arrays."""

import cupy
import numpy as np

from ... import records
from ...records import Array, Columns, DeviceArray, Lists, Pairs
from ..launch import Kernel, blocks_for
from ..tuning import BLOCK

_MOVE_ROWS = Kernel("solver/lists.cu", "move_rows")
_LIST_BY_COLUMN = Kernel("solver/lists.cu", "list_by_column")


def starts_of(counts: Array | list[int]) -> Array:
    return np.concatenate([[0], np.cumsum(counts)])


def as_lists(pairs: Pairs, rows: Array, row_count: int) -> Lists:
    return Lists(*map(cupy.asarray, records.as_lists(pairs, rows, row_count)))


def joined(parts: list[Pairs]) -> Pairs:
    """Join the pairs of successive blocks of rows."""
    if len(parts) == 1:
        return parts[0]
    counts, columns, values = zip(*parts, strict=True)
    return Pairs(np.concatenate(counts), cupy.concatenate(columns), cupy.concatenate(values))


def side_by_side(pieces: list[Pairs]) -> Pairs:
    if len(pieces) == 1:
        return pieces[0]
    counts = np.sum([piece.counts for piece in pieces], axis=0)
    cursors, size = np.cumsum(counts) - counts, int(counts.sum())
    whole = Pairs(counts, cupy.empty(size, np.uint32), cupy.empty(size))
    for lengths, columns, values in pieces:
        shape = starts_of(lengths), cursors, counts.size, values.size
        _MOVE_ROWS(blocks_for(values.size), BLOCK, *shape, columns, values, *whole[1:])
        cursors = cursors + lengths
    return whole


def by_column(pairs: Pairs, width: int, order: DeviceArray) -> Columns:
    """The pairs in an `order` that sorts their columns."""
    size = order.size
    listed = Columns(cupy.empty(width + 1, np.int64), cupy.empty(size, np.uint32), cupy.empty(size))
    _LIST_BY_COLUMN(
        blocks_for(max(size, width + 1)), BLOCK, order, size, starts_of(pairs.counts),
        pairs.counts.size, pairs.columns, pairs.values, width, *listed,
    )  # fmt: skip
    return listed


def cheapest_first(pairs: Pairs, width: int) -> Columns:
    order = cupy.argsort(pairs.values)
    return by_column(pairs, width, order[cupy.argsort(pairs.columns[order])])
