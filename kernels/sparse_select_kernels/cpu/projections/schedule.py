"""Choose a kernel for an array's shape, and spread its slices over threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..jit import Array
from ..simd import WIDE_LANES
from ..team import BALLOTS, Member
from ..threads import map_in_order, run_team, thread_count
from .l1inf_ball import project_l1inf_balls
from .lanes import project_lanes, tile_width
from .max_heap import project_max_heaps
from .rows import project_rows, scratch_size
from .threshold import CHUNK

# Cuts do not depend on the threads, so results do not. Ctrl-C is seen between calls.
_ENTRIES_PER_CALL = 2**18
_SHORT_ROW = 100
_FEWEST_LANES = 3
_SHARED_ROW = 2**18
_NO_SIGNALS = np.zeros(BALLOTS + 1, np.int64)
_SMALL_SCRATCH = scratch_size(CHUNK)


def _for_slices(run: Callable[[int, int], Any], count: int, length: int, multiple: int = 1) -> None:
    """Call `run(start, stop)` on ranges that cover `count` slices."""
    step = (_ENTRIES_PER_CALL // (length * multiple) + 1) * multiple
    if count <= step:
        run(0, count)
    else:
        map_in_order(
            lambda start: run(start, min(start + step, count)), range(0, count, step), count
        )


def by_threshold(x: Array, out: Array, radii: Array, kind: int) -> None:
    """Project along the middle axis. `radii` has one value, or one for each slice."""
    outer, length, inner = x.shape
    if x.size == length <= CHUNK:  # One small slice: every further Python call would show.
        project_rows(0, 1, _NO_SIGNALS, x, out, 0, 1, radii, kind, np.empty(_SMALL_SCRATCH))
    elif inner >= _FEWEST_LANES or length <= _SHORT_ROW:
        _in_lanes(x, out, radii, kind)
    elif inner > 1:  # Too few slices side by side to fill the lanes.
        rows = np.ascontiguousarray(x.transpose(0, 2, 1)).reshape(-1, length, 1)
        source = rows.view()
        source.flags.writeable = False
        _in_rows(source, rows, radii, kind)
        out[...] = rows.reshape(outer, inner, length).transpose(0, 2, 1)
    else:
        _in_rows(x, out, radii, kind)


def _in_lanes(x: Array, out: Array, radii: Array, kind: int) -> None:
    outer, length, inner = x.shape
    width = tile_width(length, inner)

    def run(start: int, stop: int) -> None:
        scratch = np.empty(length * (width + 1) + WIDE_LANES)
        project_lanes(x, out, start, stop, radii, kind, width, scratch)

    _for_slices(run, outer * inner, length, width)


def _in_rows(x: Array, out: Array, radii: Array, kind: int) -> None:
    count, length, _ = x.shape

    def run(start: int, stop: int) -> None:
        scratch = np.empty(scratch_size(length))
        project_rows(0, 1, _NO_SIGNALS, x, out, start, stop, radii, kind, scratch)

    def run_together(member: Member, row: int, scratch: Array) -> None:
        project_rows(*member, x, out, row, row + 1, radii, kind, scratch)

    if length < _SHARED_ROW or count >= 2 * thread_count():
        _for_slices(run, count, length)
        return
    for row in range(count):
        run_team(run_together, 2 * length // _SHARED_ROW, row, np.empty(scratch_size(length)))


def onto_l1inf_balls(x: Array, out: Array, radii: Array) -> None:
    _for_slices(
        lambda start, stop: project_l1inf_balls(x, out, start, stop, radii), len(x), x[0].size
    )


def onto_max_heaps(x: Array, out: Array, parents: Array, order: Array, is_chain: bool) -> None:
    length = x.shape[1]

    def run(start: int, stop: int) -> None:
        means, links = np.empty(length + 1), np.empty((4, length + 1), np.int32)
        project_max_heaps(x, out, start, stop, parents, order, is_chain, means, links)

    _for_slices(run, x.size // length, length)
