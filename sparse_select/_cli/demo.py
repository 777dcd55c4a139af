"""`sparse-select demo`."""

import click
import numpy as np

from .._solvers import solve_budget
from .._tables import Table
from .inputs import json_option
from .report import print_solution

_CUSTOMERS, _TOWNS, _DEPOTS = 2000, 30, 10


@click.command()
@json_option
def demo(as_json: bool) -> None:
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
    solution = solve_budget(distances, _DEPOTS, tol=1e-6, verbose=True)
    sites = tuple(f"({x:.1f}, {y:.1f})" for x, y in homes)
    print_solution(solution, Table(distances, sites, sites), as_json)
    if not as_json:
        gains = np.maximum(solution.prices - distances, 0).sum(axis=1)
        bound = solution.prices.sum() - np.sort(gains)[-_DEPOTS:].sum()
        click.echo(
            f"\nChecked from the prices in plain NumPy: no {_DEPOTS} depots cost less than "
            f"{bound:.10g}."
        )
