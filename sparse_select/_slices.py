"""Run a kernel over the slices of an array."""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index
from numpy.typing import ArrayLike

from ._checks import Array, non_negative, read_only, real_array

_ENTRIES_PER_CALL = 2**20  # Python handles Ctrl-C only between kernel calls.


class Slices:
    """An array seen as a batch of the vectors or matrices that are projected one by one."""

    def __init__(self, x: Array, batch_shape: tuple[int, ...], view: tuple[int, int, int]) -> None:
        self._x = x
        self._batch_shape = batch_shape
        self._view = view
        self.length = view[1]

    @classmethod
    def vectors(cls, x: ArrayLike, axis: int) -> "Slices":
        """The vectors along `axis`; kernels see outer x length x inner."""
        array = _with_axes(x, 1)
        try:
            axis = normalize_axis_index(operator.index(axis), array.ndim)
        except TypeError:
            raise TypeError(f"axis must be an integer, not {axis!r}") from None
        outer, length, inner = array.shape[:axis], array.shape[axis], array.shape[axis + 1 :]
        return cls(array, outer + inner, (math.prod(outer), length, math.prod(inner)))

    @classmethod
    def matrices(cls, x: ArrayLike) -> "Slices":
        """The matrices in the last two axes; kernels see batch x rows x columns."""
        array = _with_axes(x, 2)
        *batch, rows, columns = array.shape
        return cls(array, tuple(batch), (math.prod(batch), rows, columns))

    def one_each(self, value: ArrayLike, name: str, *, finite: bool = False) -> Array:
        """Check a radius or step, and return one value for each slice."""
        return non_negative(value, name, self._batch_shape, finite=finite).reshape(-1)

    def apply(self, kernel: Callable[..., None], *arguments: object, out: Array | None) -> Array:
        """Run `kernel` on every slice, and return the result in `out` or a new array."""
        x = self._x
        dtype = x.dtype.newbyteorder("=") if x.dtype.kind == "f" else np.dtype(np.float64)
        if out is None:
            out = np.empty(x.shape, dtype)
        else:
            _check_out(out, x.shape, dtype)
        if x.size == 0:
            return out

        # One layout and one writeable flag, so each kernel compiles once for each precision.
        source = np.require(x, np.promote_types(dtype, np.float32), ["C", "A"])
        direct = _can_write_directly(source, out)
        target = np.asarray(out) if direct else np.empty_like(source)
        views = read_only(source.reshape(self._view)), target.reshape(self._view)
        count = math.prod(self._batch_shape)
        per_call = max(1, _ENTRIES_PER_CALL // (x.size // count))
        for start in range(0, count, per_call):
            kernel(*views, start, min(start + per_call, count), *arguments)
        if not direct:
            out[...] = target
        return out


def _with_axes(x: ArrayLike, least: int) -> Array:
    array = real_array(x, "x")
    if array.ndim < least:
        raise ValueError(f"x must be at least {least}-D, but has shape {array.shape}")
    return array


def _check_out(out: object, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, not {type(out).__name__}")
    if out.dtype.newbyteorder("=") != dtype:
        raise TypeError(f"out must have the result's dtype, {dtype}, not {out.dtype}")
    if out.shape != shape:
        raise ValueError(f"out must have the shape of x, {shape}, not {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out must be writeable, but is read-only")


def _can_write_directly(source: Array, out: Array) -> bool:
    if out.dtype != source.dtype or not (out.flags.c_contiguous and out.flags.aligned):
        return False
    # Kernels work in place, but a shifted overlap would overwrite entries they have yet to read.
    return not np.may_share_memory(source, out) or source.ctypes.data == out.ctypes.data
