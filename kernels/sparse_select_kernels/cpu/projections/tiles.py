"""Copy rows into a tile, where each has a vector lane, and back."""

from ...records import Array
from ..runtime.access import load_padded, load_wide, prefetch, store, store_some
from ..runtime.jit import inlined
from ..runtime.simd import WIDE_LANES, transposed


def tile_length(length: int) -> int:
    """The room for a row: whole squares are copied."""
    return -(-length // WIDE_LANES) * WIDE_LANES


@inlined
def rows_into_tile(x: Array, origin: int, count: int, length: int, tile: Array) -> None:
    """`count` rows from `origin` on. The last one also fills the lanes that are left."""
    n, last = length, count - 1
    for k in range(0, length, WIDE_LANES):
        at, left = origin + k, length - k
        square = transposed((
            load_padded(x, at, left, 0.0),
            load_padded(x, at + min(1, last) * n, left, 0.0),
            load_padded(x, at + min(2, last) * n, left, 0.0),
            load_padded(x, at + min(3, last) * n, left, 0.0),
            load_padded(x, at + min(4, last) * n, left, 0.0),
            load_padded(x, at + min(5, last) * n, left, 0.0),
            load_padded(x, at + min(6, last) * n, left, 0.0),
            load_padded(x, at + last * n, left, 0.0),
        ))  # fmt: skip
        for lane in range(WIDE_LANES):
            prefetch(x, origin + (2 * n + k + lane) * WIDE_LANES)
            store(tile, (k + lane) * WIDE_LANES, square[lane])


@inlined
def rows_from_tile(tile: Array, out: Array, origin: int, count: int, length: int) -> None:
    w = WIDE_LANES
    for k in range(0, length, w):
        at = k * w
        square = transposed((
            load_wide(tile, at), load_wide(tile, at + w),
            load_wide(tile, at + 2 * w), load_wide(tile, at + 3 * w),
            load_wide(tile, at + 4 * w), load_wide(tile, at + 5 * w),
            load_wide(tile, at + 6 * w), load_wide(tile, at + 7 * w),
        ))  # fmt: skip
        for lane in range(w):
            prefetch(out, origin + (2 * length + k + lane) * w)
            if lane < count:
                store_some(out, origin + lane * length + k, length - k, square[lane])
