"""The Newton direction of the polish: the working set's linear program, in barrier form.

Every variable is non-negative and has a dual partner:

    z: a pair's share             a = cost - price + w
    q = level - z                 w: what the pair pays toward its row
    s: the column's slack         b = cap - price
    y: a level                    g = penalty + budget price + u - sum of w
    r = 1 - y                     u: the multiplier of y <= 1
    t: unspent budget             the budget's price

All of them sit in one flat vector, with z and q alternating a vector at a time. Eliminating the
pairs and then the prices leaves a positive definite system in the levels alone.

Optimal prices are rarely unique, and the barrier's central ones would make many rows outside the
working set look profitable. So a proximal term, which vanishes with the barrier, holds each price
near the best that is known.
"""

from typing import NamedTuple

from ...records import Array
from ..runtime.access import gather, load, store
from ..runtime.jit import hot_subroutine
from ..runtime.simd import LANES, Vec, splat, total
from ..runtime.team import Thread, barrier
from .cholesky import Envelope, solve
from .layout import Layout


class Point(NamedTuple):
    primal: Array
    dual: Array
    primal_step: Array
    dual_step: Array


class System(NamedTuple):
    matrix: Envelope
    inverse: Array  # By pair: 1 / (a q + w z).
    coupling: Array  # By pair: how its share follows its level.
    pair_term: Array  # By pair, with a zero for the index's padding: whatever columns sum next.
    entry_coupling: Array  # `coupling` in the column index, over the column's compliance.
    entry_row: Array
    compliance: Array  # By column: how its coverage follows its price.
    price_step: Array
    diagonal: Array
    level_step: Array
    budget_response: Array  # How the levels follow the budget's price.
    proximal_weight: Array  # By column: the strength of the pull on its price,
    proximal_centre: Array  # and the value of b that it pulls toward.


class Span(NamedTuple):
    """One thread's rows and column strips, and where each kind of variable begins."""

    first: int
    last: int
    first_strip: int
    last_strip: int
    s: int
    y: int
    r: int
    t: int


@hot_subroutine
def _pair(values: Array, pair: int) -> tuple[Vec, Vec]:
    return load(values, 2 * pair), load(values, 2 * pair + LANES)


@hot_subroutine
def _residual(point: Point, place: int, target: float, correct: float) -> Vec:
    """How far each product of partners is from `target`, less the last step's curvature."""
    curvature = load(point.primal_step, place) * load(point.dual_step, place)
    return target - load(point.primal, place) * load(point.dual, place) - correct * curvature


@hot_subroutine
def _column_sum(layout: Layout, values: Array, strip: int) -> Vec:
    result = splat(0.0)
    for entry in range(layout.strip_start[strip], layout.strip_start[strip + 1], LANES):
        result += gather(values, layout.slot, entry)
    return result


@hot_subroutine
def linearise(
    thread: Thread, span: Span, layout: Layout, point: Point, system: System, product: float
) -> None:
    primal, dual = point.primal, point.dual
    for i in range(span.first, span.last):
        rho = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            (z, q), (a, w) = _pair(primal, pair), _pair(dual, pair)
            inverse = 1.0 / (a * q + w * z)
            store(system.inverse, pair, inverse)
            store(system.coupling, pair, w * z * inverse)
            store(system.pair_term, pair, z * q * inverse)
            rho += a * w * inverse
        y, r = span.y + i, span.r + i
        system.diagonal[i] = total(rho) + dual[y] / primal[y] + dual[r] / primal[r]
    barrier(thread)
    for strip in range(span.first_strip, span.last_strip):
        j = strip * LANES
        compliance = _column_sum(layout, system.pair_term, strip)
        compliance += load(primal, span.s + j) / load(dual, span.s + j)
        compliance += product * load(system.proximal_weight, j)
        store(system.compliance, j, compliance)
        inverse = 1.0 / compliance
        for entry in range(layout.strip_start[strip], layout.strip_start[strip + 1], LANES):
            coupling = gather(system.coupling, layout.slot, entry)
            store(system.entry_coupling, entry, coupling * inverse)
    barrier(thread)


@hot_subroutine
def _eliminate(
    thread: Thread,
    span: Span,
    layout: Layout,
    point: Point,
    system: System,
    target: float,
    correct: float,
) -> None:
    """Leave the right-hand side in `level_step`, and in `price_step` the step at fixed levels."""
    primal, dual = point.primal, point.dual
    for i in range(span.first, span.last):
        paid = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            (z, q), (a, w) = _pair(primal, pair), _pair(dual, pair)
            residual_z = _residual(point, 2 * pair, target, correct)
            residual_q = _residual(point, 2 * pair + LANES, target, correct)
            inverse = load(system.inverse, pair)
            store(system.pair_term, pair, z + (residual_z * q - residual_q * z) * inverse)
            paid += w + (w * residual_z + a * residual_q) * inverse
        system.level_step[i] = total(paid) - layout.penalty[i] - layout.charge[i] * dual[span.t]
    barrier(thread)
    for strip in range(span.first_strip, span.last_strip):
        s, j = span.s + strip * LANES, strip * LANES
        slack = load(primal, s) + _residual(point, s, target, correct) / load(dual, s)
        slack += (
            target
            * load(system.proximal_weight, j)
            * (load(system.proximal_centre, j) - load(dual, s))
        )
        unmet = layout.coverage - slack - _column_sum(layout, system.pair_term, strip)
        store(system.price_step, j, unmet / load(system.compliance, j))
    barrier(thread)
    for i in range(span.first, span.last):
        paid = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            paid += load(system.coupling, pair) * gather(system.price_step, layout.column, pair)
        system.level_step[i] += total(paid)
    barrier(thread)


@hot_subroutine
def _solve_levels(
    span: Span, layout: Layout, point: Point, system: System, target: float, correct: float
) -> None:
    primal = point.primal
    dual = point.dual
    step = system.level_step
    response = system.budget_response
    for i in range(0, step.size, LANES):
        y, r = span.y + i, span.r + i
        pull = load(dual, y) + _residual(point, y, target, correct) / load(primal, y)
        push = load(dual, r) + _residual(point, r, target, correct) / load(primal, r)
        store(step, i, load(step, i) + pull - push)
    solve(system.matrix, step)
    if not correct:
        for i in range(step.size):
            response[i] = layout.charge[i]
        solve(system.matrix, response)

    t = span.t
    unspent = (target - correct * point.primal_step[t] * point.dual_step[t]) / dual[t]
    excess, compliance = unspent - min(layout.budget, step.size), primal[t] / dual[t]
    for i in range(step.size):
        excess += layout.charge[i] * (primal[span.y + i] + step[i])
        compliance += layout.charge[i] * response[i]
    price_step = point.dual_step[t] = excess / compliance
    point.primal_step[t] = unspent - primal[t] - primal[t] / dual[t] * price_step

    for i in range(0, step.size, LANES):
        change = load(step, i) - price_step * load(response, i)
        store(step, i, change)
        for place in span.y + i, span.r + i:
            residual = _residual(point, place, target, correct) - load(dual, place) * change
            store(point.dual_step, place, residual / load(primal, place))
            store(point.primal_step, place, change)
            change = 0.0 - change


@hot_subroutine
def find_direction(
    thread: Thread,
    span: Span,
    layout: Layout,
    point: Point,
    system: System,
    target: float,
    correct: float,
) -> None:
    """Aim every product at `target`, allowing for `correct` times the last step's curvature."""
    primal, dual = point.primal, point.dual
    _eliminate(thread, span, layout, point, system, target, correct)
    if thread.rank == 0:
        _solve_levels(span, layout, point, system, target, correct)
    barrier(thread)
    for strip in range(span.first_strip, span.last_strip):
        s, change = span.s + strip * LANES, load(system.price_step, strip * LANES)
        for entry in range(layout.strip_start[strip], layout.strip_start[strip + 1], LANES):
            level_change = gather(system.level_step, system.entry_row, entry)
            change -= load(system.entry_coupling, entry) * level_change
        store(system.price_step, strip * LANES, change)
        residual = _residual(point, s, target, correct) + load(primal, s) * change
        store(point.primal_step, s, residual / load(dual, s))
        store(point.dual_step, s, 0.0 - change)
    barrier(thread)
    for i in range(span.first, span.last):
        dy = system.level_step[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            (z, q), (a, w) = _pair(primal, pair), _pair(dual, pair)
            residual_z = _residual(point, 2 * pair, target, correct)
            residual_q = _residual(point, 2 * pair + LANES, target, correct)
            inverse, dv = load(system.inverse, pair), gather(system.price_step, layout.column, pair)
            shift = residual_z * q - residual_q * z + z * q * dv
            lift = w * residual_z + a * residual_q - a * w * dy
            store(point.primal_step, 2 * pair, (w * z * dy + shift) * inverse)
            store(point.primal_step, 2 * pair + LANES, (a * q * dy - shift) * inverse)
            store(point.dual_step, 2 * pair, (lift - a * q * dv) * inverse)
            store(point.dual_step, 2 * pair + LANES, (lift + w * z * dv) * inverse)
    barrier(thread)
