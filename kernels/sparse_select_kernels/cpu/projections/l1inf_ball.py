"""Projection onto the l1,inf ball.

The projection clips each row at its own level. Every row with a positive level loses the same
mass, and the levels sum to the radius. A level is convex and piecewise linear in that mass, with
slope `-1 / count` when `count` entries are clipped, so Newton's method finds the mass from below.
"""

import math
from typing import NamedTuple

import numpy as np

from ...constants import CLIP
from ...records import Array
from ..runtime.jit import hot_subroutine, kernel
from ..runtime.simd import MAGNITUDE, WIDE_LANES, lanes_of
from ..runtime.team import Thread, barrier, start_team, team_total
from .shrink import write_run
from .threshold import (
    CHUNK,
    PARTS,
    UNLIMITED,
    Run,
    block_size,
    measure_slice,
    newton_search,
    safe_scale,
    tops_size,
)

_ROUGH_ROUNDS, _ROUGH_CHANGE, _SAMPLE_EVERY = 30, 1e-3, 16
_SHORT_ROW = 512  # A second pass over such a row, while it is in the cache, spares a later one.
_LEAST_BLOCK = 256
_ROUGH, _FIRST_EXACT, _EXACT = range(3)
_MASS, _DEPTH, _COUNT, _REACH, _NEXT, _PIECE = range(6)


class _Rows(NamedTuple):
    """What a team shares about a matrix's rows, and one thread's part in the work."""

    tops: Array
    norms: Array
    levels: Array
    counts: Array
    rates: Array  # How fast each level falls; 0 once it has reached 0.
    pieces: Array  # For each row, `_PIECE` numbers: where its last tangent is exact.
    step: Array  # The last change of the mass.
    block_tops: Array
    thread: Thread
    first: int
    last: int
    alone: Thread
    parts: Array


@hot_subroutine
def _block(length: int) -> int:
    """A row loses many entries, so small blocks could rarely be skipped."""
    return max(block_size(length, WIDE_LANES), _LEAST_BLOCK)


def scratch_size(count: int, length: int) -> int:
    return count * (5 + _PIECE + tops_size(length, _block(length), WIDE_LANES)) + 1


@kernel
def project_l1inf_balls(
    rank: int,
    size: int,
    signals: Array,
    x: Array,
    out: Array,
    start: int,
    stop: int,
    radii: Array,
    scratch: Array,
) -> None:
    """The first three arguments are a `Thread`'s, of a team that shares each matrix's rows."""
    n, thread = x.shape[1], Thread(rank, size, signals)
    rows = _Rows(
        scratch[:n], scratch[n : 2 * n], scratch[2 * n : 3 * n], scratch[3 * n : 4 * n],
        scratch[4 * n : 5 * n], scratch[5 * n :], scratch[(5 + _PIECE) * n :],
        scratch[(5 + _PIECE) * n + 1 :].view(x.dtype),
        thread, n * rank // size, n * (rank + 1) // size,
        Thread(0, 1, signals), np.empty(PARTS * (x.shape[2] // CHUNK + 1)),
    )  # fmt: skip
    for index in range(start, stop if start_team(thread) else start):
        _project(x, out, index, radii[min(index, radii.size - 1)], rows)


@hot_subroutine
def _run(x: Array, index: int, row: int) -> Run:
    length, block = x.shape[2], _block(x.shape[2])
    start = (index * x.shape[1] + row) * length
    return Run(start, length, MAGNITUDE, block, row * tops_size(length, block, lanes_of(x)))


@hot_subroutine
def _project(x: Array, out: Array, index: int, radius: float, rows: _Rows) -> None:
    scale = 1.0
    while True:
        for row in range(rows.first, rows.last):
            found = measure_slice(
                rows.alone, x, _run(x, index, row), scale, rows.block_tops, rows.parts
            )
            rows.tops[row], rows.norms[row], rows.levels[row] = found[0], found[1], found[0] * scale
            rows.pieces[_PIECE * row + _COUNT] = math.nan
        barrier(rows.thread)
        top = norm = 0.0
        for row_top in rows.tops:
            top, norm = max(top, row_top), norm + row_top
        barrier(rows.thread)
        if safe_scale(x, top) == scale:
            break
        scale = safe_scale(x, top)
    if norm > radius > 0:
        _find_levels(x, index, radius * scale, scale, rows)
    for row in range(rows.first, rows.last):
        level = rows.tops[row] if norm <= radius else rows.levels[row] / scale if radius else 0.0
        level = math.nan if math.isnan(norm) else level
        write_run(rows.alone, CLIP, x, out, _run(x, index, row), rows.block_tops, level, 0.0)


@hot_subroutine
def _linearise_rows(
    x: Array, index: int, scale: float, rows: _Rows, mass: float, every: int, stage: int
) -> int:
    """Set the level and rate of one row in `every` at `mass`, and count those on a new piece."""
    heaviest, changes = 0.0, 0
    rough_passes = 2 if x.shape[2] <= _SHORT_ROW else 1
    for row in range(0, rows.tops.size, every):
        heaviest = max(heaviest, rows.norms[row])
    for row in range((rows.first + every - 1) // every * every, rows.last, every):
        top, count = rows.tops[row], 0.0
        guess = min(max(top * scale - rows.levels[row], 0.0), mass)
        # A tangent reaches 0 before its level does, so the norm decides which rows are gone.
        rows.levels[row] = rows.rates[row] = 0.0
        if rows.norms[row] > mass or rows.norms[row] == heaviest:
            piece = rows.pieces[_PIECE * row :]
            count = piece[_COUNT]
            depth = piece[_DEPTH] + (mass - piece[_MASS]) / count
            if not (piece[_REACH] <= depth < piece[_NEXT] and 2 * mass >= piece[_MASS]):
                depth, count, piece[_REACH], piece[_NEXT] = newton_search(
                    rows.alone, x, _run(x, index, row), rows.block_tops, rows.parts, top, scale,
                    mass, guess, math.inf, rough_passes if stage == _ROUGH else UNLIMITED, 1, True,
                )[:4]  # fmt: skip
                piece[_MASS], piece[_DEPTH], piece[_COUNT] = mass, depth, count
            level = top * scale - depth
            rows.levels[row] = level if stage == _ROUGH else max(level, 0.0)
            rows.rates[row] = 1.0 / count
            # Among exact rounds the mass only grows, so a smaller count is rounding.
            count = max(count, rows.counts[row]) if stage == _EXACT else count
            changes += count != rows.counts[row]
        if count or stage != _EXACT:
            rows.counts[row] = count
    return changes


@hot_subroutine
def _move_mass(rows: _Rows, radius: float, changes: int) -> tuple[float, int]:
    """Follow the whole team's tangents: the step of the mass, and the team's `changes`."""
    changes = team_total(rows.thread, changes)
    if rows.thread.rank == 0:
        rows.step[0] = _lower_levels(rows.levels, rows.rates, radius)
    barrier(rows.thread)
    return rows.step[0], changes


@hot_subroutine
def _find_levels(x: Array, index: int, radius: float, scale: float, rows: _Rows) -> None:
    """Lower `rows.levels` from the tops: roughly on a sample, roughly on all rows, then exactly."""
    count = rows.levels.size
    every = _SAMPLE_EVERY if count >= 4 * _SAMPLE_EVERY else 1
    share = radius * (((count - 1) // every + 1) / count)
    for row in range(rows.first, rows.last):
        rows.rates[row] = row % every == 0
    mass = max(_move_mass(rows, share, 0)[0], 0.0)
    while True:
        for _ in range(_ROUGH_ROUNDS):
            _linearise_rows(x, index, scale, rows, mass, every, _ROUGH)
            step = _move_mass(rows, share, 0)[0]
            mass = max(mass + step, 0.0)
            if abs(step) <= _ROUGH_CHANGE * mass:
                break
        if every == 1:
            break
        for row in range(rows.first, rows.last):
            rows.levels[row] = rows.levels[row] if row % every == 0 else radius / count
        every, share = 1, radius
    stage, changes = _FIRST_EXACT, 1
    while changes:
        changes = _linearise_rows(x, index, scale, rows, mass, every, stage)
        step, changes = _move_mass(rows, radius, changes)
        mass, stage = max(mass + step, 0.0), _EXACT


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
