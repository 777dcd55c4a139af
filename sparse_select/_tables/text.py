"""Open a text file of delimited cells, once it is known to fit in memory."""

import csv
import gzip
import io
import re
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from .._common.memory import require_memory
from .table import TableError, reporting_damage

# A detector that may choose any code page takes Western place names for Chinese or Polish.
_ENCODINGS = "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"
_BLOCK, _MOST_BLOCKS = 2**18, 1024
_BYTES_PER_CELL, _BYTES_PER_LINE = 10, 70
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\n])"?\s*', re.IGNORECASE)  # Excel's


class Record(NamedTuple):
    line: int
    cells: list[str]  # Stripped, and up to the last one that is not empty.
    is_quoted: bool = False  # Whether the last one was: R quotes headings, but not numbers.


class Text(NamedTuple):
    open: Callable[[], TextIO]
    separator: str  # A space stands for any run of them.
    origin: str  # Such as the encoding or the sheet, if it is worth telling the user.

    @property
    def dialect(self) -> dict[str, Any]:
        return {"delimiter": self.separator, "skipinitialspace": True}

    def records(self) -> Iterator[Record]:
        """The rows that are not empty. They find the header, and the place of a fault."""
        line, last = 1, ""

        def lines() -> Iterator[str]:
            nonlocal last
            for last in file:
                yield re.sub(r'" +(?=[\t;,|\n])', '"', last) if '" ' in last else last

        with self.open() as file:
            reader = csv.reader(lines(), strict=True, **self.dialect)
            try:
                for row in reader:
                    cells = list(map(str.strip, row))
                    while cells and not cells[-1]:
                        cells.pop()
                    if cells and not (line == 1 and _SEPARATOR_LINE.fullmatch(last)):
                        yield Record(line, cells, last.endswith('"\n'))
                    line = reader.line_num + 1
            except csv.Error:
                cause = "a quote does not close at the end of its cell; close it or remove it"
                raise TableError(cause, line) from None


def open_text(path: Path, encoding: str | None, decimal: str | None) -> Text:
    import chardet

    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with reporting_damage(path.suffix):
        _require_room(path)
        with opener(path, "rb") as file:
            blocks = iter(lambda: file.read(_BLOCK), b"")
            odd = next((block for block in blocks if b"\0" in block or not block.isascii()), b"")
    code = (
        encoding or chardet.detect(odd, max_bytes=_BLOCK, include_encodings=_ENCODINGS)["encoding"]
    )
    if not code:
        raise TableError("the file is not text; save it as CSV, or give it the right extension")
    is_utf8 = code.lower().replace("-", "").startswith("utf8")

    def open_file() -> TextIO:
        return io.TextIOWrapper(opener(path, "rb"), "utf-8-sig" if is_utf8 else code)

    with open_file() as text:
        lines = [line[:10_000].strip(" ") for line in islice(filter(str.strip, text), 20)]
    return Text(open_file, _separator(lines, decimal), "" if is_utf8 else f"encoding {code}")


def _require_room(path: Path) -> None:
    """Extrapolate the memory that the table needs from the start of the file."""
    with path.open("rb") as raw:
        file = gzip.GzipFile(fileobj=raw) if path.suffix.lower() == ".gz" else raw
        start = file.read(_BLOCK)
        size = len(start)
        while raw.tell() < _BLOCK and size < _MOST_BLOCKS * _BLOCK and (block := file.read(_BLOCK)):
            size += len(block)
        size = size * path.stat().st_size // raw.tell()
    lines, cells = start.count(b"\n"), max(map(start.count, b"\t;,| "))
    letters = len(start.translate(None, b"0123456789.-+e\t;,| \r\n\0"))
    need = _BYTES_PER_CELL * cells + _BYTES_PER_LINE * lines + letters
    require_memory(max(need, len(start) // 4) * size // max(len(start), 1), f"Reading {path}")


def _separator(lines: list[str], decimal: str | None) -> str:
    """The one that most of the first lines have."""
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        return declared[1]
    sample = "".join(lines)
    # Commas can be both separators and decimal marks only where cells are quoted.
    marks = "\t;|" if decimal == "," and not re.search(r'",|,"', sample) else "\t;,|"
    lines = re.sub(r'"[^"]*"', "_", sample).splitlines() if '"' in sample else lines
    counts = {mark: sum(mark in line for line in lines) - (mark == ",") / 2 for mark in marks}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] > len(lines) / 5 else " "
