"""What the simplex, the l1 ball and the max norm's prox each make of a threshold."""

import numpy as np

from ...constants import CLIP, L1_BALL, SIMPLEX
from ...records import Array
from ..runtime.access import clear, load_native, load_wide, prefetch, store_some
from ..runtime.jit import inlined
from ..runtime.simd import (
    MAGNITUDE,
    WHOLE,
    Vec,
    bits,
    copy_sign,
    lanes_of,
    masked_bits,
    maximum,
    minimum,
)
from ..runtime.team import Thread
from .threshold import CHUNK, Run, own_chunks

_AHEAD, _LONG = 512, 2048


@inlined
def height_bits(kind: int) -> int:
    return WHOLE if kind == SIMPLEX else MAGNITUDE


@inlined
def apply_threshold(kind: int, value: Vec, top: Vec, depth: Vec) -> Vec:
    """The result for the threshold `top - depth`; NaN if `top` is."""
    if kind == SIMPLEX:
        return maximum(0.0, value - top + depth)
    height = masked_bits(value, MAGNITUDE)
    if kind == L1_BALL:
        return copy_sign(maximum(0.0, height - top + depth), value)
    return copy_sign(minimum(height, top - depth), value)


@inlined
def _write(
    kind: int, x: Array, out: Array, start: int, stop: int, ahead: int, top: float, depth: float
) -> None:
    for i in range(start, stop, lanes_of(x)):
        prefetch(x, i + ahead)  # The next slice arrives while this one leaves.
        prefetch(out, i + ahead)
        store_some(
            out, i, stop - i, apply_threshold(kind, load_native(x, i, stop - i, 0.0), top, depth)
        )


@inlined
def write_run(
    thread: Thread, kind: int, x: Array, out: Array, run: Run, tops: Array, top: float, depth: float
) -> None:
    first, last = own_chunks(thread, run.length)
    start, end = first * CHUNK, min(last * CHUNK, run.length)
    # In a long slice, blocks that come to nothing are cleared together and not read again.
    may_skip = kind != CLIP and run.length >= _LONG and not np.isnan(top)
    step, place = run.length, run.tops_start
    if may_skip:
        step, place = run.block, place + start // run.block * lanes_of(x)
    ahead = max(run.length, _AHEAD) if run.length <= CHUNK else _AHEAD
    start, end = run.start + start, run.start + end
    while start < end:
        stop = start
        while may_skip and stop < end and not bits(top - load_wide(tops, place) <= depth):
            stop, place = min(stop + step, end), place + lanes_of(x)
        if stop > start:
            clear(out, start, stop)
        start, stop, place = stop, min(stop + step, end), place + lanes_of(x)
        if kind == SIMPLEX:  # A loop of its own for each kind.
            _write(SIMPLEX, x, out, start, stop, ahead, top, depth)
        elif kind == L1_BALL:
            _write(L1_BALL, x, out, start, stop, ahead, top, depth)
        else:
            _write(CLIP, x, out, start, stop, ahead, top, depth)
        start = stop
