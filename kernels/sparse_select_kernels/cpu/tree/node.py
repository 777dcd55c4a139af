"""The bound of one node: the relaxation's main loop, compiled, and stopped as soon as it decides.

It starts from the parent's levels and prices. A subset matters only if it costs at most the cutoff,
so the loop ends when the bound passes that, or when it clearly will not.
"""

from typing import NamedTuple

import numpy as np

from ... import tuning
from ...records import AnyRowTerms, Array, Pairs, Subproblem
from ..runtime.jit import hot_subroutine, kernel, subroutine
from ..runtime.team import SLOTS, Thread
from ..solver.admm import RHO_FACTOR, Iterate, Memory, carry_state, iterate, start_iterate
from ..solver.arrays import positions, taken
from ..solver.bound import dual_bound, lagrangian
from ..solver.constraint import flip_costs, narrowed
from ..solver.layout import Layout, lay_out
from ..swaps.subset import Restricted

_AT_CAP = 1 - 1e-9
_step_work = hot_subroutine(tuning.admm_step_work)


class Node(NamedTuple):
    """The subsets that open the `forced` rows, open only `allowed` ones, and fill every ball."""

    allowed: Array
    forced: Array
    radius: Array  # A column's ball is its rows that cost less. +inf where none need be open.
    levels: Array
    prices: Array  # The best found; `gains` are theirs.
    gains: Array


class Outcome(NamedTuple):
    bound: float
    estimate: float  # Of the optimum of the node's relaxation.
    is_decided: bool  # If not, the iterations or the work ran out.
    rho_factor: float
    iterations: int
    work: float


@subroutine
def _gains(instance: Restricted, node: Node, rows: Array, prices: Array) -> Array:
    gains = np.empty(rows.size)
    for place in range(rows.size):
        gain, i = 0.0, rows[place]
        for pair in range(np.uint64(instance.row_start[i]), np.uint64(instance.row_start[i + 1])):
            j, cost = instance.column[pair], instance.cost[pair]
            gain += max(prices[j] - cost, 0.0) * (cost < node.radius[j])
        gains[place] = gain
    return gains


@subroutine
def _pairs(instance: Restricted, node: Node, rows: Array, caps: Array) -> Pairs:
    room = 1
    for i in rows:
        room += instance.row_start[i + 1] - instance.row_start[i]
    counts, size = np.empty(rows.size, np.int64), np.uint64(0)
    columns, costs = np.empty(room, np.uint32), np.empty(room)
    for place in range(rows.size):
        first, i = size, rows[place]
        for pair in range(np.uint64(instance.row_start[i]), np.uint64(instance.row_start[i + 1])):
            j, cost = instance.column[pair], instance.cost[pair]
            columns[size], costs[size] = j, cost
            size += np.uint64(cost < min(caps[j], node.radius[j]))
        counts[place] = size - first
    return Pairs(counts, columns[:size], costs[:size])


@hot_subroutine
def _fix_rows(node: Node, rows: Array, flips: Array, slack: float, is_working: Array) -> None:
    """Fix each row whose other state would add more than `slack`, and mark the promising ones."""
    for place in range(rows.size):
        i = rows[place]
        if flips[place] > slack:
            node.allowed[i], node.levels[i], is_working[i] = False, 0.0, False
        elif flips[place] <= tuning.NODE_ROW_MARGIN * slack or node.levels[i] > tuning.USED_LEVEL:
            is_working[i] = True
        if -flips[place] > slack:
            node.forced[i] = True


@hot_subroutine
def _raise_caps(
    instance: Restricted, node: Node, prices: Array, margins: Array, caps: Array
) -> None:
    for j in range(instance.cap.size):
        if 0 < _AT_CAP * caps[j] <= prices[j]:
            margins[j] *= tuning.NODE_CAP_GROWTH
        highest = instance.cap[j] if node.radius[j] == np.inf else np.inf
        caps[j] = min(max(prices[j] + margins[j], caps[j]), highest)


@subroutine
def _price_scales(node: Node, usual: Array, slack: float) -> tuple[Array, Array]:
    """Also the first margins of the caps."""
    scales, margins = usual.copy(), np.empty(usual.size)
    for j in range(usual.size):
        margins[j] = tuning.NODE_CAP_MARGIN * usual[j]
        if node.radius[j] < np.inf:
            scales[j] = min(max(slack, usual[j]), tuning.BALL_SCALE_LIMIT * usual[j])
            margins[j] = tuning.BALL_SCALE_LIMIT * max(slack, usual[j])
    return scales, margins


@subroutine
def _iterate_round(
    instance: Restricted,
    node: Node,
    rows: Array,
    row_terms: AnyRowTerms,
    layout: Layout,
    it: Iterate,
    prices: Array,
    cutoff: float,
    done: int,
    most: int,
) -> tuple[float, float, bool, int]:
    """Iterate on the working set `rows`, from `done` iterations to at most `most`.

    Returns its bound, the estimate, whether they decide the node, and the iterations by then.
    """
    alone, levels = Thread(0, 1, np.zeros(SLOTS + 1, np.int64)), np.empty(rows.size)
    while True:
        count = tuning.NODE_CHECK + done // tuning.NODE_CHECK_GROWTH
        iterate(alone, layout, it, count, levels, prices)
        done += count
        gains = _gains(instance, node, rows, prices)
        bound = dual_bound(row_terms, layout.coverage, np.arange(rows.size), prices, gains)[0]
        estimate = lagrangian(row_terms.penalty, layout.coverage, levels, prices, gains)
        falls_short = estimate - bound <= tuning.NODE_ACCURACY * (cutoff - bound)
        falls_short &= done >= tuning.LEAST_NODE_ITERATIONS and bound <= cutoff
        if falls_short or bound > cutoff or done >= most:
            for place in range(rows.size):
                node.levels[rows[place]] = levels[place]
            return bound, estimate, falls_short, done


@kernel
def solve_node(
    instance: Restricted,
    all_terms: AnyRowTerms,
    usual_scales: Array,
    node: Node,
    rho_factor: float,
    cutoff: float,
    most_iterations: int,
    most_work: float,
) -> Outcome:
    """Update the node's levels, prices and gains, and fix the rows that its bound decides."""
    height, coverage = instance.penalty.size, float(instance.coverage)
    prices, caps = node.prices.copy(), np.zeros(node.prices.size)
    scales = margins = caps
    is_working, places = np.zeros(height, np.bool_), np.full(height, -1)
    memory = Memory(places, instance.column, caps, caps, caps)  # Unread until it is replaced.
    bound = working_bound = estimate = -np.inf
    falls_short, iterations, work = False, 0, 0.0
    while True:
        # 1. Price every allowed row.
        rows = positions(node.allowed)
        row_terms = narrowed(all_terms, rows, node.forced)
        gains = _gains(instance, node, rows, prices)
        order = np.arange(rows.size)
        value = dual_bound(row_terms, coverage, order, prices, gains)[0]
        if value > bound:
            bound = value
            for j in range(prices.size):
                node.prices[j] = prices[j]
            for place in range(rows.size):
                node.gains[rows[place]] = gains[place]
        if bound > cutoff:
            return Outcome(bound, bound, True, rho_factor, iterations, work)
        _fix_rows(node, rows, flip_costs(row_terms, order, gains), cutoff - value, is_working)
        is_decided = falls_short and working_bound - bound <= tuning.UNPRICED_LOSS * (
            cutoff - bound
        )
        if is_decided or iterations >= most_iterations or work >= most_work:
            return Outcome(bound, estimate, is_decided, rho_factor, iterations, work)

        # 2. Make a working set, which only grows.
        if not iterations:
            scales, margins = _price_scales(node, usual_scales, cutoff - bound)
        _raise_caps(instance, node, prices, margins, caps)
        rows = positions(is_working)
        row_terms = narrowed(all_terms, rows, node.forced)
        subproblem = Subproblem(_pairs(instance, node, rows, caps), caps, row_terms, coverage)
        layout = lay_out(np.arange(rows.size), subproblem)
        it = start_iterate(layout, row_terms, taken(node.levels, rows), prices, scales, rho_factor)
        if iterations:
            carry_state(memory, layout, it, taken(places, rows))

        # 3. Iterate on it, for as long again as before.
        step_work, before = _step_work(layout.cost.size, rows.size, prices.size), iterations
        most = min(2 * before + tuning.NODE_ROUND, most_iterations)
        most = before + int(min(most - before, (most_work - work) / step_work))
        working_bound, estimate, falls_short, iterations = _iterate_round(
            instance, node, rows, row_terms, layout, it, prices, cutoff, before, most
        )
        work += (iterations - before + tuning.NODE_SETUP_STEPS) * step_work
        rho_factor = it.scalars[RHO_FACTOR]
        memory = Memory(layout.row_start, layout.column, it.state, it.levels, it.column_rho)
        for place in range(rows.size):
            places[rows[place]] = place
