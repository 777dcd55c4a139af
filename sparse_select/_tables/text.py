"""Read delimited text: settle the layout from its first rows, then stream it to np.loadtxt."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from sparse_select._memory import require_memory
from sparse_select._tables import labels
from sparse_select._tables.numerals import DECIMAL_FIX, Respeller, find_decimal, is_number
from sparse_select._tables.rows import Row, find_separator, open_text, read_rows
from sparse_select._tables.table import Table, TableError, quote

_MISSING_FIX = "write a number there, or inf for a forbidden pair"


@dataclass(frozen=True)
class _Layout:
    path: Path
    separator: str
    headings: list[str] | None
    is_short_header: bool  # R's write.table gives the column of names no heading.
    has_names: bool
    top: Row
    first_data: Row
    width: int


def read_text(path: Path, header: bool | None, names: bool | None, decimal: str | None) -> Table:
    try:
        layout = _find_layout(path, find_separator(path, decimal), header, names)
        values, name_cells = _read_body(layout, decimal)
    except UnicodeDecodeError as error:
        raise TableError(
            f"the file is not UTF-8 text (it has the byte {error.object[error.start]:#04x}); "
            "save it as CSV UTF-8"
        ) from None

    headings = layout.headings
    if header is None and headings is None:
        labels.check_first_row(layout.top, values)
    if layout.has_names:
        if names is None:
            labels.check_names(name_cells, headings, is_short=layout.is_short_header)
        labels.check_no_total(name_cells[-1])
    elif names is None:
        labels.check_first_column(layout.first_data, values)
    return Table(
        values,
        row_names=tuple(cell.text for cell in name_cells) or None,
        column_names=tuple(headings[layout.has_names :]) if headings else None,
    )


def _find_layout(path: Path, separator: str, header: bool | None, names: bool | None) -> _Layout:
    start = list(islice((row for row in read_rows(path, separator) if row.text.strip()), 2))
    if not start:
        raise TableError("the file has only blank lines; save it again")
    top, second = start[0], start[-1]
    width = max(len(top.cells), len(second.cells))
    is_short = top.text.count("\t") + 2 == width and names is not False
    is_above_more_text = width == 1 and separator != " " and not is_number(second.first_cell)
    is_lone_text = len(top.cells) == 1 and not is_number(top.first_cell)
    if is_lone_text and (width - is_short > 1 or is_above_more_text):
        title = quote(top.first_cell)
        raise TableError(f"{title} looks like a title; delete the lines above the table", top.line)
    if header is None:
        header = labels.has_header(top, second, names)
    if header and top is second:
        raise TableError(
            f"{quote(', '.join(top.cells))} is a header with no rows of numbers below it; "
            "save the file again",
            top.line,
        )

    headings = None
    if header:
        headings = [""] * is_short + top.cells
        if len(headings) < width:
            raise TableError(
                f"the header names {len(top.cells)} columns, but line {second.line} has {width}; "
                "name every column",
                top.line,
            )
    first_data = second if header else top
    if names is None:
        names = labels.has_names(headings[0] if headings else None, first_data)
    if names and width == 1:
        raise TableError(
            f"there are no numbers after the name {quote(first_data.first_cell)}; "
            "pass --no-names (names=False), or separate cells by commas, semicolons or tabs",
            first_data.line,
        )
    return _Layout(path, separator, headings, header and is_short, names, top, first_data, width)


def _read_body(layout: _Layout, decimal: str | None) -> tuple[np.ndarray, list[Row]]:
    """Return the numbers, and the name cell of each row if there is a column of names."""
    with open_text(layout.path) as file:
        require_memory(8 * layout.width * sum(1 for _ in file), f"Reading {layout.path}")
    mark = decimal or find_decimal(_value_rows(layout, []), layout.separator)
    respell = Respeller(mark, is_stated=decimal is not None)
    name_cells: list[Row] = []
    current = layout.first_data

    def lines() -> Iterator[str]:
        nonlocal current
        for current in _value_rows(layout, name_cells):
            yield respell(current.text)

    try:
        return _parse(lines()), name_cells
    except ValueError:
        # The parser takes one line at a time, so the fault is in the last one that it was given.
        _check_cells(current, layout, respell)
        raise


def _value_rows(layout: _Layout, name_cells: list[Row]) -> Iterator[Row]:
    """Yield the rows of data, all of one width, and move their names to `name_cells`."""
    empty_line = None
    for line, text, _ in read_rows(layout.path, layout.separator):
        if not (filled := text.rstrip()):
            # With names, a row of missing values would still have its name.
            if line > layout.top.line and not layout.has_names:
                empty_line = empty_line or line
            continue
        if line < layout.first_data.line:
            continue
        if empty_line:
            raise TableError(
                "every cell is empty, which could be a gap or a row of missing values; "
                "delete the line or fill it in",
                empty_line,
            )
        if filled.count("\t") + 1 != layout.width:
            raise _width_error(Row(line, text), layout)
        if layout.has_names:
            name, _, filled = filled.partition("\t")
            name_cells.append(Row(line, name.strip()))
        yield Row(line, filled)


def _parse(lines: Iterable[str]) -> np.ndarray:
    return np.loadtxt(lines, delimiter="\t", comments=None, ndmin=2)


def _width_error(row: Row, layout: _Layout) -> TableError:
    width = len(row.cells)
    if width < layout.width <= row.text.count("\t") + 1:
        return TableError(f"column {width + 1} is empty; {_MISSING_FIX}", row.line)
    return TableError(
        f"{quote(', '.join(row.cells))} has {width} cell{'s' * (width > 1)}, but the table has "
        f"{layout.width} columns; make the rows equally long, and delete any notes",
        row.line,
    )


def _check_cells(row: Row, layout: _Layout, respell: Respeller) -> None:
    for column, cell in enumerate(row.cells, start=1 + layout.has_names):
        if not cell:
            raise TableError(f"column {column} is empty; {_MISSING_FIX}", row.line) from None
        try:
            _parse([respell(cell)])
        except ValueError:
            if is_number(cell):
                fault = f"does not fit the decimal mark in use; correct it, or {DECIMAL_FIX}"
            elif column == 1:
                fault = "is not a number; correct it, or pass --names (names=True) if it is a name"
            elif row.line == layout.first_data.line:
                fault = (
                    f"is not a number; {_MISSING_FIX} (only the first line and the first column "
                    "can hold text)"
                )
            else:
                fault = f"is not a number; {_MISSING_FIX}"
            raise TableError(f"{quote(cell)} in column {column} {fault}", row.line) from None
