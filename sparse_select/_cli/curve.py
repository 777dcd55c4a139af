"""`-k` with several values: the cost against k, as a table and a plot."""

from pathlib import Path
from typing import Any

import click

from .._results import Selection
from .data import Data
from .output import write_table
from .plot import save_figure
from .report import print_json, print_table, read_field

_MOST_VALUES = 10_000


def parse_counts(context: Any, option: Any, text: str | None) -> int | list[int] | None:
    """One k, or a list from such as `5,10,20` and `2..40`."""
    if text is None:
        return None
    counts: list[int] = []
    for part in text.split(","):
        ends = [end.strip() for end in part.split("..")]
        if (
            len(ends) > 2
            or not all(map(str.isdecimal, ends))
            or not 0 < int(ends[0]) <= int(ends[-1])
        ):
            raise click.BadParameter(f"{text!r} is not a count from 1, such as 8, 5,10,20 or 2..40")
        if len(counts) + int(ends[-1]) - int(ends[0]) >= _MOST_VALUES:
            raise click.BadParameter(f"give at most {_MOST_VALUES:,} values")
        counts += range(int(ends[0]), int(ends[-1]) + 1)
    return counts[0] if text.strip().isdecimal() else sorted(set(counts))


def _lines(path: list[Selection], data: Data) -> list[dict[str, Any]]:
    fields = "cost", "lower_bound", "gap", "status"
    return [
        {"k": own.indices.size}
        | {name: getattr(own, name) for name in fields}
        | {
            "indices": own.indices,
            "names": data.row_names and [data.row_names[i] for i in own.indices],
        }
        for own in path
    ]


def print_curve(path: list[Selection], data: Data, as_json: bool) -> None:
    if as_json:
        print_json({"path": _lines(path, data)} | read_field(data))
        return
    lines = [["k", "cost", "saved per row", "lower bound", "gap", "status"]]
    for before, own in zip([None, *path], path, strict=False):
        added = before and own.indices.size - before.indices.size
        saved = f"{(before.cost - own.cost) / added:.4g}" if before and added else ""
        figures = f"{own.cost:.10g}", saved, f"{own.lower_bound:.10g}", f"{own.gap:.1e}"
        lines.append([str(own.indices.size), *figures, own.status])
    print_table(lines, text_columns=0)


def write_curve(path: list[Selection], data: Data, file: Path) -> None:
    import pandas

    lines = _lines(path, data)
    for line in lines:
        names, indices = line.pop("names"), line.pop("indices")
        line |= {"status": str(line["status"]), "rows": "; ".join(map(str, names or indices))}
    write_table(pandas.DataFrame(lines), file)


def plot_curve(path: list[Selection], file: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(7, 4.5), layout="constrained")
    counts = [own.indices.size for own in path]
    axes = figure.subplots()
    axes.plot(counts, [own.cost for own in path], ".-", label="best subset")
    axes.plot(counts, [own.lower_bound for own in path], "--", label="proven lower bound")
    axes.set(xlabel="k", ylabel="cost")
    axes.locator_params(axis="x", integer=True)
    axes.legend()
    save_figure(figure, file)
