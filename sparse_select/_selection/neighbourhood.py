"""Local search around the best subset, on a restricted instance that grows where it must."""

from typing import cast

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import is_past, until
from sparse_select_kernels.records import Array

from .._backends.blocks import joined
from .._common.arrays import ranks_in_runs
from .._costs.points import PointCosts
from .._relaxation.stage import is_large
from . import tuning
from .chains import Chain, descend, trial_work
from .incumbent import Incumbent
from .restricted import Caps, choose_rows, gather_restricted

ROUNDING = 1e-11


class Neighbourhood:
    """`rows` are those of `instance`, and `work` is what has been spent on it."""

    def __init__(
        self, best: Incumbent, start: Array, levels: Array, random: np.random.Generator
    ) -> None:
        """Gather an instance that holds the subset `start` and the rows that `levels` use."""
        self._best, self._random, self.work = best, random, 0.0
        self.caps = Caps(best.problem, best.certificate.prices)
        self.caps.raise_to_fit(start.astype(float))
        if ((levels > 0) != start).any():
            self.caps.raise_to_fit(np.where(levels > tuning.USED_LEVEL, levels, 0.0))
        held, reduced_costs = start | best.chosen, best.live_reduced_costs()
        self._gather(
            choose_rows(best.problem, held, levels, reduced_costs, self.caps.values, random)
        )
        self._last = start

    def _gather(self, rows: Array) -> None:
        self.rows = rows
        self.instance = gather_restricted(self._best.problem, rows, self.caps.values)
        self.work += tuning.WORK_PER_GATHERED_PAIR * self.instance.cost.size

    @property
    def centre(self) -> Array:
        """The incumbent; or, while no subset is feasible, where the last descent ended."""
        return self._last if self._best.cost == np.inf else self._best.chosen

    def best_chain(self) -> Chain:
        return Chain(self.instance, self.centre[self.rows])

    def descend(self, start: Array, deadline: float) -> None:
        """Descend from `start`, a mask of `rows`, until the instance gives the end's true cost."""
        while True:
            chain = Chain(self.instance, start)
            descend([chain], self._random.permutation(start.size), deadline)
            self.work += chain.work
            self._last = np.zeros(self._best.problem.row_count, bool)
            self._last[self.rows[chain.best_mask]] = True
            if self._best.offer(self._last, self.caps.values) <= chain.least * (1 + ROUNDING):
                return
            if not self.caps.raise_further(self._last.astype(float)):
                return
            self._gather(self.rows)
            start = chain.best_mask

    def scan(self, work: float, deadline: float) -> None:
        """Descend from the centre by swaps with rows outside the instance too.

        Each scan of those rows may take `work`, and brings the best of them into the instance.
        """
        for _ in range(tuning.SCANS):
            if not self._best.gap or is_past(deadline):
                return
            if not (entering := self._entering_rows(self.best_chain(), work)).size:
                return
            self._gather(np.union1d(self.rows, entering))
            self.descend(self.centre[self.rows], deadline)

    def _entering_rows(self, chain: Chain, work: float) -> Array:
        problem, reduced_costs = self._best.problem, self._best.live_reduced_costs()
        reduced_costs[self.rows] = np.inf
        if not (rows := np.flatnonzero(reduced_costs < np.inf)).size:
            return rows
        backend, subset = problem.backend, chain.at_best()
        # A scan's limits lie beyond the pairs that a source keeps, which shows on many points.
        source = problem.source
        row_work = cast(PointCosts, source).fresh_row_work if is_large(problem) else source.row_work
        row_work = (row_work + trial_work(self.instance)) / backend.speed
        order = np.argsort(reduced_costs[rows], kind="stable")
        rows = np.sort(rows[order[: int(work / row_work) + 1]])
        self.work += rows.size * row_work
        reserves = problem.padded(subset.paid[:, -1])
        limits = problem.limits(reserves)
        changes, leaving = joined(
            problem.map_rows(
                backend.price_swaps,
                rows,
                reserves,
                problem.constraint.penalty,
                self.instance.keeps_size,
                limits,
                subset,
            )
        )
        order = np.lexsort((changes, leaving))
        ranks = ranks_in_runs(leaving[order])
        is_gain = changes[order] < -ROUNDING * chain.least
        return rows[order[(ranks < tuning.ROWS_PER_LEAVER) & is_gain]]


def round_and_descend(
    best: Incumbent, levels: Array, random: np.random.Generator, deadline: float
) -> Neighbourhood | None:
    """Round `levels` and swap from there, unless the gap has closed or time has run out."""
    start = best.problem.constraint.round(levels, best.reduced_costs())
    deadline = best.problem.first_deadline(deadline)
    best.offer(start)
    with until(deadline):
        if best.gap:
            near = Neighbourhood(best, start, levels, random)
            near.descend(start[near.rows], deadline)
            return near
    return None
