"""Branch and bound on one restricted instance, a few nodes at a time.

The caller keeps the best subset. It passes a cutoff, the highest cost that would still interest it,
and nodes whose bound is higher are dropped.
"""

import heapq
import math
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import NamedTuple

import numpy as np

from sparse_select_kernels.cpu.runtime.threads import map_in_order
from sparse_select_kernels.cpu.swaps.subset import Restricted
from sparse_select_kernels.cpu.tree.node import Node, Outcome, solve_node
from sparse_select_kernels.cpu.tree.splits import best_ball, best_row, improve
from sparse_select_kernels.records import Array

from ..._relaxation.constraint import RowConstraint
from .. import tuning

_BYTES_PER_NODE = 1000  # Beside its arrays.


class Root(NamedTuple):
    """An instance, and a good point of its relaxation. Prices and their scales are padded."""

    instance: Restricted
    levels: Array
    prices: Array
    price_scales: Array


class Found(NamedTuple):
    """A subset of an instance's rows, and its cost there."""

    cost: float
    chosen: Array


@dataclass
class Effort:
    nodes: int = 0
    iterations: int = 0
    work: float = 0.0

    def add(self, other: "Effort") -> None:
        self.nodes += other.nodes
        self.iterations += other.iterations
        self.work += other.work


class _Open(NamedTuple):
    """A node that waits. They sort by their bounds."""

    bound: float
    serial: int
    node: Node
    rho_factor: float
    iterations: int = 0  # Those that it has had.


class _Expansion(NamedTuple):
    children: list[_Open]
    outcomes: list[Outcome]
    found: Found | None = None
    ball_lead: float = 0.0  # If both splits were tried: the log of the ball's gain over the row's.


class SearchTree:
    def __init__(
        self, root: Root, constraint: RowConstraint, bound: float, *, tries_rows: bool
    ) -> None:
        """`bound` is known to hold. Without `tries_rows`, a ball is preferred without a trial."""
        self.instance, self._constraint, self._scales = root.instance, constraint, root.price_scales
        self.nodes, self._node_work = 0, 0.0
        height = root.levels.size
        node = Node(
            allowed=np.ones(height, bool),
            forced=root.instance.forced.copy(),
            radius=np.full(root.prices.size, np.inf),
            levels=root.levels.copy(),
            prices=root.prices.copy(),
            gains=np.zeros(height),
        )
        self._serials, self._tries_rows, self._ball_lead = count(1), tries_rows, 0.0
        # The lowest bound goes first. Once they fill the memory, new nodes go on a stack instead.
        self._heap = [_Open(bound, 0, node, tuning.ROOT_RHO)]
        self._stack: list[_Open] = []
        self._most_in_heap = tuning.TREE_BYTES / (_BYTES_PER_NODE + sum(a.nbytes for a in node))

    @property
    def bound(self) -> float:
        """The least bound of the nodes that wait; +inf if none does."""
        return min((entry.bound for entry in [*self._heap[:1], *self._stack]), default=math.inf)

    def step(self, cutoff: float, effort: Effort, *, in_threads: bool = True) -> Found | None:
        """Expand some nodes, and return the best subset found that is within `cutoff`."""
        batch, best = self._next_batch(cutoff), None
        is_trial = self._tries_rows and (
            self.nodes < tuning.FIRST_TRIALS or self.nodes % tuning.TRIAL_EVERY < len(batch)
        )
        is_worth_threads = in_threads and self._node_work > tuning.THREADED_NODE_WORK
        expand = partial(self._expand, cutoff=cutoff, is_trial=is_trial)
        expansions = map_in_order(expand, batch, len(batch) if is_worth_threads else 1)
        for children, outcomes, found, ball_lead in expansions:
            self._node_work = sum(outcome.work + tuning.WORK_PER_NODE for outcome in outcomes)
            effort.add(Effort(1, sum(outcome.iterations for outcome in outcomes), self._node_work))
            self.nodes += 1
            self._ball_lead += ball_lead
            best = found if found and (not best or found.cost < best.cost) else best
            for child in children:
                child = child._replace(serial=-next(self._serials))
                if len(self._heap) < self._most_in_heap:
                    heapq.heappush(self._heap, child)
                else:
                    self._stack.append(child)
        return best

    def _next_batch(self, cutoff: float) -> list[_Open]:
        """Its size does not depend on the threads, so neither does the answer."""
        size = min(1 + len(self._heap) // 2, tuning.NODES_AT_ONCE)
        batch: list[_Open] = []
        while len(batch) < size and (self._stack or (self._heap and not batch) or self._has_room):
            entry = self._stack.pop() if self._stack else heapq.heappop(self._heap)
            if entry.bound <= cutoff:
                batch.append(entry)
        return batch

    @property
    def _has_room(self) -> bool:
        return 0 < len(self._heap) < self._most_in_heap

    def _solve(self, node: Node, rho_factor: float, cutoff: float, most: int) -> Outcome:
        return solve_node(
            self.instance,
            self._constraint.terms,
            self._scales,
            node,
            rho_factor,
            cutoff,
            most,
            tuning.MOST_NODE_WORK,
        )

    def _expand(self, entry: _Open, cutoff: float, is_trial: bool) -> _Expansion:
        node, most = entry.node, tuning.NODE_ITERATIONS - entry.iterations
        outcome = self._solve(node, entry.rho_factor, cutoff, most)
        if outcome.bound > cutoff:
            return _Expansion([], [outcome])
        entry = entry._replace(
            bound=max(entry.bound, outcome.bound),
            rho_factor=min(max(outcome.rho_factor, tuning.NODE_RHOS[0]), tuning.NODE_RHOS[1]),
            iterations=entry.iterations + outcome.iterations,
        )
        found = self._rounded(node)
        if found.cost <= cutoff:  # The cutoff will fall, which may settle this node.
            return _Expansion([entry._replace(iterations=0)], [outcome], found)
        if not outcome.is_decided and outcome.iterations < most:
            return _Expansion([entry], [outcome])

        row = best_row(node)
        if row < 0 or np.count_nonzero(node.forced) >= self._constraint.budget:
            return _Expansion([], [outcome])  # Its one subset is the rounded one.
        entry = entry._replace(iterations=0)
        column, radius = -1, 0.0
        if is_trial or self._ball_lead >= 0:
            column, radius = best_ball(self.instance, node)
        if column < 0:
            return _Expansion(_split_on_row(entry, row), [outcome])
        on_ball = _split_on_ball(entry, self.instance, column, radius)
        if not is_trial:
            return _Expansion(on_ball, [outcome])
        on_row, outcomes = _split_on_row(entry, row), [outcome]
        lead = self._tried(on_ball, cutoff, outcomes) - self._tried(on_row, cutoff, outcomes)
        return _Expansion(on_ball if lead >= 0 else on_row, outcomes, ball_lead=lead)

    def _rounded(self, node: Node) -> Found:
        levels = node.levels + 2.0 * node.forced
        chosen = self._constraint.round(np.maximum(node.levels, node.forced), -levels)
        return Found(*improve(self.instance, chosen, np.flatnonzero(levels > tuning.USED_LEVEL)))

    def _tried(self, children: list[_Open], cutoff: float, outcomes: list[Outcome]) -> float:
        """Iterate briefly on the children. Returns the log of the product of their likely gains."""
        score = 0.0
        for child in children:
            outcomes.append(
                self._solve(child.node, child.rho_factor, cutoff, tuning.TRIAL_ITERATIONS)
            )
            slack = cutoff - child.bound
            share = (outcomes[-1].estimate - child.bound) / slack if slack else 1.0
            score += math.log(min(max(share, tuning.LEAST_TRIAL_GAIN), 1.0))
        return score


def _copy(entry: _Open) -> _Open:
    """Nothing writes to `radius`, so the copies share it."""
    allowed, forced, radius, *others = entry.node
    return entry._replace(node=Node(allowed.copy(), forced.copy(), radius, *map(np.copy, others)))


def _without(entry: _Open, rows: Array | int) -> _Open:
    child = _copy(entry)
    child.node.allowed[rows], child.node.levels[rows] = False, 0.0
    return child


def _split_on_row(entry: _Open, row: int) -> list[_Open]:
    opened = _copy(entry)
    opened.node.forced[row], opened.node.levels[row] = True, 1.0
    return [_without(entry, row), opened]


def _split_on_ball(entry: _Open, instance: Restricted, column: int, radius: float) -> list[_Open]:
    starts, places, costs = instance.by_column
    listed = slice(starts[column], starts[column + 1])
    radii = entry.node.radius.copy()
    radii[column] = radius
    filled = _copy(entry._replace(node=entry.node._replace(radius=radii)))
    return [_without(entry, places[listed][costs[listed] < radius]), filled]
