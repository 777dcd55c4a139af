"""Launch the max-heap kernels."""

from typing import NamedTuple

import cupy
import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from ...records import Array, DeviceArray
from ..launch import Kernel, blocks_for, power_of_two, processors
from ..tuning import WARP

_PROJECT = Kernel("projections/max_heap.cu", "project_max_heaps")
_LABEL = Kernel("projections/max_heap.cu", "label_blocks")
_LEAST_BLOCK, _LARGEST_BLOCK = 128, 1024
_THREADS_PER_PROCESSOR = 2048
_DOUBLES_PER_NODE = 3


class Forest(NamedTuple):
    """As in max_heap.cu. It stays on the host, so that any stream can use it."""

    nodes: Array
    parents: Array
    child_start: Array
    level_start: Array
    levels: int
    length: int


def breadth_first(parents: Array) -> Forest:
    length = len(parents)
    # Node 0 of this graph is the parent of the roots.
    edges = np.ones(length), (parents + 1, np.arange(1, length + 1))
    order = breadth_first_order(csr_array(edges, (length + 1, length + 1)), 0, True, False)
    positions = np.empty(length + 1, np.int32)
    positions[order] = np.arange(-1, length)
    nodes = (order[1:] - 1).astype(np.int32)
    above = positions[parents[nodes] + 1]
    child_start = np.searchsorted(above, np.arange(length + 1)).astype(np.int32)
    starts = [0]
    while starts[-1] < length:
        starts.append(child_start[starts[-1]])
    return Forest(nodes, above, child_start, np.array(starts, np.int32), len(starts) - 1, length)


def _block_shape(count: int, forest: Forest) -> tuple[int, int]:
    """The threads of a block, and the slices that it takes side by side."""
    useful = forest.length / forest.levels
    needed = max(processors() * _THREADS_PER_PROCESSOR / count, WARP)
    width = min(power_of_two(min(useful, needed)), _LARGEST_BLOCK)
    threads = max(width, _LEAST_BLOCK)
    return threads, min(threads // width, power_of_two(count))


def onto_max_heaps(x: DeviceArray, out: DeviceArray, forest: Forest) -> None:
    count = x.size // forest.length
    threads, side = _block_shape(count, forest)
    blocks = min(blocks_for(count, side), processors() * _THREADS_PER_PROCESSOR // threads)
    scratch = cupy.empty(blocks * side * forest.length * _DOUBLES_PER_NODE)
    _PROJECT(blocks, threads, x, out, count, x.shape[2], forest, side, scratch, of=(x.dtype,))


def label_blocks(z: DeviceArray, labels: DeviceArray, forest: Forest) -> None:
    threads, side = _block_shape(len(z), forest)
    _LABEL(blocks_for(len(z), side), threads, z, labels, len(z), forest, side, of=(z.dtype,))
