"""One problem of a packed batch, and the best that is known of it."""

from typing import NamedTuple

import numpy as np

from ...constants import LARGEST_VALUE, TILE
from ...records import (
    BOUND,
    FLOOR,
    GAP,
    ITERATIONS,
    OBJECTIVE,
    Answers,
    Array,
    ColumnTerms,
    Packed,
    RowTerms,
)
from ..runtime.jit import hot_subroutine, subroutine
from ..runtime.simd import WIDE_LANES, whole_vectors
from ..solver.bound import in_user_units, relative_gap
from ..solver.scans import summarise_columns

# Entries of `Best.values`. They concern the excess objective.
UPPER, LOWER, ROUNDING, _VALUES = range(4)


class Tiny(NamedTuple):
    costs: Array
    rows: Array  # 0, 1, 2 and so on.
    stride: int  # In arrays of pairs, each row is padded to this length.
    highest: Array  # Each column's highest cost.
    terms: ColumnTerms
    row_terms: RowTerms
    has_two_norm: bool


class Best(NamedTuple):
    shares: Array
    levels: Array  # Under the 2-norm, the rows' norms.
    prices: Array
    values: Array


@subroutine
def unpack(packed: Packed, index: int) -> tuple[Tiny, bool]:
    """Also say whether it is ordinary. The main loop solves the others, or names their fault."""
    penalty = packed.penalty[packed.row_start[index] : packed.row_start[index + 1]]
    start = packed.column_start[index]
    width = packed.column_start[index + 1] - start
    costs = packed.costs[packed.pair_start[index] : packed.pair_start[index + 1]]
    matrix, rows = costs.reshape(penalty.size, width), np.arange(penalty.size)
    padded = whole_vectors(width, TILE)
    offset, highest, finite = np.full(padded, np.inf), np.full(padded, -np.inf), np.zeros(padded)
    summarise_columns(matrix, rows, 0, width, offset, highest, finite)
    weight, outlier = np.zeros(padded), np.zeros(padded)
    is_ordinary = packed.budget[index] >= 1 and 0 <= packed.tol[index] < np.inf
    for j in range(width):
        weight[j], outlier[j] = packed.weight[start + j], packed.outlier[start + j]
        is_ordinary &= finite[j] == rows.size and max(highest[j], -offset[j]) <= LARGEST_VALUE
        is_ordinary &= 0 <= weight[j] <= LARGEST_VALUE
        is_ordinary &= abs(outlier[j]) <= LARGEST_VALUE or outlier[j] == np.inf
    for j in range(padded):
        offset[j] = min(offset[j], outlier[j])
    for value in penalty:
        is_ordinary &= 0 <= value <= LARGEST_VALUE
    terms = ColumnTerms(offset, weight, outlier, 1.0)
    row_terms = RowTerms(penalty.copy(), np.zeros(rows.size, np.bool_), packed.budget[index])
    stride = whole_vectors(width, WIDE_LANES)
    tiny = Tiny(matrix, rows, stride, highest, terms, row_terms, packed.has_two_norm[index])
    return tiny, is_ordinary


@subroutine
def nothing_known(tiny: Tiny) -> Best:
    values = np.zeros(_VALUES)
    values[UPPER] = np.inf
    shares = np.empty(tiny.rows.size * tiny.stride)
    return Best(shares, np.zeros(tiny.rows.size), np.zeros(tiny.highest.size), values)


@hot_subroutine
def gap_of(best: Best) -> float:
    if best.values[UPPER] == np.inf:
        return np.inf
    return relative_gap(best.values[UPPER], best.values[LOWER], 0.0, best.values[ROUNDING])


@hot_subroutine
def copy_into(target: Array, source: Array) -> None:
    """It compiles far sooner than an assignment to a slice."""
    for index in range(target.size):
        target[index] = source[index]


@subroutine
def write_figures(tiny: Tiny, best: Best, iterations: int, figures: Array) -> None:
    figures[OBJECTIVE], figures[BOUND], figures[FLOOR] = in_user_units(
        tiny.terms, best.values[UPPER], best.values[LOWER], 0.0
    )
    figures[GAP], figures[ITERATIONS] = gap_of(best), iterations


@subroutine
def write(
    tiny: Tiny, best: Best, iterations: int, packed: Packed, index: int, answers: Answers
) -> None:
    width, terms = tiny.costs.shape[1], tiny.terms
    for i in tiny.rows:
        row = answers.shares[packed.pair_start[index] + i * width :][:width]
        copy_into(row, best.shares[i * tiny.stride :])
        level = row.max() if tiny.has_two_norm else best.levels[i]
        answers.levels[packed.row_start[index] + i] = level
    prices = answers.prices[packed.column_start[index] :]
    for j in range(width):
        prices[j] = best.prices[j] + terms.weight[j] * terms.offset[j]
    write_figures(tiny, best, iterations, answers.figures[index])
