"""Points in a GPU's memory."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import cupy
import numpy as np

from sparse_select_kernels.cuda.distances import measure, screens
from sparse_select_kernels.records import Array, Pairs

from .._backends.cuda import GPU
from .distances import Distances
from .screens import centre_and_exponent, widened

_MARKS_AT_ONCE = 2**33


class _Screens:
    def __init__(self, candidates: Any, targets: Any, squared: bool, by_products: bool) -> None:
        self._points, self._squared, dimensions = (candidates, targets), squared, targets.shape[1]
        self.order = np.arange(len(targets), dtype=np.uint32)
        self.work_per_entry = 0.01 + dimensions * (0.0003 if by_products else 0.008)
        self._frame = centre_and_exponent(candidates, targets) if by_products else None

    def within(self, columns: Any, radii: Array) -> screens.Screen:
        if self._frame is None:
            radii = widened(radii, self._points[1].shape[1])
            return screens.by_differences(*self._points, columns, radii, self._squared)
        centre, exponent = self._frame
        scale = 2.0 ** (screens.LARGEST_EXPONENT - exponent)
        return screens.by_products(*self._points, columns, radii, centre, scale)


class DeviceDistances(Distances):
    backend = GPU

    @cached_property
    def screens(self) -> Any:
        return _Screens(self._candidates, self._targets, self._is_squared, self._suits_products)

    def _measure_all(self, rows: Array, targets: Any, form: int) -> Any:
        return measure.measure_all(self._candidates, rows, targets, form)

    def _measure_within(self, columns: Array, radii: Array) -> Callable[[Array], Pairs]:
        if not columns.size:
            empty = cupy.empty(0, np.uint32), cupy.empty(0)
            return lambda rows: Pairs(np.zeros(rows.size, np.int64), *empty)
        screened = cupy.asarray(columns)
        screen = self.screens.within(screened, radii)

        def measured(rows: Array) -> Pairs:
            def run(first: int, last: int) -> Pairs:
                block, targets = rows[first:last], self._targets
                marks = screen(block)
                return measure.measure_marked(
                    self._candidates, block, targets, screened, marks, self._form
                )

            marks = rows.size * columns.size
            return GPU.joined(GPU.in_blocks(run, rows.size, marks, largest=_MARKS_AT_ONCE))

        return measured
