"""From the solvers' keywords to solutions: tiny problems in compiled code, the rest one by one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from .._batches.compiled import solve_tiny, solve_tiny_pairwise
from .._batches.results import Solutions
from .._common.checks import pair_penalties
from .._common.memory import require_memory
from .._labels import by_rows
from .._relaxation.jobs import Job
from .._relaxation.pairwise import solve_pairwise_job
from .._relaxation.progress import Progress
from .._relaxation.solve import solve_job
from .._results import Solution
from .arguments import Batch
from .calls import jobs_for, with_the_rest
from .models import models_of
from .packing import flat_values, pack


def _jobs(
    batch: Batch, deadline: float, *, tol: Any, max_iter: Any, warm_start: Any, **terms: Any
) -> list[Job]:
    return jobs_for(batch, models_of(batch, **terms), deadline, tol, max_iter, warm_start)


def solutions_of(
    batch: Batch,
    deadline: float,
    progress: Progress,
    earlier: Solutions | None = None,
    **keywords: Any,
) -> Solutions:
    """The main loop starts from the `earlier` solutions. The kernels are quicker without them."""

    def solve(rest: Batch, **own: Any) -> Iterator[Solution]:
        for job in _jobs(rest, deadline, **own):
            start = earlier[job.place or 0] if earlier else job.warm_start
            yield solve_job(job._replace(warm_start=start), progress)

    tiny = pack(batch, deadline, **keywords)
    compiled = tiny and solve_tiny(tiny, progress)
    return Solutions(with_the_rest(batch, compiled, keywords, progress, solve), compiled)


def pairwise_solutions_of(
    batch: Batch, deadline: float, progress: Progress, pair_penalty: Any, **keywords: Any
) -> Solutions:
    def solve(rest: Batch, pair_penalty: Any, **own: Any) -> Iterator[Solution]:
        rest.share_source()
        jobs = _jobs(rest, deadline, **own)
        matrices = rest.checked(
            lambda shape, one: pair_penalties(one, shape[0]), pair_penalty=pair_penalty
        )
        for job, interactions in zip(jobs, matrices, strict=True):
            yield solve_pairwise_job(job, interactions, progress)

    pair_penalty, compiled = batch.matched(by_rows, pair_penalty, "pair_penalty"), None
    if tiny := pack(batch, deadline, **keywords):
        rows, pairs = np.diff(tiny.packed.row_start), None
        with suppress(ValueError, TypeError, MemoryError):
            require_memory(3 * 8 * int(rows @ rows), "the packed pair penalties")
            pairs = flat_values(pair_penalty, batch, tiny.places, rows, 2)
        compiled = None if pairs is None else solve_tiny_pairwise(tiny, progress, pairs)
    keywords["pair_penalty"] = pair_penalty
    return Solutions(with_the_rest(batch, compiled, keywords, progress, solve), compiled)
