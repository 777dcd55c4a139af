"""Jaccard's (Tanimoto's) and Hamming's distance, on bits that are packed 64 to a word."""

from typing import Any

import numpy as np

from sparse_select_kernels.cpu.distances.tiled import measure_bits
from sparse_select_kernels.records import Array, read_only

from .._common.checks import numeric_matrix, require_all
from .._devices import on_host
from .base import BlockMetric, Measure, Stored
from .tiled import in_tiles, padded_to_tiles

_VALUES_AT_ONCE = 2**22


def are_bits(points: Any) -> bool:
    array = numeric_matrix(on_host(points), "points", "a matrix with one point a row")
    return array.dtype == bool or all(((b == 0) | (b == 1)).all() for b in _blocks(array))


def _blocks(array: Array) -> list[Array]:
    return np.array_split(array, min(array.size // _VALUES_AT_ONCE + 1, len(array)))


class Bits(BlockMetric):
    """The stored points are bytes, as from `np.packbits`."""

    keywords, highest = ("packed", "length"), 1.0

    def __init__(self, is_hamming: bool, params: dict[str, Any]) -> None:
        super().__init__(params)
        self._is_hamming = is_hamming

    def stored(self, sets: dict[str, Any]) -> list[Stored]:
        need, is_packed = "a matrix with one point a row", self.params.get("packed", False)
        arrays = {name: numeric_matrix(on_host(own), name, need) for name, own in sets.items()}
        lengths = [array.shape[1] * (8 if is_packed else 1) for array in arrays.values()]
        if lengths[0] != lengths[-1]:
            raise ValueError(f"candidates have {lengths[0]} bits, but targets have {lengths[-1]}")
        self.params.setdefault("length", lengths[0])
        return [read_only(_packed(array, name, is_packed)) for name, array in arrays.items()]

    def prepared(self, sets: list[Stored]) -> list[Stored]:
        return [np.pad(own, [(0, 0), (0, -own.shape[1] % 8)]).view(np.uint64) for own in sets]

    def work_per_pair(self, targets: Stored) -> float:
        return 0.4 + 0.03 * targets.shape[1]

    def to(self, targets: Stored) -> Measure:
        length = float(self.params["length"]) if self._is_hamming else 0.0
        shared = in_tiles(targets).view(float), padded_to_tiles(_sizes(targets)), length
        return lambda own, out: measure_bits(own.view(float), _sizes(own), *shared, out)


def _sizes(words: Array) -> Array:
    return np.bitwise_count(words).sum(axis=1, dtype=float)


def _packed(array: Array, name: str, is_packed: bool) -> Array:
    if is_packed:
        require_all((array >= 0) & (array <= 255) & (array % 1 == 0), array, name, "bytes")
        return np.array(array, np.uint8, order="C")
    if array.dtype == np.uint8 and array.max() > 1:
        raise ValueError(
            f"{name} has bytes above 1; pass metric_params={{'packed': True}} if they are from "
            f"np.packbits, or {name} > 0 if they are counts"
        )
    if array.dtype.kind == "f" and not np.isfinite([array.min(), array.max()]).all():
        require_all(np.isfinite(array), array, name, "finite")
    blocks = [np.packbits(block != 0, axis=1) for block in _blocks(array)]
    return np.ascontiguousarray(np.vstack(blocks))
