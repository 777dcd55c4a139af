"""Results as text and as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import click
import numpy as np

from .._common.text import listing, printable
from .._relaxation.progress import Bar, Progress
from .._results import Checkpoint, Selection, Solution, Status
from .data import Data, Reading

_VISIBLE_LEVEL = 5e-5  # Smaller levels would print as zero.
_VISIBLE_GAP = 5e-5  # The same, as a percentage.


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


def print_reading(reading: Reading, *, err: bool = False) -> None:
    unit = " (km)" if reading.metric == "great_circle" else ""
    form = {"points": "coordinates", "matrix": "costs", "pairs": "pairs"}[reading.form]
    lines = [
        ("read", reading.file),
        ("candidates", reading.candidates),
        (form, listing(reading.columns, 12)),
        ("metric", reading.metric and reading.metric + unit),
        ("names", reading.name),
        ("weights", reading.weight),
        ("penalties", reading.penalty),
        ("capacities", reading.capacity),
        ("demands", reading.demand),
        ("groups", reading.group),
        ("left out", listing(reading.left_out, 12) or "nothing"),
        *(("note", note) for note in reading.notes),
    ]
    for key, text in lines:
        if text:
            click.echo(f"{key:<11}  {printable(text)}", err=err)
    click.echo(err=err)


class Announcement(Progress):
    """Say what was read once the problem has passed its checks, so that an error stands alone."""

    def __init__(self, data: Data, verbose: bool, as_json: bool) -> None:
        self._reading = data.reading if verbose or not as_json else None
        self._as_json, self._bar = as_json, Bar(1) if verbose else Progress()

    def blocks_begun(self, done: int, total: int) -> None:
        self._bar.blocks_begun(done, total)

    def started(self) -> None:
        self._bar.started()
        if self._reading:
            print_reading(self._reading, err=self._as_json)
            self._reading = None  # A path starts many problems.

    def checkpoint(self, checkpoint: Checkpoint, gap: float) -> None:
        self._bar.checkpoint(checkpoint, gap)

    def close(self) -> None:
        self._bar.close()


def print_solution(solution: Solution, tol: float, data: Data, as_json: bool) -> None:
    if as_json:
        print_json(_fields(solution) | _names(data))
        return
    _print_summary(solution, solution, "objective", solution.objective, tol)
    levels, served = solution.levels, solution.assignment.sum(axis=1)
    listed = sorted(np.flatnonzero(levels >= _VISIBLE_LEVEL), key=lambda row: -levels[row].round(4))
    columns = {"level": "{:.4f}", "targets served": "{:.1f}"}
    _print_rows(data, listed, columns, levels[listed], served[listed])


def print_selection(
    selection: Selection, tol: float, data: Data, as_json: bool, has_capacity: bool = False
) -> None:
    rows, labels = selection.indices, selection.labels
    if as_json:
        plain = "status", "indices", "labels", "cost", "lower_bound", "gap", "seconds", "loads"
        names = data.row_names and [data.row_names[row] for row in rows]
        relaxation = _fields(selection.relaxation)
        others = {"names": names, "assignment": _assignment(selection), "relaxation": relaxation}
        print_json(_picked(selection, plain) | others | _names(data))
        return
    _print_summary(selection, selection.relaxation, "cost", selection.cost, tol)
    outliers, *served = np.bincount(labels + 1, minlength=rows.size + 1)
    columns: dict[str, Any] = {"targets served": served}
    if has_capacity or data.weights is not None:
        columns[f"{'demand' if has_capacity else 'weight'} served"] = selection.loads
    forms = dict(zip(columns, ["{}", "{:,.10g}"], strict=False))
    if groups := data.terms.get("groups"):
        forms["group"], columns["group"] = "{}", [printable(groups[row]) for row in rows]
    _print_rows(data, rows, forms, *columns.values())
    if outliers:
        click.echo(f"\nunserved targets: {outliers}")


def _print_summary(
    result: Solution | Selection, relaxed: Solution, name: str, value: float, tol: float
) -> None:
    status = str(result.status)
    if result.status == Status.OPTIMAL:
        status += f" (within a gap of {tol:g})" if result.gap else " (nothing better exists)"
    summary = [
        ("problem", f"{relaxed.levels.size} candidates x {relaxed.prices.size} targets"),
        ("status", status),
        (name, f"{value:.10g}"),
        ("lower bound", f"{result.lower_bound:.10g}"),
        ("gap", f"{result.gap:.1e}" + f" ({result.gap:.2%})" * (result.gap >= _VISIBLE_GAP)),
        ("time", f"{result.seconds:.3f} s, {relaxed.n_iter} iterations"),
    ]
    print_table(summary, text_columns=2)
    click.echo()


def _print_rows(data: Data, rows: Any, forms: dict[str, str], *columns: Any) -> None:
    """A line for each row: its name if it has one, its number, and its value in each column."""
    lines = [["row", *forms]]
    for row, *values in zip(rows, *columns, strict=True):
        lines.append([str(row), *map(str.format, forms.values(), values)])
    if names := data.row_names:
        for line, name in zip(lines, ["name", *(names[row] for row in rows)], strict=True):
            line.insert(0, printable(name))
    print_table(lines, text_columns=1 if names else 0)


def _names(data: Data) -> dict[str, Any]:
    return {"row_names": data.row_names, "column_names": data.column_names} | read_field(data)


def read_field(data: Data) -> dict[str, Any]:
    return {"read": data.reading and asdict(data.reading)}


def _picked(result: Solution | Selection, names: Sequence[str]) -> dict[str, Any]:
    history = [  # JSON has no infinity, which is the objective until a point is feasible.
        point._asdict() | ({} if point.objective < np.inf else {"objective": None})
        for point in result.history
    ]
    return {name: getattr(result, name) for name in names} | {"history": history}


def _fields(solution: Solution) -> dict[str, Any]:
    plain = "status", "objective", "lower_bound", "floor", "gap", "n_iter", "seconds"
    return _picked(solution, (*plain, "levels", "prices")) | {"assignment": _assignment(solution)}


def _assignment(result: Solution | Selection) -> dict[str, Any]:
    z = result.assignment.tocoo()
    return {"shape": z.shape, "rows": z.row, "columns": z.col, "values": z.data}
