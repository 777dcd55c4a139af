"""ADMM's column step: project each column onto a simplex, from the last iteration's threshold.

The shares are `max(point - threshold, 0)`, where the threshold makes them sum to the coverage. It
is found by Newton's method, for a strip of columns at once. It stops at `-cap / rho`, where the
column's slack variable takes over. The column's price is `-threshold * rho`.
"""

import numpy as np

from ...records import Array
from ..runtime.access import gather, load, store
from ..runtime.jit import hot_subroutine
from ..runtime.simd import LANES, bits, maximum, minimum, splat, where
from .layout import Layout


@hot_subroutine
def column_step(
    first: int,
    last: int,
    layout: Layout,
    point: Array,
    rho: Array,
    thresholds: Array,
    scratch: Array,
) -> None:
    """Set the simplex thresholds of the column strips `first` to `last`, within their caps."""
    for strip in range(first, last):
        start, j = layout.strip_start[strip], strip * LANES
        length = layout.strip_start[strip + 1] - start
        threshold = load(thresholds, j)
        mass = count = splat(0.0)
        below, above = splat(-np.inf), splat(np.inf)
        for entry in range(0, length, LANES):
            value = gather(point, layout.slot, start + entry)
            store(scratch, entry, value)
            is_above = value > threshold
            mass += where(is_above, value, 0.0)
            count += where(is_above, 1.0, 0.0)
            below = maximum(where(is_above, -np.inf, value), below)
            above = minimum(where(is_above, value, np.inf), above)
        # One Newton step lands at or below the root, and the later ones only climb.
        least = maximum(below - layout.coverage, 0.0 - load(layout.cap, j) / load(rho, j))
        threshold = maximum((mass - layout.coverage) / count, least)
        crossed = bits(threshold < below) | bits(threshold > above)
        while crossed:
            mass = count = splat(0.0)
            above = splat(np.inf)
            for entry in range(0, length, LANES):
                value = load(scratch, entry)
                is_above = value > threshold
                mass += where(is_above, value, 0.0)
                count += where(is_above, 1.0, 0.0)
                above = minimum(where(is_above, value, np.inf), above)
            threshold = maximum((mass - layout.coverage) / count, threshold)
            crossed = bits(threshold > above)
        store(thresholds, j, threshold)
