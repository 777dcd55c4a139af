"""What Numba lacks for growing an array."""

import numpy as np

from ...records import Array
from ..runtime.jit import subroutine


@subroutine
def resized(array: Array, used: int, size: int) -> Array:
    result = np.empty(size, array.dtype)
    for index in range(used):
        result[index] = array[index]
    return result
