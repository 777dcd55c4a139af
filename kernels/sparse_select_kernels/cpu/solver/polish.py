"""Solve a working set to high accuracy by Mehrotra's interior-point method.

ADMM finds the rows and pairs that matter quickly but can crawl through the last digits. From its
answer, a dozen Newton steps finish the job however the costs are scaled.
"""

import numpy as np

from ..jit import Array, hot_kernel, hot_subroutine, kernel
from ..simd import LANES, bits, largest, load, maximum, splat, store, total
from ..team import Member, assemble, meet, share
from . import tuning
from .cholesky import factor_panel
from .layout import Layout
from .newton import Point, Span, System, find_direction, linearise
from .normal_equations import form_panel

CHUNK = 1024  # Variables behind each partial sum.
MEASURES = 6
# Entries of a polish's `progress`.
GAP, INFEASIBILITY, STEPS = range(3)


@hot_subroutine
def _offsets(layout: Layout) -> tuple[int, int, int, int]:
    y = 2 * layout.cost.size + layout.cap.size
    return y - layout.cap.size, y, y + layout.penalty.size, y + 2 * layout.penalty.size


@kernel
def centre(
    layout: Layout, levels: Array, prices: Array, budget_price: float, product: float, point: Point
) -> None:
    """Start at strictly inner levels and prices, with every product of partners `product`."""
    s, y, r, t = _offsets(layout)
    primal, dual = point.primal, point.dual
    for i in range(levels.size):
        dual[y + i], dual[r + i] = product / levels[i], product / (1 - levels[i])
        least = dual[y + i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1]):
            j = layout.column[pair]
            gain = (prices[j] if j < prices.size else 0.0) - layout.cost[pair]
            smaller = least + 2 * least * least / (
                np.sqrt(gain * gain + 4 * least * least) + abs(gain)
            )
            z = 2 * pair - pair % LANES
            dual[z], dual[z + LANES] = smaller + max(-gain, 0.0), smaller + max(gain, 0.0)
    for j in range(prices.size):
        dual[s + j] = layout.cap[j] - prices[j]
    dual[t] = budget_price
    for place in range(t + 1):
        primal[place] = product / dual[place]


@hot_subroutine
def _limit(values: Array, steps: Array, place: int, shrink: float) -> float:
    """The fastest relative fall of any variable so far, dividing only where it is beaten."""
    value, fall = load(values, place), 0.0 - load(steps, place)
    return largest(maximum(fall / value, shrink)) if bits(fall > shrink * value) else shrink


@hot_subroutine
def _measure(
    member: Member, first: int, last: int, point: Point, parts: Array, caution: float
) -> tuple[float, float, float, float]:
    """The primal and dual step lengths, and the sum of products before and after them."""
    for chunk in range(first, last):
        now = primal_rate = dual_rate = curvature = splat(0.0)
        primal_fall = dual_fall = caution
        for place in range(chunk * CHUNK, min((chunk + 1) * CHUNK, point.primal.size), LANES):
            primal, dual = load(point.primal, place), load(point.dual, place)
            primal_step, dual_step = load(point.primal_step, place), load(point.dual_step, place)
            now += primal * dual
            primal_rate += primal_step * dual
            dual_rate += primal * dual_step
            curvature += primal_step * dual_step
            primal_fall = _limit(point.primal, point.primal_step, place, primal_fall)
            dual_fall = _limit(point.dual, point.dual_step, place, dual_fall)
        parts[chunk, 0], parts[chunk, 1], parts[chunk, 2] = primal_fall, dual_fall, total(now)
        parts[chunk, 3], parts[chunk, 4] = total(primal_rate), total(dual_rate)
        parts[chunk, 5] = total(curvature)
    meet(member)
    primal_length = dual_length = 1.0
    for chunk in range(parts.shape[0]):
        primal_length = min(primal_length, caution / parts[chunk, 0])
        dual_length = min(dual_length, caution / parts[chunk, 1])
    before = after = 0.0
    for chunk in range(parts.shape[0]):
        before += parts[chunk, 2]
        after += parts[chunk, 2] + primal_length * parts[chunk, 3]
        after += dual_length * (parts[chunk, 4] + primal_length * parts[chunk, 5])
    return primal_length, dual_length, before, after


@hot_kernel
def polish(
    member: Member,
    layout: Layout,
    point: Point,
    system: System,
    parts: Array,
    progress: Array,
    wanted_gap: float,
    max_steps: int,
) -> bool:
    """Take Newton steps until the gap is `wanted_gap`. False if rounding has broken them."""
    span = Span(
        *share(member, layout.row_start), *share(member, layout.group_start), *_offsets(layout)
    )
    first = parts.shape[0] * member.rank // member.size
    last = parts.shape[0] * (member.rank + 1) // member.size
    panels = system.matrix.first.size
    gap, infeasibility, steps = progress[GAP], progress[INFEASIBILITY], 0
    is_sound = assemble(member)
    while is_sound and steps < max_steps and max(gap, infeasibility) > wanted_gap:
        linearise(member, span, layout, point, system, gap / span.t)
        for panel in range(member.rank, panels, member.size):
            form_panel(
                layout, system.matrix, panel, system.diagonal,
                system.coupling, system.entry_coupling, system.entry_row,
            )  # fmt: skip
            factor_panel(member, system.matrix, panel, steps * panels)
        target = primal_length = dual_length = after = 0.0
        for caution in 1.0, tuning.STEP_TO_BOUNDARY:
            # The curvature of a step that was blocked early would only mislead.
            correct = min(tuning.CORRECTOR_TRUST * min(primal_length, dual_length), 1.0)
            find_direction(member, span, layout, point, system, target, correct)
            primal_length, dual_length, before, after = _measure(
                member, first, last, point, parts, caution
            )
            target = min(max(after, 0.0) / before, 1.0) ** tuning.CENTRING_POWER * before / span.t
        steps += 1
        is_sound = 0 < after < np.inf
        if is_sound:
            for place in range(first * CHUNK, min(last * CHUNK, point.primal.size), LANES):
                primal = load(point.primal, place) + primal_length * load(point.primal_step, place)
                dual = load(point.dual, place) + dual_length * load(point.dual_step, place)
                store(point.primal, place, primal)
                store(point.dual, place, dual)
            gap, infeasibility = after, infeasibility * (1 - min(primal_length, dual_length))
        meet(member)
    if member.rank == 0:
        progress[GAP], progress[INFEASIBILITY] = gap, infeasibility
        progress[STEPS] += steps
    return is_sound
