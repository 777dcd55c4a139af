"""`sparse-select solve`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .data import Data
from .inputs import takes_data
from .options import (
    device_option,
    json_option,
    keyword_options,
    relaxation_model,
    relaxation_options,
)
from .output import output_option
from .plan import Plan
from .report import Announcement, print_solution


@click.command()
@takes_data
@relaxation_options
@keyword_options
@device_option
@output_option
@json_option
def solve(
    read: Callable[[], Data],
    budget: float | None,
    penalty: float | str | None,
    norm: str | None,
    device: int | None,
    output: Path | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Solve the relaxation, with a proven bound.

    A COL is a heading, or a number from 1. A ROW is a name, or row:N with a number from 0.
    """
    solver, model = relaxation_model(budget, penalty, norm)
    data = read()
    plan = Plan(data, output) if output else None
    keywords["verbose"] = Announcement(data, keywords["verbose"], as_json)
    solution = solver(data.costs_on(device), **data.resolved(model | keywords))
    try:  # The file comes first, as a closed pipe would end the program.
        if plan:
            plan.write_solution(solution)
    finally:
        print_solution(solution, keywords["tol"], data, as_json)
