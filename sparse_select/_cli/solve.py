"""`sparse-select solve`."""

from typing import Any

import click

from .._solvers import DEFAULT_MAX_ITER
from .._tables import Table
from .inputs import Request, json_option, takes_request
from .report import print_solution


@click.command()
@takes_request
@click.option("--coverage", default=1.0, help="Distinct rows for each target.  [default: 1]")
@click.option("--outlier-cost", type=float, help="The cost of leaving a target unserved.")
@click.option("--include", multiple=True, metavar="ROW", help="Force a row open; repeatable.")
@click.option("--exclude", multiple=True, metavar="ROW", help="Force a row shut; repeatable.")
@click.option("--max-iter", default=DEFAULT_MAX_ITER, show_default=True)
@click.option("--time-limit", type=float, metavar="SECONDS")
@click.option("--quiet", is_flag=True, help="Show no progress.")
@json_option
def solve(
    request: Request,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    quiet: bool,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Solve the relaxation, with a proven bound.

    A ROW is a name if the table names its rows, and otherwise a number from 0.
    """
    table = request.table
    solution = request.solve(
        include=[_row(label, table) for label in include],
        exclude=[_row(label, table) for label in exclude],
        verbose=not quiet,
        **keywords,
    )
    print_solution(solution, table, as_json)


def _row(label: str, table: Table) -> int:
    if table.row_names is None:
        if not label.isdecimal():
            raise ValueError(f"the table has no row names, so {label!r} must be a row's number")
        return int(label)
    if (count := table.row_names.count(label)) != 1:
        raise ValueError(f"{count or 'no'} rows of the table are named {label!r}")
    return table.row_names.index(label)
