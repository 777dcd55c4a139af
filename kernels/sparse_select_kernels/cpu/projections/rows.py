"""Threshold projections of contiguous slices, one slice at a time."""

from ...constants import SIMPLEX
from ...records import Array
from ..runtime.jit import hot_kernel
from ..runtime.team import Thread, start_team
from .shrink import height_bits, write_run
from .threshold import CHUNK, DENSE, PARTS, Run, block_size, find_depth, measure_slice, tops_size


def scratch_size(length: int) -> int:
    return tops_size(length) + PARTS * (length // CHUNK + 1)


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
    thread, length, guess = Thread(rank, size, signals), x.shape[1], 0.0
    tops, parts = scratch[: tops_size(length)], scratch[tops_size(length) :]
    for index in range(start, stop if start_team(thread) else start):
        run = Run(index * length, length, height_bits(kind), block_size(length), 0)
        radius = radii[min(index, radii.size - 1)]
        top, norm, left_out = measure_slice(thread, x, run, 1.0, tops, parts)
        depth = top
        if top == top and (kind == SIMPLEX or norm > radius):
            depth, count = find_depth(thread, x, run, tops, parts, top, left_out, radius, guess)
            guess = depth if count * DENSE > length else 0.0
        if kind != SIMPLEX and depth >= top:
            top = depth = 0.0
        write_run(thread, kind, x, out, run, tops, top, depth)
