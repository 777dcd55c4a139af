"""`sparse-select solve`."""

from collections.abc import Callable
from typing import Any

import click

from .inputs import (
    Data,
    device_option,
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
@device_option
@json_option
def solve(
    read: Callable[[], Data],
    budget: float | None,
    penalty: float | None,
    norm: str | None,
    device: int | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Solve the relaxation, with a proven bound.

    A ROW is a name if the table names its rows, and otherwise a number from 0.
    """
    solver, model = relaxation_model(budget, penalty, norm)
    data = read()
    solution = solver(data.costs_on(device), **model, **data.with_rows_resolved(keywords))
    print_solution(solution, data, as_json)
