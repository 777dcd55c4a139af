"""`sparse-select compare`."""

import math
from collections.abc import Callable
from typing import Any

import click
import numpy as np

from .._checks import Array
from .._comparison.evaluator import Evaluator, row_sizes
from .._comparison.isolation import run_isolated
from .._comparison.peers import peers_for
from .._memory import require_memory
from .._points import Points
from .._solvers import solve_budget, solve_penalized
from .._sources import source_for
from .inputs import Data, json_option, relaxation_model, relaxation_options, takes_data
from .report import print_json, print_table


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
@json_option
def compare(
    read: Callable[[], Data], tol: float, time_limit: float, as_json: bool, **options: Any
) -> None:
    """Time us, the paper's ADMM and cvxpy's solvers on one problem.

    Each method's answer is made feasible and measured against the same proven bound.
    """
    solver, model = relaxation_model(**options)
    costs = _as_matrix(read().costs)
    _compile_kernels(costs.dtype)
    evaluator = Evaluator(costs, time_limit, **model)
    ours = solver(costs, **model, tol=tol, time_limit=time_limit)
    levels = row_sizes(ours.assignment, model.get("norm") == 2)
    methods = [_scored(evaluator, "sparse-select", ours.status, ours.seconds, levels)]
    for peer in peers_for(model):
        click.echo(f"running {peer} for up to {time_limit:g} s", err=True)
        methods.append(_scored(evaluator, peer, *run_isolated(peer, costs, model, tol, time_limit)))
    if as_json:
        print_json({"shape": costs.shape, "lower_bound": evaluator.lower_bound, "methods": methods})
        return
    click.echo(
        f"{costs.shape[0]} candidates x {costs.shape[1]} targets, "
        f"proven lower bound {evaluator.lower_bound:.10g}\n"
    )
    lines = [["method", "status", "seconds", "vs ours", "objective", "gap"]]
    for method in methods:
        ratio = method["seconds"] and method["seconds"] / ours.seconds
        values = method["seconds"], ratio, method["objective"], method["gap"]
        forms = "{:.4f}", "{:,.1f}x", "{:.10g}", "{:.1e}"
        cells = [
            "-" if v is None else form.format(v) for v, form in zip(values, forms, strict=True)
        ]
        lines.append([method["method"], method["status"], *cells])
    print_table(lines, text_columns=2)


def _as_matrix(costs: Any) -> Array:
    """The peers need one, and so we get the same."""
    if not isinstance(costs, Points):
        return costs
    count = costs.shape[0]
    require_memory(8 * count**2, f"the matrix of distances between {count:,} points")
    return source_for(costs).gather(np.arange(count))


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
