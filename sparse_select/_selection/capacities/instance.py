"""The rows and pairs that the search under capacities sees, and its moves by transportation."""

from typing import NamedTuple, cast

import numpy as np

from sparse_select_kernels.cpu.capacities.clusters import Demands
from sparse_select_kernels.records import Array

from ..._relaxation.capacities import Capacities
from ..._relaxation.capacity_program import Links, Point, checked_point
from ..._relaxation.problem import Problem
from .. import tuning
from ..restricted import gather_restricted
from .transport import Transport, best_flow

_WHOLE = 1 - 1e-9


class Routing(NamedTuple):
    """Shares for the open rows of an instance. Its cost is prohibitive if it is not feasible."""

    rows: Array
    transport: Transport
    shares: Array
    multipliers: Array
    cost: float


class CapacityInstance:
    """Unlike other restricted instances, it never understates a cost: it only lacks some pairs."""

    def __init__(self, problem: Problem, rows: Array, caps: Array, *, split: bool) -> None:
        self._problem, self.rows, self.work = problem, rows, 0.0
        constraint, outlier = cast(Capacities, problem.constraint), problem.outlier_costs
        unserved = np.minimum(outlier, 2 * problem.dearest)[: problem.width]
        self.pairs = gather_restricted(problem, rows, np.minimum(caps, outlier))._replace(
            cap=unserved
        )
        capacity, demand = constraint.capacity[rows], constraint.demand
        if not (split or (demand % 1).any()):
            capacity = np.floor(capacity)
        must_serve = outlier[: problem.width] == np.inf
        self.demands = Demands(capacity, demand, must_serve, float(demand.mean()) or 1.0)
        self._columns = np.repeat(np.arange(problem.width), np.diff(self.pairs.by_column.starts))

    def routing(self, rows: Array, multipliers: Array) -> Routing:
        """The best one for the open `rows`, from a guess at their multipliers."""
        _, listed, costs = self.pairs.by_column
        places, width = np.full(self.rows.size, -1), self._problem.width
        places[rows] = np.arange(rows.size)
        kept = np.flatnonzero(places[listed] >= 0)
        ends = np.searchsorted(self._columns[kept], np.arange(width), "right")
        transport = Transport(
            places=np.insert(places[listed[kept]], ends, rows.size),
            columns=np.insert(self._columns[kept], ends, np.arange(width)),
            costs=np.insert(costs[kept], ends, self.pairs.cap),
            demand=self.demands.demand,
            capacity=self.demands.capacity[rows],
        )
        self.work += tuning.WORK_PER_PAIR * costs.size
        return self._solved(rows, transport, multipliers)

    def _solved(self, rows: Array, transport: Transport, multipliers: Array) -> Routing:
        shares, multipliers, work = best_flow(transport, multipliers)
        self.work += work
        cost = transport.costs @ shares + self.pairs.penalty[rows].sum()
        return Routing(rows, transport, shares, multipliers, float(cost))

    def recentred(self, routing: Routing) -> Array:
        """Its rows, each moved to the row that would serve the same shares best."""
        from scipy.sparse import csc_array, csr_array

        pairs, (places, columns, costs, demand, _) = self.pairs, routing.transport
        height, width, count = self.rows.size, demand.size, routing.rows.size
        used = np.flatnonzero((routing.shares > 0) & (places < count))
        z = csc_array((routing.shares[used], (columns[used], places[used])), (width, count))
        # A pair that is not listed counts as costing twice the column's dearest.
        highest = 2 * np.append(0.0, pairs.by_column.values)[pairs.by_column.starts[1:]]
        lists = highest[pairs.column] - pairs.cost, pairs.column, pairs.row_start[: height + 1]
        totals = (csr_array(lists, (height, width)) @ z).tocoo()
        options, clusters = totals.coords
        paid = np.bincount(places[used], (routing.shares * (highest[columns] - costs))[used], count)
        changes = paid[clusters] - totals.data + pairs.penalty[options]
        changes -= pairs.penalty[routing.rows[clusters]]
        is_allowed = self.demands.capacity[options] >= _WHOLE * (demand @ z)[clusters]
        is_allowed &= ~np.isin(options, routing.rows) & ~pairs.forced[routing.rows[clusters]]
        better = np.flatnonzero(is_allowed & (changes < -1e-9 * routing.cost))
        better = better[np.argsort(changes[better], kind="stable")]
        for keys in clusters, options:  # One move for each cluster, and then for each row.
            better = better[np.sort(np.unique(keys[better], return_index=True)[1])]
        rows = routing.rows.copy()
        rows[clusters[better]] = options[better]
        self.work += tuning.WORK_PER_RECENTRED_PAIR * pairs.cost.size
        return rows

    def whole_servers(self, routing: Routing) -> Array:
        """A row for each column. The largest split ones are fixed, and the rest routed again."""
        for _ in range(tuning.ROUNDING_STEPS):
            transport, shares = routing.transport, routing.shares
            largest, demand = _largest_shares(routing), transport.demand
            is_fixed = (shares[largest] < _WHOLE) & (transport.places[largest] < routing.rows.size)
            if not is_fixed.any():
                break
            is_fixed &= demand >= tuning.FIXED_DEMAND_SHARE * demand[is_fixed].max()
            is_kept = ~is_fixed[transport.columns] | (transport.places == routing.rows.size)
            is_kept[largest] = True
            places, columns, costs = (field[is_kept] for field in transport[:3])
            transport = transport._replace(places=places, columns=columns, costs=costs)
            following = self._solved(routing.rows, transport, routing.multipliers)
            is_unserved = (places == routing.rows.size) & (following.shares > 1 - _WHOLE)
            if self.demands.must_serve[columns[is_unserved]].any():
                break
            routing = following
        return np.append(routing.rows, self.rows.size)[
            routing.transport.places[_largest_shares(routing)]
        ]

    def split_point(self, routing: Routing) -> Point:
        places, columns, costs = routing.transport[:3]
        is_served = places < routing.rows.size
        links = Links(
            self.rows[routing.rows[places[is_served]]], columns[is_served], costs[is_served]
        )
        return self._point(routing.rows, links, routing.shares[is_served])

    def whole_point(self, is_open: Array, servers: Array) -> Point:
        _, listed, costs = self.pairs.by_column
        used = np.flatnonzero(listed == servers[self._columns])
        links = Links(self.rows[listed[used]], self._columns[used], costs[used])
        return self._point(np.flatnonzero(is_open), links, np.ones(used.size))

    def _point(self, rows: Array, links: Links, shares: Array) -> Point:
        problem = self._problem
        if not problem.constraint.has_budget:  # A row that serves nobody stays shut.
            rows = rows[np.isin(self.rows[rows], links.rows[shares > 1 - _WHOLE])]
        levels = np.bincount(self.rows[rows], minlength=problem.row_count)
        return checked_point(problem, links, shares * levels[links.rows], levels)


def _largest_shares(routing: Routing) -> Array:
    """Each column's pair with the largest share."""
    columns, shares = routing.transport.columns, routing.shares
    most = np.maximum.reduceat(shares, np.flatnonzero(np.diff(columns, prepend=-1)))
    pairs = np.flatnonzero(shares == most[columns])
    return pairs[np.diff(columns[pairs], prepend=-1) > 0]
