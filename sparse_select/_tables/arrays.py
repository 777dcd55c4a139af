"""Read one matrix from a NumPy or MATLAB file."""

import math
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from .._common.memory import require_memory
from .table import TableError, reporting_damage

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


def read_array(path: Path, key: str | None) -> np.ndarray:
    suffix = path.suffix.lower()
    with path.open("rb") as file, reporting_damage(suffix):
        if suffix == ".npy":
            _check(_describe_npy(file), "the array")
            return npy.open_memmap(path, mode="r")
        if suffix == ".npz":
            return _read_npz(file, key)
        require_memory(path.stat().st_size, f"Reading {path}")
        return _read_mat(file, key)


def read_sparse(path: Path) -> Any:
    """The matrix of a file from `scipy.sparse.save_npz`; None for any other file."""
    from scipy.sparse import load_npz

    if path.suffix.lower() != ".npz" or not zipfile.is_zipfile(path):
        return None
    with reporting_damage(".npz"):
        with zipfile.ZipFile(path) as archive:
            sizes = {e.filename.removesuffix(".npy"): e.file_size for e in archive.infolist()}
        if not sizes.keys() >= _SCIPY_SPARSE_KEYS:
            return None
        require_memory(3 * sum(sizes.values()), f"Reading {path}")
        matrix = load_npz(path)
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        return matrix


def _read_npz(file: IO[bytes], key: str | None) -> np.ndarray:
    with zipfile.ZipFile(file) as archive:
        names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        entries = {name: _describe_npy(archive.open(f"{name}.npy")) for name in names}
        if entries.keys() >= _SCIPY_SPARSE_KEYS and entries["format"].dtype.kind in "SU":
            raise _sparse_error("the file", "scipy.sparse.load_npz")
        return npy.read_array(archive.open(f"{_choose(entries, key)}.npy"), allow_pickle=False)


def _read_mat(file: IO[bytes], key: str | None) -> np.ndarray:
    from scipy.io import loadmat, matlab, whosmat

    if (version := matlab.matfile_version(file)[0]) == _MATLAB_HDF5_VERSION:
        raise TableError("MATLAB 7.3 files are not supported; save it with save(..., '-v7')")
    # A sparse matrix counts as numeric, so that a dense one beside it is not picked unasked.
    dtypes, entries, parts = _MATLAB_DTYPES | {"sparse": "bool"}, {}, {}
    for _, part in matlab.varmats_from_mat(file) if version else [("", file)]:
        with suppress(TypeError):  # whosmat fails on an object, such as a string or a table.
            for name, shape, kind in whosmat(part):
                if not name.startswith("__"):
                    entries[name] = _Entry(shape, np.dtype(dtypes.get(kind, "object")))
                    parts[name] = part
    key = _choose(entries, key)
    values = loadmat(parts[key], variable_names=[key])[key]
    if not isinstance(values, np.ndarray):
        raise _sparse_error(repr(key), "scipy.io.loadmat")
    _check(_Entry(values.shape, values.dtype), repr(key))  # The listing hides complex numbers.
    return values.astype(entries[key].dtype, copy=False)  # MATLAB stores whole doubles as integers.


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
