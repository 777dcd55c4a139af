"""From fractional levels to a subset: fix some rows, iterate a little, and repeat.

Rounding each level by itself could open two near copies of a row, and none elsewhere. After one is
fixed, ADMM shuts the other.
"""

from typing import cast

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import is_past
from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.solver.runners import Admm
from sparse_select_kernels.records import Array, Subproblem

from ..._relaxation.capacities import Capacities
from ..._relaxation.relaxation import Relaxation
from .. import tuning


class Dives:
    def __init__(self, relaxation: Relaxation) -> None:
        self._problem = problem = relaxation.problem
        working_set, self._prices = relaxation.working_set, relaxation.certificate.prices
        self._scales, self._first_levels = working_set.price_scales, relaxation.levels
        self._rows = np.union1d(working_set.rows, np.flatnonzero(relaxation.levels))
        if working_set.pair_count > tuning.MOST_DIVE_PAIRS:
            is_used = (relaxation.levels > tuning.USED_LEVEL) | problem.constraint.forced
            is_used |= problem.constraint.round(relaxation.levels, problem.constraint.penalty)
            self._rows = np.flatnonzero(is_used)
        caps = np.maximum(working_set.caps, self._prices) + tuning.DIVE_CAP_MARGIN * self._scales
        caps = np.minimum(caps, problem.ceiling)
        self._pairs = problem.backend.fetched(problem.pairs(self._rows, caps))
        self._caps = np.minimum(tuning.DIVE_SLACK_FACTOR * caps, problem.ceiling)
        is_used = self._pairs.values < self._prices[self._pairs.columns]
        self._used_rows = np.repeat(np.arange(self._rows.size), self._pairs.counts)[is_used]
        self._used_columns = self._pairs.columns[is_used].astype(np.intp)
        self.work = 0.0

    def subset(self, random: np.random.Generator, noise: float, deadline: float) -> Array:
        """A mask of the rows. With no `noise`, the highest levels are fixed first."""
        constraint, rows = self._problem.constraint, self._rows
        own, places = cast(Capacities, constraint.on_rows(rows)), np.arange(rows.size)
        terms, levels = own.terms_of(places), self._first_levels[rows]
        method, prices = None, self._prices
        while not is_past(deadline):
            deliver_interrupts()
            is_free = ~terms.forced & (terms.penalty < self._problem.dearest)
            if not (is_free & (np.abs(levels - 0.5) < 0.5 - tuning.DIVE_WHOLE)).any():
                break
            keys = np.where(is_free, levels, 0.0) * np.exp(noise * random.normal(size=rows.size))
            fixed = self._apart(keys, levels)[: int(min(0.5 * terms.budget + 0.5, rows.size))]
            if not fixed.size:
                break
            opens = constraint.has_budget | (keys[fixed] > tuning.DIVE_OPEN_LEVEL)
            forced, penalty = terms.forced.copy(), terms.penalty.copy()
            forced[fixed[opens]], penalty[fixed[~opens]] = True, self._problem.dearest
            terms, earlier = own.with_rows(penalty, forced).terms_of(places), method
            subproblem = Subproblem(self._pairs, self._caps, terms, 1.0)
            method = Admm(subproblem, levels, prices, self._scales, tuning.DIVE_RHO)
            if earlier:
                method.carry_on_from(earlier.memory(), places)
            method.advance(tuning.DIVE_ITERATIONS)
            levels, prices = np.maximum(method.levels, forced), method.prices
            self.work += tuning.DIVE_ITERATIONS * tuning.CAPACITY_STEP_FACTOR * method.step_work
        whole = np.bincount(rows, np.maximum(levels, terms.forced), self._problem.row_count)
        return constraint.round(whole, constraint.penalty)

    def _apart(self, keys: Array, levels: Array) -> Array:
        """The rows whose key is the highest among those that share a column, highest first."""
        keys, highest = np.where(levels > tuning.DIVE_WHOLE, keys, 0.0), np.zeros(self._caps.size)
        keys = keys * (1 + 1e-9 * np.arange(keys.size))
        rivals = np.where(levels < 1 - tuning.DIVE_WHOLE, keys, 0.0)[self._used_rows]
        np.maximum.at(highest, self._used_columns, rivals)
        keys[self._used_rows[(rivals > 0) & (rivals < highest[self._used_columns])]] = 0.0
        keys[keys < tuning.DIVE_KEY_SHARE * keys.max()] = 0.0
        return np.argsort(-keys, kind="stable")[: np.count_nonzero(keys)]
