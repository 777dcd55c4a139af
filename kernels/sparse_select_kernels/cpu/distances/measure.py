"""Distances from the differences of coordinates, in float64."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...constants import ANGLE, ARC, EARTH_DIAMETER, EUCLIDEAN, HALF_SQUARED, MANHATTAN, TILE
from ...records import Array, Pairs
from ..runtime.access import load_padded
from ..runtime.jit import hot_kernel, inlined, kernel
from ..runtime.simd import MAGNITUDE, WIDE_LANES, masked_bits, set_bits, splat_wide, total
from .screens import Marks


@inlined
def _distance(candidates: Array, i: np.integer, targets: Array, j: int, form: int) -> float:
    dimensions, result = candidates.shape[1], 0.0
    whole = dimensions - dimensions % (2 * WIDE_LANES)
    if whole:
        even = odd = splat_wide(0.0)
        for axis in range(0, whole, 2 * WIDE_LANES):
            left, right, lanes = i * dimensions + axis, j * dimensions + axis, WIDE_LANES
            first = load_padded(candidates, left, lanes, 0.0)
            first -= load_padded(targets, right, lanes, 0.0)
            second = load_padded(candidates, left + lanes, lanes, 0.0)
            second -= load_padded(targets, right + lanes, lanes, 0.0)
            if form == MANHATTAN:
                even = even + masked_bits(first, MAGNITUDE)
                odd = odd + masked_bits(second, MAGNITUDE)
            else:
                even, odd = even + first * first, odd + second * second
        result = total(even + odd)
    for axis in range(np.uint64(whole), np.uint64(dimensions)):
        difference = np.float64(candidates[i, axis]) - np.float64(targets[j, axis])
        result += abs(difference) if form == MANHATTAN else difference * difference
    if form in (ARC, ANGLE):  # The points are unit vectors, and arc = diameter * asin(chord / 2).
        return (EARTH_DIAMETER if form == ARC else 2.0) * np.arcsin(min(0.5 * np.sqrt(result), 1.0))
    return (
        np.sqrt(result) if form == EUCLIDEAN else 0.5 * result if form == HALF_SQUARED else result
    )


@kernel
def measure_marked(
    candidates: Array, rows: Array, targets: Array, screened: Array, marks: Marks, form: int
) -> Pairs:
    """The marked pairs of `rows` and the targets `screened`, in the cache order of the screen."""
    counts, cursors, size = np.zeros(rows.size, np.int64), np.empty(rows.size, np.int64), 0
    for mark in range(marks.masks.size):
        counts[marks.places[mark]] += set_bits(marks.masks[mark])
    for place in range(rows.size):
        cursors[place], size = size, size + counts[place]
    columns, values = np.empty(size, np.uint32), np.empty(size)
    for mark in range(marks.masks.size):
        place, mask = marks.places[mark], marks.masks[mark]
        i, pair = np.uint32(rows[place]), np.uint64(cursors[place])
        while mask:
            j = screened[np.uint64(marks.tiles[mark] * TILE + trailing_zeros(mask))]
            columns[pair], values[pair] = j, _distance(candidates, i, targets, j, form)
            pair += np.uint64(1)
            mask &= mask - 1
        cursors[place] = pair
    return Pairs(counts, columns, values)


@hot_kernel
def measure_all(candidates: Array, rows: Array, targets: Array, form: int, out: Array) -> None:
    for place in range(rows.size):
        for j in range(len(targets)):
            out[place, j] = _distance(candidates, rows[place], targets, j, form)


@hot_kernel
def measure_each(candidates: Array, rows: Array, targets: Array, form: int, out: Array) -> None:
    """Target j's distance to the candidate `rows[j]`."""
    for j in range(len(targets)):
        out[j] = _distance(candidates, rows[j], targets, j, form)
