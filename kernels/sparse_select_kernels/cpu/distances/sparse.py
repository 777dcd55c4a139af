"""Distances between sparse points, through a list of the targets that have each feature.

    |a - b|^2 = |a|^2 + |b|^2 - 2 sum of a b
    |a - b|_1 = |a|_1 + |b|_1 - sum of (|a| + |b| - |a - b|)

where the sums are over the features that both have.
"""

from typing import NamedTuple

import numpy as np

from ...constants import EUCLIDEAN, HALF_SQUARED, HAMMING, JACCARD, MANHATTAN
from ...records import Array
from ..runtime.access import load_padded, store_spaced
from ..runtime.jit import hot_kernel, hot_subroutine
from ..runtime.simd import WIDE_LANES, bits, maximum, square_root

_CANCELLED = 1e-4  # A result this far below the norms has lost digits, and is measured again.


class Compressed(NamedTuple):
    starts: Array
    indices: Array  # Ascending within each list.
    values: Array


@hot_subroutine
def _from_differences(one: Compressed, i: int, other: Compressed, j: int, squared: bool) -> float:
    left, right, result = one.starts[i], other.starts[j], 0.0
    while left < one.starts[i + 1] or right < other.starts[j + 1]:
        own = one.indices[left] if left < one.starts[i + 1] else np.inf
        theirs = other.indices[right] if right < other.starts[j + 1] else np.inf
        difference = one.values[left] if own <= theirs else 0.0
        difference -= other.values[right] if theirs <= own else 0.0
        result += difference * difference if squared else abs(difference)
        left, right = left + (own <= theirs), right + (theirs <= own)
    return result


@hot_kernel
def measure_sparse(
    candidates: Compressed,
    norms: Array,
    targets: Compressed,
    by_feature: Compressed,
    target_norms: Array,
    form: int,
    dimensions: float,
    out: Array,
) -> None:
    """The norms are squared, except under the forms from Manhattan's distance."""
    squared, width = form < MANHATTAN, out.shape[1]
    for i in range(len(out)):
        line = out[i]
        for j in range(0, width, WIDE_LANES):
            both = load_padded(target_norms, j, width - j, 0.0) + norms[i]
            store_spaced(line, j, width - j, 1, both)
        for entry in range(candidates.starts[i], candidates.starts[i + 1]):
            own, feature = candidates.values[entry], candidates.indices[entry]
            first, last = by_feature.starts[feature], by_feature.starts[feature + 1]
            for listed in range(np.uint64(first), np.uint64(last if squared else first)):
                line[by_feature.indices[listed]] -= 2 * own * by_feature.values[listed]
            for listed in range(np.uint64(first), np.uint64(first if squared else last)):
                other = by_feature.values[listed]
                line[by_feature.indices[listed]] -= abs(own) + abs(other) - abs(own - other)
        for j in range(0, width, WIDE_LANES):
            both = load_padded(target_norms, j, width - j, 0.0) + norms[i]
            if bits(load_padded(line, j, width - j, np.inf) < _CANCELLED * both):
                for near in range(j, min(j + WIDE_LANES, width)):
                    line[near] = _from_differences(candidates, i, targets, near, squared)
            result = load_padded(line, j, width - j, 0.0)
            if form == EUCLIDEAN:
                result = square_root(result)
            elif form == JACCARD:  # The union has (|a| + |b| + |a - b|) / 2 features.
                result = 2.0 * result / maximum(both + result, 1.0)
            elif form in (HALF_SQUARED, HAMMING):
                result = result / (dimensions if form == HAMMING else 2.0)
            store_spaced(line, j, width - j, 1, result)
