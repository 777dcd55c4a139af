"""Solve one relaxation by the main loop."""

from .._results import Solution
from .coarse_to_fine import relaxation_for
from .duplicates import merge_duplicates
from .jobs import Job, name_in_errors
from .progress import Progress


def solve_job(job: Job, progress: Progress) -> Solution:
    with name_in_errors(job.place), job.counters.running():
        job, duplicates = merge_duplicates(job)
        relaxation = relaxation_for(job, progress)
        solution = relaxation.solution(job.stop.tol, relaxation.run(job.stop))
        return duplicates.solution(solution) if duplicates else solution
