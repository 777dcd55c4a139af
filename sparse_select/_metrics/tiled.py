"""Targets in the layout of the kernels for bits and for mixed rows."""

import numpy as np

from sparse_select_kernels.cpu.distances.tiled import TILE_WIDTH
from sparse_select_kernels.records import Array


def padded_to_tiles(values: Array) -> Array:
    return np.pad(values, [(0, -len(values) % TILE_WIDTH)] + [(0, 0)] * (values.ndim - 1))


def in_tiles(points: Array) -> Array:
    tiles = padded_to_tiles(points).reshape(-1, TILE_WIDTH, points.shape[1])
    return np.ascontiguousarray(tiles.transpose(0, 2, 1))
