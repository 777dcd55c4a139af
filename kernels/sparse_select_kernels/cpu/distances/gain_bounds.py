"""One upper bound on the gains of many nearby candidates, in up to three dimensions.

A cost is convex in the candidate's position, so it lies above its tangent at a centre c. For a
candidate at c + delta, with |delta| <= r, target j therefore adds at most `max(a - u . delta, 0)`,
where a is `price - cost` at c and u is the cost's gradient. With `s = |u| r`, that lies below its
chord over the range of `u . delta`:

    max(a - u . delta, 0) <= theta (max(a, s) - u . delta),
    theta = clip((a + s) / 2 s, 0, 1).

The sum over j is affine in delta, and is too high only by terms in r squared.
"""

from typing import NamedTuple

import numpy as np

from ...constants import TILE
from ...records import Array
from ..runtime.access import load_wide, store
from ..runtime.jit import hot_kernel, hot_subroutine, inlined
from ..runtime.simd import (
    MAGNITUDE,
    WIDE_LANES,
    Vec,
    bits,
    copy_sign,
    masked_bits,
    maximum,
    minimum,
    splat_wide,
    square_root,
    total,
    where,
)

GROUP = 64  # Tiles behind one box of the upper level.
_ROUNDING = 1e-9  # Of the sum of the terms' sizes. It covers sums of ten million.


class PricedTargets(NamedTuple):
    """Targets in tiles. A box is its lowest corner, its highest, and how far its prices reach."""

    x: Array
    y: Array
    z: Array
    weight: Array
    price: Array
    tile_boxes: Array
    group_boxes: Array
    # The cost is at least the sum of these times the distance to the powers 1, 2, 3, 5 and 7.
    series: Array
    is_manhattan: bool
    is_euclidean: bool  # Then the series is just the distance.


class Candidates(NamedTuple):
    points: Array
    break_even: Array  # A candidate's profit is its gain less this; +inf if it is excluded.
    bounds: Array  # On each one's gain.


Point = tuple[float, float, float]


@inlined
def _length(x: float, y: float, z: float, is_manhattan: bool) -> float:
    return abs(x) + abs(y) + abs(z) if is_manhattan else np.sqrt(x * x + y * y + z * z)


@inlined
def _reaches(boxes: Array, box: int, centre: Point, radius: float, is_manhattan: bool) -> bool:
    x = max(max(boxes[box, 0] - centre[0], centre[0] - boxes[box, 3]), 0.0)
    y = max(max(boxes[box, 1] - centre[1], centre[1] - boxes[box, 4]), 0.0)
    z = max(max(boxes[box, 2] - centre[2], centre[2] - boxes[box, 5]), 0.0)
    return _length(x, y, z, is_manhattan) <= (boxes[box, 6] + radius) * (1 + _ROUNDING)


@hot_subroutine
def _near_tiles(targets: PricedTargets, centre: Point, radius: float, tiles: Array) -> int:
    count = 0
    for group in range(len(targets.group_boxes)):
        if _reaches(targets.group_boxes, group, centre, radius, targets.is_manhattan):
            for tile in range(group * GROUP, min((group + 1) * GROUP, len(targets.tile_boxes))):
                tiles[count] = tile
                count += _reaches(targets.tile_boxes, tile, centre, radius, targets.is_manhattan)
    return count


@inlined
def _tangents(targets: PricedTargets, at: int, centre: Point) -> tuple[Vec, Vec, Vec, Vec, Vec]:
    """For a vector of targets: a, the size of u, and u."""
    x, y = centre[0] - load_wide(targets.x, at), centre[1] - load_wide(targets.y, at)
    z, weight = centre[2] - load_wide(targets.z, at), load_wide(targets.weight, at)
    if targets.is_manhattan:
        length = masked_bits(x, MAGNITUDE) + masked_bits(y, MAGNITUDE) + masked_bits(z, MAGNITUDE)
        surplus = load_wide(targets.price, at) - weight * length
        return surplus, weight, copy_sign(weight, x), copy_sign(weight, y), copy_sign(weight, z)
    c, square = targets.series, x * x + y * y + z * z
    length = square_root(square)
    cost, slope = length, weight
    if not targets.is_euclidean:
        cost = length * (c[0] + square * (c[2] + square * (c[3] + square * c[4]))) + c[1] * square
        slope = c[0] + square * (3 * c[2] + square * (5 * c[3] + square * (7 * c[4])))
        slope = weight * (slope + 2 * c[1] * length)
    scale = where(length > 1e-150, slope / length, 0.0)
    return load_wide(targets.price, at) - weight * cost, slope, scale * x, scale * y, scale * z


@hot_subroutine
def _centre_and_radius(
    points: Array, first: int, last: int, is_manhattan: bool
) -> tuple[int, float]:
    """The point of the range that is nearest to its mean, and the furthest that another is."""
    x = y = z = 0.0
    for i in range(first, last):
        x, y, z = x + points[i, 0], y + points[i, 1], z + points[i, 2]
    x, y, z = x / (last - first), y / (last - first), z / (last - first)
    centre, least, radius = first, np.inf, 0.0
    for i in range(first, last):
        length = _length(points[i, 0] - x, points[i, 1] - y, points[i, 2] - z, True)
        if length < least:
            centre, least = i, length
    x, y, z = points[centre, 0], points[centre, 1], points[centre, 2]
    for i in range(first, last):
        radius = max(
            radius, _length(points[i, 0] - x, points[i, 1] - y, points[i, 2] - z, is_manhattan)
        )
    return centre, radius * (1 + _ROUNDING)


@hot_kernel
def bound_gains(
    targets: PricedTargets,
    candidates: Candidates,
    ranges: Array,
    lowers_prices: bool,
    tiles: Array,
    out: Array,
) -> None:
    """Tighten the bounds of the candidates in each of `ranges`.

    A line of `out` gets the highest bound on a profit, the profit at the centre, and the share
    of the centre's gain by which its bound is too high. With `lowers_prices`, a centre that makes a
    profit then shrinks every `price - cost` until it makes none.
    """
    points = candidates.points
    for node in range(len(ranges)):
        first, last = ranges[node, 0], ranges[node, 1]
        middle, radius = _centre_and_radius(points, first, last, targets.is_manhattan)
        centre = points[middle, 0], points[middle, 1], points[middle, 2]
        count = _near_tiles(targets, centre, radius, tiles)
        gains = constant = size = along_x = along_y = along_z = splat_wide(0.0)
        for place in range(count):
            for at in range(tiles[place] * TILE, (tiles[place] + 1) * TILE, WIDE_LANES):
                a, slope, ux, uy, uz = _tangents(targets, at, centre)
                s = slope * radius
                size += load_wide(targets.price, at) + s
                if not bits(a + s > 0.0):
                    continue
                theta = splat_wide(1.0)
                if bits(a < s):
                    theta = minimum(maximum((a + s) / (s + s), 0.0), 1.0)  # 0 / 0 gives 0.
                gains += maximum(a, 0.0)
                constant += theta * maximum(a, s)
                along_x, along_y = along_x + theta * ux, along_y + theta * uy
                along_z += theta * uz
        gain, bound = total(gains), total(constant) + _ROUNDING * total(size)
        x, y, z, highest = total(along_x), total(along_y), total(along_z), -np.inf
        for i in range(first, last):
            fall = (
                x * (points[i, 0] - centre[0])
                + y * (points[i, 1] - centre[1])
                + z * (points[i, 2] - centre[2])
            )
            candidates.bounds[i] = min(candidates.bounds[i], max(bound - fall, 0.0))
            highest = max(highest, candidates.bounds[i] - candidates.break_even[i])
        profit = gain - candidates.break_even[middle]
        out[node, 0], out[node, 1], out[node, 2] = highest, profit, (bound - gain) / gain
        for place in range(count if lowers_prices and profit > 0 else 0):
            for at in range(tiles[place] * TILE, (tiles[place] + 1) * TILE, WIDE_LANES):
                surplus = maximum(_tangents(targets, at, centre)[0], 0.0)
                store(targets.price, at, load_wide(targets.price, at) - profit / gain * surplus)
