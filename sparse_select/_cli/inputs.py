"""The options that state a problem, which commands share, and the costs that they name."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click
import numpy as np

from .._checks import Array, require_all
from .._memory import require_memory
from .._solvers import DEFAULT_TOL, set_num_threads, solve_budget, solve_penalized
from .._tables import Table, read_table

_METRICS = {
    "euclidean": "euclidean",
    "sqeuclidean": "sqeuclidean",
    "cosine": "cosine",
    "manhattan": "cityblock",
}
_FILE = click.Path(exists=True, dir_okay=False)
_OPTIONS = [
    click.option("--costs", type=_FILE, help="A table of costs, candidates x targets."),
    click.option("--points", type=_FILE, help="A table of points, one a row, in place of --costs."),
    click.option(
        "--metric", type=click.Choice(list(_METRICS)), help="For --points. [default: euclidean]"
    ),
    click.option("--budget", type=float, help="How many rows may be open."),
    click.option("--penalty", type=float, help="The price of a row, in place of --budget."),
    click.option("--norm", type=click.Choice(["inf", "2"]), help="For --penalty. [default: inf]"),
    click.option("--tol", default=DEFAULT_TOL, show_default=True, help="The gap to prove."),
    click.option("--threads", type=click.IntRange(1), help="[default: all CPUs]"),
    click.option("--key", help="The array to read from a .npz or .mat file."),
    click.option("--header/--no-header", default=None, help="Whether line 1 names the columns."),
    click.option("--names/--no-names", default=None, help="Whether column 1 names the rows."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark."),
]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@dataclass(frozen=True)
class Request:
    table: Table
    model: dict[str, Any]  # `budget`, or `penalty` and `norm`.
    tol: float

    def solve(self, **keywords: Any) -> Any:
        solver = solve_budget if "budget" in self.model else solve_penalized
        return solver(self.table.values, **(self.model | keywords), tol=self.tol)


def takes_request(command: Callable[..., None]) -> Callable[..., None]:
    """Add the shared options to `command`, which gets them as its first argument, a `Request`."""

    @functools.wraps(command)
    def read_and_run(
        costs: str | None,
        points: str | None,
        metric: str | None,
        budget: float | None,
        penalty: float | None,
        norm: str | None,
        tol: float,
        threads: int | None,
        **others: Any,
    ) -> None:
        if (costs is None) == (points is None):
            raise click.UsageError("give either --costs or --points")
        if metric and not points:
            raise click.UsageError("--metric goes with --points")
        if budget is not None and penalty is None and not norm:
            model = {"budget": budget}
        elif penalty is not None and budget is None:
            model = {"penalty": penalty, "norm": float(norm or "inf")}
        else:
            raise click.UsageError("give either --budget, or --penalty and optionally --norm")
        set_num_threads(threads)
        layout = {name: others.pop(name) for name in ("key", "header", "names", "decimal")}
        table = read_table(costs or str(points), **layout)
        if points:
            distances = _distances(table.values, metric or "euclidean")
            table = Table(distances, table.row_names, table.row_names)
        command(Request(table, model, tol), **others)

    for option in reversed(_OPTIONS):
        read_and_run = option(read_and_run)
    return read_and_run


def _distances(points: Array, metric: str) -> Array:
    from scipy.spatial.distance import cdist

    require_all(np.isfinite(points), points, "points", "finite")
    if metric == "cosine" and (zero := np.flatnonzero(~points.any(axis=1))).size:
        raise ValueError(f"row {zero[0]} of points is all zeros, so it has no cosine distance")
    require_memory(8 * len(points) ** 2, f"the matrix of distances between {len(points):,} points")
    distances = cdist(points, points, _METRICS[metric])
    np.fill_diagonal(distances, 0.0)
    return distances
