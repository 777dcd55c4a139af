"""Threshold projections of contiguous slices, one slice at a time."""

import numpy as np

from ...constants import SIMPLEX
from ...records import Array
from ..runtime.jit import hot_kernel, inlined
from ..runtime.simd import WIDE_LANES, lanes_of
from ..runtime.team import Thread, start_team
from .shrink import height_bits, write_run
from .threshold import (
    CHUNK,
    DENSE,
    PARTS,
    Run,
    block_size,
    find_depth,
    is_coarse,
    largest_mass,
    measure_slice,
    rounded,
    safe_scale,
    tops_size,
)


@inlined
def _tops_room(length: int) -> int:
    """In float64 values. The tops of float32 blocks take no more room."""
    return tops_size(length, block_size(length, WIDE_LANES), WIDE_LANES)


def scratch_size(length: int) -> int:
    return _tops_room(length) + PARTS * (length // CHUNK + 1)


@hot_kernel
def project_rows(
    rank: int,
    size: int,
    signals: Array,
    x: Array,
    out: Array,
    start: int,
    stop: int,
    radii: Array,
    kind: int,
    scratch: Array,
) -> None:
    """The first three arguments are a `Thread`'s, of a team that shares each slice."""
    thread, length, guess = Thread(rank, size, signals), x.shape[1], np.inf
    room = _tops_room(length)
    tops, parts = scratch[:room].view(x.dtype), scratch[room:]
    for index in range(start, stop if start_team(thread) else start):
        run = Run(index * length, length, height_bits(kind), block_size(length, lanes_of(x)), 0)
        radius = radii[min(index, radii.size - 1)]
        top, norm, left_out = measure_slice(thread, x, run, 1.0, tops, parts)
        depth = top
        if top == top and (kind == SIMPLEX or norm > radius):
            scale = safe_scale(x, radius)
            mass, guess = min(radius * scale, largest_mass(x)), guess * scale
            for is_first in True, False:
                root = find_depth(thread, x, run, tops, parts, top, left_out, scale, mass, guess)
                depth = root.depth / scale
                if not (is_first and is_coarse(x, root.depth, root.within, root.shortfall, mass)):
                    break
                top, guess = rounded(x, max(top - depth, np.finfo(x.dtype).min)), 0.0
            guess = depth if is_first and root.within * DENSE > length else np.inf
        if kind != SIMPLEX and depth >= top:
            top = depth = 0.0
        write_run(thread, kind, x, out, run, tops, top, depth)
