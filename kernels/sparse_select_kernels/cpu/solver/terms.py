"""The data of one convex problem, other than its costs."""

from typing import NamedTuple

import numpy as np

from ..jit import Array, subroutine

TILE = 64  # Columns that one bit mask covers. Per-column arrays are padded to whole tiles.
LARGEST_VALUE = 1e100  # Products and squares of larger costs could overflow.


class Terms(NamedTuple):
    offset: Array  # The cheapest unit of each column, outliers included.
    weight: Array
    outlier: Array  # Unweighted; +inf where coverage must be met.
    penalty: Array
    forced: Array  # Rows that are open in any case, outside the budget.
    budget: float  # What is left for the other rows; +inf if there is none.
    coverage: float
    euclidean: bool  # Rows pay for their 2-norm, not their maximum.


def padded_width(width: int) -> int:
    return -(-width // TILE) * TILE


def plain_terms(size: int) -> Terms:
    """Terms under which the excess costs of `size` columns are their raw costs."""
    columns = np.zeros(size), np.ones(size), np.full(size, np.inf)
    return Terms(*columns, np.zeros(0), np.zeros(0, bool), np.inf, 1.0, False)


@subroutine
def resized(array: Array, used: int, size: int) -> Array:
    result = np.empty(size, array.dtype)
    for index in range(used):
        result[index] = array[index]
    return result
