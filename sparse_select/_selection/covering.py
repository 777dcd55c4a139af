"""The search where the hard part is to serve every target: pairs are forbidden, or nearly so."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.interrupts import deliver_interrupts
from sparse_select_kernels.cpu.swaps.covering import seek_covers
from sparse_select_kernels.cpu.swaps.subset import Restricted, open_subset
from sparse_select_kernels.records import Array
from sparse_select_kernels.tuning import ROWS_TRIED_TO_COVER

from .._relaxation.stopping import Stop
from . import tuning
from .chains import trial_work
from .incumbent import Incumbent
from .neighbourhood import Neighbourhood


class HardColumns(NamedTuple):
    """Those whose cap lies far above their pairs, the low caps to start from, and a cap's rise."""

    columns: Array
    caps: Array
    rise: float


def hard_columns(instance: Restricted, row_worth: float) -> HardColumns:
    """`row_worth` is about what the columns of one row pay together."""
    starts, _, costs = instance.by_column
    highest = np.where(starts[1:] > starts[:-1], np.append(costs, 0.0)[starts[1:] - 1], 0.0)
    is_hard, rise = instance.cap > highest + row_worth, tuning.CAP_RISE * row_worth
    caps = np.where(is_hard, highest + rise, instance.cap)
    return HardColumns(np.flatnonzero(is_hard), caps, rise)


class CoverWalk:
    """Swaps from `start`. `best_mask` is the best subset that has served the `hard` columns."""

    def __init__(self, instance: Restricted, hard: HardColumns, start: Array) -> None:
        self._instance = instance._replace(cap=hard.caps.copy(), keeps_size=True)
        self._hard, self._subset = hard, open_subset(self._instance, start)
        self.best_mask, self.least = start.copy(), np.inf
        rows_tried = min(instance.cost.size / max(instance.cap.size, 1), ROWS_TRIED_TO_COVER)
        self._step_work = (rows_tried + 4) * trial_work(instance) + 4 * hard.columns.size

    def walk(self, work: float, random: np.random.Generator) -> None:
        deliver_interrupts()
        draws = random.integers(2**62, size=int(work / self._step_work) + 1)
        left_at = np.full(self.best_mask.size + 1, -draws.size - 9)
        self.least = seek_covers(
            self._instance, self._subset, *self._hard, draws, left_at, self.best_mask, self.least
        )


def search_covers(
    best: Incumbent, near: Neighbourhood, random: np.random.Generator, stop: Stop, work: float
) -> None:
    """Spend `work` on subsets of the best one's size and, without a budget, of one row less."""
    problem = best.problem
    while work > 0 and best.gap > tuning.COVERING_GAP and not stop.is_late():
        start, instance = near.centre[near.rows], near.instance
        hard = hard_columns(instance, best.certificate.prices.sum() / max(start.sum(), 1))
        free = np.flatnonzero(start & ~instance.forced)
        least = tuning.LEAST_HARD_SHARE * problem.width if best.cost < np.inf else 0
        if not (free.size > 1 and hard.columns.size > least and hard.rise > 0):
            return
        if not (instance.keeps_size or instance.group.size) and random.random() < 0.5:
            start[random.choice(free)] = False
        share = min(
            tuning.COVER_WALK_SHARE * work + tuning.LEAST_COVER_WALK, tuning.WORK_BETWEEN_INTERRUPTS
        )
        walk = CoverWalk(instance, hard, start)
        walk.walk(share, random)
        work -= share
        if walk.least < best.cost:
            near.descend(walk.best_mask, stop.deadline)
