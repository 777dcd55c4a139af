"""Whether a cell is a number or a word, and which decimal mark a file uses."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from .._common.text import quote
from .table import TableError

DECIMAL_FIX = "pass --decimal . or --decimal , (decimal='.' or ',') to name the decimal mark"
FLAGS = {"true": 1.0, "false": 0.0, "yes": 1.0, "no": 0.0}

_SIGN, _SYMBOL = "[-+\N{MINUS SIGN}]?", r"[$€£¥]"
_NUMBER = re.compile(
    rf"({_SIGN})(?:{_SYMBOL}\s?)?({_SIGN})"
    r"(?:([1-9]\d{0,2}([.,'\u2019\s])\d{3}(?:\4\d{3})*|\d*)(?:(?!\4)([.,])(\d*))?(?<=[\d.,])"
    rf"(e[-+]?\d+)?|(inf|infinity|∞))\s?({_SYMBOL}|%|°)?",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(
    r"\W*(|n\W?a\W?|nan|null|none|nil|missing|unknown|tbd)>?|#[a-z/0]+[!?]", re.IGNORECASE
)
_NUMBER_WITH_SLIP_OR_UNIT = re.compile(
    r"[\W\d]*\d[\W\d]*([a-z]{1,3}[\W\d]*|(miles?|min\w+|hours?|\w*met[er]+s?))?|O[.,]\d+", re.I
)
_DATE_OR_FILE = re.compile(r"\d[-/.](\d\d?|[a-z]{3})[-/.]\d\d|\d{4}-\d\d|\d:\d\d|\.[a-z]{3}$", re.I)


def _parts(cell: str) -> re.Match[str] | None:
    match = _NUMBER.fullmatch(cell)
    return match if match and (match[3] or match[6] or match[8]) else None


def is_number(cell: str) -> bool:
    return _parts(cell) is not None or cell.lower() == "nan"


def is_missing(cell: str) -> bool:
    return _PLACEHOLDER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    """Whether the cell is neither a number, nor a mistyped, decorated or missing one."""
    if is_number(cell) or is_missing(cell):
        return False
    return not _NUMBER_WITH_SLIP_OR_UNIT.fullmatch(cell) or bool(_DATE_OR_FILE.search(cell))


def are_flags(cells: Iterable[str]) -> bool:
    found = {cell.lower() for cell in cells} - {""}
    return bool(found) and found <= FLAGS.keys()


def are_codes(cells: Iterable[str]) -> bool:
    """Whether these are digits that would change as numbers, such as 007 or a card's number."""
    filled = list(filter(None, cells))
    if not (filled and all(map(str.isdecimal, filled))):
        return False
    return any(cell[0] == "0" and len(cell) > 1 for cell in filled) or min(map(len, filled)) > 15


class Spelling(NamedTuple):
    """A file's decimal mark, if it has shown one, and whether the other mark groups thousands."""

    decimal: str | None = None
    groups: bool = False

    def number(self, cell: str) -> float:
        """NaN if the cell is no number in this spelling."""
        if not (match := _parts(cell)):
            return float("nan")
        sign, inner_sign, whole, group, mark, fraction, exponent, infinity, unit = match.groups("")
        if group == self.decimal and not mark and whole.count(group) == 1:  # Such as 1.234
            (whole, fraction), mark, group = whole.split(group), group, ""
        is_doubtful = group in (".", ",") and not (mark or self.groups)
        if is_doubtful or group == self.decimal or mark not in ("", self.decimal):
            return float("nan")
        value = float("inf" if infinity else f"{whole.replace(group, '')}.{fraction}{exponent}")
        return (-value if (sign + inner_sign).strip("+") else value) / (100 if unit == "%" else 1)


def find_spelling(cells: Iterable[tuple[int | None, str]], separator: str) -> Spelling:
    """Judge by the first of these lines' cells that leaves no doubt about the decimal mark."""
    decimal, groups, has_small_integer = None, separator == ",", False
    doubts: dict[str, tuple[int | None, str]] = {}
    for line, cell in cells:
        if match := _parts(cell):
            whole, group, mark = match[3], match[4], match[5]
            has_small_integer |= not (group or mark) and len(whole or "") < 4
            if group in (".", ",") and (mark or whole.count(group) > 1):
                decimal, groups = decimal or ".,".replace(group, ""), True
            elif group in (".", ","):
                doubts.setdefault(group, (line, cell))
            decimal = decimal or mark
    if decimal:
        return Spelling(decimal, groups)
    # Points may group thousands in the locales that separate by semicolons. Spreadsheets use tabs
    # in every locale; there the sign is 1.200 beside a plain 560, which "%.3f" never writes.
    points_may_group = separator == ";" or (separator == "\t" and has_small_integer)
    for mark, (line, cell) in doubts.items():
        if mark == "," or points_may_group:
            cause = f"the {mark!r} in {quote(cell)} could mark decimals or thousands"
            raise TableError(f"{cause}; {DECIMAL_FIX}", line)
    return Spelling("." if doubts or separator in ", " else None)
