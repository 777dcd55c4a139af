"""Costs as lists of pairs, for sources that are sparse or that compute only the cheap pairs."""

from itertools import pairwise

import numpy as np

from ...records import Array, Columns, Pairs
from ..runtime.jit import hot_kernel, kernel
from ..runtime.threads import map_in_order

_SORTED_AT_ONCE = 2**16


def side_by_side(pieces: list[Pairs]) -> Pairs:
    """Join pieces that hold different columns of the same rows."""
    if len(pieces) == 1:
        return pieces[0]
    counts = np.sum([piece.counts for piece in pieces], axis=0)
    cursors, size = np.cumsum(counts) - counts, counts.sum()
    whole = Pairs(counts, np.empty(size, np.uint32), np.empty(size))
    for piece in pieces:
        _append(piece, cursors, whole)
    return whole


@hot_kernel
def _append(piece: Pairs, cursors: Array, whole: Pairs) -> None:
    source = 0
    for place in range(cursors.size):
        for target in range(cursors[place], cursors[place] + piece.counts[place]):
            whole.columns[target] = piece.columns[source]
            whole.values[target] = piece.values[source]
            source += 1
        cursors[place] += piece.counts[place]


def by_column(pairs: Pairs, width: int) -> Columns:
    """Each column keeps the order of its rows."""
    places = np.repeat(np.arange(pairs.counts.size, dtype=np.uint32), pairs.counts)
    return _bucketed(pairs.columns, places, pairs.values, width)


def sort_columns(listed: Columns) -> Columns:
    """Put each column's cheapest pairs first, in place. Fixed blocks break ties the same way."""

    def sort(span: tuple[int, int]) -> None:
        starts = listed.starts[span[0] : span[1] + 1]
        places, values = (field[starts[0] : starts[-1]] for field in listed[1:])
        columns = np.repeat(np.arange(starts.size - 1, dtype=np.uint32), np.diff(starts))
        order = np.argsort(values)
        _, places[:], values[:] = _bucketed(
            columns[order], places[order], values[order], starts.size
        )

    edges = np.searchsorted(listed.starts, np.arange(0, listed.starts[-1], _SORTED_AT_ONCE))
    spans = list(pairwise([*edges, listed.starts.size - 1]))
    map_in_order(sort, spans, len(spans))
    return listed


@kernel
def _bucketed(columns: Array, places: Array, values: Array, width: int) -> Columns:
    starts = np.zeros(width + 2, np.int64)
    for j in columns:
        starts[j + 2] += 1
    for j in range(width):
        starts[j + 2] += starts[j + 1]
    result = Columns(starts[: width + 1], np.empty(places.size, np.uint32), np.empty(places.size))
    for pair in range(columns.size):
        target = starts[columns[pair] + 1]
        result.places[target], result.values[target] = places[pair], values[pair]
        starts[columns[pair] + 1] = target + 1
    return result
