"""The options that commands share, and the costs that they name."""

import functools
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields
from typing import Any

import click

from .._api.solvers import DEFAULT_TOL, solve_budget, solve_penalized
from .._api.threads import set_num_threads
from .._devices import import_cupy
from .._metrics import METRICS
from .._tables.read import read_sheet, suited_to
from .data import Choices, Data
from .output import require_new_files
from .read_features import read_mixed, read_sparse_points
from .read_matrix import read_matrix
from .read_pairs import read_pairs
from .read_points import read_points

Command = Callable[..., None]
_FILE = click.Path(exists=True, dir_okay=False)
_PAIR_OPTIONS = "candidate_column", "target_column", "cost_column"
_FOR_POINTS = "candidates", "lat", "lon", "metric", "metric_params", "radians"
_FOR_COSTS = *_PAIR_OPTIONS, "transpose", "same_places", "symmetric", "similarities"
_NEEDS = {"group_min": "group", "group_max": "group", "demand": "capacity", "split": "capacity"}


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


_data_options = _all_of(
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


def takes_data(command: Command) -> Command:
    """Add the options that describe the input. `command` gets a function that reads it."""

    @_data_options
    @functools.wraps(command)
    def run(**options: Any) -> None:
        _check_combination(options)
        set_num_threads(options.pop("threads"))
        costs, points, sites = (options.pop(name) for name in ("costs", "points", "candidates"))
        require_new_files([options.get("output"), options.get("plot")], [costs, points, sites])
        layout = {
            name: options.pop(name)
            for name in ("header", "names", "decimal", "encoding", "sheet", "key")
        }
        sites_sheet = options.pop("candidates_sheet")
        of_targets = {"weights": options.pop("weight"), "demand": options.pop("demand", None)}
        of_candidates = {keyword: options.get(keyword) for keyword in ("penalty", "capacity")}
        of_candidates["groups"] = options.pop("group", None)
        known = {
            "names": layout["names"],
            "exclude": options.get("exclude", ()),
            "of_targets": _named_columns(of_targets),
            "of_candidates": _named_columns(of_candidates),
        }
        others = [field.name for field in fields(Choices) if field.name not in known]
        choices = Choices(**known, **{name: options.pop(name) for name in others})

        def read() -> Data:
            if costs:
                reader = read_pairs if choices.cost_column else read_matrix
                return reader(read_sheet(costs, **layout), choices)
            if data := read_sparse_points(points, sites, choices):
                return data
            of_points = read_mixed if choices.metric == "gower" else read_points
            if not sites:
                return of_points(read_sheet(points, **layout), None, choices)
            # The two files may differ in format, so each takes the options that suit it.
            table = read_sheet(points, **suited_to(points, layout))
            candidates = read_sheet(sites, **suited_to(sites, layout) | {"sheet": sites_sheet})
            return of_points(table, candidates, choices)

        command(read, **options)

    return run


def _named_columns(options: dict[str, Any]) -> dict[str, str]:
    return {keyword: value for keyword, value in options.items() if isinstance(value, str)}


def _check_combination(options: dict[str, Any]) -> None:
    def given(*names: str) -> list[str]:
        return [f"--{name.replace('_', '-')}" for name in names if options[name]]

    if len(given("costs", "points")) != 1:
        raise click.UsageError("give either --costs or --points")
    if odd := given(*(_FOR_COSTS if options["points"] else _FOR_POINTS)):
        raise click.UsageError(
            f"{odd[0]} goes with {'--costs' if options['points'] else '--points'}"
        )
    if options["candidates_sheet"] and not options["candidates"]:
        raise click.UsageError("--candidates-sheet goes with --candidates")
    for name, needed in _NEEDS.items():
        if options.get(name) and options[needed] is None:
            raise click.UsageError(f"{given(name)[0]} goes with --{needed}")
    if options.get("group") and not given("group_min", "group_max"):
        raise click.UsageError("--group needs --group-min or --group-max")
    if given("lat", "lon") and given("lat", "lon", "columns") != ["--lat", "--lon"]:
        raise click.UsageError("give both --lat and --lon, or else --columns")
    if pair := given(*_PAIR_OPTIONS):
        if len(pair) < 3:
            raise click.UsageError(
                "give all of --candidate-column, --target-column and --cost-column"
            )
        if odd := given("columns", "name", "transpose"):
            raise click.UsageError(f"{odd[0]} does not go with {pair[0]}")


def relaxation_model(
    budget: float | None, penalty: float | str | None, norm: str | None
) -> tuple[Callable[..., Any], dict[str, Any]]:
    """The solver that `relaxation_options` ask for, and its arguments."""
    if budget is not None and not norm:
        return solve_budget, {"budget": budget} | ({} if penalty is None else {"penalty": penalty})
    if penalty is not None and budget is None:
        return solve_penalized, {"penalty": penalty, "norm": float(norm or "inf")}
    raise click.UsageError("give --budget or --penalty, or both; --norm goes with --penalty alone")
