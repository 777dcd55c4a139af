"""`--output`: write a table so that its text stays text, and never over an input."""

import datetime
import math
import re
from collections.abc import Callable, Iterable
from csv import QUOTE_NONNUMERIC
from pathlib import Path
from typing import Any, BinaryIO

import click

from .._common.extras import import_extra
from .._common.files import atomic_writer

_FORMATS = ".csv", ".xlsx", ".parquet"
_WORKBOOK_ROWS, _WORKBOOK_COLUMNS, _WORKBOOK_LETTERS = 2**20 - 1, 2**14, 2**15 - 1
_FORMULA = re.compile(r"[\t\r]|\s*[=@]|\s*[-+](?![\d.]*$)")


def destination_check(
    formats: tuple[str, ...], needs: dict[str, tuple[str, str]]
) -> Callable[[Any, Any, Path | None], Path | None]:
    """A callback that fails before the solve. `needs` has a module and an extra for a format."""

    def check(context: Any, option: Any, path: Path | None) -> Path | None:
        if path:
            if (suffix := path.suffix.lower()) not in formats:
                raise click.BadParameter(f"the name must end in one of {', '.join(formats)}")
            if not path.resolve().parent.is_dir():
                raise click.BadParameter(f"there is no folder {path.parent}")
            if suffix in needs:
                import_extra(*needs[suffix])
        return path

    return check


output_option = click.option(
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    callback=destination_check(_FORMATS, {".parquet": ("pyarrow", "parquet")}),
    help="Write the result as a table, into a .csv, .xlsx or .parquet file.",
)


def require_new_files(outputs: Iterable[Path | None], inputs: Iterable[str | Path | None]) -> None:
    existing = [path for path in outputs if path and path.exists()]
    for source in filter(None, inputs):
        if same := [path for path in existing if path.samefile(source)]:
            raise click.UsageError(f"{same[0]} is an input, so it will not be overwritten")


def require_fit(frame: Any, path: Path, spare_columns: int = 0) -> None:
    rows, columns = frame.shape
    is_too_large = rows > _WORKBOOK_ROWS or columns + spare_columns > _WORKBOOK_COLUMNS
    if is_too_large and path.suffix.lower() == ".xlsx":
        raise ValueError(
            f"a workbook holds {_WORKBOOK_ROWS:,} rows and {_WORKBOOK_COLUMNS:,} columns, but the "
            f"table has {rows:,} and {columns + spare_columns:,}; write .csv or .parquet instead"
        )


def write_table(frame: Any, path: Path) -> None:
    """Write a DataFrame, without its index, in the format of the path's extension."""
    require_fit(frame, path)
    with atomic_writer(path) as file:
        if path.suffix.lower() == ".parquet":
            frame.to_parquet(file, index=False)
        elif path.suffix.lower() == ".xlsx":
            _write_workbook(frame, file)
        else:
            _write_csv(frame, file)


def _inert(cell: Any) -> Any:
    """A spreadsheet would run `=1+1` even in quotes. After an apostrophe it is text."""
    if hasattr(cell, "tolist"):
        return cell.tolist()  # NumPy would abbreviate a long vector.
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _write_csv(frame: Any, file: BinaryIO) -> None:
    frame = frame.apply(lambda c: c.astype(object).map(_inert) if c.dtype.kind == "O" else c)
    text = frame.rename(columns=_inert).to_csv(index=False, quoting=QUOTE_NONNUMERIC)
    file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))  # Excel needs the mark.


def _write_workbook(frame: Any, file: BinaryIO) -> None:
    import xlsxwriter

    options = {
        "in_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm",
    }
    try:
        with xlsxwriter.Workbook(file, options) as book:
            sheet = book.add_worksheet()
            sheet.freeze_panes(1, 0)
            for column, (heading, cells) in enumerate(frame.items()):
                sheet.set_column(column, column, 22 if cells.dtype.kind in "OM" else 14)
                for row, cell in enumerate([heading, *cells.to_numpy(object, na_value=None)]):
                    _write_cell(sheet, row, column, cell)
    except xlsxwriter.exceptions.FileCreateError as error:
        raise OSError(str(error)) from error


def _write_cell(sheet: Any, row: int, column: int, cell: Any) -> None:
    is_number = isinstance(cell, int | float) and math.isfinite(cell)
    if (is_number and (isinstance(cell, float) or abs(cell) < 10**15)) or isinstance(
        cell, datetime.date
    ):
        sheet.write(row, column, cell)
    elif cell is not None:  # Only write_string never makes a formula or a link.
        text = str(cell.tolist() if hasattr(cell, "tolist") else cell)
        if len(text) > _WORKBOOK_LETTERS:
            raise ValueError(
                f"row {row} has too long a cell for a workbook; write .csv or .parquet"
            )
        sheet.write_string(row, column, text)
