"""`sparse-select select`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from .. import _select
from .inputs import Data, device_option, json_option, keyword_options, takes_data
from .plot import plot_option, write_plot
from .report import print_selection


@click.command()
@takes_data
@click.option("-k", type=click.IntRange(1), help="How many rows to choose.")
@click.option("--penalty", type=float, help="The price of a row, in place of -k.")
@click.option(
    "--tol", default=_select.DEFAULT_SELECT_TOL, show_default=True, help="The gap to aim for."
)
@click.option("--seed", "random_state", type=click.IntRange(0), default=0, show_default=True)
@keyword_options
@device_option
@plot_option
@json_option
def select(
    read: Callable[[], Data], device: int | None, plot: Path | None, as_json: bool, **keywords: Any
) -> None:
    """Choose the rows that best represent the targets, and prove how good they are.

    A ROW is a name if the table names its rows, and otherwise a number from 0.
    """
    if (keywords["k"] is None) == (keywords["penalty"] is None):
        raise click.UsageError("give either -k or --penalty")
    data = read()
    selection = _select.select(data.costs_on(device), **data.with_rows_resolved(keywords))
    print_selection(selection, data, as_json)
    if plot:
        write_plot(selection, data, plot)
