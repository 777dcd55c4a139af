"""Choose a kernel for an array's shape, and spread its slices over threads."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...layouts import through_rows
from ...records import Array
from ..runtime.simd import NATIVE_BYTES, WIDE_LANES, whole_vectors
from ..runtime.team import SLOTS, Thread
from ..runtime.threads import map_in_order, run_team, thread_count
from . import bounded, l1inf_ball, rows
from .binary_heap import TILE_NODES, project_binary_heaps
from .columns import project_columns, tile_width
from .lanes import group_room
from .max_heap import project_max_heaps
from .short_rows import project_short_rows
from .threshold import CHUNK

# Cuts do not depend on the threads, so results do not. Ctrl-C is seen between calls.
_ENTRIES_PER_CALL = 2**18
_SHORT_ROW = {8: 128, 4: 300}  # By the bytes of an entry.
_STRIPS_PER_CALL = 8
_FEWEST_LANES = 6
_SHARED_SLICE = 2**18
_NO_SIGNALS = np.zeros(SLOTS + 1, np.int64)
_SMALL_SCRATCH = rows.scratch_size(CHUNK)


def for_slices(run: Callable[[int, int], Any], count: int, length: int, multiple: int = 1) -> None:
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
    _, length, inner = x.shape
    if x.size == length <= CHUNK:  # One small slice: every further Python call would show.
        rows.project_rows(0, 1, _NO_SIGNALS, x, out, 0, 1, radii, kind, np.empty(_SMALL_SCRATCH))
    elif 1 < inner < _FEWEST_LANES:  # Too few slices side by side to fill the lanes.
        through_rows(by_threshold, x, out, radii, kind)
    elif inner > 1:
        _by_columns(x, out, radii, kind)
    elif length <= _SHORT_ROW[x.itemsize]:
        _by_short_rows(x, out, radii, kind)
    else:
        _in_teams(rows.project_rows, x, out, rows.scratch_size(length), radii, kind)


def _by_short_rows(x: Array, out: Array, radii: Array, kind: int) -> None:
    length, lanes = x.shape[1], NATIVE_BYTES // x.itemsize

    def run(start: int, stop: int) -> None:
        tile = np.empty(group_room(length, lanes) + lanes, x.dtype)
        project_short_rows(x, out, start, stop, radii, kind, tile)

    for_slices(run, len(x), length, lanes)


def _by_columns(x: Array, out: Array, radii: Array, kind: int) -> None:
    (outer, length, inner), lanes = x.shape, NATIVE_BYTES // x.itemsize
    width = tile_width(length, inner, lanes)
    room = 2 * width + width // lanes * group_room(length, lanes) + lanes
    strips = outer * whole_vectors(inner, width) // width
    # Reads and writes overlap only within a call. Calls start where guesses do, so that their
    # length can follow the threads and the results do not.
    period = _ENTRIES_PER_CALL // (length * width) + 1
    step = whole_vectors(min(strips // thread_count(), _STRIPS_PER_CALL) or 1, period)

    def run(start: int) -> None:
        scratch, stop = np.empty(room, x.dtype), min(start + step, strips)
        project_columns(x, out, start, stop, radii, kind, width, period, scratch)

    map_in_order(run, range(0, strips, step), strips)


def _in_teams(kernel: Callable[..., None], x: Array, out: Array, scratch: int, *terms: Any) -> None:
    """Run a kernel on each of `x[i]`: a thread each, or all on one where they are few and large."""
    count, size = len(x), x[0].size

    def run(start: int, stop: int) -> None:
        kernel(0, 1, _NO_SIGNALS, x, out, start, stop, *terms, np.empty(scratch))

    def run_together(thread: Thread, index: int, shared: Array) -> None:
        kernel(*thread, x, out, index, index + 1, *terms, shared)

    if size < _SHARED_SLICE or count >= 2 * thread_count():
        for_slices(run, count, size)
        return
    for index in range(count):
        run_team(run_together, 2 * size // _SHARED_SLICE, index, np.empty(scratch))


def with_terms(x: Array, out: Array, radii: Array, terms: Array, kind: int) -> None:
    """Project the rows of `x`, under the caps or weights `terms`."""
    length = x.shape[1]
    room = whole_vectors(length, WIDE_LANES) * (1 if length > bounded.SHORT_ROW else WIDE_LANES)

    def run(start: int, stop: int) -> None:
        bounded.project_bounded(x, out, start, stop, radii, terms, kind, np.empty((2, room)))

    for_slices(run, len(x), length, 1 if length > bounded.SHORT_ROW else WIDE_LANES)


def onto_l1inf_balls(x: Array, out: Array, radii: Array) -> None:
    _in_teams(l1inf_ball.project_l1inf_balls, x, out, l1inf_ball.scratch_size(*x.shape[1:]), radii)


def onto_binary_heaps(x: Array, out: Array) -> None:
    length = x.shape[1]

    def run(start: int, stop: int) -> None:
        tile = np.empty(TILE_NODES * WIDE_LANES)
        project_binary_heaps(x, out, start, stop, np.empty(length), tile)

    for_slices(run, x.size // length, length)


def onto_max_heaps(x: Array, out: Array, parents: Array, order: Array, is_chain: bool) -> None:
    length = x.shape[1]

    def run(start: int, stop: int) -> None:
        means, links = np.empty(length + 1), np.empty((4, length + 1), np.int32)
        project_max_heaps(x, out, start, stop, parents, order, is_chain, means, links)

    for_slices(run, x.size // length, length)
