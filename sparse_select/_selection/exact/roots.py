"""The relaxation at the root of a tree."""

import numpy as np

from sparse_select_kernels.cpu.swaps.subset import Restricted
from sparse_select_kernels.records import Lists

from ..._costs.sparse import StoredPairs
from ..._relaxation.constraint import RowConstraint
from ..._relaxation.problem import Problem, padded_terms
from ..._relaxation.progress import Progress
from ..._relaxation.relaxation import Relaxation
from ..._relaxation.start import Start
from ..._relaxation.stopping import Counters, Stop
from .. import tuning
from .tree import Root


def with_budget_price(
    near: Root, instance: Restricted, price: float, tolerance: float, stop: Stop
) -> Root:
    """The root of `instance` with `price` on each row in place of its budget, starting `near`."""
    instance = instance._replace(penalty=instance.penalty + price, keeps_size=False)
    height, width, starts = instance.penalty.size, instance.cap.size, instance.row_start
    lists = Lists(starts[:height], starts[1 : height + 1], instance.column, instance.cost)
    problem = Problem(
        StoredPairs(lists, width),
        padded_terms(np.ones(width), instance.cap, float(instance.coverage)),
        RowConstraint(instance.penalty, instance.forced, np.ones(height, bool)),
    )
    start = Start(near.levels, near.prices[:width], is_trusted=True)
    relaxation = Relaxation(problem, Counters(), Progress(), start)
    found = relaxation.certificate
    relaxation.run(
        Stop(tol=0.0, max_iter=tuning.ROOT_ITERATIONS, deadline=stop.deadline),
        lambda: found.upper - found.lower <= tuning.ROOT_ACCURACY * tolerance,
    )
    prices = problem.padded(np.minimum(problem.user_prices(found.prices), instance.cap))
    return Root(instance, found.levels, prices, near.price_scales)
