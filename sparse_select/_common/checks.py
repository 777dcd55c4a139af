"""Checks of arguments, whose messages name the argument and its first bad entry."""

import math
import numbers
import sys
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparse_select_kernels.constants import PAIR_ASYMMETRY
from sparse_select_kernels.records import Array

from .._devices import as_cupy, is_on_gpu, on_host
from .memory import require_memory

EXACT_INTEGERS = 2**53  # float64 holds every integer up to this.


def real_array(value: ArrayLike, name: str) -> Array:
    """Convert to a NumPy array of booleans, integers or floats, without copying one."""
    if np.ma.is_masked(value):
        raise TypeError(f"{name} has masked entries; give them values with its filled() method")
    try:
        array = np.asarray(on_host(value))
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from None
    return require_real(array, name)


def require_real(array: Array, name: str) -> Array:
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{name} must hold real numbers of at most 64 bits, not {array.dtype}")
    return array


def stored_type(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type in which kernels read numbers of `dtype`."""
    return np.dtype(np.float32 if np.can_cast(dtype, np.float32) else np.float64)


def stored_copy(array: Array, purpose: str, copies: int = 1) -> Array:
    """A C-ordered copy in the `stored_type`, on the same device."""
    dtype = stored_type(array.dtype)
    if is_on_gpu(array):
        return array.astype(dtype, order="C")
    require_memory(copies * array.size * dtype.itemsize, purpose)
    return np.array(array, dtype, order="C")


def is_sparse(value: Any) -> bool:
    """Without importing SciPy's sparse module, which whoever made a sparse matrix has loaded."""
    sparse = sys.modules.get("scipy.sparse")
    return bool(sparse and sparse.issparse(value))


def numeric_matrix(value: Any, name: str, requirement: str) -> Array:
    """`real_array` of a non-empty matrix, which may also be a DataFrame or a tensor.

    One on a GPU stays there, as a CuPy array.
    """
    if is_on_gpu(value):
        value = as_cupy(value)
    elif hasattr(value, "columns") and hasattr(value, "to_numpy"):
        value = _frame_values(value, name)
    elif hasattr(value, "detach"):
        value = value.detach()
        value = value.float() if value.element_size() < 4 else value  # NumPy has no bfloat16.
    array = require_real(value, name) if is_on_gpu(value) else real_array(value, name)
    if array.ndim != 2 or not array.size:
        # pdist gives n (n - 1) / 2 distances, so 8 size + 1 is the square of 2 n - 1.
        is_condensed = array.ndim == 1 and math.sqrt(8 * array.size + 1) % 1 == 0
        hint = "; if it is from pdist, pass scipy.spatial.distance.squareform of it as the costs"
        raise ValueError(
            f"{name} must be {requirement}, but has shape {array.shape}"
            + (hint if is_condensed else "")
        )
    return array


def _frame_values(frame: Any, name: str) -> Array:
    require_no_text(frame, name)
    values = frame.to_numpy()
    if values.dtype != object:
        return values
    try:
        return frame.to_numpy(float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold only numbers ({error})") from None


def require_no_text(frame: Any, name: str) -> None:
    """Refuse a DataFrame's text columns, even those of digits, such as postcodes."""
    for place, dtype in enumerate(frame.dtypes):
        if getattr(dtype, "kind", "O") not in "biuf":
            heading = frame.columns[place]
            column = frame.iloc[:, place] if hasattr(frame, "iloc") else frame[heading]
            if any(isinstance(cell, str | bytes) for cell in column):
                raise TypeError(
                    f"{name} must hold only numbers, but its column {heading!r} is text; move "
                    f"names to its index with set_index({heading!r}), drop the column, or convert "
                    "it with astype(float) if it is a quantity; for categories, pass metric='gower'"
                )


def require_exact_floats(array: Array, name: str) -> None:
    """Refuse integers that float64 would round, as their differences could vanish."""
    is_wide = array.dtype.kind in "iu" and array.dtype.itemsize == 8
    if is_wide and max(int(array.max()), -int(array.min())) > EXACT_INTEGERS:
        with np.errstate(invalid="ignore"):
            is_exact = array.astype(float).astype(array.dtype) == array
        remedy = "subtract a common offset, or call astype(float) to round"
        require_all(is_exact, array, name, f"exact in float64 ({remedy})")


def require_all(valid: Array, values: Array, name: str, requirement: str) -> None:
    """Raise ValueError at the first entry of `values` where `valid` is false."""
    if not valid.all():
        index = np.unravel_index(int(valid.argmin()), valid.shape)
        entry = f"{name}[{', '.join(map(str, index))}]" if index else name
        raise ValueError(f"{name} must be {requirement}, but {entry} is {values[index]}")


def non_negative(value: ArrayLike, name: str, shape: tuple[int, ...], *, finite: bool) -> Array:
    """Check a non-negative argument, and broadcast it into a new float64 array of `shape`."""
    array = real_array(value, name)
    if finite:
        require_all((array >= 0) & np.isfinite(array), array, name, "finite and non-negative")
    else:
        require_all(array >= 0, array, name, "non-negative")
    try:
        return np.array(np.broadcast_to(array, shape), np.float64, order="C")
    except ValueError:
        raise ValueError(
            f"{name} must be a scalar or broadcast to shape {shape}, but has shape {array.shape}"
        ) from None


def number(value: ArrayLike, name: str, *, finite: bool = False) -> float:
    """Check a non-negative scalar."""
    if type(value) in (int, float) and 0 <= value < math.inf:  # type: ignore[operator]
        return float(value)  # type: ignore[arg-type]
    return float(non_negative(value, name, (), finite=finite))


def positive_integer(value: int, name: str) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < 1:
        raise ValueError(f"{name} must be at least 1, but is {value}")
    return int(value)


def pair_penalties(pair_penalty: ArrayLike, rows: int) -> Array:
    """Check a scalar or a symmetric matrix, and return the matrix with a zero diagonal."""
    pairs = real_array(pair_penalty, "pair_penalty")
    if pairs.shape not in ((), (rows, rows)):
        raise ValueError(
            f"pair_penalty must be a scalar or have shape {(rows, rows)}, not {pairs.shape}"
        )
    require_memory(3 * 8 * rows * rows, f"pair_penalty for {rows:,} rows")
    pairs = np.full((rows, rows), pairs, np.float64)
    pairs.flat[:: rows + 1] = 0
    require_all((pairs >= 0) & (pairs < np.inf), pairs, "pair_penalty", "finite and non-negative")
    require_all(
        np.abs(pairs - pairs.T) <= PAIR_ASYMMETRY * pairs, pairs, "pair_penalty", "symmetric"
    )
    return (pairs + pairs.T) / 2
