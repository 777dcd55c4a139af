"""The threshold search behind the simplex, the l1 ball, its dual prox and the l1,inf ball.

An entry's height is its value or its magnitude, and its gap is how far that lies below the top.
The search solves `sum max(depth - gap, 0) = mass` by Newton's method: one step from anywhere
lands at or beyond the root, later steps only come back, and it is exact once no entry is left to
drop. Measuring from the top keeps a small mass accurate among large values.

Entries are handled in their own precision, and so are the sums over a short block. Longer sums are
in float64. Where the rounding of the depth would add up over many small results, the search is
repeated with gaps that are measured from the threshold just found.
"""

from typing import NamedTuple

import numpy as np

from ...records import Array
from ..runtime.access import load_native, load_wide, prefetch, store
from ..runtime.jit import inlined
from ..runtime.simd import (
    WHOLE,
    Vec,
    bits,
    in_float64,
    lanes_of,
    largest,
    masked_bits,
    maximum,
    minimum,
    native,
    smallest,
    total,
    where,
)
from ..runtime.team import Thread, barrier

CHUNK = 2**14  # Entries behind each partial sum, which is also a thread's unit of work.
PARTS = 4
UNLIMITED = 2**62
SHRINK = 2.0**-48  # Huge numbers are scaled down by it, so that their sums stay finite.
DENSE = 12  # With one entry in so many above its threshold, a slice's depth suits the next.
_SUM_ERROR = 2.0**-19  # Of the mass: the most that one rounding of the depth may add up to.
_SAMPLE_EVERY, _SAMPLE_PASSES = 16, 6
_AHEAD = 512


class Run(NamedTuple):
    """Where a contiguous slice lies, and where its blocks keep a vector of lane maxima each."""

    start: int
    length: int
    height_bits: int
    block: int
    tops_start: int


class Root(NamedTuple):
    """A depth, and the linear piece of the sum that it lies on."""

    depth: float
    within: float  # How many entries are within the depth.
    reach: float  # Their widest gap.
    following: float  # The narrowest other gap, if it was asked for.
    shortfall: float  # What rounding leaves missing from the mass.


@inlined
def block_size(length: int, lanes: int) -> int:
    return 8 * lanes if length <= 512 else 256 if length <= 2**16 else 1024


@inlined
def tops_size(length: int, block: int, lanes: int) -> int:
    return ((length - 1) // block + 1) * lanes


@inlined
def huge(x: Array) -> float:
    return float(np.finfo(x.dtype).max) * SHRINK


@inlined
def safe_scale(x: Array, magnitude: float) -> float:
    return SHRINK if magnitude > huge(x) else 1.0


@inlined
def largest_mass(x: Array) -> float:
    """A scaled mass beyond this overflows the result, or exceeds any norm."""
    return float(np.finfo(x.dtype).max) / 256


@inlined
def rounded(x: Array, value: float) -> float:
    return np.float64(x.dtype.type(value))


@inlined
def is_coarse(x: Array, depth: Vec, count: Vec, shortfall: Vec, mass: Vec) -> Vec:
    """Whether the depth has too few digits for the results to sum to the mass."""
    return count * (depth * float(np.finfo(x.dtype).eps)) + shortfall > mass * _SUM_ERROR


@inlined
def add_gaps(gap: Vec, depth: Vec, gaps: Vec, count: Vec, widest: Vec) -> tuple[Vec, Vec, Vec]:
    """Add the gaps that are within `depth` to their sum, count and maximum."""
    is_in = gap <= depth
    return (
        gaps + where(is_in, gap, 0.0),
        where(is_in, count + 1.0, count),
        maximum(where(is_in, gap, -np.inf), widest),
    )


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
    padding = -np.inf if run.height_bits == WHOLE else 0.0
    lanes, (first, last) = lanes_of(x), own_chunks(thread, run.length)
    for chunk in range(first, last):
        top, runner_up = native(x, -np.inf), native(x, -np.inf)
        positive = in_float64(native(x, 0.0))
        start, end = chunk * CHUNK, min((chunk + 1) * CHUNK, run.length)
        place = run.tops_start + (start // run.block * lanes if chunk else 0)
        while start < end:
            block_top, block_sum = native(x, -np.inf), native(x, 0.0)
            for i in range(start, min(start + run.block, end), lanes):
                value = load_native(x, run.start + i, end - i, padding)
                height = masked_bits(value, run.height_bits)
                runner_up = maximum(minimum(height, block_top), runner_up)
                prefetch(x, run.start + i + _AHEAD * lanes // 8)
                block_top = maximum(height, block_top)
                block_sum += scale * maximum(0.0, height)  # This order keeps a NaN.
            store(tops, place, block_top)
            top, positive = maximum(block_top, top), positive + in_float64(block_sum)
            start, place = start + run.block, place + lanes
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
) -> Root:
    """The root, from a guess `depth` and a true `limit`.

    `mass` and the depths are `scale` times their true size. Blocks that `tops` rules out are not
    read, nor, for a sample, all but one in `every`.
    """
    lanes, (first, last) = lanes_of(x), own_chunks(thread, run.length)
    depth = rounded(x, depth)
    while True:
        for chunk in range(first, last):
            count, widest, beyond = native(x, 0.0), native(x, -np.inf), native(x, np.inf)
            gaps = in_float64(count)
            start, end = chunk * CHUNK, min((chunk + 1) * CHUNK, run.length)
            place = run.tops_start + (start // run.block * lanes if chunk else 0)
            while start < end:
                nearest = native(x, -np.inf)
                if run.tops_start >= 0:
                    nearest = top * scale - load_wide(tops, place) * scale
                if bits(nearest <= depth):
                    block_gaps = native(x, 0.0)  # Short sums, or rounding adds up over ties.
                    for i in range(start, min(start + run.block, end), lanes):
                        value = load_native(x, run.start + i, end - i, np.nan)
                        gap = top * scale - masked_bits(value, run.height_bits) * scale
                        block_gaps, count, widest = add_gaps(gap, depth, block_gaps, count, widest)
                        if finds_next:
                            prefetch(x, run.start + i + _AHEAD)
                            beyond = minimum(where(gap > depth, gap, np.inf), beyond)
                    gaps += in_float64(block_gaps)
                elif finds_next:
                    beyond = minimum(nearest, beyond)
                start, place = start + every * run.block, place + every * lanes
            parts[PARTS * chunk], parts[PARTS * chunk + 1] = total(gaps), total(count)
            parts[PARTS * chunk + 2] = largest(widest)
            if finds_next:
                parts[PARTS * chunk + 3] = -smallest(beyond)
        gap_sum, within, reach, following = _combined(thread, parts, run.length)
        guess, passes = depth, passes - 1
        depth = limit = rounded(x, min((mass + gap_sum) / within, limit))
        if reach <= depth <= guess or not passes:
            return Root(depth, within, reach, -following, mass + gap_sum - within * depth)


@inlined
def find_depth(
    thread: Thread, x: Array, run: Run, tops: Array, parts: Array,
    top: float, left_out: float, scale: float, mass: float, guess: float,
) -> Root:  # fmt: skip
    """The root for a measured slice, from a `guess` if that is finite.

    Otherwise the blocks' maxima give a limit, which for a sparse result is often the root. If
    most of them are within it, the result is dense, and a sample gives the guess.
    """
    limit = rounded(x, mass)
    if not guess < np.inf:
        size = tops_size(run.length, run.block, lanes_of(x))
        maxima = Run(run.tops_start, size, WHOLE, run.block, -1)
        root = newton_search(
            thread, tops, maxima, tops, parts, top, scale, mass, limit, limit, UNLIMITED, 1, False
        )
        guess = root.depth
        # Zeros that pad a last block of magnitudes are no entries, so they prove nothing.
        limit = guess if run.height_bits == WHOLE or guess < top * scale else limit
        if limit == guess < rounded(x, top * scale - left_out * scale):
            return root
        if 2 * root.within > maxima.length and run.length >= _SAMPLE_EVERY * run.block:
            guess = newton_search(
                thread, x, run, tops, parts, top, scale, mass / _SAMPLE_EVERY, guess, guess,
                _SAMPLE_PASSES, _SAMPLE_EVERY, False,
            ).depth  # fmt: skip
    return newton_search(
        thread, x, run, tops, parts, top, scale, mass, min(guess, limit), limit, UNLIMITED, 1, False
    )
