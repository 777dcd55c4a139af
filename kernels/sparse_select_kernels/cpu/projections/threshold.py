"""The threshold search behind the simplex, the l1 ball, its dual prox and the l1,inf ball.

An entry's height is its value or its magnitude, and its gap is how far that lies below the top.
The search solves `sum max(depth - gap, 0) = mass` by Newton's method: one step from anywhere
lands at or beyond the root, later steps only come back, and it is exact once no entry is left to
drop. Measuring from the top keeps a small mass accurate among large values.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array
from ..runtime.access import load_padded, load_wide, prefetch, store
from ..runtime.jit import inlined
from ..runtime.simd import (
    WHOLE,
    WIDE_LANES,
    Vec,
    bits,
    largest,
    masked_bits,
    maximum,
    minimum,
    smallest,
    splat_wide,
    total,
    where,
)
from ..runtime.team import Thread, barrier

CHUNK = 2**14  # Entries behind each partial sum, which is also a thread's unit of work.
PARTS = 4
UNLIMITED = 2**62
HUGE, SHRINK = 2.0**900, 2.0**-124  # Sums are scaled down, by a power of two, to stay finite.
DENSE = 12  # With one entry in so many above its threshold, a slice's depth suits the next.
_SAMPLE_EVERY, _AHEAD = 16, 512


class Run(NamedTuple):
    """Where a contiguous slice lies, and where its blocks keep a vector of lane maxima each."""

    start: int
    length: int
    height_bits: int
    block: int
    tops_start: int


@inlined
def block_size(length: int) -> int:
    return 64 if length <= 512 else 256 if length <= 2**16 else 1024


@inlined
def tops_size(length: int) -> int:
    return ((length - 1) // block_size(length) + 1) * WIDE_LANES


@inlined
def safe_scale(magnitude: float) -> float:
    return SHRINK if magnitude > HUGE else 1.0


@inlined
def add_gaps(gap: Vec, depth: Vec, gaps: Vec, count: Vec, widest: Vec) -> tuple[Vec, Vec, Vec]:
    """Add the gaps that are within `depth` to their sum, count and maximum."""
    is_in = gap <= depth
    gap = where(is_in, gap, 0.0)
    return gaps + gap, count + where(is_in, 1.0, 0.0), maximum(gap, widest)


@inlined
def own_chunks(thread: Thread, length: int) -> tuple[int, int]:
    chunks = (length + CHUNK - 1) // CHUNK
    if thread.size == 1:
        return 0, chunks
    return chunks * thread.rank // thread.size, chunks * (thread.rank + 1) // thread.size


@inlined
def _combined(thread: Thread, parts: Array, length: int) -> tuple[float, float, float, float]:
    """Two sums and two maxima over all threads' chunks."""
    barrier(thread)
    first, second, highest, other = parts[0], parts[1], parts[2], parts[3]
    for place in range(PARTS, (length + CHUNK - 1) // CHUNK * PARTS, PARTS):
        first, second = first + parts[place], second + parts[place + 1]
        highest, other = max(highest, parts[place + 2]), max(other, parts[place + 3])
    barrier(thread)
    return first, second, highest, other


@inlined
def measure_slice(
    thread: Thread, x: Array, run: Run, scale: float, tops: Array, parts: Array
) -> tuple[float, float, float]:
    """Fill `tops`, and measure the slice.

    Returns the top (NaN unless it is finite), the sum of the positive heights, and the greatest
    height that `tops` leaves out.
    """
    padding, (first, last) = (
        -np.inf if run.height_bits == WHOLE else 0.0,
        own_chunks(thread, run.length),
    )
    for chunk in range(first, last):
        top, runner_up, positive = splat_wide(-np.inf), splat_wide(-np.inf), splat_wide(0.0)
        start, end = chunk * CHUNK, min((chunk + 1) * CHUNK, run.length)
        place = run.tops_start + (start // run.block * WIDE_LANES if chunk else 0)
        while start < end:
            block_top = splat_wide(-np.inf)
            for i in range(start, min(start + run.block, end), WIDE_LANES):
                height = masked_bits(
                    load_padded(x, run.start + i, end - i, padding), run.height_bits
                )
                runner_up = maximum(minimum(height, block_top), runner_up)
                prefetch(x, run.start + i + _AHEAD)
                block_top = maximum(height, block_top)
                positive += scale * maximum(0.0, height)  # This order keeps a NaN.
            store(tops, place, block_top)
            top, start, place = maximum(block_top, top), start + run.block, place + WIDE_LANES
        parts[PARTS * chunk], parts[PARTS * chunk + 2] = total(positive), largest(top)
        parts[PARTS * chunk + 3] = largest(runner_up)
    norm, _, highest, left_out = _combined(thread, parts, run.length)
    return highest if abs(highest) < np.inf and norm == norm else np.nan, norm, left_out


@inlined
def newton_search(
    thread: Thread,
    x: Array,
    run: Run,
    tops: Array,
    parts: Array,
    top: float,
    scale: float,
    mass: float,
    depth: float,
    limit: float,
    passes: int,
    every: int,
    finds_next: bool,
) -> tuple[float, float, float, float]:
    """The root, from a guess `depth` and a true `limit`, and the piece of the sum that it is from.

    That is the count of entries, their widest gap, and, with `finds_next`, the narrowest other gap.

    `mass` and the depths are `scale` times their true size. Blocks that `tops` rules out are not
    read, nor, for a sample, all but one in `every`.
    """
    first, last = own_chunks(thread, run.length)
    while True:
        for chunk in range(first, last):
            gaps = count = widest = splat_wide(0.0)
            beyond = splat_wide(np.inf)
            start, end = chunk * CHUNK, min((chunk + 1) * CHUNK, run.length)
            place = run.tops_start + (start // run.block * WIDE_LANES if chunk else 0)
            while start < end:
                nearest = splat_wide(-np.inf)
                if run.tops_start >= 0:
                    nearest = top * scale - load_wide(tops, place) * scale
                if bits(nearest <= depth):
                    block_gaps = splat_wide(0.0)  # Short sums, or rounding adds up over ties.
                    for i in range(start, min(start + run.block, end), WIDE_LANES):
                        value = load_padded(x, run.start + i, end - i, np.nan)
                        gap = top * scale - masked_bits(value, run.height_bits) * scale
                        block_gaps, count, widest = add_gaps(gap, depth, block_gaps, count, widest)
                        if finds_next:
                            beyond = minimum(where(gap > depth, gap, np.inf), beyond)
                    gaps += block_gaps
                elif finds_next:
                    beyond = minimum(nearest, beyond)
                start, place = start + every * run.block, place + every * WIDE_LANES
            parts[PARTS * chunk], parts[PARTS * chunk + 1] = total(gaps), total(count)
            parts[PARTS * chunk + 2] = largest(widest)
            if finds_next:
                parts[PARTS * chunk + 3] = -smallest(beyond)
        gap_sum, within, reach, following = _combined(thread, parts, run.length)
        guess, passes = depth, passes - 1
        depth = limit = min((mass + gap_sum) / within, limit)
        if reach <= depth <= guess or not passes:
            return depth, within, reach, -following


@inlined
def find_depth(
    thread: Thread,
    x: Array,
    run: Run,
    tops: Array,
    parts: Array,
    top: float,
    left_out: float,
    mass: float,
    guess: float,
) -> tuple[float, float]:
    """The depth of a surveyed slice and its count, from a `guess` if that is positive.

    Otherwise the blocks' maxima give a limit, which for a sparse result is often the root. If
    most of them are within it, the result is dense, and a sample gives the guess.
    """
    scale = safe_scale(mass)
    mass, guess = mass * scale, guess * scale
    limit = mass
    if not guess > 0:
        maxima = Run(run.tops_start, tops_size(run.length), WHOLE, run.block, -1)
        guess, within = newton_search(
            thread, tops, maxima, tops, parts, top, scale, mass, mass, mass, UNLIMITED, 1, False
        )[:2]
        # Zeros that pad a last block of magnitudes are no entries, so they prove nothing.
        limit = guess if run.height_bits == WHOLE or guess < top * scale else mass
        if limit == guess < top * scale - left_out * scale:
            return guess / scale, within
        if 2 * within > maxima.length and run.length >= _SAMPLE_EVERY * run.block:
            share = mass / _SAMPLE_EVERY
            guess = newton_search(
                thread,
                x,
                run,
                tops,
                parts,
                top,
                scale,
                share,
                guess,
                guess,
                6,
                _SAMPLE_EVERY,
                False,
            )[0]
    depth, within = newton_search(
        thread, x, run, tops, parts, top, scale, mass, min(guess, limit), limit, UNLIMITED, 1, False
    )[:2]
    return depth / scale, within
