"""Descents, annealing and crossovers, all on one restricted instance.

A trial takes a row's best move if that adds less than an allowance. An allowance of 0 gives a
descent. One drawn from the exponential distribution with mean T accepts a rise d with the chance
exp(-d / T), which is the Metropolis rule at the temperature T.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import is_past
from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.cpu.swaps.anneal import move_changes, sweep
from sparse_select_kernels.cpu.swaps.crossover import differing_regions
from sparse_select_kernels.cpu.swaps.subset import Restricted, open_subset
from sparse_select_kernels.records import READ, Array, Subset

from .._relaxation.constraint import RowConstraint
from . import tuning

_SMALLEST_THREAD_WORK = 2e5
_TIE = 1e-9


def trial_work(instance: Restricted) -> float:
    pairs = instance.cost.size / max(instance.penalty.size, 1)
    return tuning.WORK_PER_ROW + tuning.WORK_PER_PAIR * pairs * (1 + instance.coverage) / 2


class Chain:
    """A walk through an instance's subsets, whose best, `best_mask`, costs `least` there."""

    def __init__(self, instance: Restricted, start: Array) -> None:
        self.instance, self._subset = instance, open_subset(instance, start)
        self.best_mask, self.least = start.copy(), np.inf
        self.work = tuning.WORK_PER_OPENED_COLUMN * instance.cap.size
        self.walk(np.zeros(0, np.int64), np.zeros(0))

    def walk(self, rows: Array, allowances: Array) -> None:
        subset = self._subset
        last, self.least = sweep(
            self.instance, subset, rows, allowances, self.best_mask, self.least
        )
        self._is_at_best = last == self.least
        self.work += (
            rows.size * trial_work(self.instance) + tuning.WORK_PER_READ * subset.counts[READ]
        )
        subset.counts[READ] = 0

    def at_best(self) -> Subset:
        """Go back to the best subset."""
        if not self._is_at_best:
            self._subset, self._is_at_best = open_subset(self.instance, self.best_mask), True
        return self._subset

    def ties(self) -> int:
        """How many moves would change nothing."""
        return int((np.abs(move_changes(self.instance, self.at_best())) <= _TIE * self.least).sum())

    def temperature(self) -> float:
        """One at which a fair share of the subset has a move that would be accepted."""
        changes = move_changes(self.instance, self.at_best())
        rises = np.sort(changes[(changes > _TIE * self.least) & (changes < np.inf)])
        rank = int(tuning.FIRST_HEAT * max(self.best_mask.sum(), tuning.LEAST_EXEMPLARS))
        return rises[min(rank, rises.size - 1)] if rises.size else 0.0


class Schedule(NamedTuple):
    start: Array
    rows: Array  # One sweep.
    temperature: float
    cooling: float


def _walk_all(
    chains: list[Chain],
    length: int,
    trials_at: Callable[[int, Array], tuple[Array, Array]],
    deadline: float,
) -> None:
    """Walk in short steps, so that Ctrl-C and the deadline stop every thread.

    `trials_at(chain's index, times)` gives rows to try and their allowances.
    """
    work = trial_work(chains[0].instance)
    threads = int(len(chains) * length * work / _SMALLEST_THREAD_WORK) or 1
    step = int(tuning.WORK_BETWEEN_INTERRUPTS / work) + 1
    for first in range(0, length, step):
        times = np.arange(first, min(first + step, length))
        walks = [
            partial(chain.walk, *trials_at(index, times)) for index, chain in enumerate(chains)
        ]
        map_in_order(operator.call, walks, threads)
        if is_past(deadline):
            break


def descend(chains: list[Chain], rows: Array, deadline: float) -> None:
    """From each chain's best subset, take the improving moves of `rows` until none is left."""
    for chain in chains:
        chain.at_best()
    while chains and not is_past(deadline):
        before = [chain.least for chain in chains]
        _walk_all(chains, rows.size, lambda _, times: (rows[times], np.zeros(times.size)), deadline)
        chains = [chain for chain, was in zip(chains, before, strict=True) if chain.least < was]


def anneal(
    instance: Restricted,
    schedules: list[Schedule],
    length: int,
    random: np.random.Generator,
    deadline: float,
) -> list[Chain]:
    """A chain of `length` trials for each schedule. Its last sweep cools it to zero."""
    chains = [Chain(instance, schedule.start) for schedule in schedules]
    orders = [random.permutation(schedule.rows) for schedule in schedules]

    def trials_at(index: int, times: Array) -> tuple[Array, Array]:
        (*_, temperature, cooling), order = schedules[index], orders[index]
        allowances = random.exponential(temperature, times.size)
        allowances *= np.exp(-np.log(cooling) / length * times)
        allowances *= np.minimum((length - 1 - times) / min(order.size, length / 3), 1.0) ** 2
        return order[times % order.size], allowances

    _walk_all(chains, length, trials_at, deadline)
    return chains


def crossover(one: Chain, other: Chain, constraint: RowConstraint) -> Chain:
    """The better subset, with the other's rows in each region where that is no worse."""
    instance, (ours, theirs) = one.instance, sorted([one, other], key=lambda chain: chain.least)
    regions, changes = differing_regions(instance, ours.at_best(), theirs.at_best())
    entering = theirs.best_mask.astype(int) - ours.best_mask
    if instance.group.size:  # Each group has a random code, so that only like rows cancel.
        entering *= np.random.default_rng(0).integers(2**40, size=instance.least.size)[
            instance.group
        ]
    extra_rows = np.bincount(regions, entering, regions.size).astype(int)
    take = constraint.crossover(changes, extra_rows)
    child = np.where(take[regions], theirs.best_mask, ours.best_mask)
    return ours if (child == ours.best_mask).all() else Chain(instance, child)
