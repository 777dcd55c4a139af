"""Local search around the incumbent, on a core that grows wherever it proves too small."""

import numpy as np

from sparse_select_kernels.cpu.swaps.scan import price_swaps

from .._checks import Array
from .._sources.blocks import joined
from . import tuning
from .chains import Chain, descend, trial_work
from .core import Caps, choose_rows, gather_core
from .incumbent import Incumbent

ROUNDING = 1e-11


class Neighbourhood:
    """`rows` are those of `core`, and `work` is what has been spent on it."""

    def __init__(
        self, best: Incumbent, start: Array, levels: Array, random: np.random.Generator
    ) -> None:
        """Gather a core that holds the subset `start` and the rows that `levels` use."""
        self._best, self._random, self.work = best, random, 0.0
        self.caps = Caps(best.problem, best.certificate.prices)
        self.caps.cover(start.astype(float))
        if ((levels > 0) != start).any():
            self.caps.cover(np.where(levels > tuning.USED_LEVEL, levels, 0.0))
        held, shortfalls = start | best.chosen, best.live_shortfalls()
        gap, caps = best.certificate.gap, self.caps.values
        self._gather(choose_rows(best.problem, held, levels, shortfalls, gap, caps, random))
        self._last = start

    def _gather(self, rows: Array) -> None:
        self.rows, self.core = rows, gather_core(self._best.problem, rows, self.caps.values)

    def best_chain(self) -> Chain:
        """At the incumbent; or, while no subset is feasible, where the last descent ended."""
        chosen = self._last if self._best.cost == np.inf else self._best.chosen
        return Chain(self.core, chosen[self.rows])

    def settle(self, start: Array, deadline: float) -> None:
        """Descend from `start`, a mask of `rows`, until the core is right about the end."""
        while True:
            chain = Chain(self.core, start)
            descend([chain], self._random.permutation(start.size), deadline)
            self.work += chain.work
            self._last = np.zeros(self._best.problem.row_count, bool)
            self._last[self.rows[chain.best]] = True
            if self._best.offer(self._last, self.caps.values) <= chain.least * (1 + ROUNDING):
                return
            if not self.caps.deepen(self._last.astype(float)):
                return
            self._gather(self.rows)
            start = chain.best

    def scan(self, work: float, deadline: float) -> bool:
        """Bring in the outside rows whose swaps look best, and say whether that helped."""
        problem, before = self._best.problem, self._best.cost
        shortfalls = self._best.live_shortfalls()
        shortfalls[self.rows] = np.inf
        if not (rows := np.flatnonzero(shortfalls < np.inf)).size:
            return False
        chain, row_work = self.best_chain(), problem.source.row_work + trial_work(self.core)
        rows = np.sort(
            rows[np.argsort(shortfalls[rows], kind="stable")[: int(work / row_work) + 1]]
        )
        self.work += rows.size * row_work
        reserves = problem.padded(chain.at_best().paid[:, -1])
        changes, leaving = joined(
            problem.by_rows(price_swaps, rows, reserves, problem.limits(reserves), chain.at_best())
        )
        order = np.lexsort((changes, leaving))
        ranks = np.arange(order.size) - np.searchsorted(leaving[order], leaving[order])
        entering = rows[order[(ranks < tuning.ROWS_PER_LEAVER) & (changes[order] < 0)]]
        if entering.size:
            members = self.rows[chain.best]
            self._gather(np.union1d(self.rows, entering))
            self.settle(np.isin(self.rows, members), deadline)
        return self._best.cost < before
