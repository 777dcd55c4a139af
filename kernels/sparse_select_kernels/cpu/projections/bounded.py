"""The capped simplex and the weighted l1 ball, by one search.

Both results are `clip(height - t * rate, 0, cap)`, at the t where they sum to the radius, each
times its rate. The simplex has rates of 1, and the ball has no caps. That sum falls with t, and is
piecewise linear, so Newton's method is exact once it is on the right piece. It bisects where a step
leaves the bracket. Short slices have a vector lane each, and a long one has all lanes.
"""

import numpy as np

from ...constants import CAP_SLACK, L1_BALL, LARGE_EXCESS, LOWEST_HEIGHT, SEARCH_ROUNDING, SIMPLEX
from ...records import Array
from ..runtime.access import load_padded, load_wide, store, store_some
from ..runtime.jit import hot_kernel, inlined
from ..runtime.simd import (
    MAGNITUDE,
    WIDE_LANES,
    Vec,
    bits,
    copy_sign,
    largest,
    masked_bits,
    maximum,
    minimum,
    splat_wide,
    total,
    where,
)
from .shrink import height_bits
from .tiles import rows_from_tile, rows_into_tile

SHORT_ROW = 256
_SHORT_SUM, _LARGEST = 128 * WIDE_LANES, np.finfo(np.float64).max
_ULPS = 2.0**-50  # A few roundings.


@inlined
def _sum(values: Vec, is_long: bool) -> Vec:
    return splat_wide(total(values)) if is_long else values


@inlined
def _top(values: Vec, is_long: bool) -> Vec:
    return splat_wide(largest(values)) if is_long else values


@inlined
def _entry(
    kind: int, tile: Array, terms: Array, place: int, base: Vec, t: Vec
) -> tuple[Vec, Vec, Vec]:
    """An entry's unclipped result at `base + t`, its rate and its cap."""
    height, term = masked_bits(load_wide(tile, place), height_bits(kind)), load_wide(terms, place)
    if kind == SIMPLEX:
        return height - base - t, splat_wide(1.0), term
    return height - base * term - t * term, term, splat_wide(np.inf)


@inlined
def _bracket(
    kind: int, tile: Array, terms: Array, end: int, radius: Vec, is_long: bool
) -> tuple[Vec, Vec, Vec]:
    """The least and the greatest t, and the sum at the least, which is NaN for a bad slice."""
    zero = splat_wide(0.0)
    below, high, most = splat_wide(-np.inf), splat_wide(-np.inf), zero
    for place in range(0, end, WIDE_LANES):
        height, rate, cap = _entry(kind, tile, terms, place, zero, zero)
        if kind == SIMPLEX:
            height = where(height <= -np.inf, height, maximum(LOWEST_HEIGHT, height))
            store(tile, place, height)
            cap = where(height <= -np.inf, 0.0, minimum(cap, radius) + height * 0.0)
            below = maximum(where(cap > 0.0, cap - height, -np.inf), below)
            high, most = maximum(height, high), most + cap
        else:
            high = maximum(where(rate > 0.0, height / rate, 0.0), high)
            most += rate * height + height * 0.0
    low = 0.0 - _top(below, is_long) if kind == SIMPLEX else zero
    low, high = minimum(low, _LARGEST), _top(high, is_long)
    return (
        low - masked_bits(low, MAGNITUDE) * _ULPS,
        high,
        where(high < np.inf, _sum(most, is_long), np.nan),
    )


@inlined
def _search(
    kind: int, tile: Array, terms: Array, end: int, radius: Vec, base: Vec,
    low: Vec, high: Vec, t: Vec, is_long: bool,
) -> tuple[Vec, Vec, Vec, Vec]:  # fmt: skip
    """From `base`: the nearest float to the root, its bracket, and the excess that is left."""
    while True:
        excess, slope = splat_wide(0.0), splat_wide(0.0)
        for block in range(0, end, _SHORT_SUM):
            part = splat_wide(0.0)
            for place in range(block, min(block + _SHORT_SUM, end), WIDE_LANES):
                value, rate, cap = _entry(kind, tile, terms, place, base, t)
                part += rate * minimum(maximum(value, 0.0), cap)
                slope += where(value < 0.0, 0.0, where(value < cap, rate * rate, 0.0))
            excess += part
        excess = _sum(excess, is_long) - radius
        low, high = where(excess > 0.0, t, low), where(excess < 0.0, t, high)
        step, middle = t + excess / _sum(slope, is_long), 0.5 * low + 0.5 * high
        # A step too short to move t may hide a breakpoint, so a large excess moves it by a float.
        nudge = copy_sign(t * 2.0**-52, excess)
        is_large = masked_bits(excess, MAGNITUDE) > LARGE_EXCESS * radius
        step = where(masked_bits(step - t, MAGNITUDE) <= 0.0, where(is_large, t + nudge, t), step)
        following = where(step > low, where(step < high, step, middle), middle)
        is_resolved = masked_bits(step - t, MAGNITUDE) <= 0.0
        is_open = masked_bits(excess, MAGNITUDE) > SEARCH_ROUNDING * radius
        following = where(is_open, where(is_resolved, t, following), t)
        following = where(following > low, where(following < high, following, t), t)
        if not bits(following < t) | bits(following > t):
            return t, low, high, excess
        t = following


@inlined
def _project(
    kind: int, tile: Array, terms: Array, end: int, radius: Vec, guess: Vec, is_long: bool
) -> Vec:
    """Project `tile[:end]` in place, and return a guess for the next slices."""
    low, high, most = _bracket(kind, tile, terms, end, radius, is_long)
    high, zero = where(most > radius, high, low), splat_wide(0.0)
    base, t = zero, minimum(maximum(guess, low), high)
    t, low, high, excess = _search(kind, tile, terms, end, radius, base, low, high, t, is_long)
    # Where t dwarfs the results, a second search from there finds its missing digits.
    is_coarse = masked_bits(where(most > radius, excess, 0.0), MAGNITUDE) > SEARCH_ROUNDING * radius
    if bits(is_coarse):
        reach = masked_bits(t, MAGNITUDE) * _ULPS
        base = where(high - low <= reach, high, t)  # Entries at `high` are the ones that share.
        reach += radius if kind == SIMPLEX else zero
        low, high = low - base - reach, minimum(high - base + reach, _LARGEST)
        high = where(most > radius, high, low)
        t = _search(kind, tile, terms, end, radius, base, low, high, zero, is_long)[0]
    is_valid = most <= np.inf if kind != SIMPLEX else (1 - CAP_SLACK) * radius <= most
    for place in range(0, end, WIDE_LANES):
        given = load_wide(tile, place)
        value, _, cap = _entry(kind, tile, terms, place, base, t)
        if kind == SIMPLEX:
            full = where(given <= -np.inf, 0.0, minimum(cap, radius))
            result = where(most > radius, minimum(maximum(value, 0.0), cap), full)
        else:
            result = where(most > radius, copy_sign(maximum(value, 0.0), given), given)
        store(tile, place, where(is_valid, result, np.nan))
    return base + t


@inlined
def _project_range(
    kind: int,
    x: Array,
    out: Array,
    start: int,
    stop: int,
    radii: Array,
    terms: Array,
    scratch: Array,
) -> None:
    length, is_long, guess = x.shape[1], x.shape[1] > SHORT_ROW, splat_wide(0.0)
    tile, own_terms, step = scratch[0], scratch[1], 1 if is_long else WIDE_LANES
    padding = -np.inf if kind == SIMPLEX else 0.0
    for index in range(start, stop, step):
        count, origin = min(step, stop - index), index * length
        radius = splat_wide(radii[min(index, radii.size - 1)])
        line, lines = (origin, count) if len(terms) > 1 else (0, 1)
        has_new_terms = len(terms) > 1 or index == start
        if is_long:
            for k in range(0, length, WIDE_LANES):
                store(tile, k, load_padded(x, origin + k, length - k, padding))
                if has_new_terms:
                    store(own_terms, k, load_padded(terms, line + k, length - k, 0.0))
        else:
            rows_into_tile(x, origin, count, length, tile)
            if has_new_terms:
                rows_into_tile(terms, line, lines, length, own_terms)
            if radii.size > 1:
                radius = load_padded(radii, index, count, radii[index + count - 1])
        end = length if is_long else length * WIDE_LANES
        guess = _project(kind, tile, own_terms, end, radius, guess, is_long)
        if is_long:
            for k in range(0, length, WIDE_LANES):
                store_some(out, origin + k, length - k, load_wide(tile, k))
        else:
            rows_from_tile(tile, out, origin, count, length)


@hot_kernel
def project_bounded(
    x: Array,
    out: Array,
    start: int,
    stop: int,
    radii: Array,
    terms: Array,
    kind: int,
    scratch: Array,
) -> None:
    """`terms` has the caps or the weights: one line for all rows of `x`, or one for each."""
    if kind == SIMPLEX:  # A loop of its own for each kind.
        _project_range(SIMPLEX, x, out, start, stop, radii, terms, scratch)
    else:
        _project_range(L1_BALL, x, out, start, stop, radii, terms, scratch)
