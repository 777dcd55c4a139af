"""Choose the main loop that suits one relaxation, and run it."""

import numpy as np

from .._results import Solution
from .capacities import Capacities
from .capacity_relaxation import CapacityRelaxation
from .coarse_to_fine import CoarseToFine, suits_stages
from .cover import find_cover
from .duplicates import merge_duplicates
from .jobs import Job, name_in_errors
from .medoids import coarsening_of
from .progress import Progress
from .relaxation import Relaxation
from .stage import has_large_clusters, is_large
from .start import start_from


def solve_job(job: Job, progress: Progress) -> Solution:
    with name_in_errors(job.place), job.counters.running():
        job, duplicates = merge_duplicates(job)
        relaxation = relaxation_for(job, progress)
        solution = relaxation.solution(job.stop.tol, relaxation.run(job.stop))
        return duplicates.solution(solution) if duplicates else solution


def relaxation_for(job: Job, progress: Progress) -> Relaxation:
    """The relaxation of a solver's job, with a first feasible point and perhaps a bound."""
    problem, deadline = job.model.problem(), job.stop.deadline
    progress.started()
    start = start_from(problem, job.warm_start)
    if isinstance(problem.constraint, Capacities):
        return CapacityRelaxation(problem, job.counters, progress, start, deadline=deadline)
    if (is_large(problem) or has_large_clusters(problem)) and not start:
        coarsening = coarsening_of(problem, np.random.default_rng(0))
        stage, subset = coarsening.greedy_stage(deadline)
        if suits_stages(coarsening, subset):
            return CoarseToFine(coarsening, job.counters, progress, stage.lifted_rows(subset))
    cover = find_cover(problem, job.stop, job.counters, start.levels if start else None)
    relaxation = Relaxation(problem, job.counters, progress, start, cover, deadline)
    relaxation.begin(deadline)
    return relaxation
