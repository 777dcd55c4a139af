"""The search under capacities, in rounds that each start from a dive.

Where demand may split, or clusters are so large that it hardly matters, the rows alternate with
their transportation problem, as in Lloyd's algorithm. Whole targets are then annealed.
"""

import numpy as np

from sparse_select_kernels.cpu.capacities.clusters import clusters_of
from sparse_select_kernels.cpu.capacities.rebuild import LEAST, Walk, rebuild
from sparse_select_kernels.cpu.runtime.clock import is_past
from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.records import Array

from ..._common.arrays import mask_of
from ..._relaxation.capacity_program import Point
from ..._relaxation.capacity_relaxation import CapacityBound
from ..._relaxation.progress import Progress
from ..._relaxation.relaxation import Relaxation
from ..._relaxation.start import Start
from ..._relaxation.stopping import Counters, Stop
from .. import tuning
from ..incumbent import Incumbent
from ..neighbourhood import ROUNDING
from ..restricted import choose_rows
from .dive import Dives
from .instance import CapacityInstance, Routing
from .merging import merged_problem, rows_around


class BestPoint(Incumbent):
    point: Point | None = None

    def offer_point(self, point: Point) -> None:
        if point.objective < self.cost:
            self.point = point
            self.certificate.keep(*point)
            self.keep(point.levels > 0.5, point.objective)


class CapacitySearch:
    def __init__(
        self,
        best: BestPoint,
        relaxation: Relaxation,
        random: np.random.Generator,
        *,
        split: bool,
        is_merged: bool = False,
    ) -> None:
        self._is_merged = is_merged
        self.subsets: dict[bytes, tuple[float, Array]] = {}  # Those that annealing has ended on.
        self._best, self._levels, self._random, self._split = best, relaxation.levels, random, split
        self._dives, self._annealing_work = Dives(relaxation), 0.0
        self._routings: dict[bytes, float] = {}

    def run(self, stop: Stop, starts: list[Array], extra_coverage: float) -> None:
        """`starts` are masks of rows. A column sees the pairs of so many more rows than one."""
        best, problem = self._best, self._best.problem
        starts = [*starts, self._dives.subset(self._random, 0.0, stop.deadline)]
        self._instance = self._gathered(starts, extra_coverage)
        self._size = problem.width / max(int(starts[-1].sum()), 1)
        self._routings.clear()
        if self._is_merged or not (self._split or self._size > tuning.LARGE_CLUSTER):
            self._search_by_annealing(stop, starts)
            return
        self._search_by_transport(stop, starts.copy())
        if (
            self._size > tuning.LARGE_CLUSTER
            and best.gap > tuning.MERGING_GAP
            and not stop.is_late()
        ):
            starts = self._merged_starts(starts, stop.after_share(0.5))
            for _ in range(2):  # The second time, with the rows around where the first has ended.
                self._instance = self._gathered(starts, extra_coverage, has_rows_around=True)
                self._routings.clear()
                self._search_by_transport(stop, starts, may_dive=False)
                starts = [best.chosen] if best.point and not stop.is_late() else []
                if not starts:
                    break

    def _merged_starts(self, starts: list[Array], stop: Stop) -> list[Array]:
        """The best few subsets of a smaller problem, after the incumbent."""
        best, problem = self._best, self._best.problem
        held = np.any(starts, axis=0) | best.chosen | (self._levels > tuning.MERGED_LEVEL)
        clusters = int(problem.width / self._size + 0.5)
        merged, rows = merged_problem(problem, held, clusters, self._random, split=self._split)
        relaxation = CapacityBound(merged, Counters(), Progress(), Start(self._levels[rows]))
        relaxation.run_to(stop._replace(tol=tuning.UNPROVEN_TOL))
        own = BestPoint(merged, relaxation.certificate, Counters(), Progress())
        search = CapacitySearch(own, relaxation, self._random, split=False, is_merged=True)
        search.run(stop, [], tuning.CAPACITY_EXTRA_COVERAGE[0])
        found = sorted(search.subsets.values(), key=lambda pair: pair[0])[: tuning.MERGED_STARTS]
        masks = [np.bincount(rows, levels, problem.row_count) > 0 for _, levels in found[::-1]]
        return [best.chosen if best.point else starts[0], *masks]

    def _gathered(
        self, starts: list[Array], extra_coverage: float, *, has_rows_around: bool = False
    ) -> CapacityInstance:
        best, problem, held = self._best, self._best.problem, np.any(starts, axis=0)
        caps = tuning.CAP_OVER_PRICE * best.certificate.prices + 1e-9 * problem.typical_price
        for start in starts:
            caps = np.maximum(caps, (1 + 1e-9) * problem.marginal_costs(start, extra_coverage))
        caps[problem.width :] = 0.0
        rows = choose_rows(problem, held, self._levels, best.reduced_costs(), caps, self._random)
        if has_rows_around:
            rows = np.unique(np.concatenate([rows, *(rows_around(problem, own) for own in starts)]))
        return CapacityInstance(problem, rows, caps, split=self._split)

    @property
    def _work(self) -> float:
        return self._dives.work + self._instance.work + self._annealing_work

    def _is_done(self, stop: Stop, idle_dives: int = 0) -> bool:
        gap = self._best.gap
        patience = tuning.IDLE_DIVES_WITHIN_TOL if gap <= stop.tol else tuning.IDLE_DIVES
        return (
            stop.is_late() or gap <= tuning.CAPACITY_TOL_SHARE * stop.tol or idle_dives > patience
        )

    def _next_start(self, starts: list[Array], stop: Stop) -> Array:
        """As a mask of the instance's rows. Any that it lacks give way to others."""
        rows, constraint = self._instance.rows, self._best.problem.constraint
        if starts:
            return starts.pop()[rows]
        start = self._dives.subset(self._random, tuning.DIVE_NOISE, stop.deadline)[rows]
        levels = start + tuning.USED_LEVEL * self._levels[rows] / rows.size
        return constraint.on_rows(rows).round(np.minimum(levels, 1.0), np.zeros(rows.size))

    # Large clusters

    def _search_by_transport(self, stop: Stop, starts: list[Array], may_dive: bool = True) -> None:
        instance, width = self._instance, self._best.problem.width
        allowed = self._work + np.clip(
            tuning.TRANSPORT_WORK_PER_COLUMN * width, *tuning.TRANSPORT_WORK
        )
        least, idle = np.inf, 0
        allowed *= may_dive
        while starts or not (self._is_done(stop, idle) or self._work >= allowed):
            routing = self._descend(np.flatnonzero(self._next_start(starts, stop)), stop)
            idle += 1
            if routing and routing.cost < least * (1 - ROUNDING):
                least, idle = routing.cost, 0
                if self._split:
                    self._best.offer_point(instance.split_point(routing))
                else:
                    self._make_whole(routing, stop)

    def _descend(self, rows: Array, stop: Stop) -> Routing | None:
        """None if it leads where an earlier descent has been."""
        routing, multipliers = None, np.zeros(rows.size)
        while not (routing and stop.is_late()):
            if (key := np.sort(rows).tobytes()) in self._routings:
                break
            following = self._instance.routing(rows, multipliers)
            self._routings[key] = following.cost
            gain = (routing.cost if routing else np.inf) - following.cost
            routing = following if gain > 0 else routing
            if gain <= tuning.LEAST_LLOYD_GAIN * following.cost:
                break
            rows, multipliers = self._instance.recentred(following), following.multipliers
        return routing

    def _make_whole(self, routing: Routing, stop: Stop) -> None:
        instance = self._instance
        is_open = mask_of(routing.rows, instance.rows.size)
        servers = instance.whole_servers(routing)
        point = instance.whole_point(is_open, servers)
        self._best.offer_point(point)
        if point.objective > routing.cost * (1 + tuning.LEAST_LLOYD_GAIN):
            trials = int(tuning.REPAIR_WORK / self._trial_work) + 1
            self._anneal(is_open, servers, trials, tuning.REPAIR_HEAT, stop)

    # Small clusters

    def _search_by_annealing(self, stop: Stop, starts: list[Array]) -> None:
        best, height, width = self._best, self._instance.rows.size, self._best.problem.width
        allowed = self._work + min(tuning.REBUILD_WORK * width**1.5, tuning.MOST_REBUILD_WORK)
        trials, hits = tuning.FIRST_TRIALS_PER_COLUMN * float(width), 0
        while starts or not (self._is_done(stop) or hits >= tuning.ENOUGH_REBUILD_HITS):
            before, work = best.cost, self._work
            start, removed = self._next_start(starts, stop), np.full(width, height + 1)
            cost = self._anneal(start, removed, int(trials), tuning.REBUILD_HEAT, stop)
            hits = (hits if best.cost >= before * (1 - ROUNDING) else 0) + (
                cost <= best.cost * (1 + ROUNDING)
            )
            growth = min((allowed - self._work) / (self._work - work), tuning.REBUILD_GROWTH)
            if growth < tuning.LEAST_GROWTH and not starts:
                break
            trials *= max(growth, tuning.LEAST_GROWTH)

    @property
    def _trial_work(self) -> float:
        pairs = self._instance.pairs
        return tuning.WORK_PER_TRIAL + tuning.TRIAL_WORK_PER_PAIR * pairs.cost.size / pairs.cap.size

    def _anneal(
        self, is_open: Array, servers: Array, trials: int, heat: float, stop: Stop
    ) -> float:
        """Offers the best clusters of a walk, and returns their cost."""
        instance, prices = self._instance, self._best.certificate.prices[: servers.size]
        demands, pairs = instance.demands, instance.pairs
        pairs = pairs._replace(
            cap=np.where(demands.must_serve, 3 * prices + prices.mean(), pairs.cap)
        )
        usual = float(prices.mean()) or self._best.problem.typical_price
        clusters = clusters_of(pairs, demands, is_open, servers)
        walk = Walk(
            scalars=np.array([usual / demands.usual, np.inf]),
            best_open=is_open.copy(),
            best_servers=servers.copy(),
            seed=self._random.integers(2**63, size=1, dtype=np.uint64),
            keys=np.empty(servers.size),
            savings=np.empty(is_open.size),
            hits=np.zeros(is_open.size, np.int64),
            marks=np.empty(is_open.size, np.int64),
        )
        step = int(tuning.WORK_BETWEEN_INTERRUPTS / self._trial_work) + 1
        for first in range(0, trials, step):
            deliver_interrupts()
            times = np.arange(first, min(first + step, trials)) / trials
            temperatures = heat * usual * tuning.REBUILD_COOLING**-times
            rebuild(pairs, demands, clusters, walk, temperatures, self._size)
            self._annealing_work += times.size * self._trial_work
            if is_past(stop.deadline):
                break
        if walk.scalars[LEAST] == np.inf:
            return np.inf
        point = instance.whole_point(walk.best_open, walk.best_servers)
        self._best.offer_point(point)
        if self._is_merged:
            self.subsets[point.levels.tobytes()] = point.objective, point.levels
        return point.objective
