"""A table as it was read: its numeric columns, its text columns, and where each cell came from."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import numpy as np

from sparse_select_kernels.records import Array

from .._common.checks import EXACT_INTEGERS
from .._common.text import argument, listing, quote
from .cells import DECIMAL_FIX, FLAGS, Spelling, are_flags, is_number
from .headings import role_of
from .layout import JUDGED, cell_at, could_be_labels
from .text import Record


@dataclass
class Sheet:
    """Columns are numbered as in the file. `values` has NaN for each cell that is no number."""

    values: Array
    numeric: list[int]  # The columns of `values`.
    headings: list[str]
    texts: dict[int, list[str]] = field(default_factory=dict)
    records: Callable[[], Iterator[Record]] | None = None  # Reads the rows again, from text.
    frame: Any = None  # The DataFrame of a Parquet file.
    spelling: Spelling = field(default_factory=lambda: Spelling("."))
    path: str = ""
    origin: str = ""
    left_out: list[str] = field(default_factory=list)
    doubts_first_column: bool = False  # Whether it may hold ids.

    @property
    def is_table(self) -> bool:
        """False for a bare array."""
        return self.records is not None or self.frame is not None

    def error(self, message: str, row: int | None = None) -> ValueError:
        place = "" if row is None else f"row {row}: "
        if row is not None and self.records:
            place = f"line {next(islice(self.records(), row, None)).line}: "
        return ValueError(f"{self.path}: {place}{message}")

    def title(self, column: int) -> str:
        return self.headings[column] or f"column {column + 1}"

    def keep_rows(self, count: int, others: str) -> None:
        self.values = self.values[:count]
        self.texts = {column: cells[:count] for column, cells in self.texts.items()}
        self.left_out.append(others)

    def find(self, wanted: str) -> list[int]:
        """The columns of a heading, a number from 1, a range `a..b`, or a list with commas."""
        loose = [heading.casefold() for heading in self.headings]
        for pool, key in (self.headings, wanted), (loose, wanted.strip().casefold()):
            if key and pool.count(key) == 1:
                return [pool.index(key)]
        if key.isdecimal() and 0 < int(key) <= len(loose):
            return [int(key) - 1]
        if vector := [place for place, own in enumerate(loose) if own.startswith(f"{key}[")]:
            return vector
        if "," in wanted:
            return [column for part in wanted.split(",") for column in self.find(part)]
        if ".." in wanted:
            first, last = (self.find(end)[0] for end in wanted.split("..", 1))
            return list(range(min(first, last), max(first, last) + 1))
        columns = listing(map(self.title, range(len(loose))), 12)
        subject = "several columns are" if key and key in loose else "no column is"
        raise self.error(f"{subject} named {wanted!r}; give a number from 1, or one of {columns}")

    def option(self, columns: Sequence[int]) -> str:
        """The argument that `find` takes for these columns."""

        def name(column: int) -> str:
            heading = self.headings[column]
            is_plain = re.fullmatch(r"\w[^,.]*", heading) and self.headings.count(heading) == 1
            return heading if is_plain else str(column + 1)

        runs = np.split(np.array(columns), np.flatnonzero(np.diff(columns) != 1) + 1)
        parts = [
            ",".join(map(name, run)) if run.size < 5 else f"{name(run[0])}..{name(run[-1])}"
            for run in runs
        ]
        return argument(",".join(parts))

    def cells(self, column: int) -> Sequence[str]:
        """A column as text, as the file has it."""
        if column in self.texts:
            return self.texts[column]
        if self.records:
            return [cell_at(record, column) for record in islice(self.records(), len(self.values))]
        return [str(cell).removesuffix(".0") for cell in self.numbers([column])[:, 0].tolist()]

    def numbers(self, columns: Sequence[int]) -> Array:
        if list(columns) == self.numeric:
            return self.values
        if not self.texts.keys() & columns:
            return self.values.take(np.searchsorted(self.numeric, columns), axis=1)
        return np.column_stack([self._as_numbers(column) for column in columns])

    def _as_numbers(self, column: int) -> Array:
        if (cells := self.texts.get(column)) is None:
            return self.numbers([column])[:, 0]
        if are_flags(cells):
            return np.array([FLAGS.get(cell.lower(), np.nan) for cell in cells])
        values = np.array(list(map(self.spelling.number, cells)))
        for row in np.flatnonzero(np.abs(values) >= EXACT_INTEGERS).tolist():
            if cells[row].isdecimal() and int(cells[row]) != int(values[row]):
                raise self.error(f"{quote(cells[row])} has too many digits to be exact", row)
        return values

    def require(self, is_valid: Array, columns: Sequence[int], need: str) -> None:
        """Name the first cell of these columns that is not valid, and say what it needs."""
        if not is_valid.all():
            row, place = map(int, np.unravel_index(is_valid.argmin(), is_valid.shape))
            column = columns[place]
            cell = str(self.numbers([column])[row, 0])
            if self.records:
                cell = cell_at(next(islice(self.records(), row, None)), column)
            where = f"column {column + 1}"
            where += f" ({quote(self.headings[column])})" if self.headings[column] else ""
            fault = (
                f"{quote(cell)} in {where} is not {'allowed' if is_number(cell) else 'a number'}"
            )
            if is_number(cell) and cell.lower() != "nan" and np.isnan(self.spelling.number(cell)):
                fault = f"{quote(cell)} in {where} does not fit the decimal mark in use"
                need = f"correct it, or {DECIMAL_FIX}"
            raise self.error(f"{fault if cell else f'{where} is empty'}; {need}", row)

    def total_name(self) -> str | None:
        """The last row's name, if it is one such as "Total"."""
        return next((c[-1] for c in self.texts.values() if role_of(c[-1]) == "total"), None)

    def check_no_total(self) -> None:
        if self.numeric and (name := self.total_name()):
            fix = "delete it, or rename it if it is data"
            raise self.error(
                f"{quote(name)} looks like a row of totals; {fix}", len(self.values) - 1
            )

    def name_column(self) -> int | None:
        """The text column that best names the rows: by its heading, or the first that varies."""

        def rank(column: int) -> tuple[bool, ...]:
            cells, role = self.texts[column][:1000], role_of(self.headings[column])
            is_varied, is_digits = 2 * len(set(cells)) > len(cells), "".join(cells).isdecimal()
            return is_varied, role == "name", not is_digits, role == "item"

        ranked = [column for column in self.texts if not are_flags(self.texts[column][:1000])]
        best = max(ranked[:JUDGED], key=rank, default=None)
        return best if best is None or rank(best)[0] or best == 0 else None

    def data_columns(self, taken: Sequence[int] = ()) -> list[int]:
        """The columns of numbers that are not `taken`, unless one of them could be labels."""
        columns = [column for column in self.numeric if column not in taken]
        first, top = self.numeric[:1], self.values[:1000, :JUDGED].T
        if self.doubts_first_column and columns[:1] == first and len(columns) > 1 < top.shape[1]:
            role, edge = role_of(self.headings[first[0]]), top[0]
            is_distinct = len(np.unique(edge)) == len(edge) and not (np.nan_to_num(edge) % 1).any()
            is_named = role == "id" or (role in ("item", "target") and is_distinct)
            is_beside_fractions = any(self.headings) and is_distinct and len(edge) > 2
            is_beside_fractions &= bool((np.nan_to_num(top[1:]) % 1).any(axis=1).all())
            is_odd = is_named or (
                not role and (is_beside_fractions or could_be_labels(edge, top[1:]))
            )
            if is_odd and top.diagonal().any():  # Distances have zeros there.
                raise self.error(
                    f"'{edge[0]:.15g}' could start a column of ids; pass --names (names=True) if "
                    "it names the rows, or else --no-names (names=False)", 0,
                )  # fmt: skip
        return columns
