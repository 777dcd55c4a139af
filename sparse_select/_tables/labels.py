"""Decide whether the first row and the first column hold labels or data, or refuse to guess."""

import re
from collections.abc import Sequence

import numpy as np

from sparse_select._tables.numerals import is_number
from sparse_select._tables.rows import Row
from sparse_select._tables.table import TableError, quote

_SHORT_RUN = 3  # Fewer whole numbers than this often count up or rise by chance.
_LONG_RUN = 8  # This many seldom do.
_YEARS = range(1900, 2100)

_PLACEHOLDER = re.compile(
    r"\W*(|n\W?a\W?|nan|null|none|nil|missing|unknown|tbd|true|false)>?|#[a-z/0]+[!?]", re.I
)
_STARTS_AS_NUMBER = re.compile(r"\W*(O[.,])?\d")
_DATE_FILE_OR_PHRASE = re.compile(
    r"\d[-/.](\d\d?|[a-z]{3})[-/.]\d\d|\d{4}-\d\d|\d:\d\d|\.[a-z]{3}$|[^\W\d]{4}", re.I
)
_ID_HEADING = re.compile(r"(?i:(.*[\W_])?(id|name)|index|idx|unnamed: 0|#)|.*[a-z]I[Dd]")
_TOTAL = re.compile(r"(grand )?totals?:?|sum", re.I)


def has_header(first: Row, second: Row, names: bool | None) -> bool:
    """Judge the first row by its text. A row taken as data goes on to `check_first_row`."""
    corner, *labels = first.cells
    labels = labels or [corner]
    if not all(map(is_number, labels)):
        if any(map(_is_word, labels)) and not any(map(is_number, first.cells)):
            return True
        odd = next(label for label in labels if not is_number(label))
        raise _header_doubt(first, f"{quote(odd)} could be a column name or a faulty number")
    below = second.first_cell
    if not corner:
        start = labels[0]
        starts_as_index = start == "0" or (len(labels) > 1 and below in ("0", "1", start))
        if _counts_up(labels) and (starts_as_index or (len(labels) > 1 and _is_word(below))):
            return True
        raise _header_doubt(first, "the empty first cell could be a corner or a missing value")
    if _ID_HEADING.fullmatch(corner) or (_is_word(corner) and is_number(below) and not names):
        raise _header_doubt(first, f"{quote(corner)} could start a header of numbers")
    if first.is_quoted and not second.is_quoted and "," not in first.text:
        raise _header_doubt(first, f"{quote(labels[-1])} is in quotes, unlike the numbers below")
    return False


def has_names(heading: str | None, first: Row) -> bool:
    """Judge the first column by its top. `check_names` or `check_first_column` sees the rest."""
    if len(first.cells) == 1:
        return False
    is_announced = heading is not None and (not heading or bool(_ID_HEADING.fullmatch(heading)))
    return is_announced or not is_number(first.first_cell)


def check_names(names: Sequence[Row], headings: list[str] | None, *, is_short: bool) -> None:
    """Raise if a column that was taken as names could be data."""
    texts = [name.text for name in names]
    numbers = [name for name in names if is_number(name.text)]
    if not numbers and any(map(_is_word, texts)):
        return
    if headings and is_short:
        # R numbers rows from 1, but one heading over "1,5" and "2,5" could mean decimal commas.
        if texts[:2] == ["1", "2"] and _counts_up(texts) and len(headings) > 2:
            return
        raise _names_doubt(names[0], "has no heading, as the header is one cell short")
    heading = headings[0] if headings else None
    if heading == "" and all(texts):
        return
    if len(numbers) == len(names):
        if len(set(texts)) == len(texts) and all(map(str.isdecimal, texts)):
            return
        raise _names_doubt(names[0], f"is under {heading!r}, but not among distinct whole numbers")
    if 0 < len(numbers) < len(names) / 2:
        raise _names_doubt(numbers[0], "is a number among names")
    odd = next(name for name in names if not is_number(name.text))
    raise _names_doubt(odd, "could be a row name or a faulty number")


def check_no_total(last_name: Row) -> None:
    if _TOTAL.fullmatch(last_name.text):
        raise TableError(
            f"{quote(last_name.text)} looks like a row of totals; delete it, or rename it if it "
            "is data",
            last_name.line,
        )


def check_first_row(first: Row, values: np.ndarray) -> None:
    """Raise if a row that was taken as data could be a header of numbers."""
    cells = first.cells[-values.shape[1] :]
    if len(values) > 1 and all(map(str.isdecimal, cells)) and _could_be_ids(values[0], values[1]):
        raise _header_doubt(first, f"{quote(', '.join(cells))} could be column numbers or data")


def check_first_column(first: Row, values: np.ndarray) -> None:
    """Raise if a column that was taken as data could be numeric ids."""
    top = first.first_cell
    if min(values.shape) > 1 and top.isdecimal() and _could_be_ids(values[:, 0], values[:, 1]):
        raise _names_doubt(Row(first.line, top), "starts a run of whole numbers that could be ids")


def _is_word(cell: str) -> bool:
    """Whether the cell is neither a number, nor a mistyped, decorated or missing one."""
    if is_number(cell) or _PLACEHOLDER.fullmatch(cell):
        return False
    return not _STARTS_AS_NUMBER.match(cell) or bool(_DATE_FILE_OR_PHRASE.search(cell))


def _counts_up(cells: Sequence[str]) -> bool:
    return cells[0].isdecimal() and all(
        cell == str(count) for count, cell in enumerate(cells, start=int(cells[0]))
    )


def _is_whole(numbers: np.ndarray) -> bool:
    return bool(np.all(numbers == np.round(numbers)))


def _could_be_ids(edge: np.ndarray, neighbour: np.ndarray) -> bool:
    """Whether the first row or column stands out from the next as numeric labels would."""
    if not (np.isfinite(edge).all() and _is_whole(edge)) or len(np.unique(edge)) < len(edge):
        return False
    counts_up = np.array_equal(edge, edge[0] + np.arange(len(edge)))
    are_years = np.isin(edge, _YEARS).all() and not np.isin(neighbour, _YEARS).any()
    if are_years or (counts_up and edge[0] == 0):
        return True
    beside_fractions = not _is_whole(neighbour)
    if len(edge) < _SHORT_RUN:
        return counts_up and len(edge) > 1 and beside_fractions
    if counts_up:
        return not np.array_equal(neighbour, edge + len(edge))  # 1,2,3 then 4,5,6 is a toy matrix.
    rises = bool(np.all(np.diff(edge) > 0))
    return (rises or beside_fractions) if len(edge) >= _LONG_RUN else (rises and beside_fractions)


def _header_doubt(row: Row, cause: str) -> TableError:
    return TableError(
        f"{cause}; pass --header (header=True) if this line names the columns, "
        "or else correct any bad cell and pass --no-header (header=False)",
        row.line,
    )


def _names_doubt(cell: Row, cause: str) -> TableError:
    return TableError(
        f"{quote(cell.text)} in column 1 {cause}; pass --names (names=True) if this column names "
        "the rows, or else correct any bad cell and pass --no-names (names=False)",
        cell.line,
    )
