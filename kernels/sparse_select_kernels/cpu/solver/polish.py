"""Solve a working set to high accuracy by a predictor-corrector interior-point method.

ADMM finds the rows and pairs that matter quickly but can crawl through the last digits. From its
answer, a dozen Newton steps finish the job however the costs are scaled. The steps are those of
Mehrotra, "On the implementation of a primal-dual interior point method" (1992); see `newton`.

A few pairs block every step long before the others do. So all take a full step, those that would
cross zero stop short, and the next direction mends the columns and rows that this upsets. That
can cycle among ties, so after a few setbacks the steps become the textbook's damped ones.
"""

import numpy as np

from ... import tuning
from ...records import Array
from ..runtime.access import gather, load, store
from ..runtime.jit import hot_kernel, hot_subroutine, kernel
from ..runtime.simd import LANES, Vec, bits, largest, maximum, splat, total
from ..runtime.team import Thread, barrier, own_range, start_team
from .cholesky import factor_panel
from .layout import Layout
from .newton import Point, Span, System, find_direction, linearise
from .normal_equations import form_panel

CHUNK = 1024  # Variables behind each partial sum.
MEASURES = 6  # Columns of `parts`, which holds partial sums by chunk or by row.
# Entries of a polish's `progress`.
GAP, INFEASIBILITY, STEPS, SETBACKS = range(4)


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
def _measure(thread: Thread, point: Point, parts: Array) -> tuple[float, float]:
    """How far the direction can be followed, and the share of the gap that is then left."""
    chunks = (point.primal.size + CHUNK - 1) // CHUNK
    for chunk in range(
        chunks * thread.rank // thread.size, chunks * (thread.rank + 1) // thread.size
    ):
        now = primal_rate = dual_rate = curvature = splat(0.0)
        primal_fall = dual_fall = 1.0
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
    barrier(thread)
    primal_length = dual_length = 1.0
    for chunk in range(chunks):
        primal_length = min(primal_length, 1 / parts[chunk, 0])
        dual_length = min(dual_length, 1 / parts[chunk, 1])
    before = change = 0.0
    for chunk in range(chunks):
        before += parts[chunk, 2]
        change += primal_length * parts[chunk, 3]
        change += dual_length * (parts[chunk, 4] + primal_length * parts[chunk, 5])
    return min(primal_length, dual_length), max(1 + change / before, 0.0)


@hot_subroutine
def _stepped(point: Point, place: int, move: tuple[float, float]) -> tuple[Vec, Vec, Vec]:
    """Partners after a step that leaves each a share of its value at least, and the error."""
    (length, kept), primal, dual = move, load(point.primal, place), load(point.dual, place)
    free_primal = primal + length * load(point.primal_step, place)
    free_dual = dual + length * load(point.dual_step, place)
    primal, dual = maximum(free_primal, kept * primal), maximum(free_dual, kept * dual)
    return primal, dual, (primal - free_primal) * dual + (dual - free_dual) * primal


@hot_subroutine
def _put(point: Point, place: int, primal: Vec, dual: Vec) -> Vec:
    store(point.primal, place, primal)
    store(point.dual, place, dual)
    return primal * dual


@hot_subroutine
def _take_step(
    thread: Thread,
    span: Span,
    layout: Layout,
    point: Point,
    prices: Array,
    sums: Array,
    move: tuple[float, float],
) -> tuple[float, float]:
    """Move, and return the new gap and the infeasibility that holding variables back has left."""
    if thread.rank == 0:
        gaps = errors = splat(0.0)
        for j in range(0, layout.cap.size, LANES):
            s, b, held = _stepped(point, span.s + j, move)
            gaps, errors = gaps + _put(point, span.s + j, s, b), errors + held
            store(prices, j, load(layout.cap, j) - b)
        for i in range(0, layout.penalty.size, LANES):
            y, g, held = _stepped(point, span.y + i, move)
            r, u, also_held = _stepped(point, span.r + i, move)
            gaps += _put(point, span.y + i, y / (y + r), g)
            gaps += _put(point, span.r + i, r / (y + r), u)
            errors += held + also_held
        t, budget_price, held = _stepped(point, span.t, move)
        gaps += _put(point, span.t, t, budget_price)
        sums[layout.penalty.size, 0], sums[layout.penalty.size, 1] = (
            total(gaps),
            total(errors + held),
        )
    barrier(thread)
    for i in range(span.first, span.last):
        gaps = errors = splat(0.0)
        level = point.primal[span.y + i]
        for pair in range(layout.row_start[i], layout.row_start[i + 1], LANES):
            z, a, held = _stepped(point, 2 * pair, move)
            q, w, also_held = _stepped(point, 2 * pair + LANES, move)
            fit = level / (z + q)
            gain = gather(prices, layout.column, pair) - load(layout.cost, pair)
            gaps += _put(point, 2 * pair, fit * z, maximum(w - gain, a))
            gaps += _put(point, 2 * pair + LANES, fit * q, maximum(a + gain, w))
            errors += held + also_held
        sums[i, 0], sums[i, 1] = total(gaps), total(errors)
    barrier(thread)
    gap = error = 0.0
    for i in range(layout.penalty.size + 1):
        gap, error = gap + sums[i, 0], error + sums[i, 1]
    return gap, error


@hot_kernel
def polish(
    thread: Thread,
    layout: Layout,
    point: Point,
    system: System,
    parts: Array,
    progress: Array,
    wanted_gap: float,
    max_steps: int,
) -> None:
    """Take Newton steps until the gap is `wanted_gap`, or rounding makes it infinite."""
    span = Span(
        *own_range(thread, layout.row_start),
        *own_range(thread, layout.strip_start),
        *_offsets(layout),
    )
    panels = system.matrix.first.size
    gap, infeasibility, steps = progress[GAP], progress[INFEASIBILITY], 0
    setbacks = progress[SETBACKS]
    if not start_team(thread):
        return
    while steps < max_steps and wanted_gap < max(gap, infeasibility) < np.inf:
        linearise(thread, span, layout, point, system, gap / span.t)
        for panel in range(thread.rank, panels, thread.size):
            form_panel(
                layout, system.matrix, panel, system.diagonal,
                system.coupling, system.entry_coupling, system.entry_row,
            )  # fmt: skip
            factor_panel(thread, system.matrix, panel, steps * panels)
        find_direction(thread, span, layout, point, system, 0.0, 0.0)
        length, left = _measure(thread, point, parts)
        takes_full_steps = setbacks < tuning.SETBACKS_BEFORE_DAMPING
        target = min(left**3, tuning.MOST_CENTRING if takes_full_steps else 1.0) * gap / span.t
        # The curvature of a step that was blocked early would only mislead.
        trust = min(tuning.CORRECTOR_TRUST * length, 1.0)
        find_direction(thread, span, layout, point, system, target, trust)
        move = 1.0, min(max(1 - length, tuning.LEAST_KEPT), tuning.MOST_KEPT)
        if not takes_full_steps:
            move = (1 - tuning.LEAST_KEPT) * _measure(thread, point, parts)[0], 0.0
            barrier(thread)
        before = max(gap, infeasibility)
        gap, error = _take_step(thread, span, layout, point, system.price_step, parts, move)
        infeasibility, steps = (1 - move[0]) * infeasibility + error, steps + 1
        gap = gap if 0 < gap < np.inf and infeasibility < np.inf else np.inf
        setbacks += max(gap, infeasibility) > tuning.SETBACK * before
    if thread.rank == 0:
        progress[GAP], progress[INFEASIBILITY], progress[SETBACKS] = gap, infeasibility, setbacks
        progress[STEPS] += steps
