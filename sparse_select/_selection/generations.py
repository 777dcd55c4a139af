"""Anneal ever longer chains and cross them, until that stops paying."""

import time

import numpy as np

from sparse_select_kernels.records import Array

from . import tuning
from .chains import Chain, Schedule, anneal, crossover, descend, trial_work
from .incumbent import Incumbent
from .neighbourhood import ROUNDING, Neighbourhood


class Generations:
    def __init__(
        self,
        best: Incumbent,
        near: Neighbourhood,
        levels: Array,
        random: np.random.Generator,
        deadline: float,
    ) -> None:
        self._best, self._near, self._levels = best, near, levels
        self._random, self._deadline = random, deadline
        self._is_contested = (levels > tuning.USED_LEVEL) & (levels < 1 - tuning.USED_LEVEL)
        least, most = (work * best.problem.width for work in tuning.WORK_PER_COLUMN)
        passes = tuning.PASSES_OF_WORK * best.problem.pass_work / best.problem.backend.speed
        budget = np.clip(passes, min(least, tuning.MOST_GRANTED_WORK), most)
        self._budget = max(budget, tuning.LEAST_WORK)

    def _is_over(self) -> bool:
        return not self._best.gap or time.perf_counter() >= self._deadline

    def _refine(self) -> None:
        self._near.refine(tuning.SCAN_WORK_SHARE * self._budget, self._deadline)

    def run(self, tol: float) -> None:
        best, near = self._best, self._near
        if best.chosen.sum() <= tuning.FEW_EXEMPLARS and not self._is_over():
            self._restart()
        self._refine()
        temperature, idle, hits = self._first_temperature(), 0, 0
        affordable = tuning.FIRST_WORK_SHARE * self._budget / trial_work(near.instance)
        length = min(tuning.FIRST_SWEEPS * self._sweep(1).size, affordable)
        while not self._is_over() and hits < tuning.ENOUGH_HITS and self._sweep(1).size:
            before, spent = best.cost, near.work
            ends = self._breed(temperature, int(length) + 1)
            temperature *= tuning.HEATS[ends.argmin()]
            idle += 1
            if best.cost < np.inf:
                temperature = self._first_temperature() if before == np.inf else temperature
                hits = hits * (best.cost == before) + sum(ends <= best.cost * (1 + ROUNDING))
                idle *= before - best.cost <= tuning.PROGRESS * (best.cost - best.certificate.lower)
            budget = max(self._budget, self._extra_budget(tol))
            growth = min((budget - near.work) / (near.work - spent), tuning.GROWTH)
            patience = tuning.PATIENCE_WITHIN_TOL if best.gap <= tol else tuning.PATIENCE
            if idle >= patience or growth < tuning.LEAST_GROWTH:
                break
            length *= growth
        self._refine()

    def _extra_budget(self, tol: float) -> float:
        best = self._best
        if best.cost == np.inf:
            return tuning.MOST_EXTRA_WORK
        if best.gap <= tol:
            return 0.0
        return min(tuning.WORK_PER_TIE * self._near.best_chain().ties(), tuning.MOST_EXTRA_WORK)

    def _first_temperature(self) -> float:
        if self._best.cost == np.inf:
            return tuning.COVERING_HEAT * self._near.caps.prohibitive
        setbacks = self._near.best_chain().setbacks()
        rank = int(tuning.FIRST_HEAT * max(self._best.chosen.sum(), tuning.LEAST_EXEMPLARS))
        return setbacks[min(rank, setbacks.size - 1)] if setbacks.size else 0.0

    def _sweep(self, bias: int) -> Array:
        """The instance's live rows, with `bias` trials of each that the relaxation uses."""
        is_live = (self._best.live_reduced_costs() < np.inf) | self._best.chosen
        repeats = np.where(self._levels > tuning.USED_LEVEL, bias, is_live)
        return np.repeat(np.arange(self._near.rows.size), repeats[self._near.rows])

    def _rounding(self) -> Array:
        return self._best.problem.constraint.round_randomly(
            self._levels, self._near.rows, self._random
        )

    def _restart(self) -> None:
        """Few exemplars have a few wide basins, which many quick descents find sooner than heat."""
        near, deadline = self._near, self._deadline
        ends: dict[bytes, tuple[float, Array]] = {}
        used = np.flatnonzero(self._levels[near.rows] > tuning.USED_LEVEL)
        enough, tries = near.work + tuning.RESTART_WORK_SHARE * self._budget, 0
        most = tuning.TRIES_PER_BASIN
        while near.work < enough and tries < min(most * (len(ends) + 1), tuning.MOST_RESTARTS):
            chains = [
                Chain(near.instance, self._rounding()) for _ in range(tuning.RESTARTS_AT_ONCE)
            ]
            descend(chains, self._random.permutation(used), deadline)
            near.work += sum(chain.work for chain in chains)
            ends |= {chain.best.tobytes(): (chain.least, chain.best) for chain in chains}
            tries += len(chains)
        finalists = sorted(ends.values(), key=lambda end: end[0])[: tuning.FINALISTS]
        chains = [Chain(near.instance, subset) for _, subset in finalists]
        descend(chains, self._random.permutation(self._sweep(1)), deadline)
        near.descend(self._merged(near.best_chain(), chains).best, deadline)

    def _breed(self, temperature: float, length: int) -> Array:
        """One generation. Returns where its chains from fresh roundings ended."""
        near, random, deadline = self._near, self._random, self._deadline
        instance, best = near.instance, near.best_chain()
        starts = [*(self._rounding() for _ in tuning.HEATS), best.best]
        heats, biases = (*tuning.HEATS, tuning.OWN_HEAT), random.permutation(tuning.BIASES)
        schedules = [
            Schedule(start, self._sweep(bias), heat * temperature, tuning.COOLING)
            for start, heat, bias in zip(starts, heats, biases, strict=True)
        ]
        chains = anneal(instance, schedules, length, random, deadline)
        descend(chains, random.permutation(self._sweep(1)), deadline)
        best = self._merged(best, chains)
        if (contested := np.flatnonzero(self._is_contested[near.rows])).size:
            schedule = Schedule(best.best, contested, temperature, tuning.CONTESTED_COOLING)
            length = int(tuning.CONTESTED_LENGTH * length) + 1
            best = self._merged(best, anneal(instance, [schedule] * 2, length, random, deadline))
        near.descend(best.best, deadline)
        return np.array([chain.least for chain in chains[:-1]])

    def _merged(self, best: Chain, chains: list[Chain]) -> Chain:
        for chain in chains:
            self._near.work += chain.work
            self._is_contested[self._near.rows[chain.best != best.best]] = True
            best = crossover(chain, best, self._best.problem.constraint)
        return best
