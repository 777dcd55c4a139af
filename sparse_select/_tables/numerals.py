"""Work out how a file spells numbers, and respell them for the parser."""

import re
from collections.abc import Iterable

from sparse_select._tables.rows import Row
from sparse_select._tables.table import TableError, quote

_SAMPLE_CELLS = 100_000
_GROUPING_ONLY = "'\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
_SIGN = "[-+\N{MINUS SIGN}]?"
_DIGITS = rf"(?:\d+(?:[.,{_GROUPING_ONLY}]\d{{3}})*(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
_NUMBER = re.compile(rf"{_SIGN}(?:{_DIGITS}|inf|infinity|nan)", re.IGNORECASE | re.ASCII)
_MAYBE_THOUSANDS = re.compile(rf"{_SIGN}[1-9]\d{{0,2}}([.,])\d{{3}}(?:\1\d{{3}})*")
_SMALL_INTEGER = re.compile(r"(?<!\S)-?\d{1,3}(?!\S)")

DECIMAL_FIX = "pass --decimal . or --decimal , (decimal='.' or ',') to name the decimal mark"


def is_number(cell: str) -> bool:
    """Whether the cell is a number, with either decimal mark."""
    return _NUMBER.fullmatch(cell) is not None


def find_decimal(rows: Iterable[Row], separator: str) -> str:
    """Return the decimal mark of the first number that leaves no doubt about it."""
    # Points may group thousands in the locales that separate by semicolons. Spreadsheets use tabs
    # in every locale; there the sign is 1.200 beside a plain 560, which "%.3f" never writes.
    points_may_group = separator == ";"
    doubts: dict[str, TableError] = {}
    cells_seen = 0
    for row in rows:
        if separator == "\t" and not points_may_group:
            points_may_group = _SMALL_INTEGER.search(row.text) is not None
        if "." not in row.text and "," not in row.text:
            continue
        for cell in filter(is_number, row.cells):
            cells_seen += 1
            if (mark := max(".,", key=cell.rfind)) not in cell:
                continue
            if not _MAYBE_THOUSANDS.fullmatch(cell):
                return mark
            if mark not in doubts:
                cause = f"the {mark!r} in {quote(cell)} could mark decimals or thousands"
                doubts[mark] = TableError(f"{cause}; {DECIMAL_FIX}", row.line)
        if cells_seen > _SAMPLE_CELLS:
            break
    for mark, doubt in doubts.items():
        if mark == "," or points_may_group:
            raise doubt
    return "."


class Respeller:
    """Rewrites numbers with a decimal point and no thousands marks. What does not fit stays bad."""

    def __init__(self, decimal: str, *, is_stated: bool) -> None:
        self._decimal = decimal
        self._other_mark = other = "," if decimal == "." else "."
        # A bare 1.234 among decimal commas could be a slip, unless the user stated the mark.
        decimals = "" if is_stated else f"(?=[{decimal}])"
        groups = rf"(?:[{other}]\d{{3}})+{decimals}|(?:[{_GROUPING_ONLY}]\d{{3}})+"
        self._grouped = re.compile(rf"(?<![\d.,])[1-9]\d{{0,2}}(?:{groups})(?![\d{other}])")

    def __call__(self, text: str) -> str:
        if self._other_mark in text or "'" in text or not text.isascii():
            text = self._grouped.sub(lambda number: re.sub(r"\D", "", number[0]), text)
            text = text.replace("\N{MINUS SIGN}", "-")
        if self._decimal == ",":
            text = text.replace(".", "?").replace(",", ".")
        return text
