"""Find the columns that options name, for every form of table."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparse_select_kernels.records import Array

from .._api import suspects
from .._tables.cells import are_codes, are_flags, is_number
from .._tables.headings import role_of
from .._tables.layout import cell_at
from .._tables.sheet import Sheet
from .._tables.workbook import as_text
from .data import Choices, quantities


class Named(NamedTuple):
    codes: Array  # For each line, its place among the names.
    names: list[str]


def one_column(sheet: Sheet, wanted: str) -> int:
    column, *others = sheet.find(wanted)
    if others:
        raise sheet.error(f"{wanted!r} must name one column, but names {len(others) + 1}")
    return column


def named_columns(sheet: Sheet, wanted: dict[str, str]) -> dict[str, int]:
    return {keyword: one_column(sheet, name) for keyword, name in wanted.items()}


def name_column(sheet: Sheet, choices: Choices) -> int | None:
    if choices.name is not None:
        return one_column(sheet, choices.name)
    return min(sheet.texts, default=None) if choices.names else sheet.name_column()


def quantity_column(sheet: Sheet, column: int, rows: Array | slice = slice(None)) -> Array:
    """The weights, penalties or the like of `rows`."""
    values = sheet.numbers([column])
    is_valid = np.ones(values.shape, bool)
    is_valid[rows] = quantities(values[rows])
    sheet.require(is_valid, [column], "write a number of at least 0 there")
    return values[rows, 0].astype(float)


def names_in(sheet: Sheet, column: int, as_is: bool, rows: Array | slice = slice(None)) -> Named:
    import pandas

    cells: Any = sheet.texts.get(column)
    if cells is None:
        cells = sheet.numbers([column])[:, 0]
        cells = sheet.cells(column) if np.isnan(cells).any() else cells
    codes, found = pandas.factorize(np.array(cells, object) if isinstance(cells, list) else cells)
    names = list(map(as_text, found.tolist()))
    if "" in names:
        is_valid = np.ones((codes.size, 1), bool)
        is_valid[rows, 0] = codes[rows] != names.index("")
        sheet.require(is_valid, [column], "write a name on each line")
    # A slip in one line would make a place or a group of its own.
    spellings: dict[str, str] = {}
    for place, name in enumerate(names):
        loose = "".join(unicodedata.normalize("NFKC", name).casefold().split()).strip(".\0")
        if (first := spellings.setdefault(loose, name)) != name and not as_is:
            cause = f"{first!r} and {name!r} could be the same"
            row = int((codes == place).argmax())
            raise sheet.error(f"{cause}; spell them alike, or pass --as-is if they are two", row)
    return Named(codes, names)


def term_column(
    sheet: Sheet, keyword: str, column: int, as_is: bool, rows: Array | slice = slice(None)
) -> Any:
    """The column's `rows`, as the solvers' `keyword` takes them."""
    if keyword != "groups":
        return quantity_column(sheet, column, rows)
    codes, names = names_in(sheet, column, as_is, rows)
    return [names[code] for code in codes[rows]]


def uncertain_text(sheet: Sheet, last_label: int) -> list[int]:
    """The text columns that could be numbers: flags, or digits that no heading explains.

    After the column `last_label`, one number is enough.
    """

    def is_uncertain(column: int, cells: list[str]) -> bool:
        is_explained = role_of(sheet.headings[column]) or not column
        if column > last_label and any(map(is_number, cells)):
            return True
        return are_flags(cells) or ("".join(cells).isdecimal() and not is_explained)

    return [column for column, cells in sheet.texts.items() if is_uncertain(column, cells[:1000])]


def check_square(sheet: Sheet, values: Array) -> None:
    if suspects.is_padded_triangle(values):
        raise sheet.error(
            "one triangle of the matrix is all zeros; pass --symmetric to fill it from the other, "
            "or --as-is if those pairs are free"
        )
    if suspects.is_similarities(values):
        raise sheet.error(
            "the largest values are on the diagonal, as with similarities; pass --similarities, "
            "or --as-is if they are costs"
        )


def title(sheet: Sheet, column: int | None) -> str | None:
    return None if column is None else sheet.title(column)


def left_out(sheet: Sheet, used: Iterable[int | None]) -> list[str]:
    unused = sorted({*sheet.numeric, *sheet.texts} - set(used))
    return [*map(sheet.title, unused), *sheet.left_out]


def users_table(sheet: Sheet, rows: Array | slice = slice(None)) -> Any:
    """The table as a DataFrame. A column stays text unless each of its cells is a plain number."""
    import pandas

    if sheet.frame is not None:
        return sheet.frame.iloc[: len(sheet.values)].iloc[rows]
    assert sheet.records
    records = [record for record, _ in zip(sheet.records(), sheet.values, strict=False)]
    places, columns = sorted([*sheet.numeric, *sheet.texts]), []
    for place in places:
        cells = [cell_at(record, place) for record in records]
        columns.append(_as_written(cells, None if place in sheet.texts else sheet.numbers([place])))
    frame = pandas.DataFrame(dict(enumerate(columns)))
    return frame.set_axis([sheet.title(place) for place in places], axis=1).iloc[rows]


def _as_written(cells: Sequence[str], numbers: Array | None) -> Any:
    import pandas

    if numbers is not None and not are_codes(cells):
        values, is_empty = numbers[:, 0], np.array([not cell for cell in cells])
        is_whole = (np.abs(values) < 1e15) & (values == np.round(values))
        has_all_digits = not any(len(cell) > 15 and cell.isdecimal() for cell in cells)
        if (np.isnan(values) == is_empty).all() and has_all_digits:
            return pandas.array(values, "Int64") if (is_whole | is_empty).all() else values
    return pandas.Series([cell or None for cell in cells], dtype=object)
