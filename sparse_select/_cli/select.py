"""`sparse-select select`."""

import re
import signal
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from sparse_select_kernels.cpu.runtime.clock import hurry

from .._api.select import DEFAULT_SELECT_TOL, select_path
from .._api.select import select as select_rows
from .._common.errors import InfeasibleError, LimitWarning
from .._selection.exact.reduction import EXACT_GAP
from .curve import parse_counts, plot_curve, print_curve, write_curve
from .data import Data
from .inputs import takes_data
from .options import device_option, json_option, keyword_options, penalty_option
from .output import output_option
from .plan import Plan
from .plot import plot_option, write_plot
from .report import Announcement, print_selection

_KEYWORD = re.compile(r"\b((?:split|exact)(?==)|outlier_cost|max_cost|group_m(?:in|ax))(=True)?")


@click.command()
@takes_data
@click.option(
    "-k",
    metavar="N|A,B|A..B",
    callback=parse_counts,
    help="How many rows to choose. Several values give the cost against k.",
)
@penalty_option
@click.option("--tol", default=DEFAULT_SELECT_TOL, show_default=True, help="The gap to aim for.")
@click.option("--seed", "random_state", type=click.IntRange(0), default=0, show_default=True)
@click.option("--prove/--no-prove", default=True, help="Whether to prove a bound, or only search.")
@click.option("--exact", is_flag=True, help="Go on until no better subset exists.")
@keyword_options
@click.option("--split", is_flag=True, help="Let rows share a target, under --capacity.")
@device_option
@output_option
@plot_option
@json_option
def select(
    read: Callable[[], Data],
    device: int | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    **keywords: Any,
) -> None:
    """Choose the rows that best represent the targets, and prove how good they are.

    A COL is a heading, or a number from 1. A ROW is a name, or row:N with a number from 0.
    """
    if keywords["k"] is None and keywords["penalty"] is None:
        raise click.UsageError("give -k or --penalty, or both")
    if keywords["exact"] and not keywords["prove"]:
        raise click.UsageError("give --exact or --no-prove, but not both")
    tol = EXACT_GAP if keywords["exact"] else keywords["tol"]
    data, has_capacity = read(), keywords["capacity"] is not None
    is_curve = isinstance(keywords["k"], list)
    plan = Plan(data, output) if output and not is_curve else None
    keywords["verbose"] = Announcement(data, keywords["verbose"], as_json)
    costs, counts = data.costs_on(device), keywords.pop("k")
    with _hurried_by_ctrl_c() as interrupts, _in_terms_of_the_table(data):
        found: Any = (select_path if is_curve else select_rows)(
            costs, counts, **data.resolved(keywords)
        )
    if interrupts:  # No file is written, lest a rough plan replace a finished one.
        click.echo("interrupted; this is the best subset so far", err=True)
        plan = output = plot = None
    try:  # The files come first, as a closed pipe would end the program.
        if plan:
            plan.write_selection(found)
        elif output:
            write_curve(found, data, output)
        if plot and is_curve:
            plot_curve(found, plot)
        elif plot:
            write_plot(found, data, plot)
    finally:
        if is_curve:
            print_curve(found, data, as_json)
        else:
            print_selection(found, tol, data, as_json, has_capacity)
    if interrupts:
        raise click.Abort


@contextmanager
def _in_terms_of_the_table(data: Data) -> Iterator[None]:
    """Let the reason for an impossible request name options and targets, and not keywords."""

    def named(target: re.Match[str]) -> str:
        return repr(data.column_names[int(target[1])]) if data.column_names else target[0]

    try:
        yield
    except (InfeasibleError, RuntimeError) as error:
        reason = _KEYWORD.sub(lambda word: "--" + word[1].replace("_", "-"), str(error))
        error.args = (re.sub(r"^target (\d+)", named, reason),)
        raise


@contextmanager
def _hurried_by_ctrl_c() -> Iterator[list[int]]:
    """A first Ctrl-C acts as a time limit, and is noted in the list. A second stops at once."""
    interrupts: list[int] = []

    def handle(number: int, frame: object) -> None:
        if interrupts:
            raise KeyboardInterrupt
        interrupts.append(number)
        warnings.simplefilter("ignore", LimitWarning)
        hurry()

    earlier = signal.signal(signal.SIGINT, handle)
    try:
        with warnings.catch_warnings():
            yield interrupts
    finally:
        signal.signal(signal.SIGINT, earlier)
        hurry(False)
