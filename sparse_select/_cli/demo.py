"""`sparse-select demo`."""

from dataclasses import replace
from pathlib import Path

import click
import numpy as np

from .._api.select import DEFAULT_SELECT_TOL, select
from .._map import map_of
from .._points import Points
from .data import Data
from .options import json_option
from .plot import plot_option, write_plot
from .report import print_selection

_CUSTOMERS, _TOWNS, _DEPOTS = 2000, 30, 10


@click.command()
@plot_option
@json_option
def demo(plot: Path | None, as_json: bool) -> None:
    """Place depots among synthetic customers, and check the proof."""
    random = np.random.default_rng(0)
    towns = random.uniform(0, 100, (_TOWNS, 2))
    homes = towns[random.integers(_TOWNS, size=_CUSTOMERS)] + random.normal(0, 4, (_CUSTOMERS, 2))
    distances = np.hypot(*(np.subtract.outer(axis, axis) for axis in homes.T))
    if not as_json:
        click.echo(
            f"Choosing {_DEPOTS} of {_CUSTOMERS} synthetic customers' sites as depots, "
            "to minimise the total distance to a depot.\n"
        )
    selection = select(distances, _DEPOTS, tol=1e-6, verbose=True)
    sites = tuple(f"({x:.1f}, {y:.1f})" for x, y in homes)
    data = Data(Points(homes), sites, sites)
    print_selection(selection, DEFAULT_SELECT_TOL, data, as_json)
    if not as_json:
        prices = selection.relaxation.prices
        gains = np.maximum(prices - distances, 0).sum(axis=1)
        bound = prices.sum() - np.sort(gains)[-_DEPOTS:].sum()
        click.echo(
            f"\nChecked in plain NumPy: these depots cost "
            f"{distances[selection.indices].min(axis=0).sum():.10g}, and by the prices no "
            f"{_DEPOTS} depots cost less than {bound:.10g}."
        )
    if plot:
        points = map_of(data.costs, selection.indices, np.ones(_CUSTOMERS))
        write_plot(replace(selection, _map=points), data, plot)
