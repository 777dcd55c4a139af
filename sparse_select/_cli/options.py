"""The options that commands share."""

import functools
import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import click

from .._api.solvers import DEFAULT_TOL, solve_budget, solve_penalized
from .._devices import import_cupy
from .._metrics import METRICS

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


def _number_or_column(context: Any, option: Any, text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def _json_object(context: Any, option: Any, text: str | None) -> dict[str, Any] | None:
    with suppress(json.JSONDecodeError):
        if text is None or isinstance(json.loads(text), dict):
            return json.loads(text or "null")
    raise click.BadParameter(f"""{text!r} is no JSON object, such as '{{"p": 3}}'""")


def _counts(context: Any, option: Any, texts: tuple[str, ...]) -> dict[str | None, int]:
    counts: dict[str | None, int] = {}
    for text in texts:
        name, has_name, count = text.rpartition("=")
        if not count.strip().isdecimal():
            raise click.BadParameter(f"{text!r} is not a count, such as 2 or north=2")
        counts[name if has_name else None] = int(count)
    return counts


def _group_limit(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="[NAME=]N", multiple=True, callback=_counts, help=text)


def _column(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="COL", help=text)


def _flag(name: str, text: str) -> Callable[[Command], Command]:
    return click.option(name, is_flag=True, help=text)


data_options = _all_of(
    click.option("--points", type=_FILE, help="A table with one point on each row."),
    click.option("--costs", type=_FILE, help="A table of costs, candidates x targets."),
    click.option("--candidates", type=_FILE, help="Sites other than the --points themselves."),
    click.option("--columns", metavar="A,B,C..F", help="The columns of coordinates, or of costs."),
    _column("--lat", "The column of latitudes."),
    _column("--lon", "The column of longitudes."),
    _column("--name", "The column that names the rows."),
    _column("--weight", "The column, or the row, of the targets' weights."),
    click.option(
        "--metric",
        type=click.Choice(METRICS, case_sensitive=False),
        metavar="NAME",
        help="Such as cosine, manhattan, jaccard, gower, or one of SciPy's.  [default: "
        "great_circle for latitudes and longitudes, else euclidean]",
    ),
    click.option(
        "--metric-params",
        metavar="JSON",
        callback=_json_object,
        help="""The metric's keywords, such as '{"p": 3}'.""",
    ),
    click.option("--radians/--degrees", default=None, help="The unit of --lat and --lon."),
    click.option(
        "--transpose/--no-transpose",
        default=None,
        help="Whether the rows of --costs are the targets.",
    ),
    _column("--candidate-column", "For --costs with one pair on each line: its candidate,"),
    _column("--target-column", "its target,"),
    _column("--cost-column", "and its cost."),
    _flag("--same-places", "The candidates and targets of --costs are the same places."),
    _flag("--symmetric", "They are, and each cost holds both ways."),
    _flag("--similarities", "The values of --costs are similarities: larger is better."),
    _flag("--as-is", "Take every row and column of numbers as it stands, without asking."),
    click.option("--header/--no-header", default=None, help="Whether line 1 names the columns."),
    click.option("--names/--no-names", default=None, help="Whether column 1 names the rows."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The file's decimal mark."),
    click.option("--encoding", metavar="NAME", help="[default: UTF-8, UTF-16 or Windows-1252]"),
    click.option("--sheet", metavar="NAME", help="The sheet to read from a workbook."),
    click.option("--candidates-sheet", metavar="NAME", help="The same, for --candidates."),
    click.option("--key", help="The array to read from a .npz or .mat file."),
    click.option("--threads", type=click.IntRange(1), help="[default: the usable CPUs]"),
)
penalty_option = click.option(
    "--penalty",
    metavar="X|COL",
    callback=_number_or_column,
    help="What a row costs: a number, or a column of the candidates.",
)
relaxation_options = _all_of(
    click.option("--budget", type=float, help="How many rows may be open."),
    penalty_option,
    click.option("--norm", type=click.Choice(["inf", "2"]), help="For --penalty. [default: inf]"),
    click.option("--tol", default=DEFAULT_TOL, show_default=True, help="The gap to prove."),
)
keyword_options = _all_of(
    click.option("--coverage", default=1.0, help="Distinct rows for each target.  [default: 1]"),
    click.option("--outlier-cost", type=float, help="The cost of leaving a target unserved."),
    click.option("--include", multiple=True, metavar="ROW", help="Force a row open; repeatable."),
    click.option("--exclude", multiple=True, metavar="ROW", help="Force a row shut; repeatable."),
    click.option("--max-cost", type=float, help="Forbid the pairs that cost more."),
    _column("--group", "The column of the candidates' groups,"),
    _group_limit("--group-min", "and the rows that each group, or a named one, gets at least,"),
    _group_limit("--group-max", "and at most; repeatable."),
    click.option(
        "--capacity",
        metavar="X|COL",
        callback=_number_or_column,
        help="The most demand that a row serves: a number, or a column of the candidates.",
    ),
    _column("--demand", "The column, or the row, of the targets' demands.  [default: --weight]"),
    click.option("--max-iter", type=int, help="By default a million, or no limit with --exact."),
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


def relaxation_model(
    budget: float | None, penalty: float | str | None, norm: str | None
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The solver that `relaxation_options` ask for, and its arguments."""
    if budget is not None and not norm:
        return solve_budget, {"budget": budget} | ({} if penalty is None else {"penalty": penalty})
    if penalty is not None and budget is None:
        return solve_penalized, {"penalty": penalty, "norm": float(norm or "inf")}
    raise click.UsageError("give --budget or --penalty, or both; --norm goes with --penalty alone")
