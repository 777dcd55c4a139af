"""The problem with pair penalties, by descent through convex problems.

The objective gains `y . interactions y / 2`, where `interactions` is the matrix `pair_penalty`.

A point is stationary when it solves the penalised problem whose penalties are the objective's
slope at that point. Until it does, that problem's solution joins a set of vertices, and the point
moves to a local minimum of their convex hull (fully corrective Frank-Wolfe).
"""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels import tuning
from sparse_select_kernels.constants import PAIR_ROUNDING
from sparse_select_kernels.cpu.solver.bound import relative_gap
from sparse_select_kernels.cpu.solver.hull import improve_mix
from sparse_select_kernels.cpu.solver.subsets import best_subset
from sparse_select_kernels.records import Array

from .._costs import source_for
from .._results import Checkpoint, Entries, Solution, Status, entries_of
from .certificate import Certificate
from .jobs import Job, Model
from .progress import Progress
from .solve import solve_job


class _Point(NamedTuple):
    levels: Array
    linear: float  # The objective less its pair term.
    entries: Entries


def solve_pairwise_job(job: Job, interactions: Array, progress: Progress) -> Solution:
    # Half of tol is for the convex solves, and half for the point's distance from them.
    job = job._replace(stop=job.stop._replace(tol=job.stop.tol / 2))
    descent = _Descent(job, interactions, solve_job(job, Progress()))
    while not descent.status:
        descent.step(solve_job(descent.linearised(), Progress()))
        progress.checkpoint(descent.history[-1], descent.slope_gap)
    return descent.solution()


class _Descent:
    def __init__(self, job: Job, interactions: Array, relaxed: Solution) -> None:
        """`relaxed` solves the problem without its pair term, and so gives the bound."""
        self._job, self._interactions, self._relaxed = job, interactions, relaxed
        self.status: Status | None = None
        self.history: list[Checkpoint] = []
        self.slope_gap = 1.0
        self._last: Solution | None = None
        starts = [
            self._best_subset(),
            _Point(relaxed.levels, relaxed.objective, entries_of(relaxed)),
        ]
        if job.warm_start:
            starts.append(self._assigned(job.warm_start.levels))
        self._move_to(min(starts, key=self._objective))
        self._vertices, self._mix = [self._point], np.ones(1)

    def _objective(self, point: _Point) -> float:
        return point.linear + 0.5 * float(point.levels @ self._interactions @ point.levels)

    def _move_to(self, point: _Point) -> None:
        self._point, self._slope = point, self._interactions @ point.levels
        self._pair_term = 0.5 * float(self._slope @ point.levels)

    def _best_subset(self) -> _Point:
        costs, terms, constraint = self._job.model
        rows = (constraint.allowed & ~constraint.forced).nonzero()[0]
        if rows.size > tuning.ENUMERATED_ROWS:
            entries = entries_of(self._relaxed)
            use = np.bincount(entries.rows, entries.shares, minlength=costs.shape[0])
            rows = rows[np.argsort(-use[rows], kind="stable")[: tuning.ENUMERATED_ROWS]]
        rows = np.concatenate([constraint.forced.nonzero()[0], rows])
        block = source_for(costs).gather(rows)
        levels, linear, counts, servers = best_subset(
            block, rows, terms, constraint.row_terms, self._interactions
        )
        return _Point(levels, linear, Entries(counts, servers, np.ones(servers.size)))

    def _assigned(self, levels: Array) -> _Point:
        problem = self._job.model.problem()
        best = Certificate(problem)
        best.offer_levels(levels, snap=0.0)
        return _Point(best.levels, problem.in_user_units(best.upper, 0.0, 0.0)[0], best.entries)

    def linearised(self) -> Job:
        costs, terms, constraint = self._job.model
        model = Model(costs, terms, constraint.with_penalty(constraint.penalty + self._slope))
        return self._job._replace(model=model, warm_start=self._last)

    def step(self, best: Solution) -> None:
        """Stop if the point is as good as `best`, which solves `linearised()`; else move."""
        stop, counters = self._job.stop, self._job.counters
        value = self._point.linear + 2 * self._pair_term
        span = max(value - best.floor, 0.0)
        slack = stop.tol * span + PAIR_ROUNDING * (span + abs(value))
        self.slope_gap = max(value - best.lower_bound, 0.0) / span if span else 0.0
        if best.status == Status.OPTIMAL and value - best.objective <= slack:
            self.status = Status.STATIONARY
        else:
            linear = best.objective - float(self._slope @ best.levels)
            self._add_vertex(_Point(best.levels, linear, entries_of(best)), 0.1 * slack)
            self._last = best
            if stop.iterations_left(counters) > 0:  # A convex solve may have needed none.
                counters.iterations += 1
            self.status = stop.limit_reached(counters)
        objective = self._point.linear + self._pair_term
        bound = min(self._relaxed.lower_bound, objective)
        self.history.append(Checkpoint(counters.iterations, counters.seconds, objective, bound))

    def _add_vertex(self, vertex: _Point, slack: float) -> None:
        self._vertices.append(vertex)
        levels = np.array([vertex.levels for vertex in self._vertices])
        linear = np.array([vertex.linear for vertex in self._vertices])
        mix = np.append(self._mix, 0.0)
        mixed = improve_mix(levels, linear, self._interactions, mix, slack)
        self._mix = mix
        if np.count_nonzero(mix) == 1:
            self._move_to(self._vertices[mix.argmax()])
            return
        self._move_to(self._assigned(mix @ levels))
        if self._objective(self._point) < mixed - slack:  # A new assignment beat the mixture.
            self._vertices.append(self._point)
            self._mix = np.append(np.zeros(mix.size), 1.0)

    def solution(self) -> Solution:
        assert self.status
        iterations, seconds, objective, bound = self.history[-1]
        floor = min(self._relaxed.floor, bound)
        rounding = PAIR_ROUNDING / 3 * (abs(objective) + abs(floor))
        return Solution(
            status=self.status,
            levels=self._point.levels,
            objective=objective,
            lower_bound=bound,
            floor=floor,
            gap=relative_gap(objective, bound, floor, rounding),
            prices=self._relaxed.prices,
            n_iter=iterations,
            seconds=seconds,
            history=tuple(self.history),
            _entries=self._point.entries,
        )
