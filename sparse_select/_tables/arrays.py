"""Read one matrix from a NumPy or MATLAB file, without loading the arrays beside it."""

import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from numpy.lib import format as npy

from sparse_select._memory import require_memory
from sparse_select._tables.table import TableError

_SCIPY_SPARSE_KEYS = {"format", "shape", "data"}
_MATLAB_HDF5_VERSION = 2
_MATLAB_DTYPES = {
    "double": "float64",
    "single": "float32",
    "logical": "bool",
    **{f"{sign}int{bits}": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)},
}


class _Entry(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype


def read_npy(path: Path) -> np.ndarray:
    with path.open("rb") as file, _reporting_damage(".npy"):
        _check(_describe_npy(file), "the array")
        return npy.open_memmap(path, mode="r")


def read_npz(path: Path, key: str | None) -> np.ndarray:
    with path.open("rb") as file, _reporting_damage(".npz"), zipfile.ZipFile(file) as archive:
        entries = {}
        for name in archive.namelist():
            if name.endswith(".npy"):
                with archive.open(name) as member:
                    entries[name.removesuffix(".npy")] = _describe_npy(member)
        if entries.keys() >= _SCIPY_SPARSE_KEYS and entries["format"].dtype.kind in "SU":
            raise _sparse_error("the file", "scipy.sparse.load_npz")
        with archive.open(f"{_choose(entries, key)}.npy") as member:
            return npy.read_array(member, allow_pickle=False)


def read_mat(path: Path, key: str | None) -> np.ndarray:
    import scipy.io

    with path.open("rb") as file, _reporting_damage(".mat"):
        if scipy.io.matlab.matfile_version(file)[0] == _MATLAB_HDF5_VERSION:
            raise TableError("MATLAB 7.3 files are not supported; save it with save(..., '-v7')")
        variables = scipy.io.whosmat(file)
        # A sparse matrix counts as numeric, so that a dense one beside it is not picked unasked.
        dtypes = _MATLAB_DTYPES | {"sparse": "bool"}
        entries = {
            name: _Entry(shape, np.dtype(dtypes.get(kind, "object")))
            for name, shape, kind in variables
            if not name.startswith("__")
        }
        key = _choose(entries, key)
        values = scipy.io.loadmat(file, variable_names=[key])[key]
        if not isinstance(values, np.ndarray):
            raise _sparse_error(repr(key), "scipy.io.loadmat")
        _check(_Entry(values.shape, values.dtype), repr(key))  # The listing hides complex numbers.
        # MATLAB stores whole doubles as small integers.
        return values.astype(entries[key].dtype, copy=False)


@contextmanager
def _reporting_damage(suffix: str) -> Iterator[None]:
    try:
        yield
    except (TableError, MemoryError):
        raise
    except Exception as error:  # The parsers raise a dozen types, depending on where the damage is.
        raise TableError(
            f"the file is truncated, damaged or not in {suffix} format; copy or save it again"
        ) from error


def _describe_npy(file: IO[bytes]) -> _Entry:
    is_version_1 = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return _Entry(shape, dtype)


def _choose(entries: dict[str, _Entry], key: str | None) -> str:
    """Return the key of the matrix to load, once it is known to be usable and to fit in memory."""
    if not entries:
        raise TableError("the file holds no arrays; save it again")
    listing = ", ".join(f"{name!r} {entry.shape}" for name, entry in entries.items())
    if key is None:
        matrices = [
            name
            for name, (shape, dtype) in entries.items()
            if len(shape) == 2 and dtype.kind in "biufc" and shape != (1, 1)  # MATLAB's scalars
        ]
        key, *others = matrices or entries
        if others:
            raise TableError(
                f"the file holds {len(matrices) or 'no'} numeric matrices; "
                f"choose with --key (key=) from {listing}"
            )
    elif key not in entries:
        raise TableError(f"there is no array {key!r}; choose with --key (key=) from {listing}")
    entry = entries[key]
    _check(entry, repr(key))
    require_memory(math.prod(entry.shape) * entry.dtype.itemsize, f"Reading {key!r}")
    return key


def _check(entry: _Entry, subject: str) -> None:
    shape, dtype = entry
    if dtype.kind not in "biuf":
        raise TableError(
            f"{subject} holds {dtype.name} values, not real numbers; save it as an array of floats"
        )
    if len(shape) != 2:
        raise TableError(f"{subject} has shape {shape}, but a table is 2-D; reshape it")
    if 0 in shape:
        raise TableError(f"{subject} has shape {shape}, so it is empty; save it again")


def _sparse_error(subject: str, loader: str) -> TableError:
    return TableError(
        f"{subject} is a sparse matrix, whose missing entries could be zeros or forbidden pairs; "
        f"save it dense with 0 or inf there, or load it in Python with {loader}"
    )
