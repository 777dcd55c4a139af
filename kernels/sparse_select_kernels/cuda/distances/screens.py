"""Launch the screens. Each takes the targets `columns`, and gives a function from rows to marks."""

from collections.abc import Callable

import cupy
import numpy as np

from ...records import Array, DeviceArray
from ..launch import Kernel, blocks_for, processors
from ..tuning import (
    BLOCK,
    DIFFERENCE_ROWS,
    PANEL,
    PRODUCT_BLOCK,
    PRODUCT_ROWS,
    PRODUCT_STEP,
    WARP,
)

Screen = Callable[[Array], DeviceArray]
LARGEST_EXPONENT = 14  # Of a coordinate, once it is centred and scaled for half precision.

_ROUND = Kernel("distances/products.cu", "round_points")
_BY_PRODUCTS = Kernel("distances/products.cu", "screen_by_products")
_BY_DIFFERENCES = Kernel("distances/differences.cu", "screen_by_differences")
_THREADS_PER_POINT = 4
_BLOCKS_PER_PROCESSOR = 64


def by_products(
    candidates: DeviceArray,
    targets: DeviceArray,
    columns: DeviceArray,
    radii: Array,
    centre: Array,
    scale: float,
) -> Screen:
    """`radii` are squared."""
    dimensions, panels = targets.shape[1], blocks_for(columns.size, PANEL)
    steps, middle = blocks_for(dimensions, PRODUCT_STEP), cupy.asarray(centre)

    def rounded(
        points: DeviceArray, chosen: DeviceArray, unit: int, reach: Array | None
    ) -> tuple[DeviceArray, DeviceArray]:
        padded = blocks_for(chosen.size, unit) * unit
        halves = cupy.empty(padded * steps * PRODUCT_STEP // 2, np.uint32)
        bars = cupy.empty(padded, np.float32)
        _ROUND(
            blocks_for(padded * _THREADS_PER_POINT), BLOCK,
            points, dimensions, chosen, chosen.size, padded, middle, scale, reach, halves, bars,
            of=(points.dtype,),
        )  # fmt: skip
        return halves, bars

    right = rounded(targets, columns, PANEL, radii)

    def screen(rows: Array) -> DeviceArray:
        left = rounded(candidates, rows.astype(np.uint32), PRODUCT_ROWS, None)
        row_blocks = blocks_for(rows.size, PRODUCT_BLOCK // WARP * PRODUCT_ROWS)
        splits = min(blocks_for(processors() * _BLOCKS_PER_PROCESSOR, max(row_blocks, 1)), panels)
        marks = cupy.empty((rows.size, panels * PANEL // WARP), np.uint32)
        arguments = *left, rows.size, *right, panels, steps, splits, marks
        _BY_PRODUCTS(row_blocks * splits, PRODUCT_BLOCK, *arguments)
        return marks

    return screen


def by_differences(
    candidates: DeviceArray, targets: DeviceArray, columns: DeviceArray, radii: Array, squared: bool
) -> Screen:
    """`radii` must allow for the rounding of the sums."""
    dimensions, width = targets.shape[1], blocks_for(columns.size, PANEL) * PANEL
    by_axis = cupy.zeros((dimensions, width))
    by_axis[:, : columns.size] = targets[columns].T
    reach = cupy.asarray(np.pad(radii, (0, width - radii.size), constant_values=-1.0))

    def screen(rows: Array) -> DeviceArray:
        padded = np.pad(rows, (0, -rows.size % DIFFERENCE_ROWS))
        left = candidates[cupy.asarray(padded)].astype(float, copy=False)
        marks = cupy.empty((rows.size, width // WARP), np.uint32)
        blocks = padded.size // DIFFERENCE_ROWS * (width // PANEL)
        arguments = (width, dimensions, marks)
        _BY_DIFFERENCES(blocks, PANEL, left, rows.size, by_axis, reach, *arguments, of=(squared,))
        return marks

    return screen
