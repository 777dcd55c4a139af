"""The rows and pairs that swaps see.

As in the relaxation's working set, a column keeps only its pairs below a cap, and may buy coverage
at that cap. The core so never overstates a subset's cost. Where it understates one, the caps rise.
"""

import numpy as np

from sparse_select_kernels.cpu.swaps.subset import Core

from .._checks import Array
from .._memory import require_memory
from .._solver.problem import Problem
from . import tuning

_BYTES_PER_PAIR = 50


class Caps:
    def __init__(self, problem: Problem, prices: Array) -> None:
        self._problem, terms = problem, problem.terms
        self.values, self._depth = prices, tuning.FIRST_DEPTH
        # Dearer than any way to serve a column; where pairs are forbidden, than any whole subset.
        serving = problem.ranges + 2 * terms.penalty.max() + problem.scale
        self.prohibitive = 2 * float(terms.coverage * problem.ranges.sum() + terms.penalty.sum())
        self.prohibitive += problem.scale
        self._highest = np.where(problem.padded(problem.may_go_short), self.prohibitive, serving)
        self._highest[problem.width :] = 0.0

    def cover(self, levels: Array) -> None:
        """Rise past what each column pays with these `levels`, and would pay without its best."""
        marginal = self._problem.fill(levels, extra_coverage=self._depth)[1].marginal
        self.values = np.maximum(
            self.values, np.minimum(self._problem.padded(marginal), self._highest)
        )

    def deepen(self, levels: Array) -> bool:
        """Cover `levels`, which were undercharged, with more to spare. False if no cap can rise."""
        before, self._depth = self.values, self._depth + self._depth // 2
        self.cover(levels)
        return bool((self.values > before).any())


def gather_core(problem: Problem, rows: Array, caps: Array) -> Core:
    pairs, terms, backend = problem.pairs(rows, caps), problem.terms, problem.backend
    require_memory(_BYTES_PER_PAIR * pairs.values.size, f"swaps on {pairs.values.size:,} pairs")
    starts = np.cumsum(np.concatenate([[0], pairs.counts, [0]]))
    by_column = backend.fetched(backend.cheapest_first(pairs, problem.width))
    _, columns, costs = backend.fetched(pairs)
    return Core(
        starts, columns, costs, by_column,
        caps[: problem.width], terms.penalty[rows], terms.forced[rows],
        int(terms.coverage), bool(terms.budget < np.inf),
    )  # fmt: skip


def choose_rows(
    problem: Problem,
    chosen: Array,
    levels: Array,
    shortfalls: Array,
    gap: float,
    caps: Array,
    random: np.random.Generator,
) -> Array:
    """The `chosen` rows, those with the highest `levels`, and some with small `shortfalls`.

    A row's shortfall is how far its gain is from paying its way; +inf rules it out.
    """
    count = int(chosen.sum())
    pairs_per_row = problem.pairs(np.flatnonzero(chosen)[:: count // 32 + 1], caps).counts
    most_pairs = max(tuning.MOST_PAIRS, tuning.MOST_PAIRS_PER_COLUMN * problem.width)
    most = max(int(most_pairs / (1 + pairs_per_row.sum() / max(pairs_per_row.size, 1))), 3 * count)
    keep, used = chosen.copy(), np.flatnonzero((levels > tuning.USED_LEVEL) & ~chosen)
    keep[used[np.argsort(-levels[used], kind="stable")[: most - count]]] = True

    others = np.flatnonzero(~keep & (shortfalls < np.inf))
    others = others[np.argsort(shortfalls[others], kind="stable")]
    wanted = min(max(tuning.ROWS_PER_EXEMPLAR * count, tuning.LEAST_ROWS), most)
    room = max(wanted - int(keep.sum()), count)
    if others.size > room:
        blind = int(room * min(tuning.BLIND_PER_GAP * gap, tuning.MOST_BLIND))
        keep[random.choice(others, blind, replace=False)] = True
        others, room = others[~keep[others]], room - blind
    sure = int(tuning.SURE_SHARE * room)
    keep[others[:sure]] = True
    # The smallest shortfalls crowd around a few spots, so the other places go by a lottery.
    tickets = np.arange(sure + 1, others.size + 1) * random.exponential(size=others[sure:].size)
    keep[others[sure:][np.argsort(tickets)[: room - sure]]] = True
    return np.flatnonzero(keep)
