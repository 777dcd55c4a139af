"""Costs as lists of pairs, for sources that are sparse or that compute only the cheap pairs."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, hot_kernel, kernel


class Pairs(NamedTuple):
    """The pairs of some rows, one row after another."""

    counts: Array
    columns: Array
    values: Array


class Lists(NamedTuple):
    """Pairs that kernels look up by a row's number in the whole matrix."""

    begin: Array
    end: Array
    columns: Array
    values: Array


class Columns(NamedTuple):
    """Pairs by column, each with the place of its row among those gathered."""

    starts: Array
    places: Array
    values: Array


def as_lists(pairs: Pairs, rows: Array, row_count: int) -> Lists:
    """Index `pairs`, which belong to `rows`. No other row may be looked up."""
    begin, end, ends = np.empty(row_count, np.int64), np.empty(row_count, np.int64), pairs.counts
    end[rows] = ends = np.cumsum(ends)
    begin[rows] = ends - pairs.counts
    return Lists(begin, end, pairs.columns, pairs.values)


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


def by_column(pairs: Pairs, width: int, cheapest_first: bool = False) -> Columns:
    """Otherwise each column keeps the order of its rows."""
    places = np.repeat(np.arange(pairs.counts.size, dtype=np.uint32), pairs.counts)
    order = np.argsort(pairs.values) if cheapest_first else slice(None)
    return _bucketed(pairs.columns[order], places[order], pairs.values[order], width)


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
