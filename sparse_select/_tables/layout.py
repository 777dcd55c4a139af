"""Find a table's titles, header and text columns from its first rows, or refuse to guess."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from sparse_select_kernels.records import Array

from .._common.text import quote
from .cells import DECIMAL_FIX, Spelling, are_codes, is_missing, is_number, is_word
from .headings import role_of
from .table import TableError
from .text import Record

JUDGED = 256  # In a wider table, so many columns stand for the rest.
_CORNER_ROLES = "name", "id", "item", "target"
_YEARS = range(1900, 2100)


class Layout(NamedTuple):
    titles: int  # How many records stand above the table.
    header: Record | None
    headings: list[str]  # One for each column; empty where there is none.
    rows: list[Record]  # The first rows of data.


def find_layout(records: list[Record], header: bool | None, separator: str) -> Layout:
    if not records:
        raise TableError("the file has only blank lines; save it again")
    for _, cells, _ in records:
        if separator == " " and cells[0] == "#" and len(cells) > 1:
            cells[:2] = [f"# {cells[1]}"]
    widths = [len(record.cells) for record in records]
    width = int(np.sort(np.repeat(widths, widths))[sum(widths) // 2])  # Of the median cell's row.
    titles = _count_titles(records, width)
    top, *rows = records[titles:]
    top.cells[0] = top.cells[0].removeprefix("# ")  # np.savetxt marks its header as a comment.
    if not (_is_header(top, rows) if header is None else header):
        return Layout(titles, None, [""] * max(len(r.cells) for r in [top, *rows]), [top, *rows])
    if not rows:
        cause = f"{quote(', '.join(top.cells))} is a header with no rows below it"
        raise TableError(f"{cause}; save the file again", top.line)
    # R gives the column of names no heading.
    is_short = len(top.cells) == width - 1 and role_of(top.cells[0]) not in ("name", "id", "item")
    is_short &= all(len(row.cells) == width for row in rows) and top.cells[0] != ""
    return Layout(titles, top, [""] * is_short + top.cells, rows)


def _count_titles(records: list[Record], width: int) -> int:
    """Titles stand above a header of words, or else apart: alone on a line, or before a gap."""
    filled = [list(filter(None, record.cells[:JUDGED])) or ["?"] for record in records]
    has_gap = [after.line > record.line + 1 for record, after in pairwise(records)] + [False]
    is_full = [len(record.cells) >= width for record in records]
    headers, body = [], is_full.index(True)
    for place, cells in enumerate(filled):
        has_number = any(map(is_number, cells))
        if has_number and is_full[place]:
            body = place
            break
        is_one_short = len(records[place].cells) == width - 1 and len(cells) > 1
        is_one_short &= not cells[0].startswith("#")
        if not has_number and (is_full[place] or (is_one_short and not has_gap[place])):
            headers.append(place)
    else:  # In a table of words, a header looks like any other row.
        headers = []
    top = max(headers, key=lambda place: (is_full[place], not has_gap[place]), default=body)
    for place, cells in enumerate(filled[:top]):
        is_apart = len(cells) == 1 or has_gap[place] or cells[0].startswith("#")
        if is_number(cells[0]) or not (headers or is_apart):
            return place
    return top


def _is_header(top: Record, rows: list[Record]) -> bool:
    cells, below = top.cells[:JUDGED], rows[0].cells if rows else []
    over_numbers = [cell for cell, under in zip(cells, below, strict=False) if is_number(under)]
    words = set(filter(is_word, over_numbers))
    has_no_numbers = any(map(is_word, cells)) and not any(map(is_number, cells))
    if len(words) > 1 or (has_no_numbers and (words or all(map(is_word, filter(None, cells))))):
        return True
    first = next(place for place, cell in enumerate(below or cells) if cell)
    corner, *labels = cells[first:] or [""]
    counts_up = len(labels) > 0 and labels == [str(count) for count in range(len(labels))]
    if not corner and labels and all(labels) and below and (counts_up or is_word(below[0])):
        return True  # pandas' ",0,1,2", or any labels beside an empty corner above names.
    if not corner and labels[1:] and labels == [row.cells[0] for row in rows[: len(labels)]]:
        return True
    if cause := _header_doubt(top, rows, over_numbers):
        fix = "pass --header (header=True) if this line names the columns"
        other = "correct any bad cell and pass --no-header (header=False)"
        raise TableError(f"{cause}; {fix}, or else {other}", top.line)
    return False


def _header_doubt(top: Record, rows: list[Record], over_numbers: list[str]) -> str | None:
    if odd := [cell for cell in over_numbers if not is_number(cell)]:
        if not top.cells[0]:
            return "the empty first cell could be a corner or a missing value"
        return f"{quote(odd[0])} could be a column name or a faulty number"
    if not rows:
        return None
    corner, names = top.cells[0], [row.cells[0] for row in rows]
    if is_word(corner) and (role_of(corner) in _CORNER_ROLES or _differs_in_form(corner, names)):
        return f"{quote(corner)} could start a header of numbers"
    if top.is_quoted and not rows[0].is_quoted and top.cells[-1].isdecimal():
        return f"{quote(top.cells[-1])} is in quotes, unlike the numbers below"
    places = [place for place, cell in enumerate(top.cells[:JUDGED]) if is_number(cell)]
    if not places:
        return None
    grid = [[cell_at(row, place) for place in places] for row in [top, *rows[:50]]]
    values = np.array([[Spelling(".").number(c.replace(",", ".")) for c in row] for row in grid])
    cells = grid[0]
    is_short = max(map(len, cells)) <= 6
    rises = np.diff(values).min(axis=1, initial=np.inf) > 0
    stands_out = not rises[1:].any() or max(map(len, cells)) < min(map(len, grid[1]))
    if len(places) > 1 and not values.diagonal().any():
        is_odd = _is_zero_corner(values)
    elif all(map(str.isdecimal, cells)):
        is_odd = could_be_labels(values[0], values[1:])
    else:  # Such as wavelengths or hours, over rows that have no names.
        is_odd = places[0] == 0 and len(places) > 2 and is_short and rises[0] and stands_out
        is_odd &= not np.isnan(values).any()
    return f"{quote(', '.join(cells))} could be column labels or data" if is_odd else None


def _is_zero_corner(values: Array) -> bool:
    """Whether a matrix with a zero diagonal has ids, rather than distances, beside its first 0."""
    edge, inner = values[0, 1:], values[1:, 1:]
    if min(inner.shape) < 3 or not np.isfinite(values).all():
        return False
    counts_up = np.array_equal(edge, np.arange(1, edge.size + 1)) and inner[0, 1] != 1
    is_far = edge.min() > inner.max() and np.ptp(edge) > 2 * inner.max() > 0  # For any triangle.
    return bool(counts_up or is_far)


def _differs_in_form(corner: str, names: list[str]) -> bool:
    """Such as "depot" above "Ash" and "Elm", or "Depot" above "D1" and "D2"."""
    if corner[0].islower() and all(name[:1].isupper() for name in names):
        return True
    corner_has_digit, *have_digits = (any(map(str.isdigit, name)) for name in [corner, *names])
    return all(have_digits) and not corner_has_digit


def could_be_labels(edge: Array, others: Array) -> bool:
    """Whether a table's first row stands out from the `others` as numeric labels would."""
    if not (is_whole(edge) and np.isfinite(edge).all()) or len(np.unique(edge)) < len(edge):
        return False
    steps, next_steps = np.diff(edge), np.diff(np.nan_to_num(others[0], posinf=0, neginf=0))
    are_years = np.isin(edge, _YEARS).all() and not np.isin(others[0], _YEARS).any()
    if are_years or (edge[0] == 0 and (steps == 1).all()):
        return True
    if len(edge) < 3:
        return len(edge) == 2 and steps[0] == 1 and not is_whole(others[0])
    is_even = steps[0] > 0 and not np.ptp(steps) and np.ptp(next_steps) > 0
    rises = (steps > 0).all() and (len(edge) >= 8 or not is_whole(others))
    is_apart = edge.min() > 2 * np.abs(others).max(initial=0, where=np.isfinite(others))
    return bool(is_even or rises or is_apart or (len(edge) >= 8 and not is_whole(others[0])))


def is_whole(numbers: Array) -> bool:
    return not (np.nan_to_num(numbers, posinf=0, neginf=0) % 1).any()


def cell_at(record: Record, column: int) -> str:
    return record.cells[column] if column < len(record.cells) else ""


def is_text(heading: str, cells: Sequence[str]) -> bool:
    """Whether a column holds words, ids or codes. A word among numbers is a fault, not text."""
    numbers, words = list(filter(is_number, cells)), list(filter(is_word, cells))
    role = role_of(heading)
    if role in ("id", "name") and all(map(str.isdecimal, numbers)):
        return True
    if role in ("item", "target") and not all(is_number(c) or is_missing(c) for c in cells):
        return True
    is_mostly_words = len(words) > len(numbers) and len(set(words)) > 1
    return is_mostly_words or (bool(words) and not numbers) or are_codes(cells)


def check_decimal_commas(records: list[Record]) -> None:
    """One column of decimal commas looks like two columns of whole numbers."""
    rows = [row for row in records if len(row.cells) > 1 or is_number(row.cells[0])]
    tails = [row.cells[-1] for row in rows]
    if len(records) < 3 or not all(
        len(row.cells) == 2 and row.cells[0].removeprefix("-").isdecimal() and tail.isdecimal()
        for row, tail in zip(rows, tails, strict=True)
    ):
        return
    has_fixed_places = len(set(map(len, tails))) == 1 and any(map(int, tails))
    if rows and (has_fixed_places or not any(tail.endswith("0") for tail in tails)):
        cause = (
            f"{quote(','.join(rows[0].cells))} could be two numbers, or one with a decimal comma"
        )
        raise TableError(f"{cause}; {DECIMAL_FIX}", rows[0].line)
