"""Simulated annealing over swaps, in generations of ever longer chains, until that stops paying.

A generation runs a few chains at different temperatures, from random roundings of the relaxation
and from the best subset. Where two results differ in separate regions, a crossover takes the better
side of each: the partition crossover of Whitley, Hains and Howe, "Tunneling between optima" (2009).
docs/benchmarks/selection.md measures what each stage earns.
"""

import numpy as np

from sparse_select_kernels.records import Array

from .._relaxation.problem import Problem
from .._relaxation.stage import is_large
from .._relaxation.stopping import Stop
from . import tuning
from .chains import Chain, Schedule, anneal, crossover, descend, trial_work
from .covering import search_covers
from .exact.reduction import is_proven_by_whole_costs
from .incumbent import Incumbent
from .neighbourhood import ROUNDING, Neighbourhood


class Annealing:
    def __init__(
        self,
        best: Incumbent,
        near: Neighbourhood,
        levels: Array,
        random: np.random.Generator,
        stop: Stop,
        work: float | None = None,
    ) -> None:
        self._best, self._near, self._levels = best, near, levels
        self._random, self._stop = random, stop
        # The rows on which the relaxation is undecided, or chains have disagreed.
        self._is_contested = (levels > tuning.USED_LEVEL) & (levels < 1 - tuning.USED_LEVEL)
        self._usual_work = usual_work(best.problem) if work is None else work
        self._hits = 0  # Chains from roundings that have ended at the best cost.
        self._idle = 0  # Generations since the last real gain.

    def run(self) -> None:
        best, near = self._best, self._near
        self._scan()
        search_covers(
            best, near, self._random, self._stop, tuning.COVER_WORK_SHARE * self._usual_work
        )
        if best.cost == np.inf:
            return
        temperature = near.best_chain().temperature()
        affordable = tuning.FIRST_WORK_SHARE * self._usual_work / trial_work(near.instance)
        length = min(tuning.FIRST_SWEEPS * self._trial_rows().size, affordable)
        while not self._is_good_enough() and not self._stop.is_late() and self._trial_rows().size:
            cost_before, work_before = best.cost, near.work
            ends = self._generation(temperature, int(length) + 1)
            temperature *= tuning.HEATS[ends.argmin()]
            self._count_progress(cost_before, ends)
            growth = min(
                (self._allowed_work() - near.work) / (near.work - work_before), tuning.GROWTH
            )
            if self._has_converged() or growth < tuning.LEAST_GROWTH:
                break
            length *= growth
        self._scan()

    def _is_good_enough(self) -> bool:
        """A small problem is searched beyond `tol`, as that takes only a moment."""
        best = self._best
        tol = self._stop.tol if is_large(best.problem) else 0.0
        return best.gap <= tol or is_proven_by_whole_costs(best)

    def _scan(self) -> None:
        if not self._is_good_enough():
            self._near.scan(tuning.SCAN_WORK_SHARE * self._usual_work, self._stop.deadline)

    def _generation(self, temperature: float, length: int) -> Array:
        """Returns the costs at which its chains from fresh roundings ended."""
        near, random, deadline = self._near, self._random, self._stop.deadline
        constraint, best = self._best.problem.constraint, near.best_chain()
        starts = [constraint.round_randomly(self._levels, near.rows, random) for _ in tuning.HEATS]
        heats, biases = (*tuning.HEATS, tuning.OWN_HEAT), random.permutation(tuning.BIASES)
        schedules = [
            Schedule(
                start=start,
                rows=self._trial_rows(bias),
                temperature=heat * temperature,
                cooling=tuning.COOLING,
            )
            for start, heat, bias in zip([*starts, best.best_mask], heats, biases, strict=True)
        ]
        chains = anneal(near.instance, schedules, length, random, deadline)
        descend(chains, random.permutation(self._trial_rows()), deadline)
        best = self._anneal_contested(self._merged(best, chains), temperature, length)
        near.descend(best.best_mask, deadline)
        return np.array([chain.least for chain in chains[: len(starts)]])

    def _anneal_contested(self, best: Chain, temperature: float, length: int) -> Chain:
        rows = np.flatnonzero(self._is_contested[self._near.rows])
        if not rows.size:
            return best
        schedule = Schedule(
            start=best.best_mask,
            rows=rows,
            temperature=temperature,
            cooling=tuning.CONTESTED_COOLING,
        )
        length = int(tuning.CONTESTED_LENGTH * length) + 1
        chains = anneal(
            self._near.instance, [schedule] * 2, length, self._random, self._stop.deadline
        )
        return self._merged(best, chains)

    def _merged(self, best: Chain, chains: list[Chain]) -> Chain:
        for chain in chains:
            self._near.work += chain.work
            self._is_contested[self._near.rows[chain.best_mask != best.best_mask]] = True
            best = crossover(chain, best, self._best.problem.constraint)
        return best

    def _trial_rows(self, bias: int = 1) -> Array:
        """The rows that a better subset may hold; `bias` times if the relaxation uses them."""
        is_live = (self._best.live_reduced_costs() < np.inf) | self._best.chosen
        repeats = np.where(self._levels > tuning.USED_LEVEL, bias, is_live)
        return np.repeat(np.arange(self._near.rows.size), repeats[self._near.rows])

    def _count_progress(self, cost_before: float, ends: Array) -> None:
        best = self._best
        self._idle += 1
        if best.cost != cost_before:
            self._hits = 0
        self._hits += int(np.count_nonzero(ends <= best.cost * (1 + ROUNDING)))
        if cost_before - best.cost > tuning.PROGRESS * (best.cost - best.certificate.lower):
            self._idle = 0

    def _has_converged(self) -> bool:
        is_proven = self._best.gap <= self._stop.tol
        patience = tuning.PATIENCE_WITHIN_TOL if is_proven else tuning.PATIENCE
        return self._hits >= tuning.ENOUGH_HITS or self._idle >= patience

    def _allowed_work(self) -> float:
        """More than usual while ties may hide a proven subset."""
        if self._best.gap <= self._stop.tol:
            return self._usual_work
        for_ties = tuning.WORK_PER_TIE * self._near.best_chain().ties()
        return max(self._usual_work, min(for_ties, tuning.MOST_EXTRA_WORK))


def usual_work(problem: Problem) -> float:
    least, most = (work * problem.width for work in tuning.WORK_PER_COLUMN)
    passes = tuning.PASSES_OF_WORK * problem.pass_work / problem.backend.speed
    return max(np.clip(passes, min(least, tuning.MOST_GRANTED_WORK), most), tuning.LEAST_WORK)
