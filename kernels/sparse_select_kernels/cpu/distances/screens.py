"""Mark the pairs that may lie within each target's radius. A screen never misses one."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from ...constants import TILE
from ...records import Array
from ..runtime.access import load_padded, load_wide, store_spaced
from ..runtime.jit import hot_kernel, hot_subroutine, kernel, subroutine
from ..runtime.simd import MAGNITUDE, WIDE_LANES, Vec, bits, masked_bits, maximum, splat_wide, total
from .products import PRODUCT_ROWS, mark_products

PANEL = WIDE_LANES * TILE  # Targets that a screen takes at once.


class Marks(NamedTuple):
    """For some rows and tiles of targets, a bit for each target."""

    places: Array
    tiles: Array
    masks: Array


@subroutine
def _room_for(rows: int, targets: int) -> Marks:
    most = rows * (targets // TILE)  # Only the pages that get written take memory.
    return Marks(np.empty(most, np.int32), np.empty(most, np.int32), np.empty(most, np.int64))


@hot_kernel
def round_points(
    points: Array, rows: Array, centre: Array, scale: float, out: Array, squares: Array
) -> None:
    """Write `(points[rows] - centre) * scale` as groups x axes x lanes, and the squared norms."""
    lanes = out.shape[2]
    for place in range(rows.size):
        group, lane, row, square = place // lanes, place % lanes, rows[place], splat_wide(0.0)
        for axis in range(0, centre.size, WIDE_LANES):
            count = centre.size - axis
            x = load_padded(points, row * centre.size + axis, count, 0.0)
            x = (x - load_padded(centre, axis, count, 0.0)) * scale
            store_spaced(out, (group * centre.size + axis) * lanes + lane, count, lanes, x)
            square += x * x
        squares[place] = total(square)


@kernel
def screen_by_products(
    candidates: Array, candidate_bars: Array, tiles: Array, target_bars: Array
) -> Marks:
    """Mark where a float32 inner product exceeds the sum of two bars.

    `tiles` is tiles x axes x targets. The candidates fill whole blocks of `PRODUCT_ROWS`.
    """
    marks, size = _room_for(len(candidates) + 1, target_bars.size), 0
    masks = np.empty(PRODUCT_ROWS, np.int64)
    for tile in range(len(tiles)):
        for first in range(0, len(candidates), PRODUCT_ROWS):
            mark_products(candidates, candidate_bars, first, tiles, tile, target_bars, masks)
            for row in range(PRODUCT_ROWS):
                marks.places[size], marks.tiles[size] = first + row, tile
                marks.masks[size] = masks[row]
                size += masks[row] != 0
    return Marks(marks.places[:size], marks.tiles[:size], marks.masks[:size])


@hot_subroutine
def axis_term(difference: Vec, squared: bool) -> Vec:
    return difference * difference if squared else masked_bits(difference, MAGNITUDE)


@hot_subroutine
def _tile_mask(
    candidates: Array, place: int, tiles: Array, tile: int, radii: Array, squared: bool
) -> int:
    mask, dimensions, lanes = 0, candidates.shape[1], WIDE_LANES
    for shift in range(0, TILE, 4 * lanes):
        sum0 = sum1 = sum2 = sum3 = splat_wide(0.0)
        for axis in range(dimensions):
            at, x = (tile * dimensions + axis) * TILE + shift, candidates[place, axis]
            sum0 += axis_term(load_wide(tiles, at) - x, squared)
            sum1 += axis_term(load_wide(tiles, at + lanes) - x, squared)
            sum2 += axis_term(load_wide(tiles, at + 2 * lanes) - x, squared)
            sum3 += axis_term(load_wide(tiles, at + 3 * lanes) - x, squared)
        at = tile * TILE + shift
        low = bits(sum0 <= load_wide(radii, at)) | bits(sum1 <= load_wide(radii, at + lanes)) << 8
        high = bits(sum2 <= load_wide(radii, at + 2 * lanes))
        high |= bits(sum3 <= load_wide(radii, at + 3 * lanes)) << 8
        mask |= (low | high << 16) << shift
    return mask


@kernel
def screen_by_boxes(
    candidates: Array,
    tiles: Array,
    radii: Array,
    lows: Array,
    highs: Array,
    tile_radii: Array,
    squared: bool,
) -> Marks:
    """Sum squared or absolute differences, except for tiles whose box is out of reach.

    `tiles` is tiles x axes x targets, in whole panels. The boxes' corners are axes x tiles.
    """
    marks, size = _room_for(len(candidates), radii.size), 0
    for first in range(0, len(tiles), WIDE_LANES):
        for place in range(len(candidates)):
            to_boxes = splat_wide(0.0)
            for axis in range(candidates.shape[1]):
                at, x = axis * len(tiles) + first, candidates[place, axis]
                outside = maximum(load_wide(lows, at) - x, x - load_wide(highs, at))
                to_boxes += axis_term(maximum(outside, 0.0), squared)
            reached = bits(to_boxes <= load_wide(tile_radii, first))
            while reached:
                tile = first + trailing_zeros(reached)
                mask = _tile_mask(candidates, place, tiles, tile, radii, squared)
                marks.places[size], marks.tiles[size], marks.masks[size] = place, tile, mask
                size += mask != 0
                reached &= reached - 1
    return Marks(marks.places[:size], marks.tiles[:size], marks.masks[:size])
