"""Check the options and pick a reader by the file's extension."""

import os
from pathlib import Path

from sparse_select._tables.arrays import read_mat, read_npy, read_npz
from sparse_select._tables.table import Table, TableError
from sparse_select._tables.text import read_text

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
_ARCHIVE_READERS = {".npz": read_npz, ".mat": read_mat}


def read_table(
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    header: bool | None = None,
    names: bool | None = None,
    decimal: str | None = None,
) -> Table:
    """Read a 2-D table of numbers from a .csv, .tsv, .txt, .npy, .npz or .mat file.

    Options left at None are worked out from the file. Where it could be read in two ways, or in
    none, a one-line ValueError gives the place, the cause and the fix.

    Args:
        path: The file. Text must be UTF-8 and gives float64; arrays keep their dtype.
        key: The array to read, in a .npz or .mat file that holds several.
        header: Whether the first line of a text file names the columns.
        names: Whether the first column of a text file names the rows.
        decimal: The decimal mark of a text file, "." or ",". The other then groups thousands.
    """
    if decimal not in (None, ".", ","):
        raise ValueError(f"decimal (--decimal) must be '.' or ',', not {decimal!r}")
    for option, value in (("header", header), ("names", names)):
        # In pandas, header=0 says that there is a header; as a truth value it says the opposite.
        if value is not None and not isinstance(value, bool):
            raise TypeError(f"{option} must be True, False or None, not {value!r}")
    try:
        return _read(Path(path), key, header, names, decimal)
    except TableError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error.__cause__


def _read(
    path: Path, key: str | None, header: bool | None, names: bool | None, decimal: str | None
) -> Table:
    suffix = path.suffix.lower()
    if suffix not in (*_TEXT_SUFFIXES, ".npy", *_ARCHIVE_READERS):
        raise TableError(
            f"cannot read {f'{suffix} files' if suffix else 'a file with no extension'}; "
            "save the table as .csv, .tsv, .txt, .npy, .npz or .mat"
        )
    if path.stat().st_size == 0:
        raise TableError("the file is empty; save it again")
    if key is not None and suffix not in _ARCHIVE_READERS:
        raise TableError("key (--key) is for .npz and .mat files; leave it out")
    if suffix in _TEXT_SUFFIXES:
        return read_text(path, header, names, decimal)
    if header or names or decimal:
        raise TableError("--header, --names and --decimal are for text files; leave them out")
    return Table(read_npy(path) if suffix == ".npy" else _ARCHIVE_READERS[suffix](path, key))
