"""Choose a threshold kernel, and its shape, for an array's shape."""

from typing import Any

import numpy as np

from ...constants import SIMPLEX
from ...layouts import through_rows
from ...records import DeviceArray
from ..grid import GridKernel
from ..launch import Kernel, blocks_for, power_of_two, processors
from ..tuning import GRID_BLOCK, HELD_BYTES, ROWS_BLOCK, WARP

_ROWS = Kernel("projections/rows.cu", "project_rows")
_BOUNDED = Kernel("projections/bounded.cu", "project_bounded")
_LONG_ROWS = GridKernel("projections/long_rows.cu", "project_long_rows")
_L1INF_BALLS = GridKernel("projections/l1inf_ball.cu", "project_l1inf_balls")
_LARGEST_BLOCK = 1024
_PACKET_BYTES, _SECTOR_BYTES = 16, 32
_LEAST_ITEMS = 4
_ITEMS_WITH_TERMS, _WIDEST_WITH_TERMS = 8, 512


def _radii(radii: Any) -> tuple[Any, float]:
    """One radius on the host goes as a kernel's parameter, with no copy."""
    if radii.size == 1 and isinstance(radii, np.ndarray):
        return None, radii[0]
    return radii, 0.0


def _packet(x: DeviceArray, out: DeviceArray, length: int) -> int:
    """How many neighbours one instruction can move, in contiguous slices."""
    is_aligned = not (x.data.ptr | out.data.ptr | length * x.itemsize) % _PACKET_BYTES
    return _PACKET_BYTES // x.itemsize if is_aligned else 1


def _team(length: int, itemsize: int, least_width: int) -> tuple[int, int]:
    """The entries that each thread holds, and the threads that hold a slice."""
    capacity = power_of_two(length)
    items = max(min(capacity // least_width, HELD_BYTES // itemsize), _LEAST_ITEMS)
    return items, max(capacity // items, 1)


def by_threshold(x: DeviceArray, out: DeviceArray, radii: Any, kind: int) -> None:
    """Project along the middle axis. `radii` has one value, or one for each slice."""
    outer, length, inner = x.shape
    if inner == 1:
        side, packet = 1, _packet(x, out, length)
        items, width = _team(length, x.itemsize, 2 if length <= 16 else 4 if length <= 64 else 8)
    else:
        items, width = _team(length, x.itemsize, 1)
        side, packet = max(min(_SECTOR_BYTES // x.itemsize, _LARGEST_BLOCK // width), 2), 1
    if width * side <= _LARGEST_BLOCK:
        count, threads = outer * inner, width * side if width * side > WARP else ROWS_BLOCK
        _ROWS(
            blocks_for(count * width, threads), threads,
            x, out, count, length, inner, *_radii(radii), kind,
            of=(x.dtype, items, width, side, packet, kind != SIMPLEX),
        )  # fmt: skip
    elif inner == 1:
        cutting, threads, memos, parts = _cut(outer, length, items, WARP)
        _LONG_ROWS(
            threads, x, out, cutting, memos, parts, outer, *_radii(radii), kind,
            of=(x.dtype, items, packet, kind != SIMPLEX),
        )  # fmt: skip
    else:
        through_rows(by_threshold, x, out, radii, kind)


def with_terms(x: DeviceArray, out: DeviceArray, radii: Any, terms: Any, kind: int) -> None:
    """Project the rows of `x`, under the caps or weights `terms`."""
    count, length, _ = x.shape
    width = min(power_of_two(length / _ITEMS_WITH_TERMS), _WIDEST_WITH_TERMS)
    threads = width if width > WARP else ROWS_BLOCK
    _BOUNDED(
        blocks_for(count * width, threads), threads,
        x, out, count, length, *_radii(radii), terms, length if len(terms) > 1 else 0,
        of=(x.dtype, width, kind != SIMPLEX),
    )  # fmt: skip


def _cut(rows: int, length: int, items: int, width: int) -> tuple[tuple[int, ...], int, int, int]:
    """The `Cutting` that gives teams even shares, and the threads, memos and parts it needs."""
    chunks, teams = blocks_for(length, items * width), processors() * GRID_BLOCK // width
    rounds = blocks_for(rows * chunks, teams * width)
    spans = blocks_for(chunks, blocks_for(rows * chunks, teams * rounds))
    span = blocks_for(chunks, spans)
    return (rows, length, chunks, span, spans), rows * spans * width, rows * chunks, rows * spans


def onto_l1inf_balls(x: DeviceArray, out: DeviceArray, radii: Any) -> None:
    count, height, length = x.shape
    items, width = _team(length, x.itemsize, 2)
    width = min(width, WARP)
    cutting, threads, memos, parts = _cut(count * height, length, items, width)
    _L1INF_BALLS(
        threads, x, out, cutting, height, memos, parts, count * height, count, *_radii(radii),
        of=(x.dtype, items, width, _packet(x, out, length)),
    )  # fmt: skip
