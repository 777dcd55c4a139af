"""Check the options and pick a reader by the file's extension."""

import gzip
import os
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .arrays import read_array
from .body import read_body
from .cells import are_flags
from .layout import cell_at
from .parquet import read_parquet
from .sheet import Sheet
from .table import Table, TableError
from .text import open_text
from .workbook import open_workbook

# Each format's extensions, and the options that it takes.
_TEXT, _WORKBOOKS = (".csv", ".tsv", ".txt", ".gz"), (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_OPTIONS = {
    **dict.fromkeys(_TEXT, ("header", "names", "decimal", "encoding")),
    **dict.fromkeys(_WORKBOOKS, ("header", "names", "decimal", "sheet")),
    ".parquet": ("names",),
    ".npy": (),
    ".npz": ("key",),
    ".mat": ("key",),
}


def read_table(
    path: str | os.PathLike[str],
    *,
    key: str | None = None,
    header: bool | None = None,
    names: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    columns: str | None = None,
    blank: float | None = None,
) -> Table:
    """Read a table from delimited text, a workbook, or a .parquet, .npy, .npz or .mat file.

    Options left at None are worked out from the file. Where it could be read in two ways, or in
    none, a one-line ValueError gives the place, the cause and the fix.

    Args:
        path: The file. Arrays keep their dtype, and text and workbooks give float64.
        key: The array to read, in a .npz or .mat file that holds several.
        header: Whether the first line names the columns.
        names: Whether the first column names the rows.
        decimal: The decimal mark of a text file, "." or ",". The other then groups thousands.
        sheet: The sheet to read, in a workbook that has several.
        encoding: That of a text file, if it is not UTF-8, UTF-16 or Windows-1252.
        columns: The columns for `values`, such as `"x,y"` or `"2..9"`; by default all of numbers.
        blank: The value of an empty cell of text or a workbook; by default it is an error.
    """
    options = {"key": key, "header": header, "names": names, "decimal": decimal}
    found = read_sheet(path, **options, sheet=sheet, encoding=encoding)
    found.check_no_total()
    named = min(found.texts, default=None) if names else found.name_column()
    flags = [c for c, cells in found.texts.items() if c != named and are_flags(cells)]
    used = found.find(columns) if columns else sorted([*found.data_columns(), *flags])
    values = found.numbers(used)
    if found.records and values.size and np.isnan(values.min()):
        is_valid = ~np.isnan(values)
        for row, record in zip(range(len(values)), found.records(), strict=False):
            for place in np.flatnonzero(~is_valid[row]):
                cell = cell_at(record, used[place]).lower()
                if not cell and blank is not None:
                    values[row, place] = blank
                is_valid[row, place] = cell == "nan" or not np.isnan(values[row, place])
        found.require(is_valid, used, "write a number there")
    texts = {column: tuple(cells) for column, cells in found.texts.items() if column not in used}
    return Table(
        values,
        row_names=None if named is None else texts.get(named),
        column_names=tuple(found.headings[c] for c in used) if any(found.headings) else None,
        text={found.title(column): cells for column, cells in texts.items()},
        left_out=tuple(found.left_out),
    )


def read_sheet(path: str | os.PathLike[str], **options: Any) -> Sheet:
    """The options are those of `read_table`."""
    if options.get("decimal") not in (None, ".", ","):
        raise ValueError(f"decimal (--decimal) must be '.' or ',', not {options['decimal']!r}")
    for name in "header", "names":
        # In pandas, header=0 says that there is a header; as a truth value it says the opposite.
        if not isinstance(options.get(name), bool | None):
            raise TypeError(f"{name} must be True, False or None, not {options[name]!r}")
    try:
        sheet = _read(Path(path), options)
    except TableError as error:
        raise ValueError(f"{os.fspath(path)}: {error}") from error.__cause__
    except (UnicodeError, LookupError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        if isinstance(error, KeyError | IndexError):
            raise
        fix = "save it again as UTF-8, or pass --encoding (encoding=) with its encoding"
        raise ValueError(f"{os.fspath(path)}: cannot decode the file ({error}); {fix}") from None
    sheet.path = os.fspath(path)
    _drop_totals(sheet)
    return sheet


def suited_to(path: str, options: dict[str, Any]) -> dict[str, Any]:
    """Those of `options` that this file's format takes."""
    return {name: options[name] for name in _OPTIONS.get(Path(path).suffix.lower(), ())}


def _read(path: Path, options: dict[str, Any]) -> Sheet:
    if (suffix := path.suffix.lower()) not in _OPTIONS:
        kind = f"{suffix} files" if suffix else "a file with no extension"
        raise TableError(f"cannot read {kind}; save the table as one of {', '.join(_OPTIONS)}")
    if path.stat().st_size == 0:
        raise TableError("the file is empty; save it again")
    if odd := [name for name, value in options.items() if value and name not in _OPTIONS[suffix]]:
        raise TableError(f"--{odd[0]} ({odd[0]}=) is not for {suffix} files; leave it out")
    header, names, decimal = map(options.get, ("header", "names", "decimal"))
    if suffix in _TEXT:
        return read_body(open_text(path, options.get("encoding"), decimal), header, names, decimal)
    if suffix in _WORKBOOKS:
        return read_body(open_workbook(path, options.get("sheet"), decimal), header, names, ".")
    if suffix == ".parquet":
        return read_parquet(path, names)
    values = read_array(path, options.get("key"))
    return Sheet(values, list(range(values.shape[1])), [""] * values.shape[1])


def _drop_totals(sheet: Sheet) -> None:
    """Leave out a last row that is named as the totals, and that has a column's sum."""
    if len(sheet.values) > 2 and sheet.total_name():
        last, sums = sheet.values[-1], np.nansum(sheet.values[:-1], axis=0)
        if (np.isclose(last, sums, rtol=1e-3, atol=0) & (last != 0)).any():
            sheet.keep_rows(len(sheet.values) - 1, "the last row (totals)")
