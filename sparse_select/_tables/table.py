"""What reading a file gives: a table, or the reason why there is none."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A 2-D array of numbers, with the names of its rows and columns where the file has them.

    `text` has the other columns by heading, and `left_out` describes any lines that were skipped.
    """

    values: np.ndarray
    row_names: tuple[str, ...] | None = None
    column_names: tuple[str, ...] | None = None
    text: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    left_out: tuple[str, ...] = ()

    def __setstate__(self, state: dict[str, object]) -> None:
        vars(self).update({"text": {}} | state)  # Release 0.1.0 had no text.

    def __repr__(self) -> str:
        return f"Table({' x '.join(map(str, self.values.shape))}, {self.values.dtype})"


class TableError(Exception):
    """A fault in a file. `read_sheet` adds the path and raises it as a ValueError."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message if line is None else f"line {line}: {message}")


@contextmanager
def reporting_damage(suffix: str) -> Iterator[None]:
    try:
        yield
    except (TableError, MemoryError, PermissionError):
        raise
    except Exception as error:  # The parsers raise a dozen types, depending on where the damage is.
        cause = f"the file is truncated, damaged or not in {suffix} format"
        raise TableError(f"{cause}; copy or save it again") from error
