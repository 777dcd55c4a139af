"""Backward passes along the last axis, by the formulas of `torch_gradients`.

Each takes the gradient in the result `z`, and writes those in `x` and in each slice's radius.
"""

import numpy as np

from ...constants import CLIP, L1_BALL, SIMPLEX
from ...records import Array
from ..runtime.access import load_padded, prefetch, store_some
from ..runtime.jit import hot_kernel, inlined
from ..runtime.simd import (
    MAGNITUDE,
    WIDE_LANES,
    Vec,
    bits,
    masked_bits,
    splat_wide,
    total,
    where,
)

_AHEAD = 512


@inlined
def _signs(kind: int, x: Array, z: Array, at: int, count: int) -> Vec:
    """The signs of the entries that share their slice's threshold, and 0 for the others."""
    value = load_padded(z, at, count, 0.0)
    if kind == CLIP:
        value = load_padded(x, at, count, 0.0) - value
    return where(value <= 0.0, where(value < 0.0, -1.0, 0.0), where(value > 0.0, 1.0, np.nan))


@inlined
def _sums(
    kind: int, gradient: Array, x: Array, z: Array, start: int, end: int
) -> tuple[float, float, bool]:
    """The signed sum of the gradient, its count, and whether the slice moved (or kept a level)."""
    signed = count = other = splat_wide(0.0)
    for at in range(start, end, WIDE_LANES):
        prefetch(gradient, at + _AHEAD)
        prefetch(z, at + _AHEAD)
        signs = _signs(kind, x, z, at, end - at)
        signed += where(signs * signs <= 0.0, 0.0, signs * load_padded(gradient, at, end - at, 0.0))
        count += signs * signs
        if kind != SIMPLEX:
            prefetch(x, at + _AHEAD)
            value = load_padded(z, at, end - at, 0.0)
            value = value if kind == CLIP else value - load_padded(x, at, end - at, 0.0)
            other += masked_bits(value, MAGNITUDE)
    return total(signed), total(count), kind == SIMPLEX or bits(other <= 0.0) != 2**WIDE_LANES - 1


@inlined
def _write(
    kind: int, gradient: Array, x: Array, z: Array, start: int, end: int,
    shift: float, keeps_others: bool, out: Array,
) -> None:  # fmt: skip
    for at in range(start, end, WIDE_LANES):
        signs, own = _signs(kind, x, z, at, end - at), load_padded(gradient, at, end - at, 0.0)
        shared = signs * shift if kind == CLIP else own - signs * shift
        others = own if keeps_others else splat_wide(0.0)
        store_some(out, at, end - at, where(signs * signs <= 0.0, others, shared))


@inlined
def _slices(
    kind: int,
    gradient: Array,
    x: Array,
    z: Array,
    first: int,
    last: int,
    in_x: Array,
    in_radius: Array,
) -> None:
    length = z.shape[-1]
    for index in range(first, last):
        start, end = index * length, (index + 1) * length
        signed, count, is_active = _sums(kind, gradient, x, z, start, end)
        mean = signed / max(count, 1.0) if is_active else 0.0
        _write(kind, gradient, x, z, start, end, mean, is_active == (kind == CLIP), in_x)
        in_radius[index] = -mean if kind == CLIP else mean


@hot_kernel
def threshold_gradients(
    first: int,
    last: int,
    gradient: Array,
    x: Array,
    z: Array,
    in_x: Array,
    in_radius: Array,
    kind: int,
) -> None:
    if kind == SIMPLEX:  # A loop of its own for each kind.
        _slices(SIMPLEX, gradient, x, z, first, last, in_x, in_radius)
    elif kind == L1_BALL:
        _slices(L1_BALL, gradient, x, z, first, last, in_x, in_radius)
    else:
        _slices(CLIP, gradient, x, z, first, last, in_x, in_radius)


@hot_kernel
def l1inf_gradients(
    first: int,
    last: int,
    gradient: Array,
    x: Array,
    z: Array,
    in_x: Array,
    in_radius: Array,
    rows: Array,
) -> None:
    """`rows` is scratch for three numbers for each row of each matrix."""
    height, length = z.shape[1:]
    for index in range(first, last):
        means = rates = moved = 0.0
        for row in range(index * height, (index + 1) * height):
            signed, count, has_level = _sums(CLIP, gradient, x, z, row * length, (row + 1) * length)
            rate = 1 / count if count and has_level else 0.0
            rows[row, 0], rows[row, 1], rows[row, 2] = (
                signed * rate if rate else 0.0,
                rate,
                has_level,
            )
            means, rates, moved = means + rows[row, 0], rates + rate, moved + count
        shared = in_radius[index] = means / rates if rates else 0.0
        for row in range(index * height, (index + 1) * height):
            shift, is_kept = rows[row, 0] - shared * rows[row, 1], rows[row, 2] > 0 or not moved
            _write(CLIP, gradient, x, z, row * length, (row + 1) * length, shift, is_kept, in_x)


@inlined
def _rates(kind: int, z: Array, terms: Array, at: int, term_at: int, count: int) -> tuple[Vec, Vec]:
    """How fast each entry follows the threshold, and a size that is 0 where it is held fixed."""
    signs, term = _signs(SIMPLEX, z, z, at, count), load_padded(terms, term_at, count, 1.0)
    if kind == SIMPLEX:
        signs = where(term <= load_padded(z, at, count, 0.0), 0.0, signs)
        return signs, signs
    return signs * term, where(term > 0.0, signs * signs, 1.0)


@hot_kernel
def gradients_with_terms(
    first: int, last: int, gradient: Array, x: Array, z: Array, in_x: Array,
    in_radius: Array, kind: int, terms: Array,
) -> None:  # fmt: skip
    """Under caps or weights, of which there is one line, or one for each slice."""
    length = z.shape[-1]
    for index in range(first, last):
        start, end = index * length, (index + 1) * length
        shift = 0 if len(terms) > 1 else start
        signed = squares = moved = splat_wide(0.0)
        for at in range(start, end, WIDE_LANES):
            rate = _rates(kind, z, terms, at, at - shift, end - at)[0]
            signed += where(
                rate * rate <= 0.0, 0.0, rate * load_padded(gradient, at, end - at, 0.0)
            )
            squares += rate * rate
            step = load_padded(x, at, end - at, 0.0) - load_padded(z, at, end - at, 0.0)
            moved += masked_bits(step, MAGNITUDE)
        is_inside = kind != SIMPLEX and total(moved) == 0
        mean = in_radius[index] = (
            0.0 if is_inside or not total(squares) else total(signed) / total(squares)
        )
        for at in range(start, end, WIDE_LANES):
            rate, size = _rates(kind, z, terms, at, at - shift, end - at)
            own = load_padded(gradient, at, end - at, 0.0) - mean * rate
            store_some(in_x, at, end - at, own if is_inside else where(size <= 0.0, 0.0, own))


@hot_kernel
def heap_gradients(gradient: Array, z: Array, blocks: Array, in_x: Array, sums: Array) -> None:
    """Average over each positive block. `sums` is scratch for two numbers for each node."""
    for index in range(len(z)):
        for node in range(len(sums)):
            sums[node, 0] = sums[node, 1] = 0.0
        for node in range(len(sums)):
            sums[np.uint64(blocks[index, node]), 0] += gradient[index, node]
            sums[np.uint64(blocks[index, node]), 1] += 1.0
        for node in range(len(sums)):
            sums[node, 0] = sums[node, 0] / sums[node, 1] if z[index, node] > 0 else 0.0
        for node in range(len(sums)):
            in_x[index, node] = sums[np.uint64(blocks[index, node]), 0]
