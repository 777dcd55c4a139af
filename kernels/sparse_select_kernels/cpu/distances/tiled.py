"""Distances on bits and on mixed rows. Targets come as tiles x entries x `TILE_WIDTH` points.

A tile stays in the cache while every candidate is measured against it.
"""

import numpy as np

from ...records import Array
from ..runtime.access import load_repeated, load_wide, store_spaced
from ..runtime.jit import hot_kernel, inlined, kernel
from ..runtime.simd import (
    MAGNITUDE,
    WIDE_LANES,
    Vec,
    add_common_bits,
    counts_as_numbers,
    masked_bits,
    maximum,
    minimum,
    splat_wide,
    where,
)

TILE_WIDTH = 4 * WIDE_LANES


@inlined
def _put(out: Array, place: int, j: int, distances: Vec) -> None:
    if j < out.shape[1]:
        store_spaced(out, place * out.shape[1] + j, out.shape[1] - j, 1, distances)


@inlined
def _of_counts(common: Vec, both: Vec, length: float) -> Vec:
    """Hamming's distance over `length` bits, or Jaccard's if that is 0."""
    common = counts_as_numbers(common)
    return (both - 2.0 * common) / (splat_wide(length) if length else maximum(both - common, 1.0))


@kernel
def measure_bits(
    candidates: Array, sizes: Array, tiles: Array, target_sizes: Array, length: float, out: Array
) -> None:
    """Words of 64 bits are passed as floats. A size is how many bits a point has set."""
    height, words = candidates.shape
    lanes, as_integers = WIDE_LANES, candidates.view(np.int64)
    used, counts = np.empty((height, words + 1), np.int64), np.zeros(height, np.int64)
    for place in range(height):  # Fingerprints have few bits, so empty words are skipped.
        for word in range(words):
            used[place, counts[place]] = word
            counts[place] += as_integers[place, word] != 0
    for tile in range(len(tiles)):
        for place in range(height):
            sum0 = sum1 = sum2 = sum3 = splat_wide(0.0)
            for entry in range(np.uint64(counts[place])):
                word = used[place, entry]
                at = (tile * words + word) * TILE_WIDTH
                own = load_repeated(candidates, place * words + word)
                sum0 = add_common_bits(sum0, own, load_wide(tiles, at))
                sum1 = add_common_bits(sum1, own, load_wide(tiles, at + lanes))
                sum2 = add_common_bits(sum2, own, load_wide(tiles, at + 2 * lanes))
                sum3 = add_common_bits(sum3, own, load_wide(tiles, at + 3 * lanes))
            j = tile * TILE_WIDTH
            for common in sum0, sum1, sum2, sum3:
                both = load_wide(target_sizes, j) + sizes[place]
                _put(out, place, j, _of_counts(common, both, length))
                j += lanes


@hot_kernel
def measure_mixed(candidates: Array, tiles: Array, weights: Array, out: Array) -> None:
    """Gower's distance: the weighted mean of `min(|difference|, 1)` where neither value is NaN."""
    height, entries = candidates.shape
    for tile in range(len(tiles)):
        for place in range(height):
            for shift in range(0, TILE_WIDTH, WIDE_LANES):
                paid = counted = splat_wide(0.0)
                for entry in range(entries):
                    others = load_wide(tiles, (tile * entries + entry) * TILE_WIDTH + shift)
                    own = load_repeated(candidates, place * entries + entry)
                    difference = masked_bits(others - own, MAGNITUDE)
                    weight = where(difference <= np.inf, load_repeated(weights, entry), 0.0)
                    paid, counted = paid + weight * minimum(difference, 1.0), counted + weight
                distances = where(counted > 0.0, paid / counted, 1.0)
                _put(out, place, tile * TILE_WIDTH + shift, distances)
