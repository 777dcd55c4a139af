"""A stand-in for a problem with large clusters, small enough for ruin and recreate to move rows.

Targets with the same cheapest row, among a sample of rows, become one. Their costs and demands add
up.
"""

from typing import cast

import numpy as np

from sparse_select_kernels.records import Array, read_only

from ..._common.arrays import ranks_in_runs
from ..._costs.dense import DenseCosts
from ..._relaxation.capacities import Capacities
from ..._relaxation.capacity_program import links_of
from ..._relaxation.problem import Problem, padded_terms
from .. import tuning

_ENTRIES_AT_ONCE = 2**22


def cheapest_rows(problem: Problem, columns: Array) -> Array:
    """One for each of `columns` that has a weight and an allowed pair."""
    caps = np.zeros(problem.ceiling.size)
    caps[columns] = 1e-300 * (problem.terms.weight[columns] > 0)
    links = links_of(problem, problem.rows, caps)
    return np.unique(links.rows[np.unique(links.columns, return_index=True)[1]])


def rows_around(problem: Problem, chosen: Array) -> Array:
    """The cheapest rows of the columns that are nearest to each of the `chosen` rows."""
    assignment = problem.assign(chosen.astype(float))[1]
    served = np.flatnonzero(assignment.counts)
    costs = assignment.marginal[served] / (problem.terms.weight[served] + 1e-300)
    order = np.lexsort((costs, assignment.places))
    ranks = ranks_in_runs(assignment.places[order])
    return cheapest_rows(problem, served[order[ranks < tuning.ROWS_AROUND]])


def merged_problem(
    problem: Problem, held: Array, clusters: int, random: np.random.Generator, *, split: bool
) -> tuple[Problem, Array]:
    """Also returns its rows, which include those of the mask `held`."""
    constraint, width = cast(Capacities, problem.constraint), problem.width
    demand, weight = constraint.demand, problem.terms.weight[:width]
    chances = sum(part / (part.sum() or 1.0) for part in (demand, weight, np.ones(width)))
    keys = random.exponential(size=width) / chances
    sample = np.argsort(keys)[: tuning.MERGED_PER_CLUSTER * clusters]
    rows = np.union1d(cheapest_rows(problem, sample), np.flatnonzero(held))
    assignment = problem.assign(np.bincount(rows, minlength=problem.row_count).astype(float))[1]
    groups = np.full(width, rows.size)
    groups[assignment.counts > 0] = assignment.places
    groups = np.unique(groups, return_inverse=True)[1]

    # A group that would fill much of a row is cut into equal pieces.
    loads, largest = np.bincount(groups, demand), np.zeros(groups.max() + 1)
    piece = demand.sum() / (tuning.MERGED_PER_CLUSTER * clusters) or 1.0
    np.maximum.at(largest, groups, demand * (not split))
    counts = np.maximum(np.floor(loads / np.maximum(piece, largest)), 1).astype(int)
    costs = _summed_costs(problem, rows, groups) / counts
    outlier = np.bincount(groups, problem.outlier_costs[:width]) / counts
    own = constraint.on_rows(rows)
    limits = (
        own.budget,
        own.capacity + tuning.MERGED_SPARE * piece,
        np.repeat(loads / counts, counts),
    )
    merged = Problem(
        DenseCosts(read_only(np.ascontiguousarray(np.repeat(costs, counts, axis=1)))),
        padded_terms(np.ones(counts.sum()), np.repeat(outlier, counts), 1.0),
        Capacities(own.penalty, own.forced, own.allowed, *limits, own.spends_all),
    )
    return merged, rows


def _summed_costs(problem: Problem, rows: Array, groups: Array) -> Array:
    """The excess cost of each of `rows` to each group. A forbidden pair is merely very costly."""
    from scipy.sparse import csr_array

    width, terms = problem.width, problem.terms
    members = csr_array((terms.weight[:width], (np.arange(width), groups)))
    highest = 3 * problem.ranges[:width] / (terms.weight[:width] + 1e-300)
    blocks = np.array_split(rows, rows.size * width // _ENTRIES_AT_ONCE + 1)
    return np.vstack(
        [
            np.minimum(problem.source.gather(block) - terms.offset[:width], highest) @ members
            for block in blocks
        ]
    )
