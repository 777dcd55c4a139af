"""`sparse-select compare`."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
import numpy as np

from sparse_select_kernels.records import Array

from .._api.solvers import solve_budget, solve_penalized
from .._common.memory import require_memory
from .._costs import checked_costs, source_for
from .comparison.evaluator import Evaluator, row_sizes
from .comparison.isolation import run_isolated
from .comparison.peers import peers_for
from .data import Data
from .inputs import takes_data
from .options import json_option, relaxation_model, relaxation_options
from .output import output_option, write_table
from .report import print_json, print_reading, print_table, read_field


@click.command()
@takes_data
@relaxation_options
@click.option(
    "--time-limit",
    type=click.FloatRange(0, 1e6, min_open=True),
    default=60.0,
    show_default=True,
    help="Seconds for each method.",
)
@output_option
@json_option
def compare(
    read: Callable[[], Data],
    tol: float,
    time_limit: float,
    output: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Time us, the paper's ADMM and cvxpy's solvers on one problem.

    Each method's answer is made feasible and measured against the same proven bound.
    """
    solver, model = relaxation_model(**options)
    if {"budget", "penalty"} <= model.keys():
        raise click.UsageError("compare takes --budget or --penalty, but not both")
    data = read()
    if data.weights is not None and model.get("norm") == 2:
        raise click.UsageError("--weight is not defined for --norm 2")
    if "penalty" in data.terms:
        model["penalty"] = data.terms["penalty"]
    costs = _as_matrix(data)
    _compile_kernels(costs.dtype)
    evaluator = Evaluator(costs, time_limit, **model)
    if data.reading:
        print_reading(data.reading, err=as_json)
    ours = solver(costs, **model, tol=tol, time_limit=time_limit)
    levels = row_sizes(ours.assignment, model.get("norm") == 2)
    methods = [_scored(evaluator, "sparse-select", ours.status, ours.seconds, levels)]
    for peer in peers_for(model):
        click.echo(f"running {peer} for up to {time_limit:g} s", err=True)
        methods.append(_scored(evaluator, peer, *run_isolated(peer, costs, model, tol, time_limit)))
    bound = evaluator.lower_bound
    if as_json:
        print_json(
            {"shape": costs.shape, "lower_bound": bound, "methods": methods} | read_field(data)
        )
    else:
        rows, width = costs.shape
        click.echo(f"{rows} candidates x {width} targets, proven lower bound {bound:.10g}\n")
        _print_methods(methods, ours.seconds)
    if output:
        import pandas

        write_table(pandas.DataFrame(methods), output)


def _print_methods(methods: list[dict[str, Any]], our_seconds: float) -> None:
    lines = [["method", "status", "seconds", "vs ours", "objective", "gap"]]
    for method in methods:
        ratio = method["seconds"] and method["seconds"] / our_seconds
        values = method["seconds"], ratio, method["objective"], method["gap"]
        forms = "{:.4f}", "{:,.1f}x", "{:.10g}", "{:.1e}"
        cells = [
            "-" if v is None else form.format(v) for v, form in zip(values, forms, strict=True)
        ]
        lines.append([method["method"], method["status"], *cells])
    print_table(lines, text_columns=2)


def _as_matrix(data: Data) -> Array:
    """The peers need a dense matrix with the weights multiplied in, and so we get the same."""
    if isinstance(data.costs, np.ndarray) and data.weights is None:
        return data.costs
    rows, width = data.costs.shape
    require_memory(16 * rows * width, f"the matrix of {rows:,} x {width:,} costs")
    costs = source_for(checked_costs(data.costs)).gather(np.arange(rows)).astype(float, copy=False)
    if data.weights is not None:  # A forbidden pair stays forbidden at weight 0.
        np.multiply(costs, data.weights, out=costs, where=costs < np.inf)
    return costs


def _compile_kernels(dtype: np.dtype[Any]) -> None:
    """Keep compilation off our clock, by a small problem that takes every path."""
    costs = (100 * np.random.default_rng(0).random((80, 80))).astype(dtype)
    solve_budget(costs, 5, tol=1e-9)
    solve_penalized(costs, 50, norm=2)


def _scored(
    evaluator: Evaluator, method: str, status: str, seconds: float | None, levels: Any
) -> dict[str, Any]:
    objective, gap = (math.inf, math.inf) if levels is None else evaluator.score(levels)
    figures = {"objective": objective, "gap": gap}
    return {"method": method, "status": status, "seconds": seconds} | {
        name: value if math.isfinite(value) else None for name, value in figures.items()
    }
