"""Threshold projections with one slice in each vector lane: short slices, and any axis."""

import numpy as np

from ...constants import SIMPLEX
from ...records import Array
from ..runtime.access import load_padded, load_wide, prefetch, store, store_some
from ..runtime.jit import hot_kernel, inlined
from ..runtime.simd import (
    WHOLE,
    WIDE_LANES,
    Vec,
    bits,
    masked_bits,
    maximum,
    minimum,
    splat_wide,
    where,
)
from .shrink import apply_threshold, height_bits
from .threshold import DENSE, HUGE, SHRINK, add_gaps
from .tiles import rows_from_tile, rows_into_tile

_SHORT_SUM = 128 * WIDE_LANES
_BLOCK, _FEW, _ROWS_AHEAD = 16, 4, 8
_TILE_ENTRIES, _WIDEST_TILE, _NARROWEST_TILE = 2**15, 128, 32


@inlined
def _newton_search(
    values: Array,
    start: int,
    end: int,
    heights: int,
    top: Vec,
    scale: Vec,
    mass: Vec,
    depth: Vec,
    limit: Vec,
) -> tuple[Vec, Vec]:
    """`threshold.newton_search`, in each lane."""
    while True:
        gaps = count = widest = splat_wide(0.0)
        for block in range(start, end, _SHORT_SUM):
            block_gaps = splat_wide(0.0)
            for place in range(block, min(block + _SHORT_SUM, end), WIDE_LANES):
                gap = top * scale - masked_bits(load_wide(values, place), heights) * scale
                block_gaps, count, widest = add_gaps(gap, depth, block_gaps, count, widest)
            gaps += block_gaps
        guess = depth
        depth = limit = minimum((mass + gaps) / count, limit)
        if not bits(widest > depth) | bits(depth > guess):
            return depth, count


@inlined
def _project_lanes(
    kind: int, tile: Array, tops: Array, start: int, end: int, radius: Vec, guess: Vec
) -> Vec:
    """Project the slices interleaved in `tile[start:end]` in place. Returns the next guess."""
    heights, maxima = height_bits(kind), 0
    top, norm = splat_wide(-np.inf), splat_wide(0.0)
    for block in range(start, end, _BLOCK * WIDE_LANES):
        block_top = splat_wide(-np.inf)
        for place in range(block, min(block + _BLOCK * WIDE_LANES, end), WIDE_LANES):
            height = masked_bits(load_wide(tile, place), heights)
            block_top, norm = maximum(height, block_top), norm + maximum(0.0, height)
        store(tops, maxima, block_top)
        top, maxima = maximum(block_top, top), maxima + WIDE_LANES
    top = where(norm <= np.inf, top + top * 0.0, np.nan)  # NaN unless all is finite or masked.

    scale = where(radius > HUGE, SHRINK, 1.0)
    limit = mass = minimum(radius * scale, HUGE * 2.0**100)
    if maxima > 2 * WIDE_LANES and bits(guess > HUGE):
        limit = _newton_search(tops, 0, maxima, WHOLE, top, scale, mass, mass, mass)[0]
    depth, count = _newton_search(
        tile, start, end, heights, top, scale, mass, minimum(guess, limit), limit
    )
    guess = where(count * (DENSE * WIDE_LANES) > end - start, depth, np.inf)
    guess = where(count > _FEW, guess, np.inf)

    depth = depth / scale
    if kind != SIMPLEX:
        depth = where(norm <= radius, top, minimum(depth, top))
        top, depth = where(top <= depth, 0.0, top), where(top <= depth, 0.0, depth)
    for place in range(start, end, WIDE_LANES):
        store(tile, place, apply_threshold(kind, load_wide(tile, place), top, depth))
    return guess


def tile_width(length: int, inner: int) -> int:
    """Slices to handle together: wide, for whole cache lines, but within the cache."""
    if inner == 1:
        return WIDE_LANES
    wanted = min(
        max(_TILE_ENTRIES // length, _NARROWEST_TILE), _WIDEST_TILE, inner + WIDE_LANES - 1
    )
    return wanted // WIDE_LANES * WIDE_LANES


@hot_kernel
def project_lanes(
    x: Array, out: Array, start: int, stop: int, radii: Array, kind: int, width: int, scratch: Array
) -> None:
    """`scratch` holds `room * (width + 1)` values, where the room is a slice's `tile_length`."""
    length, inner = x.shape[1], x.shape[2]
    span, guess = length * WIDE_LANES, splat_wide(np.inf)
    tile, tops = scratch, scratch[scratch.size // (width + 1) * width :]
    while start < stop:
        count, origin = min(width, stop - start), start * length
        if inner == 1:
            rows_into_tile(x, origin, count, length, tile)
        else:
            outer, column = divmod(start, inner)
            count, origin = min(count, inner - column), outer * length * inner + column
            for k in range(length):
                for lane in range(0, count, WIDE_LANES):
                    prefetch(x, origin + (k + _ROWS_AHEAD) * inner + lane)
                    values = load_padded(x, origin + k * inner + lane, count - lane, 0.0)
                    store(tile, lane * length + k * WIDE_LANES, values)
        for lane in range(0, count, WIDE_LANES):
            radius, first = splat_wide(radii[0]), lane * length
            if radii.size > 1:
                radius = load_padded(radii, start + lane, count - lane, 0.0)
            guess = _project_lanes(kind, tile, tops, first, first + span, radius, guess)
        if inner == 1:
            rows_from_tile(tile, out, origin, count, length)
        else:
            for k in range(length):
                for lane in range(0, count, WIDE_LANES):
                    prefetch(out, origin + (k + _ROWS_AHEAD) * inner + lane)
                    values = load_wide(tile, lane * length + k * WIDE_LANES)
                    store_some(out, origin + k * inner + lane, count - lane, values)
        start += count
