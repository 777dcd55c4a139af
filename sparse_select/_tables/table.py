"""What reading a file gives: a table, or the reason why there is none."""

from dataclasses import dataclass

import numpy as np

_LONGEST_QUOTE = 40


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A 2-D array of numbers, with the names of its rows and columns where the file has them."""

    values: np.ndarray
    row_names: tuple[str, ...] | None = None
    column_names: tuple[str, ...] | None = None

    def __repr__(self) -> str:
        return f"Table({' x '.join(map(str, self.values.shape))}, {self.values.dtype})"


class TableError(Exception):
    """A fault in a file. `read_table` adds the path and raises it as a ValueError."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message if line is None else f"line {line}: {message}")


def quote(text: str) -> str:
    """Show a piece of the file in a message, on one short line."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")
