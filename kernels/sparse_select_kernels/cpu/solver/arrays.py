"""Array operations that Numba lacks, or is slow to compile."""

from typing import Any

import numpy as np

from ...records import Array
from ..runtime.jit import subroutine

as_index: Any = np.int64  # Numba's `int` leaves an unsigned index unsigned.


@subroutine
def resized(array: Array, used: int, size: int) -> Array:
    result = np.empty(size, array.dtype)
    for index in range(used):
        result[index] = array[index]
    return result


@subroutine
def positions(mask: Array) -> Array:
    result, count = np.empty(mask.size + 1, np.int64), 0
    for index in range(mask.size):
        result[count] = index
        count += mask[index]
    return result[:count]


@subroutine
def taken(array: Array, indices: Array) -> Array:
    result = np.empty(indices.size, array.dtype)
    for place in range(indices.size):
        result[place] = array[indices[place]]
    return result
