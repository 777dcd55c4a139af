"""The options that commands share, and the costs that they name."""

import functools
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from .._calls import DEFAULT_MAX_ITER
from .._devices import import_cupy
from .._points import METRICS, Points
from .._solvers import DEFAULT_TOL, set_num_threads, solve_budget, solve_penalized
from .._tables import read_table

Command = Callable[..., None]
_FILE = click.Path(exists=True, dir_okay=False)


def _gpu(name: str) -> int | None:
    if name == "cpu":
        return None
    if not (match := re.fullmatch(r"cuda(?::(\d+))?", name)):
        raise click.BadParameter(f"{name!r} is not cpu, cuda or cuda:N")
    cuda, number = import_cupy().cuda, int(match[1] or 0)
    if not cuda.is_available() or number >= cuda.runtime.getDeviceCount():
        raise click.BadParameter(f"CuPy finds no GPU {name}")
    return number


def _all_of(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda to, add: add(to), reversed(options), command)


_data_options = _all_of(
    click.option("--costs", type=_FILE, help="A table of costs, candidates x targets."),
    click.option("--points", type=_FILE, help="A table of points, one a row, in place of --costs."),
    click.option("--metric", type=click.Choice(METRICS), help="For --points. [default: euclidean]"),
    click.option("--key", help="The array to read from a .npz or .mat file."),
    click.option("--header/--no-header", default=None, help="Whether line 1 names the columns."),
    click.option("--names/--no-names", default=None, help="Whether column 1 names the rows."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark."),
    click.option("--threads", type=click.IntRange(1), help="[default: all CPUs]"),
)
relaxation_options = _all_of(
    click.option("--budget", type=float, help="How many rows may be open."),
    click.option("--penalty", type=float, help="The price of a row, in place of --budget."),
    click.option("--norm", type=click.Choice(["inf", "2"]), help="For --penalty. [default: inf]"),
    click.option("--tol", default=DEFAULT_TOL, show_default=True, help="The gap to prove."),
)
keyword_options = _all_of(
    click.option("--coverage", default=1.0, help="Distinct rows for each target.  [default: 1]"),
    click.option("--outlier-cost", type=float, help="The cost of leaving a target unserved."),
    click.option("--include", multiple=True, metavar="ROW", help="Force a row open; repeatable."),
    click.option("--exclude", multiple=True, metavar="ROW", help="Force a row shut; repeatable."),
    click.option("--max-iter", default=DEFAULT_MAX_ITER, show_default=True),
    click.option("--time-limit", type=float, metavar="SECONDS"),
    click.option("--verbose/--quiet", default=True, help="Whether to show progress."),
)
device_option = click.option(
    "--device",
    default="cpu",
    show_default=True,
    metavar="cpu|cuda[:N]",
    callback=lambda _, __, name: _gpu(name),
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


@dataclass(frozen=True)
class Data:
    costs: Any  # A matrix, or `Points`.
    row_names: tuple[str, ...] | None = None
    column_names: tuple[str, ...] | None = None

    def costs_on(self, gpu: int | None) -> Any:
        if gpu is None:
            return self.costs
        cupy = import_cupy()
        with cupy.cuda.Device(gpu):
            if isinstance(self.costs, Points):
                return Points(cupy.asarray(self.costs.candidates), metric=self.costs.metric)
            return cupy.asarray(self.costs)

    def with_rows_resolved(self, keywords: dict[str, Any]) -> dict[str, Any]:
        """`keyword_options`, as the solvers take them."""
        return keywords | {
            key: list(map(self._row, keywords[key])) for key in ("include", "exclude")
        }

    def _row(self, label: str) -> int:
        if self.row_names is None:
            if not label.isdecimal():
                raise ValueError(f"the table has no row names, so {label!r} must be a row's number")
            return int(label)
        if (count := self.row_names.count(label)) != 1:
            raise ValueError(f"{count or 'no'} rows of the table are named {label!r}")
        return self.row_names.index(label)


def takes_data(command: Command) -> Command:
    """Add the options that name a file. `command` gets a function that reads it as `Data`."""

    @_data_options
    @functools.wraps(command)
    def run(
        costs: str | None,
        points: str | None,
        metric: str | None,
        threads: int | None,
        **others: Any,
    ) -> None:
        if (costs is None) == (points is None):
            raise click.UsageError("give either --costs or --points")
        if metric and not points:
            raise click.UsageError("--metric goes with --points")
        set_num_threads(threads)
        layout = {name: others.pop(name) for name in ("key", "header", "names", "decimal")}

        def read() -> Data:
            table = read_table(costs or str(points), **layout)
            if costs:
                return Data(table.values, table.row_names, table.column_names)
            located = Points(table.values, metric=metric or "euclidean")
            return Data(located, table.row_names, table.row_names)

        command(read, **others)

    return run


def relaxation_model(
    budget: float | None, penalty: float | None, norm: str | None
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The solver that `relaxation_options` ask for, and its arguments."""
    if budget is not None and penalty is None and not norm:
        return solve_budget, {"budget": budget}
    if penalty is not None and budget is None:
        return solve_penalized, {"penalty": penalty, "norm": float(norm or "inf")}
    raise click.UsageError("give either --budget, or --penalty and optionally --norm")
