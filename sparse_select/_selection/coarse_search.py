"""The search among many points, which works on smaller problems that stand in for them.

Swaps on a small stand-in for the problem find where the rows belong. Then each row moves to the
best candidate near its cluster's centre, as in Lloyd's algorithm, and swaps on a finer one follow.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from sparse_select_kernels.cpu.runtime.clock import until
from sparse_select_kernels.records import Array

from .._common.arrays import mask_of
from .._relaxation.coarsening import Coarsening
from .._relaxation.problem import Problem
from .._relaxation.progress import Progress
from .._relaxation.relaxation import Relaxation
from .._relaxation.stage import Stage
from .._relaxation.stopping import Stop
from . import tuning
from .annealing import Annealing, usual_work
from .chains import Chain, Schedule, anneal, crossover, descend
from .incumbent import Incumbent
from .neighbourhood import round_and_descend
from .restricted import Caps, gather_restricted


def first_subset(coarsening: Coarsening, random: np.random.Generator, deadline: float) -> Array:
    """A mask of the rows. Past `deadline`, it is the best so far."""
    problem, rows = coarsening.problem, None
    with until(deadline):
        stage, chosen = coarsening.greedy_stage(deadline)
        rows = stage.rows[chosen]
        size = problem.width / max(rows.size, 1)
        # In few dimensions, annealing packs the clusters better. In many, only better rows help.
        sweeps = np.clip(tuning.SWEEPS_PER_TARGET * size, *tuning.FIRST_SUBSET_SWEEPS)
        sweeps, spread = (int(sweeps), stage.rows[:0]) if coarsening.has_cells else (0, stage.rows)
        rows = stage.rows[_search(stage.problem, chosen, sweeps, random, deadline)]
        for _ in range((not coarsening.has_cells) + (size > tuning.SIZE_TO_REFINE)):
            rows = recentred(coarsening, rows)
            targets = coarsening.targets(
                max(tuning.FINE_TARGETS_PER_CLUSTER * rows.size, tuning.LEAST_FINE_TARGETS)
            )
            stage = coarsening.stage(
                np.concatenate([rows, coarsening.central_rows, spread]), targets
            )
            rows = stage.rows[
                _search(stage.problem, np.isin(stage.rows, rows), 0, random, deadline)
            ]
        rows = recentred(coarsening, rows)
    if rows is None:  # There was no time for anything better than chance.
        levels = problem.constraint.fit(problem.terms, np.zeros(problem.row_count), 0.0)
        return problem.constraint.round(levels, random.random(problem.row_count))
    return mask_of(rows, problem.row_count)


def search_stage(
    best: Incumbent,
    coarsening: Coarsening,
    stage: Stage,
    relaxation: Relaxation,
    random: np.random.Generator,
    stop: Stop,
) -> None:
    """Anneal on a `stage`, guided by its `relaxation`, and offer the result to `best`."""
    own = Incumbent(stage.problem, relaxation.certificate, best.counters, Progress())
    if best.chosen[stage.rows].sum() == best.chosen.sum():
        own.offer(best.chosen[stage.rows])
    # The stage's own gap says little about the whole problem's, unless they are the same.
    stop = stop.after_share(tuning.STAGE_SEARCH_TIME_SHARE)
    stop = stop if stage.is_whole else stop._replace(tol=tuning.STAGE_SEARCH_TOL_SHARE * stop.tol)
    work = min(tuning.STAGE_WORK_PER_TARGET * best.problem.width, tuning.MOST_STAGE_WORK)
    work = max(work, usual_work(stage.problem))
    with until(stop.deadline):
        if near := round_and_descend(own, relaxation.levels, random, stop.deadline):
            Annealing(own, near, relaxation.levels, random, stop, work).run()
    if own.cost < np.inf:
        rows = recentred(coarsening, stage.rows[own.chosen])
        best.offer(mask_of(rows, best.problem.row_count))


def _search(
    problem: Problem, start: Array, sweeps: int, random: np.random.Generator, deadline: float
) -> Array:
    """A descent, and then `sweeps` of annealing, over all of the problem's rows."""
    caps = Caps(problem, np.zeros(problem.ceiling.size))
    caps.raise_to_fit(start.astype(float))
    chain = Chain(gather_restricted(problem, problem.rows, caps.values), start)
    descend([chain], random.permutation(problem.rows), deadline)
    if not sweeps:
        return chain.best_mask
    schedule = Schedule(
        start=chain.best_mask,
        rows=problem.rows,
        temperature=chain.temperature(),
        cooling=tuning.CONTESTED_COOLING,
    )
    annealed = anneal(chain.instance, [schedule], sweeps * problem.rows.size, random, deadline)
    descend(annealed, problem.rows, deadline)
    return crossover(chain, annealed[0], problem.constraint).best_mask


def recentred(coarsening: Coarsening, rows: Array) -> Array:
    """`rows`, each moved to the best candidate near its cluster's centre."""
    constraint, candidates = coarsening.problem.constraint, coarsening.geometry.candidates
    if not rows.size:
        return rows
    each = tuning.CENTRING_CELLS if coarsening.has_cells else tuning.CENTRING_SAMPLE
    targets = coarsening.targets(max(each * rows.size, tuning.LEAST_CENTRING_TARGETS))
    steps = tuning.MEDIAN_STEPS if coarsening.has_cells else 1
    for _ in range(tuning.CENTRING_ROUNDS if coarsening.has_cells else 1):
        labels, costs = targets.distances.nearest(candidates[rows])
        served = targets._replace(weight=np.where(costs < targets.outlier, targets.weight, 0.0))
        near = _alike_near(
            coarsening, rows, partial(coarsening.central, rows, served, labels, steps)
        )
        if coarsening.problem.terms.coverage > 1:  # A row then serves more than its own cluster.
            break
        options, totals = np.column_stack([rows, near]), []
        for option in options.T:
            paid = np.minimum(
                targets.distances.measure_each(candidates[option], labels), targets.outlier
            )
            totals.append(
                np.bincount(labels, targets.weight * paid, rows.size) + constraint.penalty[option]
            )
        moved = np.where(
            constraint.forced[rows], rows, options[np.arange(rows.size), np.argmin(totals, axis=0)]
        )
        # Two clusters may want one row, or a row that is open already. Those stay as they were.
        _, places, counts = np.unique(moved, return_inverse=True, return_counts=True)
        rows = np.where((counts[places] > 1) | np.isin(moved, rows), rows, moved)
    coarsening.central_rows = np.union1d(coarsening.central_rows, near)
    return rows


def _alike_near(coarsening: Coarsening, rows: Array, central: Callable[[int], Array]) -> Array:
    """For each of `rows`, some of the `central(count)` rows that are in its group."""
    constraint, count = coarsening.problem.constraint, tuning.CENTRAL_ROWS
    own, limits, _ = constraint.group_limits(rows)
    if not own.size:
        return central(count)
    near = central(count * min(2 * limits.size, tuning.MOST_GROUPS_NEAR))
    is_alike = constraint.group_limits(near)[0] == own[:, None]
    order = np.argsort(~is_alike, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(np.where(is_alike, near, rows[:, None]), order, axis=1)
