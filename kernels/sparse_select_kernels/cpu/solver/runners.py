"""The two methods that solve a working set, as objects that hold their state between calls."""

from typing import NamedTuple

import numpy as np

from ..jit import Array
from ..threads import run_team
from . import admm, polish, tuning
from .cholesky import PANEL, Envelope
from .layout import lay_out
from .newton import Point, System
from .normal_equations import banded_order, entry_rows, envelope_starts

# Work is counted in rough nanoseconds, so that choices never depend on a clock.
_ADMM_PAIR_WORK, _ADMM_LINE_WORK = 2.0, 20.0
_NEWTON_PAIR_WORK, _FORM_WORK, _FACTOR_WORK = 16.0, 0.5, 0.04
_WORK_PER_THREAD = 20_000
_BYTES_PER_NEWTON_PAIR = 150


class Subproblem(NamedTuple):
    """Gathered pairs and the terms that go with them, in the order that `lay_out` takes."""

    counts: Array
    columns: Array
    costs: Array
    cap: Array
    penalty: Array
    forced: Array
    budget: float
    coverage: float


def _padded(values: Array, size: int, fill: float) -> Array:
    result = np.full(size, fill)
    result[: values.size] = values
    return result


def admm_step_work(pairs: int, rows: int, columns: int) -> float:
    return _ADMM_PAIR_WORK * pairs + _ADMM_LINE_WORK * (rows + columns / 2)


class Admm:
    """Halpern ADMM. `levels` and `prices` are those of the last iteration."""

    def __init__(
        self,
        subproblem: Subproblem,
        levels: Array,
        prices: Array,
        spread: Array,
        scale: float,
        euclidean: bool,
    ) -> None:
        self._layout = lay_out(np.arange(levels.size), *subproblem)
        self._iterate = admm.start_iterate(self._layout, levels, prices, spread, scale, euclidean)
        self.levels, self.prices = levels, prices
        self.step_work = admm_step_work(self._layout.cost.size, levels.size, prices.size)

    @property
    def scale(self) -> float:
        return float(self._iterate.scalars[admm.SCALE])

    def memory(self) -> admm.Memory:
        """The part of the state that outlives its working set."""
        layout, it = self._layout, self._iterate
        return admm.Memory(
            layout.row_start, layout.column, it.state, it.levels, it.column_stiffness
        )

    def carry_on_from(self, earlier: admm.Memory, was: Array) -> None:
        """Keep the `earlier` state, in which each row had the place `was`, or -1."""
        admm.carry_state(earlier, self._layout, self._iterate, was)

    def advance(self, count: int) -> None:
        threads = int(self.step_work / _WORK_PER_THREAD)
        self.levels, self.prices = np.empty_like(self.levels), np.empty_like(self.prices)
        run_team(
            admm.iterate, threads, self._layout, self._iterate, count, self.levels, self.prices
        )


class Polish:
    """The interior-point method. Making one only plans it: `step_work` and `size` tell its cost."""

    def __init__(self, subproblem: Subproblem) -> None:
        row_count = subproblem.counts.size
        self._arrange(np.arange(row_count), subproblem)
        # Ordering pays only where the factor, a third of rows cubed, rivals the work on the pairs.
        if _FACTOR_WORK * row_count**3 > _NEWTON_PAIR_WORK * subproblem.costs.size:
            far_row = banded_order(self._layout, self._entry_row, row_count, 0)[0]
            self._arrange(
                banded_order(self._layout, self._entry_row, row_count, far_row), subproblem
            )
        self._first = envelope_starts(self._layout, self._entry_row)
        self._widths = PANEL * np.arange(1, self._first.size + 1) - self._first
        pairs, depths = self._layout.cost.size, np.diff(self._layout.group_start)
        self.step_work = float(
            _NEWTON_PAIR_WORK * (pairs + subproblem.cap.size)
            + _FORM_WORK * (depths @ depths) / 4
            + _FACTOR_WORK * PANEL * (self._widths @ self._widths)
        )
        self.size = _BYTES_PER_NEWTON_PAIR * pairs + 8 * PANEL * int(self._widths.sum())

    def _arrange(self, order: Array, subproblem: Subproblem) -> None:
        self._order, self._layout = order, lay_out(order, *subproblem)
        self._entry_row = entry_rows(self._layout)

    def start(
        self,
        levels: Array,
        prices: Array,
        spread: Array,
        budget_price: float,
        gap: float,
        home: Array,
        leash: float,
    ) -> None:
        """Start inward of a point whose duality gap is about `gap`.

        Each price is tethered to `home`, with a reach of `leash` times its spread.
        """
        layout, gap, inset = self._layout, tuning.START_GAP * gap, tuning.START_INSET
        pairs, columns, rows = layout.cost.size, layout.cap.size, layout.penalty.size
        self._levels_at = 2 * pairs + columns
        variables = self._levels_at + 2 * rows + 4
        self._point = Point(*np.zeros((4, variables)))
        ends = PANEL * np.cumsum(self._widths)
        base = ends - PANEL * (self._widths + self._first)
        matrix = Envelope(self._first, base, np.empty(ends[-1]), np.empty(rows))
        self._system = System(
            matrix, np.empty(pairs), np.zeros(pairs + 1), np.zeros(pairs + 1),
            np.empty(layout.slot.size), self._entry_row, np.empty(columns), np.zeros(columns + 1),
            np.empty(rows), np.empty(rows), np.empty(rows),
            (leash * spread) ** -2.0, layout.cap - home,
        )  # fmt: skip
        self._parts = np.empty((variables // polish.CHUNK + rows + 1, polish.MEASURES))
        self._progress = np.array([gap, gap, 0.0, 0.0])
        self._point.primal[-3:] = 1.0

        level = min(max(levels.mean(), 1 / levels.size), 0.5)
        inner_levels = _padded((1 - inset) * levels[self._order] + inset * level, rows, 0.5)
        product = gap / variables
        inner_prices = np.minimum(prices, layout.cap - np.maximum(0.1 * inset * spread, product))
        budget_price = max(budget_price, product) if layout.budget < rows else product / rows
        polish.centre(layout, inner_levels, inner_prices, budget_price, product, self._point)

    def advance(self, wanted_gap: float, max_steps: int) -> None:
        """Step until `gap` is `wanted_gap`. It is infinite after a breakdown."""
        state = self._layout, self._point, self._system, self._parts, self._progress
        threads = int(self.step_work / (4 * _WORK_PER_THREAD))
        run_team(polish.polish, threads, *state, wanted_gap, max_steps)

    @property
    def gap(self) -> float:
        return float(max(self._progress[polish.GAP], self._progress[polish.INFEASIBILITY]))

    @property
    def steps(self) -> int:
        return int(self._progress[polish.STEPS])

    @property
    def levels(self) -> Array:
        levels = np.empty(self._order.size)
        levels[self._order] = self._point.primal[self._levels_at :][: levels.size]
        return levels

    def capped(self, spread: Array) -> Array:
        """Which columns are buying coverage at their cap."""
        bought = slice(self._levels_at - spread.size, self._levels_at)
        return self._point.primal[bought] * spread > self._point.dual[bought]

    @property
    def prices(self) -> Array:
        cap = self._layout.cap
        return np.maximum(cap - self._point.dual[self._levels_at - cap.size : self._levels_at], 0.0)
