"""The best shares for a subset under capacities, which is a transportation problem.

With a multiplier m_i for each capacity, each column takes its least `cost_ij + m_i demand_j`. So if
the multipliers may move only a little, only the columns near a tie are in doubt, and HiGHS gets
just those. This is the boxstep method of Marsten, Hogan and Blankenship (1975).
"""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.records import Array

from ..._relaxation.highs import Program, solve_program
from .. import tuning

_ROUNDING = 1e-10


class Transport(NamedTuple):
    """Pairs in the order of their columns. Each column has one with the last row, for none."""

    places: Array
    columns: Array
    costs: Array
    demand: Array  # Of each column.
    capacity: Array  # Of each row but the last.


class Flow(NamedTuple):
    shares: Array
    multipliers: Array
    work: float


def best_flow(transport: Transport, multipliers: Array) -> Flow:
    """`multipliers` are a guess."""
    places, columns, costs, demand, capacity = transport
    starts, work = np.flatnonzero(np.diff(columns, prepend=-1)), 0.0
    wanted = max(tuning.LEAST_DOUBTFUL_PAIRS, tuning.DOUBTFUL_PAIRS_PER_ROW * capacity.size)
    while True:
        deliver_interrupts()
        priced = costs + np.append(multipliers, 0.0)[places] * demand[columns]
        excess = priced - np.minimum.reduceat(priced, starts)[columns]
        cheapest = np.flatnonzero(excess == 0)
        cheapest = cheapest[np.diff(columns[cheapest], prepend=-1) > 0]
        with np.errstate(divide="ignore", invalid="ignore"):
            distances = np.where(demand[columns] > 0, excess / demand[columns], np.inf)
        distances[cheapest] = np.inf
        reach = np.inf
        if wanted < np.count_nonzero(distances < np.inf) / 2:
            reach = np.partition(distances, wanted)[wanted]
        if reach > 0:
            doubtful = np.flatnonzero(distances < reach)
            shares, multipliers, is_inside = _within_box(
                transport, cheapest, doubtful, multipliers, reach / 2
            )
            work += tuning.WORK_PER_PROGRAM + tuning.WORK_PER_DOUBTFUL_PAIR * doubtful.size
            work += tuning.WORK_PER_TRANSPORT_PAIR * costs.size
            if is_inside:
                return Flow(shares, multipliers, work)
        wanted = int(tuning.DOUBT_GROWTH * wanted)


def _within_box(
    transport: Transport, cheapest: Array, doubtful: Array, centre: Array, radius: float
) -> tuple[Array, Array, bool]:
    """Each doubtful pair may take a share from its column's `cheapest` pair.

    A row may buy capacity at `centre + radius`, and sell it at `centre - radius`. Returns the
    shares, the multipliers, and whether no row has done either.
    """
    from scipy.sparse import coo_array

    places, columns, costs, demand, capacity = transport
    count, size, own = capacity.size, doubtful.size, columns[doubtful]
    left = capacity - np.bincount(places[cheapest], demand, count + 1)[:-1]
    changes, lines = costs[doubtful] - costs[cheapest[own]], np.unique(own, return_inverse=True)[1]
    load_unit = demand.mean() or 1.0
    cost_unit = float(np.median(np.abs(changes[changes != 0]))) if changes.any() else 1.0
    loads, pairs, traders = demand[own] / load_unit, np.arange(size), np.arange(count)
    height = count + 1 + lines.max(initial=0) + 1
    entries = [
        (loads, places[doubtful], pairs),
        (-loads, places[cheapest[own]], pairs),
        (np.ones(size), count + 1 + lines, pairs),
        (-np.ones(count), traders, size + traders),
        (np.ones(count), traders, size + count + traders),
    ]
    values, *where = map(np.concatenate, zip(*entries, strict=True))
    is_boxed = radius < np.inf
    buying, selling = (
        (centre + radius, np.maximum(centre - radius, 0.0)) if is_boxed else (0 * centre,) * 2
    )
    answer = solve_program(
        Program(
            costs=np.concatenate([changes, load_unit * buying, -load_unit * selling]) / cost_unit,
            matrix=coo_array((values, tuple(where)), (height, size + 2 * count)).tocsc(),
            low=np.full(height, -np.inf),
            high=np.concatenate([left / load_unit, [np.inf], np.ones(height - count - 1)]),
            least=np.zeros(size + 2 * count),
            most=np.repeat([1.0, np.inf if is_boxed else 0.0], [size, 2 * count]),
        ),
        presolve="off",
    )
    shares = np.zeros(costs.size)
    if answer.values is None:  # Only rounding can cause this, and the caller checks the shares.
        return shares, centre, not is_boxed
    shares[doubtful] = answer.values[:size]
    shares[cheapest] = 1 - np.bincount(own, shares[doubtful], cheapest.size)
    traded = answer.values[size:] * np.append(np.ones(count), selling > 0)
    multipliers = np.maximum(-answer.duals[:count], 0.0) * cost_unit / load_unit
    return shares, multipliers, bool(traded.max(initial=0) <= _ROUNDING)
