"""The restricted instance: the rows and pairs that swaps see.

As in the relaxation's working set, a column keeps only its pairs below a cap, and pays that cap for
any unit that they do not serve. So the instance never overstates a subset's cost. Where it
understates one, the caps rise.
"""

import numpy as np

from sparse_select_kernels.cpu.swaps.subset import Restricted
from sparse_select_kernels.records import Array, Pairs

from .._backends.base import Backend
from .._common.memory import require_memory
from .._relaxation.constraint import NO_GROUPS
from .._relaxation.problem import Problem
from . import tuning

_BYTES_PER_PAIR = 50
_JUST_BELOW = 1 - 1e-13  # A pair that costs as much as its cap is of no use.


class Caps:
    def __init__(self, problem: Problem, prices: Array) -> None:
        self._problem, terms = problem, problem.terms
        self.values, self._extra_coverage = prices, tuning.FIRST_EXTRA_COVERAGE
        # Dearer than any way to serve a column; where pairs are forbidden, than any whole subset.
        serving = problem.ranges + 2 * problem.constraint.penalty.max() + problem.typical_price
        prohibitive = 2 * float(
            terms.coverage * problem.ranges.sum() + problem.constraint.penalty.sum()
        )
        prohibitive += problem.typical_price
        self._highest = np.where(problem.padded(problem.may_go_short), prohibitive, serving)
        self._highest[problem.width :] = 0.0

    def raise_to_fit(self, levels: Array) -> None:
        """Raise the caps to what each column pays at `levels` for `_extra_coverage` more units."""
        marginal = self._problem.marginal_costs(levels, self._extra_coverage)
        self.values = np.maximum(self.values, np.minimum(marginal, self._highest))

    def raise_further(self, levels: Array) -> bool:
        """Fit `levels`, whose cost was understated, with more units. False if no cap can rise."""
        before, self._extra_coverage = self.values, self._extra_coverage + self._extra_coverage // 2
        self.raise_to_fit(levels)
        return bool((self.values > before).any())


def gather_restricted(problem: Problem, rows: Array, caps: Array) -> Restricted:
    pairs, constraint = problem.pairs(rows, _JUST_BELOW * caps), problem.constraint
    require_memory(_BYTES_PER_PAIR * pairs.values.size, f"swaps on {pairs.values.size:,} pairs")
    penalty = constraint.penalty[rows]
    forced = constraint.forced[rows]
    coverage = problem.terms.coverage
    return restricted_of(
        problem.backend,
        pairs,
        caps[: problem.width],
        penalty,
        forced,
        int(coverage),
        constraint.has_budget,
        constraint.group_limits(rows),
    )


def restricted_of(
    backend: Backend,
    pairs: Pairs,
    caps: Array,
    penalty: Array,
    forced: Array,
    coverage: int,
    keeps_size: bool,
    groups: tuple[Array, Array, Array] = NO_GROUPS,
) -> Restricted:
    by_column = backend.fetched(backend.cheapest_first(pairs, caps.size))
    counts, columns, costs = backend.fetched(pairs)
    return Restricted(
        row_start=np.cumsum(np.concatenate([[0], counts, [0]])),
        column=columns,
        cost=costs,
        by_column=by_column,
        cap=caps,
        penalty=penalty,
        forced=forced,
        coverage=coverage,
        keeps_size=keeps_size,
        group=groups[0],
        least=groups[1],
        most=groups[2],
    )


def choose_rows(
    problem: Problem,
    chosen: Array,
    levels: Array,
    reduced_costs: Array,
    caps: Array,
    random: np.random.Generator,
) -> Array:
    """The `chosen` rows, those with the highest `levels`, and some with small `reduced_costs`.

    A reduced cost of +inf rules a row out.
    """
    count = int(chosen.sum())
    pairs_per_row = problem.pairs(np.flatnonzero(chosen)[:: count // 32 + 1].copy(), caps).counts
    most_pairs = max(tuning.MOST_PAIRS, tuning.MOST_PAIRS_PER_COLUMN * problem.width)
    most = max(int(most_pairs / (1 + pairs_per_row.sum() / max(pairs_per_row.size, 1))), 3 * count)
    keep, used = chosen.copy(), np.flatnonzero((levels > tuning.USED_LEVEL) & ~chosen)
    keep[used[np.argsort(-levels[used], kind="stable")[: most - count]]] = True

    others = np.flatnonzero(~keep & (reduced_costs < np.inf))
    others = others[np.argsort(reduced_costs[others], kind="stable")]
    wanted = min(max(tuning.ROWS_PER_EXEMPLAR * count, tuning.LEAST_ROWS), most)
    room = max(wanted - int(keep.sum()), count)
    sure = int(tuning.SURE_SHARE * room)
    keep[others[:sure]] = True
    # The smallest reduced costs crowd around a few spots, so the other rows are drawn by 1 / rank.
    keys = np.arange(sure + 1, others.size + 1) * random.exponential(size=others[sure:].size)
    keep[others[sure:][np.argsort(keys)[: room - sure]]] = True
    return np.flatnonzero(keep)
