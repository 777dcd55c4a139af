"""Split delimited text into rows of one form, whatever its separator and quoting."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple, TextIO

from sparse_select._tables.table import TableError, quote

_SAMPLE_LINES = 10
_QUOTED = re.compile(r'"[^"]*"')
_EXCEL_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)


class Row(NamedTuple):
    """A row's line in the file, and its cells without quotes, joined by tabs."""

    line: int
    text: str
    is_quoted: bool = False  # Whether the last cell was: R quotes labels, but not numbers.

    @property
    def cells(self) -> list[str]:
        """The cells, up to the last one that is not empty."""
        return [cell.strip() for cell in self.text.rstrip().split("\t")]

    @property
    def first_cell(self) -> str:
        return self.text.partition("\t")[0].strip()


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig")


def find_separator(path: Path, decimal: str | None) -> str:
    """Return the separator that most of the first lines have. A space stands for any blanks."""
    with open_text(path) as file:
        sample = "".join(islice(filter(str.strip, file), _SAMPLE_LINES))
    if "\0" in sample:
        raise TableError("the file is not UTF-8 text (it has NUL bytes); save it as CSV UTF-8")
    if declared := _EXCEL_SEPARATOR_LINE.match(sample):
        return declared[1]
    lines = [line.strip(" ") for line in _QUOTED.sub("_", sample).split("\n")]
    # Commas can be both separators and decimal marks only where cells are quoted.
    separators = "\t;" if decimal == "," and not re.search(r'",|,"', sample) else "\t;,"
    counts = {mark: sum(mark in line for line in lines) for mark in separators}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else " "


def read_rows(path: Path, separator: str) -> Iterator[Row]:
    """Yield a row for each line that is not blank. A line of bare separators has only tabs."""
    with open_text(path) as file:
        lines = enumerate(file, start=1)
        for number, line in lines:
            if number == 1:
                if _EXCEL_SEPARATOR_LINE.match(line):
                    continue
                line = line.removeprefix("# ")  # np.savetxt marks its header as a comment.
            if line.isspace() and (separator == " " or separator not in line):
                continue
            if '"' in line:
                yield Row(number, _unquote(number, line, lines, separator), line.endswith('"\n'))
            elif separator == " ":
                yield Row(number, "\t".join(line.split()))
            elif separator == "\t":
                yield Row(number, line)
            else:
                yield Row(number, line.replace("\t", " ").replace(separator, "\t"))


def _unquote(number: int, line: str, later: Iterator[tuple[int, str]], separator: str) -> str:
    # A quoted cell can hold line breaks, and then the row takes in later lines.
    pieces = chain([line], (text for _, text in later))
    try:
        cells = next(csv.reader(pieces, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        raise TableError(
            f"a quote in {quote(line.strip())} does not close at the end of its cell; "
            "close it or remove it",
            number,
        ) from None
    return "\0".join(cells).replace("\t", " ").replace("\n", " ").replace("\0", "\t")
