"""Threshold projections of short contiguous slices, a group at a time."""

import numpy as np

from ...records import Array
from ..runtime.access import first_aligned, load_wide, store
from ..runtime.jit import hot_kernel
from ..runtime.simd import lanes_of, native
from .lanes import BLOCK, find_thresholds, load_radii, measure_block
from .shrink import apply_threshold
from .tiles import rows_from_tile, rows_into_tile


@hot_kernel
def project_short_rows(
    x: Array, out: Array, start: int, stop: int, radii: Array, kind: int, scratch: Array
) -> None:
    """`scratch` has the dtype of `x`, and room for one group and one more vector."""
    length, lanes, tile = x.shape[1], lanes_of(x), scratch[first_aligned(scratch) :]
    guess, zero = native(x, np.inf), native(x, 0.0)  # So few blocks need no sums in float64.
    for index in range(start, stop, lanes):
        count = min(lanes, stop - index)
        rows_into_tile(x, index * length, count, length, tile)
        for first in range(0, length, BLOCK):
            measure_block(kind, tile, 0, length, first)
        radius = load_radii(tile, radii, index, count)
        top, depth, guess = find_thresholds(kind, tile, 0, length, radius, guess, zero)
        for place in range(0, length * lanes, lanes):
            store(tile, place, apply_threshold(kind, load_wide(tile, place), top, depth))
        rows_from_tile(tile, out, index * length, count, length)
