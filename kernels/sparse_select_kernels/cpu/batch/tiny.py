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
from ..runtime.access import first_aligned, load_padded, load_wide, store, store_some
from ..runtime.jit import hot_subroutine, subroutine
from ..runtime.simd import WIDE_LANES, largest, maximum, splat_wide, where, whole_vectors
from ..solver.bound import in_user_units, relative_gap
from ..solver.scans import summarise_columns

# Entries of `Best.values`. They concern the excess objective.
UPPER, LOWER, ROUNDING, LEAST, _VALUES = range(5)
_ROW_ARRAYS, _COLUMN_ARRAYS = 4, 5


class Tiny(NamedTuple):
    """The included rows come first, and the excluded ones are left out."""

    costs: Array  # Padded to whole vectors, with targets that are forbidden and free to skip.
    width: int
    stride: int  # The padded width, which arrays of pairs have too.
    rows: Array  # 0, 1, 2 and so on.
    places: Array  # Where each of the user's rows is among these, or -1.
    highest: Array  # Each column's highest finite cost.
    finite: Array  # Each column's count of finite costs.
    terms: ColumnTerms
    row_terms: RowTerms
    fixed_cost: float  # The included rows' penalties, which `row_terms` lacks.
    has_two_norm: bool


class Best(NamedTuple):
    shares: Array
    levels: Array  # Under the 2-norm, the rows' norms.
    prices: Array
    values: Array


def scratch_size(packed: Packed) -> int:
    """Enough for any one problem."""
    rows, widths = np.diff(packed.row_start), np.diff(packed.column_start)
    sizes = rows * (widths + WIDE_LANES + _ROW_ARRAYS) + _COLUMN_ARRAYS * (widths + TILE)
    return int(sizes.max()) + WIDE_LANES


@hot_subroutine
def _place_rows(packed: Packed, index: int, places: Array) -> tuple[int, int]:
    """Fill `places`. Returns how many rows are included, and how many are allowed."""
    first, included = packed.row_start[index], 0
    for i in range(places.size):
        places[i] = included if packed.is_included[first + i] else -1
        included += packed.is_included[first + i]
    allowed = included
    for i in range(places.size):
        if not (packed.is_included[first + i] or packed.is_excluded[first + i]):
            places[i], allowed = allowed, allowed + 1
    return included, allowed


@hot_subroutine
def _fill(tiny: Tiny, packed: Packed, index: int) -> None:
    width, stride, terms = tiny.width, tiny.stride, tiny.terms
    for given, i in enumerate(tiny.places):
        for j in range(0, stride if i >= 0 else 0, WIDE_LANES):
            start = packed.pair_start[index] + given * width + j
            costs = load_padded(packed.costs, start, width - j, np.inf)
            store(tiny.costs, i * stride + j, where(costs > packed.max_cost[index], np.inf, costs))
    for j in range(tiny.highest.size):
        terms.offset[j], tiny.highest[j], tiny.finite[j] = np.inf, -np.inf, 0.0
        terms.weight[j] = packed.weight[packed.column_start[index] + j] if j < width else 0.0
        terms.outlier[j] = packed.outlier[packed.column_start[index] + j] if j < width else 0.0
    summarise_columns(tiny.costs, tiny.rows, 0, stride, terms.offset, tiny.highest, tiny.finite)
    for j in range(tiny.highest.size):
        terms.offset[j] = min(terms.offset[j], terms.outlier[j])


@subroutine
def unpack(packed: Packed, index: int, scratch: Array) -> Tiny:
    """The problem's arrays lie in `scratch`, so they last until the next is unpacked."""
    first = packed.row_start[index]
    given = packed.row_start[index + 1] - first
    width = packed.column_start[index + 1] - packed.column_start[index]
    stride, padded = whole_vectors(width, WIDE_LANES), whole_vectors(width, TILE)
    by_pair = scratch[first_aligned(scratch) :]
    by_column = by_pair[given * stride :][: _COLUMN_ARRAYS * padded].reshape(_COLUMN_ARRAYS, padded)
    by_row = by_pair[given * stride + by_column.size :][: _ROW_ARRAYS * given].reshape(-1, given)
    places = by_row[0].view(np.int64)
    included, count = _place_rows(packed, index, places)
    rows, penalty = by_row[1].view(np.int64)[:count], by_row[2][:count]
    forced, fixed_cost = by_row[3].view(np.bool_)[:count], 0.0
    for row, i in enumerate(places):
        if i >= 0:
            rows[i], forced[i] = i, i < included
            penalty[i] = 0.0 if forced[i] else packed.penalty[first + row]
            fixed_cost += packed.penalty[first + row] - penalty[i]
    tiny = Tiny(
        by_pair[: count * stride].reshape(count, stride), width, stride, rows, places,
        by_column[0], by_column[1],
        ColumnTerms(by_column[2], by_column[3], by_column[4], packed.coverage[index]),
        RowTerms(penalty, forced, packed.budget[index] - included),
        fixed_cost, packed.has_two_norm[index],
    )  # fmt: skip
    _fill(tiny, packed, index)
    return tiny


@hot_subroutine
def is_ordinary(tiny: Tiny, packed: Packed, index: int) -> bool:
    """The main loop solves the other problems, or names their fault."""
    terms, coverage = tiny.terms, tiny.terms.coverage
    is_valid = 1 <= coverage <= min(packed.budget[index], tiny.rows.size)
    is_valid &= tiny.row_terms.budget >= 0 and 0 <= packed.tol[index] < np.inf
    is_valid &= abs(packed.max_cost[index]) <= LARGEST_VALUE or packed.max_cost[index] == np.inf
    for j in range(tiny.width):
        is_valid &= max(tiny.highest[j], abs(terms.offset[j])) <= LARGEST_VALUE
        is_valid &= 0 <= terms.weight[j] <= LARGEST_VALUE
        may_skip = abs(terms.outlier[j]) <= LARGEST_VALUE
        is_valid &= may_skip or (terms.outlier[j] == np.inf and tiny.finite[j] >= coverage)
    for row in range(packed.row_start[index], packed.row_start[index + 1]):
        is_valid &= 0 <= packed.penalty[row] <= LARGEST_VALUE
        is_valid &= not (packed.is_included[row] and (packed.is_excluded[row] or tiny.has_two_norm))
    return bool(is_valid and (coverage == 1 or not tiny.has_two_norm))


@subroutine
def nothing_known(tiny: Tiny) -> Best:
    values = np.zeros(_VALUES)
    values[UPPER] = np.inf
    shares = np.empty(tiny.costs.size)
    return Best(shares, np.zeros(tiny.rows.size), np.zeros(tiny.highest.size), values)


@hot_subroutine
def gap_of(best: Best) -> float:
    if best.values[UPPER] == np.inf:
        return np.inf
    values = best.values
    return relative_gap(values[UPPER], values[LOWER], values[LEAST], values[ROUNDING])


@hot_subroutine
def copy_into(target: Array, source: Array) -> None:
    """It compiles far sooner than an assignment to a slice."""
    for index in range(target.size):
        target[index] = source[index]


@subroutine
def write_figures(tiny: Tiny, best: Best, iterations: int, figures: Array) -> None:
    figures[OBJECTIVE], figures[BOUND], figures[FLOOR] = in_user_units(
        tiny.terms, best.values[UPPER], best.values[LOWER], best.values[LEAST], tiny.fixed_cost
    )
    figures[GAP], figures[ITERATIONS] = gap_of(best), iterations


@subroutine
def write(
    tiny: Tiny, best: Best, iterations: int, packed: Packed, index: int, answers: Answers
) -> None:
    width, terms = tiny.width, tiny.terms
    for given, i in enumerate(tiny.places):
        start, level = packed.pair_start[index] + given * width, splat_wide(0.0)
        for j in range(0, width, WIDE_LANES):
            shares = splat_wide(0.0)
            if i >= 0:
                shares = load_wide(best.shares, i * tiny.stride + j)
            store_some(answers.shares, start + j, width - j, shares)
            level = maximum(shares, level)
        row = packed.row_start[index] + given
        answers.levels[row] = 1.0 if packed.is_included[row] else largest(level)
    prices = answers.prices[packed.column_start[index] :]
    for j in range(width):
        prices[j] = best.prices[j] + terms.weight[j] * terms.offset[j]
    write_figures(tiny, best, iterations, answers.figures[index])
