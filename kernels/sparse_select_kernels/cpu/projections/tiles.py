"""Copy rows into a tile, where each has a lane of the tile's native vector, and back."""

from ...records import Array
from ..runtime.access import prefetch, square_from_tile, square_into_tile
from ..runtime.jit import inlined
from ..runtime.simd import lanes_of

_TILES_AHEAD = 2


@inlined
def _prefetch_square(array: Array, origin: int, length: int, column: int, lanes: int) -> None:
    """Fetch a square's worth of the rows that a later tile holds."""
    for k in range(column, column + lanes):
        prefetch(array, origin + (_TILES_AHEAD * length + k) * lanes)


@inlined
def rows_into_tile(x: Array, origin: int, count: int, length: int, tile: Array) -> None:
    """`count` rows from `origin` on. The tile needs room for whole squares."""
    lanes = lanes_of(tile)
    for k in range(0, length, lanes):
        _prefetch_square(x, origin, length, k, lanes)
        square_into_tile(x, origin + k, length, count, length - k, tile, k * lanes)


@inlined
def rows_from_tile(tile: Array, out: Array, origin: int, count: int, length: int) -> None:
    lanes = lanes_of(tile)
    for k in range(0, length, lanes):
        _prefetch_square(out, origin, length, k, lanes)
        square_from_tile(out, origin + k, length, count, length - k, tile, k * lanes)
