"""`sparse-select solve`."""

from collections.abc import Callable
from typing import Any

import click

from .inputs import (
    Data,
    json_option,
    keyword_options,
    relaxation_model,
    relaxation_options,
    takes_data,
)
from .report import print_solution


@click.command()
@takes_data
@relaxation_options
@keyword_options
@json_option
def solve(
    read: Callable[[], Data],
    budget: float | None,
    penalty: float | None,
    norm: str | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Solve the relaxation, with a proven bound.

    A ROW is a name if the table names its rows, and otherwise a number from 0.
    """
    solver, model = relaxation_model(budget, penalty, norm)
    data = read()
    print_solution(solver(data.costs, **model, **data.with_rows_resolved(keywords)), data, as_json)
