"""What `select` is asked beside a solver's arguments, and how its answer is put together."""

from typing import NamedTuple

import numpy as np

from sparse_select_kernels.records import Array

from .._relaxation.problem import Problem
from .._relaxation.relaxation import Relaxation
from .._relaxation.stage import has_large_clusters, is_large
from .._relaxation.stopping import Stop
from .._results import Entries, Selection, Status
from . import tuning
from .incumbent import Incumbent


class Search(NamedTuple):
    earlier_rows: Array | None  # From `warm_start`,
    earlier_entries: Entries | None  # as is their assignment, if it has one.
    seed: np.random.SeedSequence
    proves: bool
    is_exact: bool
    split: bool

    def needs_stages(self, problem: Problem) -> bool:
        return is_large(problem, None if self.proves else tuning.LEAST_WIDTH_UNPROVEN)

    def starts_coarsely(self, problem: Problem) -> bool:
        return self.needs_stages(problem) or (not self.is_exact and has_large_clusters(problem))

    def earlier_levels(self, row_count: int) -> Array | None:
        if self.earlier_rows is None:
            return None
        return np.bincount(self.earlier_rows, minlength=row_count).astype(float)


class Plan(NamedTuple):
    """Who serves whom, in the terms of a `Selection`."""

    indices: Array
    labels: Array
    target_costs: Array
    entries: Entries
    demand: Array


def selection_of(
    best: Incumbent,
    relaxation: Relaxation,
    plan: Plan,
    stop: Stop,
    limit: Status | None,
    *,
    is_proven: bool,
) -> Selection:
    end, (counts, rows, shares) = best.record(), plan.entries
    loads = np.bincount(rows, shares * np.repeat(plan.demand, counts), best.problem.row_count)
    return Selection(
        status=Status.OPTIMAL if is_proven else limit or Status.FEASIBLE,
        indices=plan.indices,
        labels=plan.labels,
        cost=end.objective,
        lower_bound=end.lower_bound,
        gap=best.gap,
        seconds=best.counters.seconds,
        history=tuple(best.history),
        relaxation=relaxation.solution(stop.tol, limit),
        target_costs=plan.target_costs,
        loads=loads[plan.indices].astype(float),
        _entries=plan.entries,
    )
