"""Results as text and as JSON."""

import json
from collections.abc import Sequence
from typing import Any

import click
import numpy as np

from .._results import Solution
from .._tables import Table

_VISIBLE_LEVEL = 5e-5  # Smaller levels would print as zero.


def print_table(rows: Sequence[Sequence[str]], text_columns: int = 1) -> None:
    """Align the first `text_columns` columns to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        click.echo("  ".join(cells).rstrip())


def print_json(fields: dict[str, Any]) -> None:
    click.echo(json.dumps(fields, default=np.ndarray.tolist, allow_nan=False))


def print_solution(solution: Solution, table: Table, as_json: bool) -> None:
    if as_json:
        print_json(_fields(solution, table))
        return
    rows, width = solution.assignment.shape
    summary = [
        ("problem", f"{rows} candidates x {width} targets"),
        ("status", solution.status),
        ("objective", f"{solution.objective:.10g}"),
        ("lower bound", f"{solution.lower_bound:.10g}"),
        ("gap", f"{solution.gap:.1e}"),
        ("time", f"{solution.seconds:.3f} s, {solution.n_iter} iterations"),
    ]
    print_table(summary, text_columns=2)
    levels, served = solution.levels, solution.assignment.sum(axis=1)
    listed = sorted(np.flatnonzero(levels >= _VISIBLE_LEVEL), key=lambda row: -levels[row].round(4))
    lines = [["row", "level", "targets served"]]
    lines += [[str(row), f"{levels[row]:.4f}", f"{served[row]:.1f}"] for row in listed]
    if names := table.row_names:
        for line, name in zip(lines, ["name", *(names[row] for row in listed)], strict=True):
            line.insert(0, _printable(name))
    click.echo()
    print_table(lines, text_columns=1 if names else 0)


def _printable(name: str) -> str:
    """Keep a file's control characters from acting on the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in name)


def _fields(solution: Solution, table: Table) -> dict[str, Any]:
    entries = solution.assignment.tocoo()
    plain = (
        "status",
        "objective",
        "lower_bound",
        "floor",
        "gap",
        "n_iter",
        "seconds",
        "levels",
        "prices",
    )
    return {name: getattr(solution, name) for name in plain} | {
        "assignment": {
            "shape": entries.shape,
            "rows": entries.row,
            "columns": entries.col,
            "values": entries.data,
        },
        "history": [checkpoint._asdict() for checkpoint in solution.history],
        "row_names": table.row_names,
        "column_names": table.column_names,
    }
