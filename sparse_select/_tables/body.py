"""Read the rows of delimited text into a `Sheet`, with pandas or, for a plain matrix, NumPy."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, TextIO

import numpy as np

from sparse_select_kernels.records import Array

from .._common.memory import require_memory
from .._common.text import quote
from .cells import Spelling, find_spelling, is_number, is_word
from .layout import JUDGED, Layout, cell_at, check_decimal_commas, find_layout, is_text
from .sheet import Sheet
from .table import TableError
from .text import Record, Text

_SAMPLED_ROWS, _SAMPLED_CELLS, _CELLS_AT_ONCE = 1000, 20_000, 2**19
_WIDE = 100  # From so many columns of numbers on, NumPy is quicker than pandas.
_NOTE = re.compile(r"[#*]|(sources?|notes?|exported|generated|printed|page|end of)\b", re.I)


def read_body(text: Text, header: bool | None, names: bool | None, decimal: str | None) -> Sheet:
    sample, size = [], 0
    for record in islice(text.records(), _SAMPLED_ROWS):
        sample.append(record)
        if (size := size + len(record.cells)) > max(_SAMPLED_CELLS, 2 * len(record.cells)):
            break
    if text.separator == "," and not decimal:
        check_decimal_commas(sample)
    layout = find_layout(sample, header, text.separator)
    headings, rows = layout.headings, layout.rows

    def records() -> Iterator[Record]:
        for record in islice(text.records(), len(sample) - len(rows), None):
            if len(record.cells) > len(headings):
                raise TableError(
                    f"line {record.line} has too many cells for a table of {len(headings)} "
                    "columns; name every column, and quote any text that has a separator"
                )
            yield record

    def column(place: int) -> list[str]:
        return [cell_at(row, place) for row in rows]

    list(islice(records(), len(rows) if len(headings) < JUDGED else 0))
    first = next(place for place, heading in enumerate(headings) if heading or any(column(place)))
    unsure = [
        *range(min(len(headings), JUDGED)),
        *range(max(JUDGED, len(headings) - JUDGED), len(headings)),
    ]
    labelled = {place for place in unsure if is_text(headings[place], column(place))}
    if names or (names is None and _is_index(layout, first)):
        labelled.add(first)
    elif names is False:
        labelled.discard(first)
    numeric = [place for place in range(len(headings)) if place not in labelled]
    cells = ((row.line, cell_at(row, place)) for row in rows for place in numeric[:JUDGED])
    spelling = Spelling(decimal, True) if decimal else find_spelling(cells, text.separator)

    texts: dict[int, list[str]] = {place: [] for place in sorted(labelled)}
    sheet = Sheet(np.empty((0, 0)), numeric, headings, texts, records, None, spelling)
    sheet.origin, sheet.doubts_first_column = text.origin, names is None and first not in labelled
    sheet.left_out = [
        f"line {r.line} ({quote(' '.join(r.cells))})" for r in sample[: layout.titles]
    ]
    if not (len(numeric) >= _WIDE and _read_matrix(text, rows[0].line, sheet)):
        _read_frames(text, rows[0].line, sheet)
    return sheet


def _is_index(layout: Layout, first: int) -> bool:
    """Whether the first column is the one that pandas and R write without a heading."""
    if not layout.header or layout.headings[first]:
        return False
    cells = [cell_at(row, first) for row in layout.rows]
    if layout.header.cells[0] and all(map(is_number, cells)) and cells[:2] != ["1", "2"]:
        raise TableError(
            f"{quote(cells[0])} has no heading, as the header is one cell short; name every "
            "column, or pass --names (names=True) if the first one names the rows",
            layout.rows[0].line,
        )
    return True


def _from_line(text: Text, line: int) -> TextIO:
    file = text.open()
    for _ in range(line - 1):
        file.readline()
    return file


def _read_matrix(text: Text, line: int, sheet: Sheet) -> bool:
    """Read names and then plain numbers, if that is all."""
    count, mark, decimal = len(sheet.texts), re.escape(text.separator), sheet.spelling.decimal
    if sheet.numeric[0] != count or decimal == text.separator:
        return False
    starts, start = [], re.compile(rf'(?: *(?:"(?:[^"]|"")*"|[^"{mark}]*){mark}){{{count}}}')

    def numbers(file: TextIO) -> Iterator[str]:
        for row in filter(str.strip, file):
            if count and (match := start.match(row)):
                starts.append(match[0])
                row = row[match.end() :]
            # NumPy knows only decimal points. Any other point must end the attempt.
            row = row if decimal == "." else row.replace(".", "?")
            yield row.replace(",", ".") if decimal == "," else row

    with _from_line(text, line) as file, suppress(ValueError):
        values = np.loadtxt(
            numbers(file),
            comments=None,
            delimiter=text.separator.strip(" ") or None,
            quotechar='"',
            ndmin=2,
        )
        if values.shape[1] == len(sheet.numeric) and len(starts) == (len(values) if count else 0):
            names = list(zip(*csv.reader(starts, **text.dialect), strict=True))[:count]
            columns = [list(map(str.strip, column)) for column in names]
            sheet.values, sheet.texts = values, dict(enumerate(columns))
            return True
    return False


def _read_frames(text: Text, line: int, sheet: Sheet) -> None:
    import pandas

    assert sheet.records
    width, filled, height = len(sheet.headings), [], 0
    numbers = bytearray()  # It grows in place, where joining blocks would need twice the memory.
    with _from_line(text, line) as file:
        spare = max(file.readline().count(text.separator) + 1 - width, 0) * (text.separator != " ")
    with _from_line(text, line) as file:
        try:
            frames = pandas.read_csv(
                file,
                **text.dialect,
                decimal=sheet.spelling.decimal or "\1",
                names=range(width + spare + 1),  # Any cell past `width` must be empty.
                dtype=dict.fromkeys(sheet.texts, object),
                keep_default_na=False,
                na_values=[""],
                low_memory=False,
                chunksize=max(_CELLS_AT_ONCE // width, 256),
            )
            for frame in frames:
                require_memory(len(numbers) // 4, "Reading more of the table")
                block, is_filled = _split(frame, sheet, text.separator)
                if is_filled[:, width:].any() or not isinstance(frame.index, pandas.RangeIndex):
                    raise pandas.errors.ParserError("a row has too many cells")
                numbers += block.tobytes()
                height += len(block)
                filled.append(is_filled.any(axis=0))
        except pandas.errors.ParserError as error:
            for _ in sheet.records():  # Raises with the line.
                pass
            raise TableError(f"{error}; make the rows equally long") from None
    sheet.values = np.frombuffer(numbers).reshape(height, len(sheet.numeric))
    _drop_notes(sheet)
    _drop_empty_columns(sheet, np.any(filled, axis=0))


def _split(frame: Any, sheet: Sheet, separator: str) -> tuple[Array, Array]:
    """Add a frame's text to the sheet. Return its rows' numbers, and which cells are not empty."""
    is_plain = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    is_filled, words = frame.notna().to_numpy(copy=True), {}
    for place in np.flatnonzero(~is_plain).tolist():
        cells = frame[place].to_numpy(object, na_value="").tolist()
        words[place] = list(map(str.strip, cells if place in sheet.texts else map(str, cells)))
        is_filled[:, place] = np.fromiter(map(bool, words[place]), bool, len(frame))
    numeric = np.array(sheet.numeric, int)
    values = np.empty((len(frame), numeric.size))
    values[:, is_plain[numeric]] = frame[numeric[is_plain[numeric]]].to_numpy(float)
    if not sheet.spelling.decimal:
        cells = ((None, cell) for place in numeric[~is_plain[numeric]] for cell in words[place])
        sheet.spelling = find_spelling(cells, separator)
    for place in np.flatnonzero(~is_plain[numeric]).tolist():
        values[:, place] = list(map(sheet.spelling.number, words[numeric[place]]))
    is_row = is_filled.any(axis=1)
    for place, column in sheet.texts.items():
        column += words[place] if is_row.all() else np.array(words[place], object)[is_row].tolist()
    return values if is_row.all() else values[is_row], is_filled


def _drop_notes(sheet: Sheet) -> None:
    """Leave out last lines of text that have no numbers, if a gap or their wording marks them."""
    assert sheet.records
    has_numbers = np.count_nonzero(~np.isnan(sheet.values[-JUDGED:]), axis=1) > 0
    if not has_numbers.any() or has_numbers[-1]:
        return
    end = len(sheet.values) - int(has_numbers[::-1].argmax())
    last, *notes = islice(sheet.records(), end - 1, None)
    for before, note in zip([last, *notes], notes, strict=False):
        cells = list(filter(None, note.cells))
        is_apart = note.line > before.line + 1 and len(cells) == 1 and is_word(cells[0])
        if is_apart or _NOTE.match(cells[0]):
            sheet.keep_rows(end, f"the notes from line {note.line} on")
            return
        end += 1


def _drop_empty_columns(sheet: Sheet, is_filled: Array) -> None:
    kept = [column for column in sheet.numeric if is_filled[column] or sheet.headings[column]]
    sheet.values, sheet.numeric = sheet.numbers(kept), kept
