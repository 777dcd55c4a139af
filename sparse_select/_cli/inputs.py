"""From the options that describe the input to a function that reads it."""

import functools
from dataclasses import fields
from typing import Any

import click

from .._api.threads import set_num_threads
from .._tables.read import read_sheet, suited_to
from .data import Choices, Data
from .options import (
    Command,
    data_options,
)
from .output import require_new_files
from .read_features import read_mixed, read_sparse_points
from .read_matrix import read_matrix
from .read_pairs import read_pairs
from .read_points import read_points

_PAIR_OPTIONS = "candidate_column", "target_column", "cost_column"
_FOR_POINTS = "candidates", "lat", "lon", "metric", "metric_params", "radians"
_FOR_COSTS = *_PAIR_OPTIONS, "transpose", "same_places", "symmetric", "similarities"
_NEEDS = {"group_min": "group", "group_max": "group", "demand": "capacity", "split": "capacity"}


def takes_data(command: Command) -> Command:
    """Add the options that describe the input. `command` gets a function that reads it."""

    @data_options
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

        command(lambda: _with_limits(read(), options), **options)

    return run


def _with_limits(data: Data, options: dict[str, Any]) -> Data:
    """Echo the limits that are numbers, beside those that are columns."""
    if data.reading and isinstance(capacity := options.get("capacity"), float):
        data.reading.notes.append(f"each row serves a demand of at most {capacity:,.10g}")
    if data.reading and (max_cost := options.get("max_cost")) is not None:
        data.reading.notes.append(f"no target is served at a cost above {max_cost:,.10g}")
    return data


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
