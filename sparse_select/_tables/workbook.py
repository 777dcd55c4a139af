"""Open a sheet of a workbook as delimited text, so that it is read as a CSV file is."""

import csv
import io
import math
import zipfile
from pathlib import Path
from typing import Any

from .._common.memory import require_memory
from .._common.text import argument
from .cells import Spelling, find_spelling, is_number
from .table import TableError, reporting_damage
from .text import Text

_BYTES_PER_CELL, _BYTES_PER_XML_BYTE, _SAMPLED_ROWS = 100, 4, 100


def open_workbook(path: Path, name: str | None, decimal: str | None) -> Text:
    sheet = _find_sheet(path, name)
    cells = (sheet.total_height + 1) * (sheet.total_width + 1)
    require_memory(_BYTES_PER_CELL * cells, f"Reading {path}")
    rows = sheet.to_python(skip_empty_area=False)
    # Only the numbers that are stored as text have a decimal mark.
    top = enumerate(rows[:_SAMPLED_ROWS], start=1)
    texts = ((line, cell) for line, row in top for cell in row if isinstance(cell, str))
    spelling = Spelling(decimal, True) if decimal else find_spelling(texts, "\t")

    def written(cell: object) -> str:
        if spelling.decimal == "," and isinstance(cell, str) and ("," in cell or "." in cell):
            cell = cell if math.isnan(number := spelling.number(cell)) else number
        return as_text(cell)

    with io.StringIO() as file:
        csv.writer(file).writerows(map(written, row) for row in rows)
        data = file.getvalue().encode()
    return Text(lambda: io.TextIOWrapper(io.BytesIO(data), "utf-8"), ",", f"sheet {sheet.name!r}")


def _find_sheet(path: Path, name: str | None) -> Any:
    """The sheet of that name, or else the only one with numbers."""
    from python_calamine import CalamineError, CalamineWorkbook

    with reporting_damage(path.suffix):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                size = sum(member.file_size for member in archive.infolist())
            require_memory(_BYTES_PER_XML_BYTE * size, f"Reading {path}")
        with CalamineWorkbook.from_path(path) as book:
            names = [own for own in book.sheet_names if own.lower() == (name or own).lower()]
            try:
                sheets = [book.get_sheet_by_name(own, load_merged_cells=False) for own in names]
            except CalamineError as error:
                raise TableError(f"{error}; delete any stray cells, or save it as CSV") from None
            options = " or ".join(f"--sheet {argument(own)}" for own in book.sheet_names)
    sheets = [sheet for sheet in sheets if sheet.end]
    sheets = list(filter(_has_numbers, sheets)) or sheets
    if len(sheets) != 1:
        subject = f"no sheet {name!r} has" if name else f"{len(sheets)} sheets have"
        raise TableError(f"{subject} a table; pass {options}")
    return sheets[0]


def _has_numbers(sheet: Any) -> bool:
    return any(is_number(str(cell)) for row in sheet.to_python(nrows=_SAMPLED_ROWS) for cell in row)


def as_text(cell: object) -> str:
    return repr(cell).removesuffix(".0") if type(cell) is float else str(cell)
