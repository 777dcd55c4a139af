"""See an array as a batch of slices, in the one layout that kernels are compiled for."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from sparse_select_kernels.cpu.projections import heap_blocks, schedule
from sparse_select_kernels.layouts import through_rows
from sparse_select_kernels.records import Array

from .._common.checks import non_negative, real_array
from .._tree import Tree

_NATIVE = np.dtype(np.float64), np.dtype(np.float32)
LAST_TWO_AXES = object()


class Slices:
    """Vectors along `axis`, as outer x length x inner, or matrices, as batch x rows x columns."""

    schedule: Any = schedule

    def __init__(self, x: Any, axis: Any) -> None:
        # Calls on a few values are all overhead, so plain arrays skip the general checks.
        is_plain = type(x) is np.ndarray and x.dtype in _NATIVE
        self._x: Array = x if is_plain else self._checked(x)
        self._is_ready = is_plain and (flags := x.flags).c_contiguous and flags.aligned
        shape, least = self._x.shape, 2 if axis is LAST_TWO_AXES else 1
        if len(shape) < least:
            raise ValueError(f"x must be at least {least}-D, but has shape {shape}")
        self._batch_shape: tuple[int, ...]
        if type(axis) is int and axis == -1:
            self._batch_shape, self._view = shape[:-1], (-1, shape[-1], 1)
        elif axis is LAST_TWO_AXES:
            self._batch_shape = shape[:-2]
            self._view = math.prod(shape[:-2]), shape[-2], shape[-1]
        else:
            try:
                axis = normalize_axis_index(operator.index(axis), len(shape))
            except TypeError:
                raise TypeError(f"axis must be an integer, not {axis!r}") from None
            outer, inner = shape[:axis], shape[axis + 1 :]
            self._batch_shape = outer + inner
            self._view = math.prod(outer), shape[axis], math.prod(inner)
        self.length, self._axis = self._view[1], axis

    @staticmethod
    def _checked(x: Any) -> Array:
        return real_array(x, "x")

    def onto_max_heaps(self, source: Array, target: Array, tree: Tree) -> None:
        if tree.is_binary:
            schedule.onto_binary_heaps(source, target)
        else:
            schedule.onto_max_heaps(source, target, tree.parents, tree.leaves_first, tree.is_chain)

    def label_blocks(self, z: Array, labels: Array, tree: Tree) -> None:
        heap_blocks.label_blocks(z, labels, tree.parents, tree.leaves_first)

    def one_each(self, value: ArrayLike, name: str, *, finite: bool = False) -> Array:
        """Check a radius or step, and return one value, or one for each slice."""
        if type(value) in (float, int) and 0 <= value < math.inf:  # type: ignore[operator]
            return np.array([value], float)
        shape = self._batch_shape if real_array(value, name).ndim else ()
        return non_negative(value, name, shape, finite=finite).reshape(-1)

    def one_line_each(self, value: ArrayLike, name: str, *, finite: bool) -> Array:
        """Check what broadcasts against `x`, and return one line, or one for each slice."""
        array = self._entries(value, name, finite)
        if (
            isinstance(array, np.ndarray)
            and array.shape in ((), (self.length,))
            and self._axis == -1
        ):
            return np.full((1, self.length), array, float)
        try:
            whole = np.broadcast_to(array, self._x.shape)
        except ValueError:
            raise ValueError(
                f"{name} must broadcast to the shape of x, {self._x.shape}, but has shape "
                f"{array.shape}"
            ) from None
        lines = np.moveaxis(whole, self._axis, -1)
        if not any(lines.strides[:-1]):
            lines = lines[(slice(1),) * (lines.ndim - 1)]
        return lines.astype(float, order="C").reshape(math.prod(lines.shape[:-1]), self.length)

    def _entries(self, value: ArrayLike, name: str, finite: bool) -> Array:
        array = real_array(value, name)
        if not array.ndim and 0 <= float(array) < math.inf:
            return array
        if array.size and not (array.min() >= 0 and (not finite or array.max() < math.inf)):
            non_negative(array, name, array.shape, finite=finite)
        return array

    def with_terms(self, source: Array, target: Array, *arguments: Any) -> None:
        if source.shape[2] == 1:
            self.schedule.with_terms(source, target, *arguments)
        else:
            through_rows(self.schedule.with_terms, source, target, *arguments)

    def apply(self, project: Callable[..., None], *arguments: object, out: Array | None) -> Array:
        """Call `project(source, target, *arguments)`, and return `out` or a new array."""
        source = x = self._x
        dtype = x.dtype
        if not self._is_ready:
            dtype = dtype.newbyteorder("=") if dtype.kind == "f" else np.dtype(np.float64)
            source = np.require(x, np.promote_types(dtype, np.float32), ["C", "A"])
        if out is None:
            out = target = np.empty(x.shape, dtype)
            is_direct = dtype == source.dtype
        else:
            if not isinstance(out, np.ndarray):
                raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
            check_out(out, x.shape, dtype)
            target, is_direct = np.asarray(out), _can_write_directly(source, out)
        if x.size:
            target = target if is_direct else np.empty_like(source)
            source = source.reshape(self._view)
            source.setflags(write=False)
            project(source, target.reshape(self._view), *arguments)
            if not is_direct:
                out[...] = target
        return out


def check_out(out: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if out.dtype.newbyteorder("=") != dtype:
        raise TypeError(f"out must have the result's dtype, {dtype}, not {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"out must have the shape of x, {shape}, not {out.shape}")
    if not getattr(out.flags, "writeable", True):
        raise ValueError("out must be writeable, but is read-only")


def _can_write_directly(source: Array, out: Array) -> bool:
    if out.dtype != source.dtype or not (out.flags.c_contiguous and out.flags.aligned):
        return False
    # Kernels work in place, but a shifted overlap would overwrite entries they have yet to read.
    return not np.may_share_memory(source, out) or source.ctypes.data == out.ctypes.data
