"""The launch side of `grid.cuh`."""

from typing import Any

import cupy

from .launch import Kernel, blocks_for, processors
from .tuning import GRID_BLOCK

_SLOT = 4


class GridKernel:
    """A kernel whose first parameter is a `Grid`'s board, and whose blocks all run at once."""

    def __init__(self, file: str, name: str) -> None:
        self._kernel = Kernel(file, name, cooperative=True)

    def __call__(self, useful_threads: int, *arguments: Any, of: tuple[Any, ...] = ()) -> None:
        blocks = max(min(blocks_for(useful_threads, GRID_BLOCK), processors()), 1)
        self._kernel(
            blocks, GRID_BLOCK, cupy.zeros(_SLOT * (_SLOT + 2 * blocks)), *arguments, of=of
        )
