"""See a CuPy array as a batch of slices."""

import math
from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

import cupy
import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.cuda.projections import max_heap, schedule

from .._common.checks import require_real
from .._tree import Tree
from .slices import Slices, check_out

_FORESTS: WeakKeyDictionary[Tree, max_heap.Forest] = WeakKeyDictionary()


def _forest_of(tree: Tree) -> max_heap.Forest:
    if tree not in _FORESTS:
        _FORESTS[tree] = max_heap.breadth_first(tree.parents)
    return _FORESTS[tree]


class DeviceSlices(Slices):
    schedule = schedule
    _x: Any

    @staticmethod
    def _checked(x: Any) -> Any:
        return require_real(x, "x")

    def one_each(self, value: ArrayLike, name: str, *, finite: bool = False) -> Any:
        """Radii on the device stay there, but the host waits to hear that they are valid."""
        if isinstance(value, cupy.ndarray) and value.size and value.shape == self._batch_shape:
            with self._x.device:
                radii = cupy.ascontiguousarray(require_real(value, name), np.float64).reshape(-1)
                if radii.min() >= 0 and not (finite and radii.max() == math.inf):
                    return radii
        return super().one_each(value, name, finite=finite)

    def _entries(self, value: ArrayLike, name: str, finite: bool) -> Any:
        if isinstance(value, cupy.ndarray) and value.size:
            with self._x.device:
                if require_real(value, name).min() >= 0 and not (
                    finite and value.max() == math.inf
                ):
                    return value
        return super()._entries(value, name, finite)

    def onto_max_heaps(self, source: Any, target: Any, tree: Tree) -> None:
        max_heap.onto_max_heaps(source, target, _forest_of(tree))

    def label_blocks(self, z: Any, labels: Any, tree: Tree) -> None:
        max_heap.label_blocks(z, labels, _forest_of(tree))

    def apply(self, project: Callable[..., None], *arguments: object, out: Any) -> Any:
        x = self._x
        dtype = x.dtype if x.dtype.kind == "f" else np.dtype(np.float64)
        with x.device:
            source = cupy.ascontiguousarray(x, np.promote_types(dtype, np.float32))
            if out is None:
                out, is_direct = cupy.empty(x.shape, dtype), dtype == source.dtype
            else:
                if not isinstance(out, cupy.ndarray) or out.device != x.device:
                    raise TypeError("out must be a CuPy array on the same device as x")
                check_out(out, x.shape, dtype)
                is_direct = _can_write_directly(source, out)
            if x.size:
                target = out if is_direct else cupy.empty_like(source)
                project(source.reshape(self._view), target.reshape(self._view), *arguments)
                if not is_direct:
                    out[...] = target
        return out


def _can_write_directly(source: Any, out: Any) -> bool:
    if out.dtype != source.dtype or not out.flags.c_contiguous:
        return False
    return not 0 < abs(source.data.ptr - out.data.ptr) < out.nbytes
