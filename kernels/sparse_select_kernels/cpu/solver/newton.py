"""The Newton direction of the polish: the working set's linear program, in barrier form.

Every variable is non-negative and has a dual partner:

    z: a pair's share             a = cost - price + w
    q = level - z                 w: what the pair pays toward its row
    s: coverage bought at the cap b = cap - price
    y: a level                    g = penalty + budget price + ceiling price - sum of w
    r = 1 - y                     the ceiling's price
    t: unspent budget             the budget's price

All of them sit in one flat vector, with z and q alternating a vector at a time. Eliminating the
pairs and then the prices leaves a positive definite system in the levels alone.

Optimal prices are rarely unique, and those at the centre of a working set's tempt the rows outside
it. So the barrier also has a quadratic term, which vanishes with it, that tethers each price.
"""

from typing import NamedTuple

from ..access import gather, load, store
from ..jit import Array, hot_subroutine
from ..simd import LANES, Vec, splat, total
from ..team import Member, meet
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
    tether: Array  # By column: the strength of the pull on its price,
    home: Array  # and the value of b that it pulls toward.


class Span(NamedTuple):
    """One team member's rows and column groups, and where each kind of variable begins."""

    first: int
    last: int
    first_group: int
    last_group: int
    s: int
    y: int
    r: int
    t: int


@hot_subroutine
def _pair(values: Array, pair: int) -> tuple[Vec, Vec]:
    return load(values, 2 * pair), load(values, 2 * pair + LANES)


@hot_subroutine
def _shortfall(point: Point, place: int, target: float, correct: float) -> Vec:
    """How far each product of partners is from `target`, less the last step's curvature."""
    curvature = load(point.primal_step, place) * load(point.dual_step, place)
    return target - load(point.primal, place) * load(point.dual, place) - correct * curvature


@hot_subroutine
def _column_sum(layout: Layout, values: Array, group: int) -> Vec:
    result = splat(0.0)
    for entry in range(layout.group_start[group], layout.group_start[group + 1], LANES):
        result += gather(values, layout.slot, entry)
    return result


@hot_subroutine
def linearise(
    member: Member, span: Span, layout: Layout, point: Point, system: System, product: float
) -> None:
    primal, dual = point.primal, point.dual
    for i in range(span.first, span.last):
        stiffness = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            (z, q), (a, w) = _pair(primal, pair), _pair(dual, pair)
            inverse = 1.0 / (a * q + w * z)
            store(system.inverse, pair, inverse)
            store(system.coupling, pair, w * z * inverse)
            store(system.pair_term, pair, z * q * inverse)
            stiffness += a * w * inverse
        y, r = span.y + i, span.r + i
        system.diagonal[i] = total(stiffness) + dual[y] / primal[y] + dual[r] / primal[r]
    meet(member)
    for group in range(span.first_group, span.last_group):
        j = group * LANES
        compliance = _column_sum(layout, system.pair_term, group)
        compliance += load(primal, span.s + j) / load(dual, span.s + j)
        compliance += product * load(system.tether, j)
        store(system.compliance, j, compliance)
        inverse = 1.0 / compliance
        for entry in range(layout.group_start[group], layout.group_start[group + 1], LANES):
            coupling = gather(system.coupling, layout.slot, entry)
            store(system.entry_coupling, entry, coupling * inverse)
    meet(member)


@hot_subroutine
def _eliminate(
    member: Member,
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
            short_z = _shortfall(point, 2 * pair, target, correct)
            short_q = _shortfall(point, 2 * pair + LANES, target, correct)
            inverse = load(system.inverse, pair)
            store(system.pair_term, pair, z + (short_z * q - short_q * z) * inverse)
            paid += w + (w * short_z + a * short_q) * inverse
        system.level_step[i] = total(paid) - layout.penalty[i] - layout.charge[i] * dual[span.t]
    meet(member)
    for group in range(span.first_group, span.last_group):
        s, j = span.s + group * LANES, group * LANES
        bought = load(primal, s) + _shortfall(point, s, target, correct) / load(dual, s)
        bought += target * load(system.tether, j) * (load(system.home, j) - load(dual, s))
        unmet = layout.coverage - bought - _column_sum(layout, system.pair_term, group)
        store(system.price_step, j, unmet / load(system.compliance, j))
    meet(member)
    for i in range(span.first, span.last):
        paid = splat(0.0)
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            paid += load(system.coupling, pair) * gather(system.price_step, layout.column, pair)
        system.level_step[i] += total(paid)
    meet(member)


@hot_subroutine
def _solve_levels(
    span: Span, layout: Layout, point: Point, system: System, target: float, correct: float
) -> None:
    primal, dual, step, response = (
        point.primal,
        point.dual,
        system.level_step,
        system.budget_response,
    )
    for i in range(0, step.size, LANES):
        y, r = span.y + i, span.r + i
        pull = load(dual, y) + _shortfall(point, y, target, correct) / load(primal, y)
        push = load(dual, r) + _shortfall(point, r, target, correct) / load(primal, r)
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
            short = _shortfall(point, place, target, correct) - load(dual, place) * change
            store(point.dual_step, place, short / load(primal, place))
            store(point.primal_step, place, change)
            change = 0.0 - change


@hot_subroutine
def find_direction(
    member: Member,
    span: Span,
    layout: Layout,
    point: Point,
    system: System,
    target: float,
    correct: float,
) -> None:
    """Aim every product at `target`, allowing for `correct` times the last step's curvature."""
    primal, dual = point.primal, point.dual
    _eliminate(member, span, layout, point, system, target, correct)
    if member.rank == 0:
        _solve_levels(span, layout, point, system, target, correct)
    meet(member)
    for group in range(span.first_group, span.last_group):
        s, change = span.s + group * LANES, load(system.price_step, group * LANES)
        for entry in range(layout.group_start[group], layout.group_start[group + 1], LANES):
            level_change = gather(system.level_step, system.entry_row, entry)
            change -= load(system.entry_coupling, entry) * level_change
        store(system.price_step, group * LANES, change)
        short = _shortfall(point, s, target, correct) + load(primal, s) * change
        store(point.primal_step, s, short / load(dual, s))
        store(point.dual_step, s, 0.0 - change)
    meet(member)
    for i in range(span.first, span.last):
        dy = system.level_step[i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            (z, q), (a, w) = _pair(primal, pair), _pair(dual, pair)
            short_z = _shortfall(point, 2 * pair, target, correct)
            short_q = _shortfall(point, 2 * pair + LANES, target, correct)
            inverse, dv = load(system.inverse, pair), gather(system.price_step, layout.column, pair)
            shift = short_z * q - short_q * z + z * q * dv
            lift = w * short_z + a * short_q - a * w * dy
            store(point.primal_step, 2 * pair, (w * z * dy + shift) * inverse)
            store(point.primal_step, 2 * pair + LANES, (a * q * dy - shift) * inverse)
            store(point.dual_step, 2 * pair, (lift - a * q * dv) * inverse)
            store(point.dual_step, 2 * pair + LANES, (lift + w * z * dv) * inverse)
    meet(member)
