"""Projection onto the l1,inf ball.

The projection clips each row at its own level. Every row with a positive level loses the same
mass, and the levels sum to the radius. A level is convex and piecewise linear in that mass, with
slope `-1 / count` when `count` entries are clipped, so Newton's method finds the mass from below.
"""

import math
from typing import NamedTuple

import numpy as np

from ..jit import Array, hot_subroutine, kernel
from ..simd import MAGNITUDE
from ..team import BALLOTS, Member
from .shrink import CLIP, write_run
from .threshold import (
    CHUNK,
    PARTS,
    UNLIMITED,
    Run,
    block_size,
    descend,
    safe_scale,
    survey,
    tops_size,
)

_ROUGH_ROUNDS, _ROUGH_CHANGE, _SAMPLE_EVERY = 30, 1e-3, 16


class _Rows(NamedTuple):
    tops: Array
    norms: Array
    levels: Array
    counts: Array
    rates: Array  # How fast each level falls; 0 once it has reached 0.
    block_tops: Array
    parts: Array


@hot_subroutine
def _run(x: Array, index: int, row: int) -> Run:
    length = x.shape[2]
    start = (index * x.shape[1] + row) * length
    return Run(start, length, MAGNITUDE, block_size(length), row * tops_size(length))


@kernel
def project_l1inf_balls(x: Array, out: Array, start: int, stop: int, radii: Array) -> None:
    """Project the matrices `x[start:stop]` onto `sum_i max_j |z_ij| <= radius`."""
    count, length = x.shape[1], x.shape[2]
    rows = _Rows(
        np.empty(count), np.empty(count), np.empty(count), np.empty(count), np.empty(count),
        np.empty(count * tops_size(length)), np.empty(PARTS * (length // CHUNK + 1)),
    )  # fmt: skip
    alone = Member(0, 1, np.zeros(BALLOTS + 1, np.int64))
    for index in range(start, stop):
        _project(alone, x, out, index, radii[min(index, radii.size - 1)], rows)


@hot_subroutine
def _project(alone: Member, x: Array, out: Array, index: int, radius: float, rows: _Rows) -> None:
    scale = 1.0
    while True:
        top = norm = 0.0
        for row in range(rows.tops.size):
            run = _run(x, index, row)
            rows.tops[row], rows.norms[row], _ = survey(
                alone, x, run, scale, rows.block_tops, rows.parts
            )
            top, norm = max(top, rows.tops[row]), norm + rows.tops[row]
            rows.levels[row] = rows.tops[row] * scale
        if safe_scale(top) == scale:
            break
        scale = safe_scale(top)
    if norm > radius > 0:
        _find_levels(alone, x, index, radius * scale, scale, rows)
    for row in range(rows.tops.size):
        level = rows.tops[row] if norm <= radius else rows.levels[row] / scale if radius else 0.0
        level = math.nan if math.isnan(norm) else level
        write_run(alone, CLIP, x, out, _run(x, index, row), rows.block_tops, level, 0.0)


@hot_subroutine
def _draw_tangents(
    alone: Member,
    x: Array,
    index: int,
    scale: float,
    rows: _Rows,
    mass: float,
    every: int,
    passes: int,
) -> bool:
    """Set the level and rate of one row in `every` at `mass`. True if any clips more entries."""
    heaviest, has_grown = 0.0, False
    for row in range(0, rows.tops.size, every):
        heaviest = max(heaviest, rows.norms[row])
    for row in range(0, rows.tops.size, every):
        top = rows.tops[row]
        guess = min(max(top * scale - rows.levels[row], 0.0), mass)
        # A tangent reaches 0 before its level does, so the norm decides which rows are gone.
        rows.levels[row] = rows.rates[row] = 0.0
        if rows.norms[row] > mass or rows.norms[row] == heaviest:
            depth, count = descend(
                alone, x, _run(x, index, row), rows.block_tops, rows.parts,
                top, scale, mass, guess, math.inf, passes, 1,
            )  # fmt: skip
            rows.levels[row], rows.rates[row] = top * scale - depth, 1.0 / count
            if passes == UNLIMITED:
                has_grown |= count > rows.counts[row]
                rows.levels[row] = max(rows.levels[row], 0.0)
                rows.counts[row] = max(count, rows.counts[row])
    return has_grown


@hot_subroutine
def _find_levels(
    alone: Member, x: Array, index: int, radius: float, scale: float, rows: _Rows
) -> None:
    """Lower `rows.levels` from the tops: roughly on a sample, roughly on all rows, then exactly."""
    levels, count, mass = rows.levels, rows.levels.size, 0.0
    every = _SAMPLE_EVERY if count >= 4 * _SAMPLE_EVERY else 1
    sampled = (count - 1) // every + 1
    for row in range(count):
        rows.counts[row], rows.rates[row] = 0.0, row % every == 0
    share = radius * (sampled / count)
    mass = max(_lower_levels(levels, rows.rates, share), 0.0)
    while True:
        for _ in range(_ROUGH_ROUNDS):
            _draw_tangents(alone, x, index, scale, rows, mass, every, 1)
            step = _lower_levels(levels, rows.rates, share)
            mass = max(mass + step, 0.0)
            if abs(step) <= _ROUGH_CHANGE * mass:
                break
        if every == 1:
            break
        for row in range(count):
            levels[row] = levels[row] if row % every == 0 else radius / count
        every, share = 1, radius
    has_grown = True
    while has_grown:
        has_grown = _draw_tangents(alone, x, index, scale, rows, mass, every, UNLIMITED)
        mass = max(mass + _lower_levels(levels, rows.rates, radius), 0.0)


@hot_subroutine
def _lower_levels(levels: Array, rates: Array, radius: float) -> float:
    """Move the levels along their tangents until they sum to `radius`; return the added mass.

    Correcting the levels, and not deriving them from the mass, keeps their sum accurate when the
    radius is tiny beside the entries.
    """
    mass = 0.0
    previous_total = math.inf
    while True:
        total = rate = last_zero = 0.0
        for row in range(len(levels)):
            if rates[row] > 0.0:
                total += levels[row]
                rate += rates[row]
                last_zero = max(last_zero, levels[row] / rates[row])
        step = (total - radius) / rate
        mass += step

        # A step that cancels most of the total leaves a rounding error worth another pass.
        again = 2.0 * radius < total < previous_total
        previous_total = total
        for row in range(len(levels)):
            lowered = levels[row] - step * rates[row]
            # Only rounding can take the last rows below 0, so those stay.
            if lowered < 0.0 and levels[row] / rates[row] < last_zero:
                rates[row] = 0.0
                previous_total = math.inf
                again = True
            levels[row] = max(lowered, 0.0)
        if not again:
            return mass
